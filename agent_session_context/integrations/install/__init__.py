"""Puts our hooks, MCP server and skill into agents' settings, and takes them out again.

`targets` says what goes where, `entries` edits the text, `api` plans every change, and `files`
writes all of them or none. `receipt` lets `uninstall` restore the exact bytes.
"""
