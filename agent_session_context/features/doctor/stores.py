"""Checks one agent's store, opening only its newest sessions."""

import os
from collections.abc import Iterator
from heapq import nlargest
from pathlib import Path

from agent_session_context.features.doctor.format_drift import Sample, history_signs
from agent_session_context.features.doctor.history import UnknownHistory, check_history
from agent_session_context.features.doctor.redaction import Discretion
from agent_session_context.features.doctor.values import (
    HistoryCheck,
    NewestSession,
    Place,
    StoreCheck,
)
from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.registry import reader_for
from agent_session_context.sessions.catalog import Catalog, describe_entry, is_main, newest_first
from agent_session_context.system.environment import Environment

SAMPLED_SESSIONS = 3

_Failures = dict[Failure, str | None]
"""Each failure once, with the uid of the session that it concerns, where that is known."""


def check_store(env: Environment, agent: str, discretion: Discretion) -> StoreCheck:
    """Where the agent's sessions were looked for, and what was there."""
    catalog = Catalog(env, [agent])
    entries = list(catalog.entries())
    newest = catalog.newest(1, is_main, at_least=1, among=entries)
    failures: _Failures = {failure: None for failure in catalog.failures if failure.agent == agent}
    sessions = [*newest, *_described(_worth_opening(entries), failures)]
    samples = list(_samples(sessions, discretion, failures))
    folders = _locations(env, agent)
    shareable = (discretion.failure(failure, folders, uid) for failure, uid in failures.items())
    advice = catalog.why_missing()
    history, history_note = _history(env, agent, entries)
    versions = {sample.session.uid: sample.agent_version for sample in samples}
    signs = [sign for sample in samples if not sample.is_lost for sign in sample.signs()]
    signs += (sign for check in history for sign in history_signs(check, versions.get(check.uid)))
    return StoreCheck(
        agent=agent,
        locations=tuple(Place(discretion.shortened(f), os.path.exists(f)) for f in folders),
        session_count=len({entry.uid for entry in entries}),
        newest=_as_newest(newest[0], samples) if newest else None,
        failures=tuple(dict.fromkeys(shareable)),
        signs=tuple(signs),
        advice=advice and discretion.shortened(advice),
        history=history,
        history_note=history_note,
    )


def _history(
    env: Environment, agent: str, entries: list[Entry]
) -> tuple[tuple[HistoryCheck, ...], str | None]:
    try:
        return tuple(check_history(env, agent, entries)), None
    except UnknownHistory:
        return (), "its lines have a form that is not known, so the format may have moved"
    except (SessionNotFound, UnreadableStore):
        return (), "it cannot be read"


def _locations(env: Environment, agent: str) -> list[Path]:
    reader = reader_for(agent)
    return list(dict.fromkeys(folder for home in env.homes for folder in reader.locations(home)))


def _worth_opening(entries: list[Entry]) -> list[Entry]:
    """The last written, even if they seem empty, as a new format would; and any that are barred."""
    barred = set(filter(_is_barred, {entry.path for entry in entries}))
    recent = nlargest(SAMPLED_SESSIONS, entries, key=lambda entry: entry.modified)
    return [*recent, *(entry for entry in entries if entry.path in barred)]


def _is_barred(path: Path) -> bool:
    return not os.access(path, os.R_OK) and os.path.exists(path)


def _described(entries: list[Entry], failures: _Failures) -> Iterator[Session]:
    for entry in entries:
        found = describe_entry(entry)
        if isinstance(found, Failure):
            failures[found] = entry.uid
        elif found:
            yield found


def _samples(
    sessions: list[Session], discretion: Discretion, failures: _Failures
) -> Iterator[Sample]:
    for session in newest_first(set(sessions)):
        try:
            sample = Sample(session, discretion)
        except SessionNotFound:
            continue
        except UnreadableStore as error:
            failures[Failure(session.agent, str(error))] = session.uid
            continue
        if sample.is_lost:
            lost = Failure(session.agent, f"cannot read {session.path}: it is damaged")
            failures[lost] = session.uid
        yield sample


def _as_newest(session: Session, samples: list[Sample]) -> NewestSession:
    version = next((s.agent_version for s in samples if s.session == session), None)
    return NewestSession(session.uid, session.updated_at or session.started_at, version)
