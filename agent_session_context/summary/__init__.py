"""A model's summary of a session, with every claim checked against the record.

`evidence` decides what is sent and `routing` to which provider. `map_reduce` sends it with the
instructions in `contract`, `grounding` checks the answers, and `api` runs them all.
"""
