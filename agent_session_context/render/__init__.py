"""Turns values into text, Markdown and JSON. It reads no store, and escapes all recorded text."""

FORMATS = ("text", "markdown", "json", "jsonl")
