"""Reads sessions again as they change, and tells which accounts differ from last time."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from agent_session_context.features.activity.failures import selection_failures
from agent_session_context.features.activity.family import jobs_for, read_family
from agent_session_context.features.activity.resume import Places
from agent_session_context.model.activity import Collected, Extras, SessionActivity
from agent_session_context.sessions.catalog import Catalog, CatalogEntry
from agent_session_context.sessions.scan import select
from agent_session_context.sessions.selection import Selection

RECENT = 32
"""How many of the newest sessions are taken to be live."""


class Reported(NamedTuple):
    """What was last read of a family: a digest of each account, and the files that they are in."""

    agent: str
    digests: dict[str, int]
    paths: set[Path]


class Tracker:
    """The state that the collector and the follower share. `reported` is by main session."""

    def __init__(self, selection: Selection, extras: Extras) -> None:
        self.reported: dict[str, Reported] = {}
        self._selection, self._extras = selection, extras
        self._places = Places()

    def refresh(
        self,
        catalog: Catalog,
        entries: Iterable[CatalogEntry],
        uids: Collection[str],
        changed: Path | None = None,
    ) -> Collected:
        """Read these families again. Returns the accounts that differ, or that `changed` holds."""
        wanted = [entry for entry in entries if entry.uid in uids]
        selected = select(catalog, self._selection, wanted)
        failures = selection_failures(selected, self._extras)
        earlier = (self.reported.pop(uid) for uid in uids if uid in self.reported)
        unmatched = {uid: digest for last in earlier for uid, digest in last.digests.items()}
        sessions: list[SessionActivity] = []
        for job in jobs_for(selected, catalog.env):
            family = read_family(job, self._extras, self._places.capture)
            failures += family.failures
            digests = {account.uid: hash(account) for account in family.accounts}
            for account in family.accounts:
                differs = unmatched.pop(account.uid, None) != digests[account.uid]
                if differs or (family.paths[account.uid] == changed and not family.in_database):
                    sessions.append(account)
            paths = set(family.paths.values())
            self.reported[job.session.uid] = Reported(job.session.agent, digests, paths)
        return Collected(tuple(sessions), tuple(sorted(unmatched)), tuple(failures))
