"""The DuckDB views over a folder of exports, in which whatever was exported twice counts once."""

from agent_session_context.features.export.tables.schema import TABLES, columns
from agent_session_context.features.export.values import TableFormat

# What copies share, and which of them is kept.
_COPIES = {
    "sessions": ("session_uid", "updated_at DESC, machine"),
    "calls": ("call_key", "status = 'pending', started_at, session_uid, machine"),
    "responses": ("response_key", "responded_at, session_uid, machine"),
}


def views_sql(format: TableFormat) -> str:
    """Statements to run in the export's folder."""
    statements = [f"-- In this folder: duckdb -init {format}.sql"]
    for table in TABLES:
        key, order = _COPIES[table]
        statements.append(
            f"CREATE OR REPLACE VIEW {table} AS\nSELECT DISTINCT ON ({key}) *\n"
            f"FROM {_source(table, format)}\nORDER BY {key}, {order};"
        )
    return "\n\n".join(statements) + "\n"


def _source(table: str, format: TableFormat) -> str:
    if format == "parquet":
        return f"read_parquet('{table}/*.parquet', union_by_name = true)"
    # JSON Lines has no header, so an empty file or an all-null column has no type of its own.
    typed = ",\n".join(f"  '{name}': '{kind}'" for name, kind in columns(table).items())
    return f"read_ndjson('{table}/*.jsonl', columns = {{\n{typed}\n}})"
