"""Turns lines of JSON into Parquet, a row group at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any, BinaryIO

from agent_session_context.features.export.tables.schema import columns
from agent_session_context.model.errors import ConfigurationError, missing_extra

_GROUP_BYTES = 2 << 20


def require_pyarrow() -> None:
    """Raises ConfigurationError unless the extra is installed."""
    if find_spec("pyarrow") is None:
        raise ConfigurationError(missing_extra("Parquet, unlike --format jsonl,", "parquet"))


@contextmanager
def parquet_writer(table: str, stream: BinaryIO) -> Iterator[Callable[[bytes], object]]:
    """A function that takes whole lines. The file is complete when the block has ended."""
    import pyarrow.parquet

    schema, waiting = _schema(table), bytearray()
    writer = pyarrow.parquet.ParquetWriter(stream, schema, compression="zstd")

    def write(lines: bytes) -> None:
        waiting.extend(lines)
        if len(waiting) >= _GROUP_BYTES:
            flush()

    def flush() -> None:
        if waiting:
            writer.write_table(_parsed(bytes(waiting), schema))
            waiting.clear()

    try:
        yield write
        flush()
        writer.close()
    finally:
        with suppress(OSError):  # after a failure, which is the one to report
            writer.close()
        writer.is_open = False  # or it would try again when it is collected


def _schema(table: str) -> Any:
    import pyarrow

    types = {
        "VARCHAR": pyarrow.string(),
        "BIGINT": pyarrow.int64(),
        "BOOLEAN": pyarrow.bool_(),
        "TIMESTAMPTZ": pyarrow.timestamp("us", "UTC"),
    }
    return pyarrow.schema([(name, types[kind]) for name, kind in columns(table).items()])


def _parsed(lines: bytes, schema: Any) -> Any:
    import pyarrow
    from pyarrow import json

    return json.read_json(
        pyarrow.BufferReader(lines),
        json.ReadOptions(use_threads=False, block_size=len(lines)),
        json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        memory_pool=pyarrow.system_memory_pool(),
    )
