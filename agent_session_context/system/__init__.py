"""The machine and our own files: environment, agents, git, configuration, databases, workers.

Our databases are opened through `database`, our files written through `files`, and any file in a
repository, which is untrusted, is read through `repository_files`.
"""
