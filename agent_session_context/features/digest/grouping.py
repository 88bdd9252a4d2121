"""Sorts the entries of many families into days, projects and branches, each thing once."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from functools import cache
from typing import NamedTuple, TypeVar

from agent_session_context.features.digest.values import (
    DigestBranch,
    DigestDay,
    DigestItem,
    DigestProject,
)
from agent_session_context.features.digest.work_log import LogEntry, WorkLog
from agent_session_context.model.session import Session
from agent_session_context.sessions.period import Calendar
from agent_session_context.sessions.project import ProjectFinder, name_of_root, worktree_holding
from agent_session_context.system.git import is_within
from agent_session_context.text.masking import mask, mask_path, unmask_path
from agent_session_context.text.paths import is_absolute
from agent_session_context.text.wording import short_path

K = TypeVar("K")

NO_PROJECT = "(no project)"
_OPEN = ("stop", "failing_check", "todo")


class _Project(NamedTuple):
    name: str
    key: str
    """What tells it from another of the same name."""


class _Event(NamedTuple):
    project: _Project
    session: Session
    entry: LogEntry


class DigestBuilder:
    """Takes the logs of all sessions since the period began, and keeps what is inside it."""

    def __init__(self, calendar: Calendar, since: datetime | None, until: datetime | None) -> None:
        self._calendar, self._since, self._until = calendar, since, until
        env = calendar.env
        self._finder = ProjectFinder(env.user_home, [str(env.cwd)], env)
        self._by_remote: dict[str, _Project] = {}
        self._project_at = cache(self._find_project)
        self._root_named = cache(self._finder.root_named)
        self._events: dict[int, _Event] = {}
        self._latest: defaultdict[tuple[_Project, str | None], dict[str, datetime]]
        self._latest = defaultdict(dict)
        """By project and branch, when each family last worked there."""

    def add(self, session: Session, log: WorkLog) -> None:
        """Take one family. Add them newest first, so that an original replaces a fork's copy."""
        root = self._finder.root_of(session)
        in_project = cache(lambda path: _path_in_project(path, session, root))
        for entry in log.entries:
            project = self._project_at(self._root_of(entry, session, root))
            latest = self._latest[project, entry.branch]
            latest[session.uid] = max(entry.at, latest.get(session.uid, entry.at))
            if entry.kind == "edit" and self._is_in_period(entry):
                entry.text = in_project(entry.text)
            known = self._events.get(entry.identity)
            if known is None or entry.at <= known.entry.at:
                self._keep(_Event(project, session, entry))

    def days(self, branch: str | None) -> tuple[DigestDay, ...]:
        """The days on which something happened, on any branch or on this one."""
        events = sorted(self._events.values(), key=lambda event: (event.entry.at, event.entry.ref))
        wanted = (
            event
            for event in _last_versions(events)
            if self._is_in_period(event.entry) and branch in (None, event.entry.branch)
            if event.entry.kind not in _OPEN or self._stands(event)
            if event.entry.kind != "edit" or event.entry.text
        )
        by_day = _grouped(wanted, lambda event: self._calendar.day_of(event.entry.at))
        return tuple(_day(day, events) for day, events in by_day.items())

    def _keep(self, event: _Event) -> None:
        """Of what comes after the period, only a commit can change what is told of it."""
        if not self._until or event.entry.at <= self._until or event.entry.amends:
            self._events[event.entry.identity] = event

    def _is_in_period(self, entry: LogEntry) -> bool:
        return (self._since or entry.at) <= entry.at <= (self._until or entry.at)

    def _stands(self, event: _Event) -> bool:
        """Any later work on the branch may have dealt with it, unseen."""
        latest = self._latest[event.project, event.entry.branch]
        return all(at <= latest[event.session.uid] for at in latest.values())

    def _root_of(self, entry: LogEntry, session: Session, root: str | None) -> str | None:
        """Work may be done in another repository, of which the session's remote says nothing."""
        folder, own = entry.folder and unmask_path(entry.folder), session.project_path
        if not folder or (own and is_within(folder, own)):
            return root
        if own and self._finder.root_at(folder) == self._finder.root_at(own):
            return root
        return self._root_named(folder)

    def _find_project(self, root: str | None) -> _Project:
        """Clones share a remote. Of folders that are not on this machine only a name is known."""
        if root is None:
            return _Project(NO_PROJECT, "")
        name = name_of_root(mask(root))
        if remote := self._finder.remote_at(root):
            return self._by_remote.setdefault(remote, _Project(name, remote))
        return _Project(name, root if os.path.isdir(root) else "")


def _path_in_project(masked: str, session: Session, root: str | None) -> str:
    """A file's path from the top of its checkout. Empty if it is outside the project."""
    path = unmask_path(masked)
    worktree = worktree_holding(path, root, is_file=True) if root else None
    for top in (worktree, root, session.project_path):
        if top and is_within(path, top):
            return mask_path(short_path(path, top))
    return "" if is_absolute(path) and root else masked


def _last_versions(events: list[_Event]) -> Iterator[_Event]:
    """Less a commit that another session amended, and a plan that another was started with."""
    dropped: set[int] = set()
    latest: dict[tuple[_Project, str, str], LogEntry] = {}
    for project, _, entry in events:
        if entry.kind in ("commit", "plan"):
            earlier = latest.get(key := (project, entry.kind, entry.text))
            if earlier and (entry.kind == "plan" or entry.amends):
                dropped.add(earlier.identity)
            latest[key] = entry
    return (event for event in events if event.entry.identity not in dropped)


def _grouped(events: Iterable[_Event], key: Callable[[_Event], K]) -> dict[K, list[_Event]]:
    groups = defaultdict[K, list[_Event]](list)
    for event in events:
        groups[key(event)].append(event)
    return groups


def _day(day: date, events: list[_Event]) -> DigestDay:
    projects = []
    for project, its_events in _grouped(events, lambda event: event.project).items():
        work = _grouped(
            its_events, lambda e: (e.entry.branch, e.session.machine, e.session.foreign)
        )
        branches = tuple(map(_branch, work.values()))
        projects.append(DigestProject(project.name, branches))
    return DigestDay(day, tuple(projects))


def _branch(events: list[_Event]) -> DigestBranch:
    def items(*kinds: str) -> list[DigestItem]:
        return [_item(event.entry) for event in events if event.entry.kind in kinds]

    asked: dict[str, DigestItem] = {}
    for item in sorted(items("request", "plan"), key=lambda item: item.follow_up):
        asked.setdefault(item.text.lower(), item)
    _, session, entry = events[0]
    return DigestBranch(
        entry.branch,
        tuple(sorted(asked.values(), key=lambda item: item.at)),
        tuple({item.text: item for item in items("edit")}.values()),
        tuple(items("commit")),
        tuple(items("pull_request", "merge")),
        tuple(items(*_OPEN)),
        tuple(dict.fromkeys(event.session.uid for event in events)),
        session.machine,
        session.foreign,
    )


def _item(entry: LogEntry) -> DigestItem:
    return DigestItem(entry.kind, entry.text, entry.at, (entry.ref,), entry.name, entry.follow_up)
