"""Brings the index up to date: all of it for `index`, or as much as a search can wait for.

Both go through `_index_family`. Reading and masking yield a stream of events and need no database,
so a large build does them in workers while this process writes.
"""

import os
import time
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import chain, cycle
from pathlib import Path
from typing import NamedTuple, Self

from agent_session_context.features.search import vectors
from agent_session_context.features.search.index import (
    DAMAGE,
    IndexedFamily,
    IndexWriter,
    PassageRow,
    SearchIndex,
    index_path,
    stale_entries,
    stamps_of,
    writing_index,
)
from agent_session_context.features.search.passage_reader import PassageReader
from agent_session_context.features.search.passages import (
    Checkpoint,
    ReadState,
    masked_text,
)
from agent_session_context.features.search.request import damage_warnings
from agent_session_context.features.search.values import IndexReport
from agent_session_context.model.progress import Progress
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.retrieval.embedder import Embedder
from agent_session_context.sessions.catalog import Catalog, CatalogEntry
from agent_session_context.sessions.changes import fingerprint_of
from agent_session_context.sessions.family import Member, walk
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy, DataDamaged
from agent_session_context.system.workers import WORTHWHILE_BYTES, Workers

REBUILT = "the index was damaged or outdated, so a new one was started"
SEARCH_BYTES = 32 << 20
"""The most that one search indexes, which takes about a second."""
_SEARCH_SECONDS = 3.0
_SEARCH_TEXT_TO_EMBED = 32_000
_LEAST_TEXT = 100  # a message costs the model at least as much as one of this length
_BUILD_WAIT = 600.0
_WASTE_SHARE = 0.25
_READERS = 2  # on real sessions, writing is a fifth of the work; each more costs about 30 MiB


def build(
    env: Environment, embedder: Embedder | None, progress: Progress, *, rebuild: bool
) -> IndexReport:
    """Index everything that is not yet indexed. Raises DataUnwritable or DataBusy."""
    path = index_path(env)
    check_data_path(path, env)
    warnings: list[str] = []
    try:
        if not rebuild:
            try:
                with writing_index(path, _BUILD_WAIT) as index:
                    _verify(index)
                    report = _build(index, path, env, embedder, progress, warnings)
                    if not _is_wasteful(index):
                        return report
            except DAMAGE:
                warnings.append(REBUILT)
        with writing_index(path, _BUILD_WAIT, rebuild=True) as index:
            return _build(index, path, env, embedder, progress, warnings)
    except DataBusy as error:
        raise DataBusy(f"another process is still building {path}; wait for it") from error


def catch_up(
    index: SearchIndex, entries: Sequence[CatalogEntry], failures: list[Failure]
) -> set[str]:
    """Index the newest stale entries that a search has time for. Returns the uids of the rest."""
    families = index.families()
    stale = stale_entries(entries, families)
    chosen, budget = [], SEARCH_BYTES
    for entry in stale:
        if (cost := _bytes_behind(entry, families)) <= budget:
            chosen.append(entry)
            budget -= cost
    left = {entry.uid for entry in stale}
    listed = {entry.uid for entry in entries}
    stamps = stamps_of(chosen)
    deadline = time.monotonic() + _SEARCH_SECONDS
    with IndexWriter(index) as writer:
        for uid, family in families.items():
            if uid not in listed and not any(os.path.exists(one.path) for one in family.values()):
                writer.drop_sessions(stored.id for stored in family.values())
        for entry in reversed(chosen):
            if time.monotonic() > deadline:
                break
            failures += _index_family(writer, _Job.of(entry, stamps[entry.uid], index, families))
            left.remove(entry.uid)
    return left


def embed_if_quick(index: SearchIndex, embedder: Embedder) -> None:
    """Embed the new dialogue, unless there is more of it than a search can wait for."""
    waiting = vectors.backlog(index, embedder)
    if sum(max(item.length, _LEAST_TEXT) for item in waiting) <= _SEARCH_TEXT_TO_EMBED:
        vectors.embed_backlog(index, embedder, waiting)


def _build(
    index: SearchIndex,
    path: Path,
    env: Environment,
    embedder: Embedder | None,
    progress: Progress,
    warnings: list[str],
) -> IndexReport:
    catalog = Catalog(env)
    added = _index_all(index, catalog.listed(), catalog.failures, progress)
    if embedder:
        vectors.embed_backlog(index, embedder, vectors.backlog(index, embedder), progress)
    index.connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
    families = index.families()
    stored = [member for family in families.values() for member in family.values()]
    notes = archive_notes({one.uid: one.path for one in stored if one.uid in families})
    notes += damage_warnings(member.uid for member in stored if member.damaged)
    return IndexReport(
        path=path,
        bytes=index.count("PRAGMA page_count") * index.count("PRAGMA page_size"),
        sessions=sum(member.stamp is not None for member in stored),
        passages=index.count("SELECT count(*) FROM passages"),
        added=added,
        embedded=index.count("SELECT count(*) FROM vectors") if embedder else None,
        warnings=(*warnings, *notes),
        failures=tuple(dict.fromkeys(catalog.failures)),
    )


def _index_all(
    index: SearchIndex, entries: list[CatalogEntry], failures: list[Failure], progress: Progress
) -> int:
    """Returns the number of passages added."""
    families = index.families()
    stale = stale_entries(entries, families)[::-1]  # so that a later row is a newer one
    stamps = stamps_of(stale)
    jobs = [_Job.of(entry, stamps[entry.uid], index, families) for entry in stale]
    done, total = 0, sum(entry.size for entry in stale)
    is_large = sum(_bytes_behind(entry, families) for entry in stale) >= WORTHWHILE_BYTES
    with IndexWriter(index) as writer, Workers(_READERS if is_large else 0) as workers:
        shares = (jobs[first::_READERS] for first in range(_READERS))
        streams = [workers.stream(_read_families, share, _event_size) for share in shares]
        for uid in families.keys() - {entry.uid for entry in entries}:
            writer.drop_sessions(stored.id for stored in families[uid].values())
        for job, from_worker in zip(jobs, cycle(streams)):
            progress(done, total)
            failures += _index_family(writer, job, from_worker)
            done += job.entry.size
    progress(done, total)
    return writer.added


def _bytes_behind(entry: CatalogEntry, families: Mapping[str, IndexedFamily]) -> int:
    """About how many of an entry's bytes are not indexed yet."""
    stored = families.get(entry.uid, {}).get(entry.uid)
    return abs(entry.size - (stored.size or 0)) if stored else entry.size


def _verify(index: SearchIndex) -> None:
    verdict = index.connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    if verdict != "ok":
        raise DataDamaged(verdict)
    if index.count("SELECT 1 FROM sessions WHERE stamp NOT NULL AND NOT json_valid(details)"):
        raise DataDamaged("the index has a damaged session")


def _is_wasteful(index: SearchIndex) -> bool:
    """Whether many rows of the full-text table belong to deleted passages."""
    written = index.rows_written()
    return written - index.count("SELECT count(*) FROM passages") > _WASTE_SHARE * written


class _Job(NamedTuple):
    """A session to index with its subagents, and by uid what the index already has of them."""

    entry: CatalogEntry
    stamp: str
    indexed: IndexedFamily
    states: dict[str, ReadState]

    @classmethod
    def of(
        cls,
        entry: CatalogEntry,
        stamp: str,
        index: SearchIndex,
        families: Mapping[str, IndexedFamily],
    ) -> Self:
        family = families.get(entry.uid, {})
        states = {uid: index.state(stored.id) for uid, stored in family.items()}
        return cls(entry, stamp, family, states)


class _SessionStart(NamedTuple):
    """The rows that follow are this session's: all of them, or those after a checkpoint."""

    session: Session
    checkpoint: Checkpoint | None


class _SessionEnd(NamedTuple):
    """A session is up to date. An unchanged subagent has this event alone."""

    session: Session
    state: ReadState
    fingerprint: str


class _FamilyEnd(NamedTuple):
    """The last event of a job."""

    members: set[str] | None
    """The uids in the family now. None if its main session could not be read."""
    failures: list[Failure]


_Event = _SessionStart | PassageRow | _SessionEnd | _FamilyEnd


def _read_families(jobs: Iterable[_Job]) -> Iterator[_Event]:
    for job in jobs:
        yield from _read_family(job)


def _read_family(job: _Job) -> Iterator[_Event]:
    """Read and mask what the index may lack. No session is ever held in memory whole."""
    failures: list[Failure] = []
    uids = None
    if root := job.entry.open(failures):
        members = walk(root, failures)
        with next(members) as main:
            state = yield from _read_session(main, job)
            uids = {root.uid}
            for member in members:
                uids.add(member.session.uid)
                with member:
                    yield from _read_subagent(member, job)
            # Last, so that a build which is killed halfway leaves the whole family stale.
            yield _SessionEnd(root, state, job.stamp)
    yield _FamilyEnd(uids, failures)


def _read_subagent(member: Member, job: _Job) -> Iterator[_Event]:
    child = member.session
    stamp, stored = fingerprint_of(child), job.indexed.get(child.uid)
    # A database's file need not change when a session in it does.
    if stored and (stored.stamp, stored.path) == (stamp, str(child.path)) and not child.in_database:
        state = job.states[child.uid]
        state.sync_with(member)
    else:
        state = yield from _read_session(member, job)
    yield _SessionEnd(child, state, stamp)


def _read_session(member: Member, job: _Job) -> Generator[_Event, None, ReadState]:
    reader = PassageReader(member, job.states.get(member.session.uid))
    yield _SessionStart(member.session, reader.resumed)
    for location, part, echo in reader:
        if not echo and (text := masked_text(part)):
            yield PassageRow.of(location, text)
    return reader.state


def _event_size(event: _Event) -> int:
    return len(event.words) if isinstance(event, PassageRow) else 0


def _index_family(
    writer: IndexWriter, job: _Job, from_worker: Iterable[_Event] = ()
) -> list[Failure]:
    """Write a job's events, and return its failures.

    If there is no worker, or it dies, the job is read here. Repeated events add nothing twice.
    """
    keys = {uid: stored.id for uid, stored in job.indexed.items()}
    diffs: dict[str, _PassageDiff] = {}
    for event in chain(from_worker, _read_family(job)):
        match event:
            case _SessionStart(session, checkpoint):
                if session.uid not in keys:
                    keys[session.uid] = writer.new_session(job.entry.uid, session)
                current = diffs[session.uid] = _PassageDiff(writer, keys[session.uid], checkpoint)
            case PassageRow():
                current.add(event)
            case _SessionEnd(session, state, stamp):
                if diff := diffs.pop(session.uid, None):
                    diff.drop_unmatched()
                writer.finish_session(keys[session.uid], session, state, stamp)
            case _FamilyEnd(members, failures):
                if members is not None:
                    writer.drop_sessions(key for uid, key in keys.items() if uid not in members)
                break
    return failures


class _PassageDiff:
    """Compares a session's passages with those in the index, and writes only the difference."""

    def __init__(self, writer: IndexWriter, session: int, checkpoint: Checkpoint | None) -> None:
        self._writer, self._session, self._checkpoint = writer, session, checkpoint
        first = checkpoint.bookmark.message if checkpoint else 0
        self._unmatched = writer.index.passages_from(session, first)

    def add(self, row: PassageRow) -> None:
        if self._unmatched.pop((row.location, row.checksum), None) is None:
            self._writer.add_passage(self._session, row)

    def drop_unmatched(self) -> None:
        for (location, _), passage in self._unmatched.items():
            if self._checkpoint is None or location.message > self._checkpoint.settled:
                self._writer.drop_passage(passage)
