"""Values and errors. Readers yield `events` and `messages`; features see `steps`. No I/O."""
