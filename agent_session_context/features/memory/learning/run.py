"""One run of learning: which sessions have changed, reading them, and committing as it goes."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from agent_session_context.features.memory.storage.database import Database
from agent_session_context.features.memory.storage.project_names import share_with_clones
from agent_session_context.features.memory.storage.schema import READING, key_of
from agent_session_context.features.memory.values import LearnReport
from agent_session_context.model.progress import Progress
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.sessions.catalog import CatalogEntry
from agent_session_context.sessions.changes import Bookmark, fingerprint, fingerprint_of
from agent_session_context.sessions.project import Project, ProjectFinder, ran_in
from agent_session_context.sessions.scan import Scan, Selected
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.configuration import Exclusions
from agent_session_context.system.database import transaction
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import unmask_path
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
        only: Project | None,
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
        self._stamps: dict[str, str] = {}
        self._failures: list[Failure] = []
        self._damaged: list[str] = []
        self._warnings: list[str] = []
        self._paths: dict[str, Path] = {}
        self._placeless = self._behind = self._read = 0
        self._facts = self._added = self._withdrawn = 0

    def learn_one(self, session: Session) -> LearnReport:
        """Learn from this session alone."""
        self._stamps[session.uid] = READING + fingerprint_of(session)
        crops = [_reap(job) for job in self._jobs([session])]
        self._record(crops)
        self._failures += (failure for crop in crops for failure in crop.failures)
        return self._report()

    def learn(self, selection: Selection) -> LearnReport:
        """Learn from each selected session that has changed."""
        is_hurried = self._deadline is not None
        scan = Scan(self._env, selection, self._progress, 0 if is_hurried else _MOST_WORKERS)

        def make_jobs(selected: Selected) -> list[Job]:
            # Oldest first, so that an original comes before its forks; in a hurry, newest first.
            return self._jobs(selected.sessions[:: 1 if is_hurried else -1])

        crops = self._in_time(scan.run(_reap, make_jobs, self._changed))
        while batch := list(islice(crops, _SESSIONS_PER_COMMIT)):
            self._record(batch)
        self._failures += scan.failures
        read = (choice for uid, choice in scan.selected.duplicates.items() if uid in self._paths)
        self._warnings += (str(choice.warning) for choice in read if choice.has_diverged)
        if not is_hurried:
            self._withdraw_untyped()
        return self._report()

    def _changed(self, entries: list[CatalogEntry]) -> list[CatalogEntry]:
        """In a hurry only the newest are opened, since thousands would take all the time."""
        is_hurried = self._deadline is not None
        query = "SELECT uid, stamp FROM sessions WHERE thorough OR ?"
        with self._database.writer() as connection:
            known = dict(map(tuple, connection.execute(query, (is_hurried,))))
        self._stamps = {entry.uid: READING + fingerprint(entry) for entry in entries}
        changed = [entry for entry in entries if known.get(entry.uid) != self._stamps[entry.uid]]
        if not is_hurried:
            return changed
        self._behind += max(0, len(changed) - _MOST_IN_A_HURRY)
        return changed[:_MOST_IN_A_HURRY]

    def _jobs(self, sessions: Sequence[Session]) -> list[Job]:
        finder = ProjectFinder(self._env.user_home, self._known_folders(sessions))
        placed = [(s, root) for s in sessions if not s.empty and (root := self._place(s, finder))]
        if not placed:
            return []
        from agent_session_context.features.memory.learning.harvest import Job

        if self._seconds is not None:  # on a slow machine, getting here may have taken it all
            self._deadline = time.monotonic() + self._seconds
        jobs = []
        given = "SELECT text FROM given JOIN facts ON number = fact WHERE session = ?"
        learned = "SELECT project, bookmark FROM sessions WHERE uid = ?"
        forgotten = "SELECT 1 FROM forgotten WHERE key = ?"
        with self._database.writer() as connection, transaction(connection):
            for session, root in placed:
                uid = session.uid
                if connection.execute(forgotten, (key_of("session", uid),)).fetchone():
                    continue
                texts = tuple(row[0] for row in connection.execute(given, (uid,)))
                earlier, mark = connection.execute(learned, (uid,)).fetchone() or (None, None)
                # Verdicts are keyed by project, and a folder that has gone says less than it did.
                has_gone = session.project_path and not os.path.isdir(session.project_path)
                project = unmask_path(earlier) if earlier and has_gone else root
                stamp, bookmark = self._stamps[uid], Bookmark.loads(mark)
                jobs.append(Job(session, project, stamp, texts, bookmark, self._deadline))
            share_with_clones(connection, (job.project for job in jobs))
        self._behind += len(jobs)
        return jobs

    def _known_folders(self, sessions: Sequence[Session]) -> Iterator[str]:
        """The folders whose repositories may claim a session from a worktree that has gone."""
        yield self._only.root if self._only else str(self._env.cwd)
        yield from filter(None, (session.project_path for session in sessions))
        with self._database.writer() as connection:
            names = connection.execute("SELECT DISTINCT project FROM sessions").fetchall()
        yield from (unmask_path(name) for (name,) in names)

    def _place(self, session: Session, finder: ProjectFinder) -> str | None:
        """The root of the session's project, if that is known and wanted."""
        only, folder = self._only, session.project_path
        if folder is None:  # some stores keep only a hash, against which a folder can be tried
            here = str(self._env.cwd)
            guesses = (*(only.folders if only else ()), here, finder.root_at(here))
            folder = next((guess for guess in guesses if ran_in(session, [guess])), None)
        if folder is None:
            self._placeless += 1
            return None
        if only and not only.contains(session):
            return None
        root = storable(finder.root_of(session) or finder.root_at(folder))
        return None if folder in self._excluded or root in self._excluded else root

    def _in_time(self, crops: Iterable[Crop]) -> Iterator[Crop]:
        for crop in crops:
            yield crop
            if self._deadline is not None and time.monotonic() > self._deadline:
                return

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
            self._behind -= not any(harvest.is_cut_short for harvest in crop.harvests)
            self._damaged += [found.session.uid for found in crop.harvests if found.is_damaged]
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
