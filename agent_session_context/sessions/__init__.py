"""Finding sessions: one by name (`resolve`), or many by filter (`selection`, `listing`, `scan`).

`catalog` knows what is stored, and `family`, `chains` and `project` how sessions belong together.
A path that the person names for output goes through `output_guard`.
"""
