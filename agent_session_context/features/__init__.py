"""One package for each feature, named after its command."""
