"""One run of learning: which sessions have changed, reading them, and committing as it goes."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from agent_session_context.features.memory.storage.database import Database
from agent_session_context.features.memory.storage.schema import READING, key_of
from agent_session_context.features.memory.values import LearnReport
from agent_session_context.model.progress import Progress
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.sessions.catalog import Catalog, ran_in
from agent_session_context.sessions.selection import Selection, open_entries
from agent_session_context.system.configuration import Exclusions
from agent_session_context.system.projects import is_within, project_of
from agent_session_context.system.workers import Workers
from agent_session_context.text.escaping import storable
from agent_session_context.text.wording import counted

if TYPE_CHECKING:  # a hook mostly finds nothing new, and should not wait for the grammar to load
    from agent_session_context.features.memory.learning.harvest import Crop, Job

_SESSIONS_PER_COMMIT = 40
_MOST_IN_A_HURRY = 100
_MOST_WORKERS = 2  # with the grammar loaded, each costs about 45 MiB


class Learner:
    """Learns from the sessions of the project `only`, or of all. Use it once."""

    def __init__(
        self,
        database: Database,
        only: str | None,
        seconds: float | None,
        progress: Progress,
    ) -> None:
        self._database = database
        self._env = env = database.env
        self._only = only
        self._seconds = seconds
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._progress = progress
        self._excluded = Exclusions(env)
        self._project_of = cache(partial(project_of, home=env.user_home))
        self._failures: list[Failure] = []
        self._damaged: list[str] = []
        self._warnings: list[str] = []
        self._paths: dict[str, Path] = {}
        self._placeless = self._behind = self._read = 0
        self._facts = self._added = self._withdrawn = 0

    def learn_one(self, session: Session) -> LearnReport:
        """Learn from this session alone."""
        stamp = f"{READING}{session.updated_at}/{session.bytes}"
        self._record([_reap(job) for job in self._jobs([session], {session.uid: stamp})])
        return self._report()

    def learn(self, selection: Selection) -> LearnReport:
        """Learn from each selected session that has changed."""
        catalog = Catalog(self._env, selection.agents)
        entries = selection.candidates(catalog.entries(), self._env)
        stamps = _stamps(entries)
        known = self._known_stamps()
        changed = [entry for entry in entries if known.get(entry.uid) != stamps[entry.uid]]
        is_hurried = self._deadline is not None
        sizes = [] if is_hurried else [entry.size for entry in changed]
        shares = [sum(sizes[worker::_MOST_WORKERS]) for worker in range(_MOST_WORKERS)]
        with Workers.for_reading(shares) as workers:
            selected = open_entries(catalog, selection, self._in_reach(changed), workers)
            self._failures += selected.failures
            # Oldest first, so that an original comes before its forks; in a hurry, newest first.
            jobs = self._jobs(selected.sessions[:: 1 if is_hurried else -1], stamps)
            crops = workers.map(_reap, self._in_time(jobs), lambda job: job.session.bytes)
            while batch := list(islice(crops, _SESSIONS_PER_COMMIT)):
                self._record(batch)
                self._progress(self._read, len(jobs))
        if not is_hurried:
            self._withdraw_untyped()
        return self._report()

    def _known_stamps(self) -> dict[str, str]:
        query = "SELECT uid, stamp FROM sessions WHERE thorough OR ?"
        with self._database.writer() as connection:
            return dict(map(tuple, connection.execute(query, (self._deadline is not None,))))

    def _in_reach(self, entries: list[Entry]) -> list[Entry]:
        """In a hurry only the newest are opened, since thousands would take all the time."""
        if self._deadline is None:
            return entries
        self._behind += max(0, len(entries) - _MOST_IN_A_HURRY)
        return sorted(entries, key=lambda entry: entry.modified)[-_MOST_IN_A_HURRY:]

    def _jobs(self, sessions: Iterable[Session], stamps: dict[str, str]) -> list[Job]:
        placed = [(s, project) for s in sessions if not s.empty and (project := self._place(s))]
        if not placed:
            return []
        from agent_session_context.features.memory.learning.harvest import Job
        from agent_session_context.features.memory.learning.stretch import Bookmark

        if self._seconds is not None:  # on a slow machine, getting here may have taken it all
            self._deadline = time.monotonic() + self._seconds
        jobs = []
        given = "SELECT text FROM given JOIN facts ON number = fact WHERE session = ?"
        marks = "SELECT bookmark FROM sessions WHERE uid = ? AND bookmark NOT NULL"
        forgotten = "SELECT 1 FROM forgotten WHERE key = ?"
        with self._database.writer() as connection:
            for session, project in placed:
                uid = session.uid
                if connection.execute(forgotten, (key_of("session", uid),)).fetchone():
                    continue
                texts = tuple(row[0] for row in connection.execute(given, (uid,)))
                mark = connection.execute(marks, (uid,)).fetchone()
                bookmark = Bookmark(*json.loads(mark[0])) if mark else None
                jobs.append(Job(session, project, stamps[uid], texts, bookmark, self._deadline))
        return jobs

    def _place(self, session: Session) -> str | None:
        """The session's project, if that is known and wanted."""
        folder = session.project_path
        if folder is None:  # some stores keep only a hash, against which a folder can be tried
            here = str(self._env.cwd)
            guesses = filter(None, (self._only, here, self._project_of(here)))
            folder = next((guess for guess in guesses if ran_in(session, [guess])), None)
        if folder is None:
            self._placeless += 1
            return None
        project = storable(self._project_of(folder))
        if folder in self._excluded or project in self._excluded:
            return None
        return project if self._only is None or is_within(project, self._only) else None

    def _in_time(self, jobs: Sequence[Job]) -> Iterator[Job]:
        for done, job in enumerate(jobs):
            if done and self._deadline is not None and time.monotonic() > self._deadline:
                self._behind += len(jobs) - done
                return
            yield job

    def _record(self, crops: Sequence[Crop]) -> None:
        if not crops:
            return
        from agent_session_context.features.memory.learning.recording import Recorder

        with self._database.writing() as ledger:
            recorder = Recorder(ledger)
            for crop in crops:
                recorder.record(crop)
        self._facts += ledger.facts_added
        self._added += recorder.added
        self._withdrawn += recorder.withdrawn
        for crop in crops:
            self._read += bool(crop.harvests)
            self._paths[crop.job.session.uid] = crop.job.session.path
            self._behind += any(harvest.is_cut_short for harvest in crop.harvests)
            self._damaged += [found.session.uid for found in crop.harvests if found.is_damaged]
            self._failures += crop.failures
            self._warnings += [line for found in crop.harvests for line in found.warnings]

    def _withdraw_untyped(self) -> None:
        from agent_session_context.features.memory.learning.recording import Recorder

        with self._database.writing() as ledger:
            recorder = Recorder(ledger)
            recorder.withdraw_untyped()
        self._withdrawn += recorder.withdrawn

    def _report(self) -> LearnReport:
        warnings = [*archive_notes(self._paths), *self._warnings]
        if self._damaged:
            warnings.append(
                f"damaged records were skipped in {counted(len(self._damaged), 'session')}, "
                f"such as {self._damaged[0]}"
            )
        if self._placeless:
            warnings.append(
                f"skipped {counted(self._placeless, 'session')} with no recorded project; "
                "running this in the project's folder may place them"
            )
        counts = (self._read, self._facts, self._added, self._withdrawn, self._behind)
        return LearnReport(*counts, tuple(warnings), tuple(self._failures))


def _reap(job: Job) -> Crop:
    from agent_session_context.features.memory.learning.harvest import reap

    return reap(job)


def _stamps(entries: Iterable[Entry]) -> dict[str, str]:
    """By uid, a text that changes when any copy of the session does."""
    stamps: dict[str, str] = {}
    for entry in entries:
        stamps[entry.uid] = f"{stamps.get(entry.uid, READING)}{entry.modified}/{entry.size} "
    return stamps
