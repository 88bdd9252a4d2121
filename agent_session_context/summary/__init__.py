"""A model's summary of a session, with every claim checked against the record.

`evidence` and `call_text` decide what is sent, and `backends` to which provider, by the rules in
`claude_routing` and `codex_routing`. `map_reduce` sends it with the instructions in `contract`,
`grounding` checks the answers, and `api` runs them all.

To say whose an item is, `attribution` finds its quote with `quotes`, asks `support` whether those
words bear it out, and asks `assent` what a "yes" agreed to. They compare words by `vocabulary`.
`headlines` needs no model: it cuts a prompt down to a line, for `digest` and `blame`.
"""
