"""Writes exports atomically: a document, or the tables as JSON Lines or Parquet."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from agent_session_context.features.export.table_rows import FamilyRows
from agent_session_context.features.export.table_schema import TABLES, columns
from agent_session_context.features.export.values import TableFormat
from agent_session_context.model.errors import ConfigurationError, missing_extra
from agent_session_context.system.errors import DataUnwritable, reason_of
from agent_session_context.system.files import replacing
from agent_session_context.system.places import Place

_ORDINARY_MODE = 0o666  # less the umask, since an export is made for others to read
_OWNER_ONLY_MODE = 0o600
_GROUP_BYTES = 2 << 20


@contextmanager
def writing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file if the block succeeds. Raises DataUnwritable."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                yield stream
            return
        real = Path(os.path.realpath(path))
        real.parent.mkdir(parents=True, exist_ok=True)
        mode = _OWNER_ONLY_MODE if private else _ORDINARY_MODE
        with replacing(real, mode & real.stat().st_mode if real.exists() else mode) as stream:
            yield stream
    except (OSError, DataUnwritable) as error:
        raise DataUnwritable(
            f"cannot write {path}: {reason_of(error)}; what was there is unchanged. "
            "Mend that, or choose another --output"
        ) from error


class TableWriter:
    """Writes rows, leaving out each response that an earlier session had."""

    def __init__(self, writers: dict[str, Callable[[bytes], object]]) -> None:
        self.counts = dict.fromkeys(TABLES, 0)
        self.masked_secrets = 0
        self._writers = writers
        self._seen: set[int] = set()

    def add(self, rows: FamilyRows) -> None:
        """Write the rows of one family."""
        self._write("sessions", rows.sessions)
        self._write("calls", rows.calls)
        self._write("responses", self._unseen(rows.responses))
        self.masked_secrets += rows.masked_secrets

    def _unseen(self, responses: list[tuple[str, bytes]]) -> Iterator[bytes]:
        for key, line in responses:
            number = int(key, 16)  # half the memory of its text
            if number not in self._seen:
                self._seen.add(number)
                yield line

    def _write(self, table: str, lines: Iterable[bytes]) -> None:
        for line in lines:
            self._writers[table](line)
            self.counts[table] += 1


@contextmanager
def writing_tables(
    paths: dict[str, Path], views: dict[Path, str], format: TableFormat
) -> Iterator[TableWriter]:
    """A writer for every table. No file is replaced until all of them are on the disk."""
    with ExitStack() as drafts:
        streams = {name: drafts.enter_context(writing(p)) for name, p in paths.items()}
        with ExitStack() as encoders:
            yield TableWriter(
                {
                    table: encoders.enter_context(_parquet_writer(table, stream))
                    if format == "parquet"
                    else stream.write
                    for table, stream in streams.items()
                }
            )
        for stream in streams.values():
            stream.flush()
            os.fsync(stream.fileno())
        for path, statements in views.items():
            # In a shared folder it may be someone else's file.
            if not (path.is_file() and path.read_bytes() == statements.encode()):
                drafts.enter_context(writing(path)).write(statements.encode())


@contextmanager
def uploading(place: Place) -> Iterator[Path]:
    """A temporary folder whose files go to the place if the block succeeds, each one whole.

    Raises PlaceUnavailable, and before any work is done if the place cannot be reached.
    """
    place.listing()
    with TemporaryDirectory() as folder:
        yield Path(folder)
        for path in sorted(filter(Path.is_file, Path(folder).rglob("*"))):
            with path.open("rb") as content:
                place.write(path.relative_to(folder).as_posix(), content)


def require_pyarrow() -> None:
    """Raises ConfigurationError unless the extra is installed."""
    if find_spec("pyarrow") is None:
        raise ConfigurationError(missing_extra("Parquet, unlike --format jsonl,", "parquet"))


@contextmanager
def _parquet_writer(table: str, stream: BinaryIO) -> Iterator[Callable[[bytes], object]]:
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
