"""The JSON export, and its import."""
