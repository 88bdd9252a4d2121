"""The notes that a command prints after an export."""

from collections.abc import Iterator

from agent_session_context.features.export import labels
from agent_session_context.features.export.values import SessionExport, TablesExport
from agent_session_context.text import wording


def document_notes(document: SessionExport) -> Iterator[str]:
    """Where the document was written, if to a file, and what it leaves out."""
    if document.path:
        size = wording.size(len(document.text.encode(errors="replace")))
        yield f"wrote {document.path} ({size})"
    yield labels.masking(document.masked_secrets)
    yield from document.notes


def table_notes(tables: TablesExport) -> Iterator[str]:
    """Where each table was written, and whether they hold text."""
    for table, path in tables.paths.items():
        yield f"wrote {wording.counted(tables.rows[table], 'row')} to {path}"
    if tables.masked_secrets is None:
        yield "the tables hold no text or paths; --include-text adds them"
    else:
        yield labels.masking(tables.masked_secrets)
