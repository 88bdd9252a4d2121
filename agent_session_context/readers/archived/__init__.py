"""The reading side of the archive. Nothing here is imported unless there is an archive.

A copy is read in place, by the agent's own reader: `virtual_paths` gives its files paths in the
shape of their store, and `readers.storage` opens those like any other.
"""
