"""Stores exact copies of sessions, and restores them. `readers.archived` reads them in place."""
