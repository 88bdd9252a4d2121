"""Memory across sessions and agents, in which every fact cites its source.

`learning` finds facts with the help of `language`, and `storage` keeps them. `store.Memory` is the
door to that, to `retrieval` and to `review`. `injection`, `timeline`, `health`, `obsidian` and
`transfer` are built on it.
"""
