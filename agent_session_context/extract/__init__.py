"""Derives steps, calls and outcomes from messages. Start at `steps`, which drives the rest.

Each is fed one message at a time, so they share one pass and no session need fit in memory.
"""
