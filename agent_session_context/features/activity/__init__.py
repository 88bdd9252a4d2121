"""A shareable account of many sessions: all at once (`api`), or live (`collector`, `follow`)."""
