"""The brief that lets another agent, or the same one after a compaction, carry the work on.

`record` reads a session and `work` says where it stands. `fitting` cuts that to size, with
`words` choosing among the person's words, and `views` prints it.
"""
