"""One run of learning: which sessions have changed, reading them, and committing as it goes."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from agent_session_context.features.memory.learning.findings import FamilyFindings, LearningJob
from agent_session_context.features.memory.learning.recorder import Recorder
from agent_session_context.features.memory.storage.database import MemoryDatabase
from agent_session_context.features.memory.storage.project_names import (
    record_remote,
    share_with_clones,
)
from agent_session_context.features.memory.storage.schema import STAMP_PREFIX, key_of
from agent_session_context.features.memory.storage.session_log import SessionLog
from agent_session_context.features.memory.values import LearnReport
from agent_session_context.model.progress import Progress
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.sessions.catalog import CatalogEntry
from agent_session_context.sessions.changes import fingerprint, fingerprint_of
from agent_session_context.sessions.project import Project, ProjectFinder, ran_in, recorded_remote
from agent_session_context.sessions.scan import Scan, Selected
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.configuration import Exclusions
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import unmask_path
from agent_session_context.text.wording import counted

_SESSIONS_PER_COMMIT = 40
_MOST_WITH_DEADLINE = 100
_MOST_WORKERS = 2  # each costs about 40 MiB


class Learner:
    """Learns from the sessions of the project `only`, or of all. Use it once."""

    def __init__(
        self,
        database: MemoryDatabase,
        only: Project | None,
        seconds: float | None,
        progress: Progress,
    ) -> None:
        self._database = database
        self._env = env = database.env.only("own")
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
        self._without_project = self._behind = self._read = 0
        self._facts = self._added = self._withdrawn = 0

    def learn_one(self, session: Session) -> LearnReport:
        """Learn from this session alone."""
        self._stamps[session.uid] = STAMP_PREFIX + fingerprint_of(session)
        families = [_extract(job) for job in self._jobs([session])]
        self._record(families)
        self._failures += (failure for family in families for failure in family.failures)
        return self._report()

    def learn(self, selection: Selection) -> LearnReport:
        """Learn from each selected session that has changed."""
        has_deadline = self._deadline is not None
        scan = Scan(self._env, selection, self._progress, 0 if has_deadline else _MOST_WORKERS)

        def make_jobs(selected: Selected) -> list[LearningJob]:
            # Oldest first, so that an original precedes its forks; with a deadline, newest first.
            return self._jobs(selected.sessions[:: 1 if has_deadline else -1])

        families = self._in_time(scan.run(_extract, make_jobs, self._changed))
        # A commit goes over all the evidence of its facts, so equal batches would take time n².
        while batch := list(islice(families, max(_SESSIONS_PER_COMMIT, self._read // 8))):
            self._record(batch)
        self._failures += scan.failures
        read = (choice for uid, choice in scan.selected.duplicates.items() if uid in self._paths)
        self._warnings += (str(choice.warning) for choice in read if choice.has_diverged)
        if not has_deadline:
            self._withdraw_untyped()
        return self._report()

    def placed(self, sessions: Sequence[Session]) -> list[tuple[Session, str]]:
        """The sessions whose project is known, wanted and not excluded, each with its root."""
        finder = ProjectFinder(self._env.user_home, self._known_folders(sessions), self._env)
        own = (session for session in sessions if not (session.empty or session.foreign))
        return [(s, root) for s in own if (root := self._project_of(s, finder))]

    def _changed(self, entries: list[CatalogEntry]) -> list[CatalogEntry]:
        """With a deadline only the newest are opened, since thousands would take all the time."""
        has_deadline = self._deadline is not None
        with self._database.writer() as connection:
            known = SessionLog(connection).stamps(thorough_only=not has_deadline)
        self._stamps = {entry.uid: STAMP_PREFIX + fingerprint(entry) for entry in entries}
        changed = [entry for entry in entries if known.get(entry.uid) != self._stamps[entry.uid]]
        if not has_deadline:
            return changed
        self._behind += max(0, len(changed) - _MOST_WITH_DEADLINE)
        return changed[:_MOST_WITH_DEADLINE]

    def _jobs(self, sessions: Sequence[Session]) -> list[LearningJob]:
        if not (placed := self.placed(sessions)):
            return []
        if self._seconds is not None:  # on a slow machine, getting here may have taken it all
            self._deadline = time.monotonic() + self._seconds
        jobs = []
        with self._database.writing() as writer:
            log = SessionLog(writer.connection)
            for session, root in placed:
                uid = session.uid
                if writer.is_forgotten(key_of("session", uid)):
                    continue
                earlier = log.get(uid)
                # Verdicts are keyed by project, and a folder that has gone says less than it did.
                has_gone = session.project_path and not os.path.isdir(session.project_path)
                project = unmask_path(earlier.project) if earlier and has_gone else root
                bookmark = earlier.bookmark if earlier else None
                stamp = self._stamps[uid]
                jobs.append(LearningJob(session, project, stamp, bookmark, self._deadline))
            share_with_clones(writer.connection, (job.project for job in jobs))
            for job in jobs:  # a repository that has gone may be cloned again, anywhere
                if not os.path.isdir(job.project) and (remote := recorded_remote(job.session)):
                    record_remote(writer.connection, job.project, remote)
        self._behind += len(jobs)
        return jobs

    def _known_folders(self, sessions: Sequence[Session]) -> Iterator[str]:
        """The folders whose repositories may claim a session from a worktree that has gone."""
        yield self._only.root if self._only else str(self._env.cwd)
        yield from filter(None, (session.project_path for session in sessions))
        with self._database.writer() as connection:
            names = SessionLog(connection).projects()
        yield from map(unmask_path, names)

    def _project_of(self, session: Session, finder: ProjectFinder) -> str | None:
        """The root of the session's project, if that is known and wanted."""
        only, folder = self._only, session.project_path
        if folder is None:  # some stores keep only a hash, against which a folder can be tried
            here = str(self._env.cwd)
            guesses = (*(only.folders if only else ()), here, finder.root_at(here))
            folder = next((guess for guess in guesses if ran_in(session, [guess])), None)
        if folder is None:
            self._without_project += 1
            return None
        if only and not only.contains(session):
            return None
        root = storable(finder.root_of(session) or finder.root_at(folder))
        if session.machine and not os.path.isabs(root):  # it waits until there is a clone here
            return None
        return None if folder in self._excluded or root in self._excluded else root

    def _in_time(self, families: Iterable[FamilyFindings]) -> Iterator[FamilyFindings]:
        for family in families:
            yield family
            if self._deadline is not None and time.monotonic() > self._deadline:
                return

    def _record(self, families: Sequence[FamilyFindings]) -> None:
        if not families:
            return
        with self._database.writing() as writer:
            recorder = Recorder(writer)
            for family in families:
                recorder.record(family)
        self._facts += writer.facts_added
        self._added += recorder.added
        self._withdrawn += recorder.withdrawn
        for family in families:
            self._read += bool(family.members)
            self._paths[family.job.session.uid] = family.job.session.path
            self._behind -= not any(found.is_cut_short for found in family.members)
            self._damaged += [found.session.uid for found in family.members if found.is_damaged]
            self._warnings += [line for found in family.members for line in found.warnings]

    def _withdraw_untyped(self) -> None:
        with self._database.writing() as writer:
            recorder = Recorder(writer)
            recorder.withdraw_untyped()
        self._withdrawn += recorder.withdrawn

    def _report(self) -> LearnReport:
        warnings = [*archive_notes(self._paths), *self._warnings]
        if self._damaged:
            warnings.append(
                f"damaged records were skipped in {counted(len(self._damaged), 'session')}, "
                f"such as {self._damaged[0]}"
            )
        if self._without_project:
            warnings.append(
                f"skipped {counted(self._without_project, 'session')} with no recorded project; "
                "running this in the project's folder may place them"
            )
        counts = (self._read, self._facts, self._added, self._withdrawn, self._behind)
        return LearnReport(*counts, tuple(warnings), tuple(self._failures))


def _extract(job: LearningJob) -> FamilyFindings:
    # A hook mostly finds nothing new, and should not wait for the patterns to compile.
    from agent_session_context.features.memory.learning.extraction import extract

    return extract(job)
