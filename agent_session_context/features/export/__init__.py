"""Exports one session as a document, or all sessions as tables.

For a document, `transcript_builder` makes a masked `transcript`, which `html_page`, `markdown` or
`atif` lays out. For tables, `table_rows` fills `table_schema`. `writers` puts either on disk.
"""
