"""A check of the stores and of this installation, safe to paste into a bug report."""
