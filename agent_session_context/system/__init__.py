"""The machine and our own files: environment, projects, configuration, databases, workers."""
