"""Turns values into text, Markdown and JSON. It reads no store, and escapes all recorded text.

Views are built from `blocks`, fitted with `budget`, and point to other commands with `suggestions`.
"""

FORMATS = ("text", "markdown", "json", "jsonl")
