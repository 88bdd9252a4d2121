"""Search over every agent's sessions. `api` holds the two functions that others call."""
