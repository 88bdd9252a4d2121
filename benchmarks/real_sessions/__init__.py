"""Measurements on sessions that real teams have published. docs/testing.md says where they are."""
