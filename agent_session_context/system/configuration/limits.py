"""Bounds that the command line and the configuration files share."""

DEFAULT_TIMEOUT = 300
SHORTEST_TIMEOUT = 1
LONGEST_TIMEOUT = 3600
