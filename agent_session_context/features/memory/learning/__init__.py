"""Reads sessions for facts and timeline events, with no model, and records what is new."""
