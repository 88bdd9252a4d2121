"""What a session's messages amount to. Start at `steps`, which drives the other modules.

Each is fed one message at a time, so they share one pass and no session need fit in memory.
"""
