"""Keeps the index up to date: all of it on request, or as much as a search can wait for."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from agent_session_context.features.search import vectors
from agent_session_context.features.search.freshness import (
    bytes_behind,
    stale_entries,
)
from agent_session_context.features.search.index import DAMAGE, Index, index_path, writing_index
from agent_session_context.features.search.indexer import Indexer
from agent_session_context.features.search.prepared import prepare, size_of
from agent_session_context.features.search.request import damage_warnings
from agent_session_context.features.search.values import IndexReport
from agent_session_context.features.search.writer import Writer
from agent_session_context.model.progress import Progress
from agent_session_context.model.session import Failure
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.retrieval.embedder import Embedder
from agent_session_context.sessions.catalog import Catalog, CatalogEntry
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


def catch_up(index: Index, entries: Sequence[CatalogEntry], failures: list[Failure]) -> set[str]:
    """Index the newest stale entries that a search has time for. Returns the uids of the rest."""
    families = index.families()
    stale = stale_entries(entries, families)
    chosen, room = [], SEARCH_BYTES
    for entry in stale:
        if (cost := bytes_behind(entry, families)) <= room:
            chosen.append(entry)
            room -= cost
    left = {entry.uid for entry in stale}
    listed = {entry.uid for entry in entries}
    stop_at = time.monotonic() + _SEARCH_SECONDS
    with Writer(index) as writer:
        indexer = Indexer(writer, failures)
        for uid, family in families.items():
            if uid not in listed and not any(os.path.exists(one.path) for one in family.values()):
                indexer.drop(family.values())
        for entry in reversed(chosen):
            if time.monotonic() > stop_at:
                break
            indexer.update(entry, families.get(entry.uid, {}))
            left.remove(entry.uid)
    return left


def embed_a_few(index: Index, embedder: Embedder) -> None:
    """Embed what is new, unless there is more of it than a search can wait for."""
    waiting = vectors.backlog(index, embedder)
    if sum(max(item.length, _LEAST_TEXT) for item in waiting) <= _SEARCH_TEXT_TO_EMBED:
        vectors.embed_backlog(index, embedder, waiting)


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
        with writing_index(path, _BUILD_WAIT, afresh=True) as index:
            return _build(index, path, env, embedder, progress, warnings)
    except DataBusy as error:
        raise DataBusy(f"another process is still building {path}; wait for it") from error


def _build(
    index: Index,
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
    index: Index, entries: list[CatalogEntry], failures: list[Failure], progress: Progress
) -> int:
    families = index.families()
    stale = stale_entries(entries, families)[::-1]  # so that a later row is a newer one
    new = [entry for entry in stale if entry.uid not in families]
    done, total = 0, sum(entry.size for entry in stale)
    is_large = sum(entry.size for entry in new) >= WORTHWHILE_BYTES
    # One worker reads and masks about as fast as SQLite indexes, so more would mostly wait.
    with Writer(index) as writer, Workers(1 if is_large else 0) as workers:
        steps = workers.stream(prepare, new, size_of)
        indexer = Indexer(writer, failures)
        for uid in families.keys() - {entry.uid for entry in entries}:
            indexer.drop(families[uid].values())
        for entry in stale:
            progress(done, total)
            if entry.uid in families:
                indexer.update(entry, families[entry.uid])
            else:
                indexer.add(entry, steps)
            done += entry.size
    progress(done, total)
    return writer.added


def _verify(index: Index) -> None:
    verdict = index.connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    if verdict != "ok":
        raise DataDamaged(verdict)
    if index.count("SELECT 1 FROM sessions WHERE stamp NOT NULL AND NOT json_valid(details)"):
        raise DataDamaged("the index has a damaged session")


def _is_wasteful(index: Index) -> bool:
    """Whether many of its words are those of passages that have gone."""
    written = index.rows_written()
    return written - index.count("SELECT count(*) FROM passages") > _WASTE_SHARE * written
