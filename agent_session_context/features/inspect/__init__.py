"""The conversation itself: whole, its last turns, or around a reference."""
