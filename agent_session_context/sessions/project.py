"""A project: a repository with its subfolders, its worktrees and its clones.

Sessions outlast the worktrees that they ran in. A folder with no checkout is placed by git's record
of it, by a path that only a worktree tool would make, or by the remote that the session recorded,
or else another session in that folder. An equal folder name is never enough.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.session import Session
from agent_session_context.readers.api import is_archived, origin_of
from agent_session_context.readers.contract import Entry, ProjectHints
from agent_session_context.readers.registry import capability
from agent_session_context.sessions.catalog import Catalog, noting_failure
from agent_session_context.system.environment import Environment
from agent_session_context.system.git import (
    checkout_of,
    is_repository,
    is_within,
    normalised_remote,
    remote_of,
    repository_of,
    worktrees_of,
)
from agent_session_context.text.lazy_regex import lazy_regex
from agent_session_context.text.masking import mask, unmask_path
from agent_session_context.text.paths import is_absolute, is_foreign

# These match a path that is written with slashes. The group is the project's root.
_BY_ITS_REPOSITORY = lazy_regex(
    r"(.*?[^/])(?:/\.worktrees|/\.claude/worktrees|__worktrees|\.worktrees)/(?=[^/])"
)
# These two are not lazy, since a match is told by its `re`.
_OF_CODEX = re.compile(r"(.*?/\.codex/worktrees/[^/]+/[^/]+)")
_OF_CONDUCTOR = re.compile(r"(.*?/conductor/workspaces/[^/]+)/(?=[^/])")
_A_HOME = lazy_regex(r"(?:[A-Za-z]:)?/(?:(?:Users|home)/[^/]+|root)")
_NOT_A_WORD = lazy_regex(r"[^A-Za-z0-9]+")


class Project:
    """What `--project` selects. Outside any repository, that is a folder and all below it."""

    def __init__(self, folder: str, env: Environment, spellings: Iterable[str] = ()) -> None:
        self._finder = ProjectFinder(env.user_home, [folder, str(env.cwd)], env)
        self.root = self._finder.root_named(folder)
        self._spellings = (self.root, folder, os.path.realpath(folder), *spellings)

    @classmethod
    def of(cls, folder: str | Path, env: Environment) -> Self:
        """The project that a caller named, as `_locate` reads it."""
        # The text as given counts too, for a path that was recorded on another kind of machine.
        return cls(_locate(folder, env), env, [str(folder)])

    @property
    def name(self) -> str:
        """The repository's name."""
        return name_of_root(self.root)

    def contains(self, session: Session) -> bool:
        """Whether the session ran in this project."""
        if session.project_path is None:
            return ran_in(session, self.folders)
        is_by_path = session.machine is None or not self._finder.remote_at(self.root)
        if is_by_path and any(is_within(session.project_path, top) for top in self._spellings):
            return True
        root = self._finder.root_of(session)
        return root is not None and (is_within(root, self.root) or self._is_clone(root))

    def owns(self, session: Session) -> bool:
        """Like `contains`, but leaving out the other repositories that lie below the root."""
        root = self._finder.root_of(session)
        return root is not None and (root == self.root or self._is_clone(root))

    @cached_property
    def folders(self) -> list[str]:
        """The folders that are known to be its checkouts, or were."""
        return list(dict.fromkeys([*self._spellings, *worktrees_of(self.root)]))

    def _is_clone(self, root: str) -> bool:
        remote = self._finder.remote_at(self.root)
        return remote is not None and remote == self._finder.remote_at(root)


class ProjectFinder:
    """Finds the roots of many sessions' projects, looking at each folder once.

    Only a repository knows its worktrees and its remote, so a session whose folder has gone is
    tried against the repositories of the `known` folders and then, given `env`, against all those
    in which a session ran. Neither kind is read before it is needed.
    """

    def __init__(
        self, home: Path, known: Iterable[str] = (), env: Environment | None = None
    ) -> None:
        self._home = home
        self._known = known
        self._env = env
        self._roots: dict[str, str] = {}
        self.remote_at = cache(remote_of)
        self._heir_of = cache(self._find_heir)

    def root_at(self, folder: str) -> str:
        """The root of a folder's project, as far as the folder alone tells."""
        if folder not in self._roots:
            self._roots[folder] = worktree_owner(folder) or repository_of(folder, self._home)
        return self._roots[folder]

    def root_named(self, folder: str) -> str:
        """The root of a folder's project. One that has gone is placed as its sessions are."""
        root = self.root_at(folder)
        if is_repository(root) or os.path.isdir(folder):
            return root
        if owner := self._nearby.owner_of(folder) or self._everywhere.owner_of(folder):
            return owner
        return next(filter(None, map(self.root_of, self._samples_by_root.get(root, ()))), root)

    def roots_called(self, name: str) -> list[str]:
        """The roots of the projects with this name. Of several clones, one is given."""
        roots = {root for root in map(self.root_of, self._samples.values()) if root}
        called = sorted(root for root in roots if name_of_root(root) == name)
        return list({self.remote_at(root) or root: root for root in called}.values())

    def pulled_roots_called(self, name: str, sessions: Iterable[Session]) -> list[str]:
        """The roots of those pulled sessions whose project has this name or address."""
        roots = set()
        for session in sessions:
            if root := self.root_of(session):
                address = self.remote_at(root) or root
                if name in (name_of_root(root), name_of_root(address), address):
                    roots.add(root)
        return sorted(roots)

    def has_sessions_in(self, folder: str) -> bool:
        """Whether any session ran in the folder or below it."""
        return any(is_within(path, folder) for _, path in self._samples)

    def root_of(self, session: Session) -> str | None:
        """The root of a session's project. None if its folder is not recorded.

        For a pulled session it is the clone on this machine, or else the repository's address.
        """
        if (folder := session.project_path) is None:
            return None
        root = self.root_at(folder)
        if (origin := origin_of(session)) and (remote := origin.remote):
            if self.remote_at(root) == remote:
                return root
            return self._clone_of(remote) or remote
        if is_repository(root):
            return root
        owner = self._nearby.owner_of(folder, session)
        if owner is None and not os.path.isdir(folder):
            owner = self._everywhere.owner_of(folder, session)
            if owner is None and (heir := self._heir_of(root)) and not recorded_remote(session):
                return heir
        return owner or root

    def remote_of(self, session: Session) -> str | None:
        """The normalised address of the repository in which a session ran."""
        root = self.root_of(session)
        return (root and self.remote_at(root)) or recorded_remote(session)

    def _find_heir(self, root: str) -> str | None:
        """For a checkout that has gone, the clone of the one remote that its sessions recorded."""
        remotes = set(filter(None, map(recorded_remote, self._samples_by_root.get(root, ()))))
        return self._clone_of(remotes.pop()) if len(remotes) == 1 else None

    def _clone_of(self, remote: str) -> str | None:
        return self._nearby.clone_of(remote) or self._everywhere.clone_of(remote)

    @cached_property
    def _nearby(self) -> "_Repositories":
        return _Repositories(map(self.root_at, self._known))

    @cached_property
    def _everywhere(self) -> "_Repositories":
        return _Repositories(self._samples_by_root)

    @cached_property
    def _samples(self) -> dict[tuple[str, str], Session]:
        return _session_per_folder(self._env) if self._env else {}

    @cached_property
    def _samples_by_root(self) -> dict[str, list[Session]]:
        found: dict[str, list[Session]] = {}
        for (_, folder), session in self._samples.items():
            found.setdefault(self.root_at(folder), []).append(session)
        return found


class _Repositories:
    """The worktrees and remotes of some repositories. Of several clones, the first counts."""

    def __init__(self, roots: Iterable[str]) -> None:
        found = list(filter(is_repository, dict.fromkeys(roots)))
        self._by_worktree = {path: root for root in found for path in worktrees_of(root)}
        self._by_remote = {url: root for root in reversed(found) if (url := remote_of(root))}

    def owner_of(self, folder: str, session: Session | None = None) -> str | None:
        """The one that has a record of the folder, or the remote that the session recorded."""
        for path in (folder, *map(str, Path(folder).parents)) if self._by_worktree else ():
            if owner := self._by_worktree.get(path):
                return owner
        if session is None or not self._by_remote:
            return None
        return self.clone_of(recorded_remote(session) or "")

    def clone_of(self, remote: str) -> str | None:
        """The one with this normalised remote."""
        return self._by_remote.get(remote)


def folder_named(folder: str | Path | None, env: Environment) -> str:
    """The absolute form of a folder that a caller named, or the current one."""
    given = unmask_path(os.path.expanduser(folder or ""))
    whole = given if is_foreign(given) else os.path.normpath(env.cwd / given)
    return whole.replace(os.sep, "/") if is_foreign(whole) else whole


def project_folder(project: str | Path | None, env: Environment) -> str:
    """The folder that `--project` stands for. It need not exist. Raises ConfigurationError."""
    if not is_absolute(folder := _locate(project, env)):
        raise ConfigurationError(
            f"{mask(folder)} is known only from another machine's sessions, and this needs a "
            "folder; clone it, and give the clone"
        )
    return folder


def _locate(project: str | Path | None, env: Environment) -> str:
    """The folder that `--project` stands for, or the address of a repository with no clone here.

    A bare word that is no folder here is a project's name, as `list` shows it. This machine's
    projects come first, so that no pull changes what a name means. Raises ConfigurationError if
    several have the name, or if it would be taken for the current project.
    """
    folder = folder_named(project, env)
    name = str(project or "").replace(os.sep, "/")
    if name.startswith(("~", "./", "../")) or is_absolute(name) or os.path.lexists(folder):
        return folder
    finder = ProjectFinder(env.user_home, [str(env.cwd)], env)
    if name != name_of_root(folder):
        return next(iter(finder.pulled_roots_called(name, _pulled_sessions(env))), folder)
    here = finder.root_at(str(env.cwd))
    if finder.has_sessions_in(folder):
        return folder
    roots = [here] if name == name_of_root(here) else finder.roots_called(name)
    roots = roots or finder.pulled_roots_called(name, _pulled_sessions(env))
    if len(roots) > 1:
        listed = "".join(f"\n  {mask(root)}" for root in roots)
        raise ConfigurationError(f'{len(roots)} projects are called "{name}"; give one of:{listed}')
    if not roots and is_repository(here):
        raise ConfigurationError(f'"{name}" is no folder here, nor a project that `list` shows')
    return roots[0] if roots else folder


def name_of_root(root: str) -> str:
    """A repository's name: that of its folder, on whichever kind of machine."""
    return root.replace("\\", "/").rstrip("/").rpartition("/")[2].removesuffix(".git") or root


def worktree_owner(folder: str) -> str | None:
    """The root that a tool's layout gives to a worktree with no checkout. None for any other."""
    if (found := _layout_of(folder.replace("\\", "/"))) is None:
        return None
    if (checkout := checkout_of(folder)) and is_within(checkout, found[0]):
        return None
    owner = folder[: found.end(1)]
    if found.re is _OF_CONDUCTOR:
        return _repository_of_workspaces(owner) or owner
    if found.re is _OF_CODEX:
        return owner
    if _A_HOME.fullmatch(found[1]):  # `~/.worktrees` serves every repository
        return None
    if is_repository(owner):
        return repository_of(owner)
    return None if os.path.exists(owner) else owner


def worktree_holding(path: str, root: str, *, is_file: bool = False) -> str | None:
    """The top of the project's linked worktree that holds a path, or did before it was removed.

    A worktree's name may have slashes, like its branch's. Where git has no record of it, the name
    ends where the rest of the path is found in the repository. Failing that, a folder is taken for
    the top, and a file's worktree for one with a plain name.
    """
    real = os.path.realpath(path) if os.path.isabs(path) and "\0" not in path else path
    if recorded := [top for top in worktrees_of(root) if is_within(real, top)]:
        top = max(recorded, key=len)
        below = real[len(top) :]
        return path.removesuffix(below) if path.endswith(below) else top
    slashed = path.replace("\\", "/")
    if not ((found := _layout_of(slashed)) and (owner := worktree_owner(path))):
        return None
    if found.re is _OF_CODEX:
        return owner
    if owner != root and not ((remote := remote_of(root)) and remote == remote_of(owner)):
        return None
    ends = [end for end in range(found.end(), len(path)) if slashed[end] == "/"]
    if known := [end for end in ends if os.path.exists(root + slashed[end:])]:
        return path[: known[0]]
    if not is_file:
        return path
    in_known_folder = (end for end in ends[:-1] if os.path.isdir(root + slashed[end : ends[-1]]))
    return path[: next(in_known_folder, ends[0])] if ends else None


def ran_in(session: Session, folders: Collection[str]) -> bool:
    """Whether the session ran in exactly one of these folders. Some stores keep only a hash."""
    if session.project_path is not None:
        return session.project_path in folders
    reader = capability(session.agent, ProjectHints)
    return any(reader.ran_in(session, folder) for folder in folders)


def recorded_remote(session: Session) -> str | None:
    """The normalised remote that the session itself noted, if its agent notes one."""
    return normalised_remote(capability(session.agent, ProjectHints).remote_url(session) or "")


def _layout_of(path: str) -> re.Match[str] | None:
    return _OF_CODEX.match(path) or _OF_CONDUCTOR.match(path) or _BY_ITS_REPOSITORY.match(path)


def _session_per_folder(env: Environment) -> dict[tuple[str, str], Session]:
    """A session for each agent and folder. The command itself reports unreadable ones.

    Many stores name a directory after each project's path, and one file speaks for all in it.
    """
    catalog = Catalog(env.only("this"))
    sessions: dict[tuple[str, str], Session] = {}
    sampled: set[Path] = set()
    for entry in catalog.entries():
        directory = entry.path.parent
        if directory in sampled or (entry.agent, _folder_hint(entry)) in sessions:
            continue
        if (session := catalog.describe(entry)) and (folder := session.project_path):
            sessions.setdefault((entry.agent, folder), session)
            if _NOT_A_WORD.sub("", directory.name) == _NOT_A_WORD.sub("", folder):
                sampled.add(directory)
    return sessions


def _pulled_sessions(env: Environment) -> Iterator[Session]:
    """Of every machine, since a name means the same whichever machines a command counts."""
    catalog = Catalog(replace(env, machines="all"))
    return filter(None, map(catalog.describe, catalog.pulled()))


def _folder_hint(entry: Entry) -> str | None:
    with noting_failure(entry.agent, []):
        if not is_archived(entry):
            return capability(entry.agent, ProjectHints).folder_hint(entry)
    return None


def _repository_of_workspaces(folder: str) -> str | None:
    """Conductor keeps a repository's worktrees in one folder, so those that are left lead to it."""
    try:
        workspaces = [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:
        return None
    owners = set(map(repository_of, filter(is_repository, workspaces)))
    return owners.pop() if len(owners) == 1 else None
