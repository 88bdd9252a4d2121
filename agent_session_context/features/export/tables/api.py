"""The public function `export_tables`."""

import os
import platform
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import get_args

from agent_session_context.features.activity.family import Job, jobs_for
from agent_session_context.features.export import destination
from agent_session_context.features.export.tables.parquet import parquet_writer, require_pyarrow
from agent_session_context.features.export.tables.rows import Rows, digest, rows_of
from agent_session_context.features.export.tables.schema import TABLES
from agent_session_context.features.export.tables.views import views_sql
from agent_session_context.features.export.values import TableFormat, TablesExport
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.sessions.catalog import last_activity
from agent_session_context.sessions.output_guard import OutputGuard
from agent_session_context.sessions.scan import Scan
from agent_session_context.sessions.selection import Selection, Since
from agent_session_context.system.environment import Environment, EnvLike

Writers = dict[str, Callable[[bytes], object]]

_MACHINE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_MACHINE_DIGITS = 12


def export_tables(
    output: str | os.PathLike[str],
    format: TableFormat = "jsonl",
    *,
    agents: str | Iterable[str] | None = None,
    project: str | Path | None = None,
    since: Since = None,
    include_text: bool = False,
    machine: str | None = None,
    progress: Progress = no_progress,
    env: EnvLike = None,
) -> TablesExport:
    """Write the tables `sessions`, `calls` and `responses` as `output/TABLE/MACHINE.FORMAT`.

    They replace this machine's earlier ones, and hold no text or paths unless `include_text`.
    `progress` is called with the sessions done and their total.
    Raises ConfigurationError, UnsupportedAgent or DataUnwritable.
    """
    loaded = Environment.load(env)
    selection, name = Selection.of(loaded, agents, project, since), _machine(machine, loaded)
    guard = OutputGuard(loaded)
    folder = _folder(output, format, guard)
    paths = {t: guard.checked(folder / t / f"{name}.{format}") for t in TABLES}
    views = guard.checked(folder / f"{format}.sql")
    scan = Scan(loaded, selection, progress)
    with _writers(paths, views, format) as writers:
        tables, work = _Tables(writers), partial(rows_of, name, include_text)
        for rows in scan.run(work, lambda selected: sorted(jobs_for(selected, loaded), key=_age)):
            tables.add(rows)
    return TablesExport(
        machine=name,
        paths=paths,
        rows=tables.counts,
        masked_secrets=tables.masked_secrets if include_text else None,
        warnings=tuple(scan.selected.warnings),
        failures=tuple(scan.failures),
    )


class _Tables:
    """Writes rows, leaving out each response that an earlier session had."""

    def __init__(self, writers: Writers) -> None:
        self.counts = dict.fromkeys(TABLES, 0)
        self.masked_secrets = 0
        self._writers = writers
        self._seen: set[int] = set()

    def add(self, rows: Rows) -> None:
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
def _writers(paths: dict[str, Path], views: Path, format: TableFormat) -> Iterator[Writers]:
    """No file takes its place until all of them are on the disk."""
    with ExitStack() as drafts:
        streams = {name: drafts.enter_context(destination.writing(p)) for name, p in paths.items()}
        with ExitStack() as encoders:
            yield {
                table: encoders.enter_context(parquet_writer(table, stream))
                if format == "parquet"
                else stream.write
                for table, stream in streams.items()
            }
        for stream in streams.values():
            stream.flush()
            os.fsync(stream.fileno())
        statements = views_sql(format).encode()
        # In a shared folder it may be someone else's file.
        if not (views.is_file() and views.read_bytes() == statements):
            drafts.enter_context(destination.writing(views)).write(statements)


def _folder(output: str | os.PathLike[str], format: TableFormat, guard: OutputGuard) -> Path:
    if format not in get_args(TableFormat):
        raise ConfigurationError(f'"{format}" is no format for tables; use jsonl or parquet')
    if format == "parquet":
        require_pyarrow()
    folder = guard.checked(output)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise ConfigurationError(f"{folder} is a file; the tables need a folder as --output")
    return folder


def _machine(name: str | None, env: Environment) -> str:
    """By default a digest, which stays the same from run to run and spells out no name."""
    if name is None:
        homes = sorted(str(home.path) for home in env.homes)
        return digest("\0".join([platform.node(), *homes]), _MACHINE_DIGITS)
    if not _MACHINE_NAME.fullmatch(name):
        raise ConfigurationError(
            f'"{name}" cannot name a machine; use up to 64 letters, digits, dots, dashes and '
            "underscores, starting with a letter or digit"
        )
    return name


def _age(job: Job) -> tuple[object, ...]:
    """Oldest first, so that a response stays with the session from which a fork copied it."""
    session = job.session
    return session.started_at or last_activity(session), last_activity(session), session.uid
