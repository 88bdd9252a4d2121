"""The SQLite file of facts: its format, and the reading and writing of its rows."""
