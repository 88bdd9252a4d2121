"""Checking and correcting facts by hand, and who may do it."""
