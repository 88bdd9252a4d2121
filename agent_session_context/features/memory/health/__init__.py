"""Checks the instruction files that agents load. It only reads them."""
