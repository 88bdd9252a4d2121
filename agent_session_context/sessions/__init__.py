"""Finding sessions: one by name, many by filter, and their families and chains."""
