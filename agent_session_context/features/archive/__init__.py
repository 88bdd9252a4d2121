"""Keeps exact copies of sessions, and puts them back. `readers.archived` reads them in place."""
