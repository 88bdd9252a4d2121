"""Watches the stores by polling, for calls that appear or change."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace

from agent_session_context.features.activity.tracker import RECENT, Stamp, Tracker, stamp_of
from agent_session_context.model.activity import CallUpdate, Change, Extras, SessionActivity
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import stat_file
from agent_session_context.sessions.catalog import Catalog, describe_entry, files_of
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment

_SHORTEST_PAUSE = 0.3
_PAUSE_PER_SECOND_OF_WORK = 9  # keeps polling a large store to a tenth of a core
_LONGEST_PAUSE = 2.0
_BYTES_READ_AT_START = 32 << 20


class Follower:
    """Each `poll` gives what has happened since the last, or since the follower was made."""

    def __init__(self, env: Environment, selection: Selection, extras: Extras) -> None:
        self._env, self._agents, self._began = env, selection.agents, env.now()
        # A session that changes is active, whatever time its records bear.
        self._tracker = Tracker(replace(selection, since=None), extras)
        self._calls: dict[str, dict[str, int]] = {}
        """By uid and span, a digest of each call as it last stood."""
        self._told: set[Failure] = set()
        self._recent: dict[str, Session] = {}
        self._stamps: dict[str, set[Stamp]] = {}
        self._side_stamps: dict[str, set[Stamp]] = {}
        catalog = Catalog(env, self._agents)
        entries = sorted(catalog.entries(), key=lambda entry: entry.modified, reverse=True)
        self._changed(entries)
        self._unread = {entry.uid for entry in entries}
        """Sessions with a past that we have not seen."""
        self._waiting = self._read(catalog, entries, _likely_live(entries))

    def run(self) -> Iterator[list[CallUpdate | Failure]]:
        """Poll for ever."""
        while True:
            started = time.monotonic()
            news = self.poll()
            pause = (time.monotonic() - started) * _PAUSE_PER_SECOND_OF_WORK
            yield news
            time.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    def poll(self) -> list[CallUpdate | Failure]:
        """The new and changed calls, and each failure the first time that it is met."""
        catalog = Catalog(self._env, self._agents)
        entries = sorted(catalog.entries(), key=lambda entry: entry.modified, reverse=True)
        waiting, self._waiting = self._waiting, []
        return waiting + self._read(catalog, entries, self._changed(entries))

    def _changed(self, entries: list[Entry]) -> set[str]:
        stamps: defaultdict[str, set[Stamp]] = defaultdict(set)
        for entry in entries:
            stamps[entry.uid].add(stamp_of(entry))
        changed = {uid for uid, now in stamps.items() if self._stamps.get(uid) != now}
        # A subagent writes to a file of its own, while its parent's stands still.
        self._recent = {
            entry.uid: session
            for entry in entries[:RECENT]
            if isinstance(session := self._recent.get(entry.uid) or describe_entry(entry), Session)
        }
        sides = {uid: _file_stamps(session) for uid, session in self._recent.items()}
        changed |= {uid for uid, now in sides.items() if self._side_stamps.get(uid, now) != now}
        self._stamps, self._side_stamps = dict(stamps), sides
        return changed

    def _read(
        self, catalog: Catalog, entries: list[Entry], uids: set[str]
    ) -> list[CallUpdate | Failure]:
        collected = self._tracker.refresh(catalog, entries, uids)
        reported = self._tracker.reported
        first_read = uids & self._unread & reported.keys()
        self._unread -= first_read
        has_past = {member for uid in first_read for member in reported[uid].digests}
        news: list[CallUpdate | Failure] = [
            failure for failure in collected.failures if failure not in self._told
        ]
        self._told.update(collected.failures)
        for account in reversed(collected.sessions):
            news += self._updates(account, account.uid in has_past)
        return news

    def _updates(self, account: SessionActivity, has_past: bool) -> Iterator[CallUpdate]:
        known = self._calls.get(account.uid, {})
        digests = self._calls[account.uid] = {call.span: hash(call) for call in account.calls}
        now = self._env.now()
        for call in account.calls:
            if has_past and not (call.started_at and self._began <= call.started_at <= now):
                continue
            if known.get(call.span) != digests[call.span]:
                change: Change = "changed" if call.span in known else "new"
                yield CallUpdate(**asdict(call), uid=account.uid, change=change)


def _likely_live(newest: list[Entry]) -> set[str]:
    """The sessions to read at the start, so that the end of a running call is seen as a change."""
    uids, total = set(), 0
    for entry in newest[:RECENT]:
        uids.add(entry.uid)
        total += entry.size
        if total > _BYTES_READ_AT_START:
            break
    return uids


def _file_stamps(session: Session) -> set[Stamp]:
    others = (path for path in files_of(session) if path != session.path)
    found = ((path, stat_file(path)) for path in others)
    return {(path, status.st_mtime, status.st_size) for path, status in found if status}
