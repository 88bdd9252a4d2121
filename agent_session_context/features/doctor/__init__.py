"""A check of the stores and of this installation, in words that can go into a bug report."""
