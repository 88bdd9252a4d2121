"""The brief that lets another agent, or the same one after a compaction, continue the work.

`record` reads a session, `work_state` finds its ending, blocker and next steps, and `api` makes
a full brief of those. `budget` cuts that to size, with `prompt_selection`, and `view` prints it.
"""
