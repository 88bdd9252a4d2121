"""Every session as flat tables, for DuckDB or Spark."""
