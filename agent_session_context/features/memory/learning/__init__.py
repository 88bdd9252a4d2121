"""Reads sessions for facts and timeline events, with no model, and records what is new.

`learner` picks the sessions that changed. `extraction` reads each into `findings`, using
`from_dialogue`, `from_commands` and `timeline_rows`. `recorder` stores them.
"""
