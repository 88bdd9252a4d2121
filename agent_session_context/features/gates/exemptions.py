"""A rule's `unless`: what makes a command harmless, given the repository and earlier commands.

Git is asked whether deleting a branch would lose work, but nothing is written or fetched.
Whatever cannot be found out exempts nothing.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from agent_session_context.features.gates.arguments import Arguments, git_subcommand
from agent_session_context.features.gates.rules import MERGED, THROWAWAY
from agent_session_context.shell import paths
from agent_session_context.shell.command import Command
from agent_session_context.system.deadline import Deadline
from agent_session_context.system.git import TRUNKS, is_throwaway
from agent_session_context.system.run_program import ProgramFailed, git_output
from agent_session_context.text import globs

SECONDS = 3

_NAMES_ANOTHER_REPOSITORY = r"GIT_(?:COMMON_)?DIR|GIT_WORK_TREE|--git-dir|--work-tree|--target"
_PLAIN_NAME = r"(?!-$|HEAD$|@$)[^$*?\[{\s]+"
_DELETING = {"-D", "-d", "--delete"}
_RENAMING = {"-m", "-M", "--move", "-c", "-C", "--copy"}
_COMMITTING = ("commit", "cherry-pick", "am", "revert")

_MOST_BYTES = 8 << 20
_LOCAL = "refs/heads/"
_NAMESPACES = {"--branches": _LOCAL, "--remotes": "refs/remotes/", "--tags": "refs/tags/"}
_PATCHES = ("-p", "--unified=0", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")
_LOG = ("log", "--no-merges", "--no-show-signature", "--no-color", "--format=%x00", *_PATCHES)
# What differs when the same change is made on top of other commits.
_POSITION = re.compile(r"^(?:@@|index ).*\n", re.MULTILINE)


class _Invocation(NamedTuple):
    """One command. For git, `name` is the subcommand, and `folder` is where `-C` leads."""

    command: Command
    name: str
    folder: str
    flags: set[str]
    operands: list[str]


class Exemptions:
    """The exemptions of the commands in one text. With no `variables`, the text ran in the past."""

    def __init__(
        self,
        text: str,
        commands: Sequence[Command],
        roots: paths.Roots,
        variables: Mapping[str, str] | None,
        deadline: Deadline | None,
    ) -> None:
        self._text = text
        self._commands = commands
        self._roots = roots
        self._variables = variables
        self._deadline = deadline or Deadline(SECONDS)

    def cover(self, met: Collection[Command], unless: Collection[str]) -> bool:
        """Tell whether each of these commands, wherever it stands, is exempt in one of the ways."""
        if not unless or re.search(_NAMES_ANOTHER_REPOSITORY, self._text):
            return False
        checks = {THROWAWAY: self._is_throwaway, MERGED: self._is_merged}
        return all(
            not self._deadline.has_passed()
            and any(checks[way](call, self._invocations[:index]) for way in unless)
            for index, call in enumerate(self._invocations)
            if call.command._replace(chain=0) in met
        )

    @cached_property
    def _invocations(self) -> list[_Invocation]:
        return [_invocation(command, self._roots) for command in self._commands]

    def _is_throwaway(self, call: _Invocation, before: Sequence[_Invocation]) -> bool:
        folders = [call.folder]
        if call.command.program in ("bfg", "java"):  # it takes the repository as an argument
            last = [word for word in call.operands[-1:] if not word.endswith(".jar")]
            folders = [paths.resolve(word, call.folder, self._roots) for word in last] or folders
        # A worktree or a link that does not exist yet cannot be traced to its repository.
        is_linked = any(
            (
                one.name == "worktree"
                and "add" in one.operands
                and not self._is_temporary(one.folder)
            )
            or (one.name == "ln" and _names(one, call.folder))
            for one in before
        )
        return (
            not is_linked
            and all(map(self._is_temporary, folders))
            and self._reaches_folder(call, before)
        )

    def _is_temporary(self, folder: str) -> bool:
        kept = (self._roots.home, self._roots.project)
        return is_throwaway(folder, kept, self._variables or {})

    def _reaches_folder(self, call: _Invocation, before: Sequence[_Invocation]) -> bool:
        """After `cd /tmp/gone; git reset --hard`, git runs wherever the shell was."""
        cwd, chain = call.command.cwd, call.command.chain
        return (
            self._variables is None
            or os.path.isdir(cwd)
            or all(one.command.chain == chain for one in before if one.name in ("cd", "pushd"))
            or any(
                one.name == "mktemp"
                or (one.name in ("mkdir", "cp", "init", "clone") and _names(one, cwd))
                for one in before
            )
        )

    def _is_merged(self, call: _Invocation, before: Sequence[_Invocation]) -> bool:
        names = _deleted_branches(call)
        if not names or not all(re.fullmatch(_PLAIN_NAME, name) for name in names):
            return False
        here = [one for one in before if one.folder == call.folder]
        removed = {ref for one in self._invocations for ref in _deleted_refs(one)}
        saved = set(_saved_by([one for one in here if one.command.chain == call.command.chain]))
        left = [n for n in names if n not in saved or f"refs/remotes/*/{n}" in removed]
        if not left:
            return True
        if self._variables is None or not os.path.isabs(call.folder):
            return False
        if any(one.name == "branch" and one.flags & _RENAMING for one in here):
            return False
        branches = _Branches(call.folder, self._variables, removed, self._deadline)
        return branches.are_kept(left, gaining=set(_committed_to(here)))


class _Branches:
    """A repository's branches, as they will be without the refs that match `removed`."""

    def __init__(
        self,
        folder: str,
        variables: Mapping[str, str],
        removed: Collection[str],
        deadline: Deadline,
    ) -> None:
        self._folder = Path(folder)
        self._variables = variables
        self._removed = set(removed)
        self._deadline = deadline

    def are_kept(self, names: Collection[str], gaining: Collection[str]) -> bool:
        """Tell whether all their work is elsewhere too. False if git does not say so in time.

        `gaining` are the branches that get new commits first, with `HEAD` for the current one.
        """
        try:
            refs, current = self._refs()
            # Where file names have no case, neither have branches.
            wanted = {(_LOCAL + name).lower() for name in names}
            changing = (current if name == "HEAD" else _LOCAL + name for name in gaining)
            if not wanted.isdisjoint(ref.lower() for ref in changing):
                return False
            deleted = [ref for ref in refs if ref.lower() in wanted]
            self._removed.update(deleted)
            trunks = [
                ref
                for ref in refs
                if (ref == current or ref.rpartition("/")[2] in TRUNKS)
                and not any(globs.matches_stars(pattern, ref) for pattern in self._removed)
            ]
            return all(
                self._is_reachable(ref) or any(self._was_copied(ref, trunk) for trunk in trunks)
                for ref in deleted
            )
        except (ProgramFailed, ValueError):  # or a name that no program can be given
            return False

    def _refs(self) -> tuple[list[str], str]:
        listed = self._git("for-each-ref", "--format=%(HEAD)%(refname)", _LOCAL, "refs/remotes/")
        lines = listed.split("\n")[:-1]
        return [line[1:] for line in lines], next((ln[1:] for ln in lines if ln[0] == "*"), "")

    def _is_reachable(self, ref: str) -> bool:
        """Whether another branch, a remote's branch or a tag holds every commit."""
        others = []
        for option, prefix in _NAMESPACES.items():
            gone = (name.removeprefix(prefix) for name in self._removed if name.startswith(prefix))
            others += [*(f"--exclude={name}" for name in gone), option]
        return not self._git("rev-list", "-1", ref, "--not", *others, "--")

    def _was_copied(self, ref: str, trunk: str) -> bool:
        """Whether the trunk has the same changes: squashed into one commit, or one by one."""
        since_fork = f"{trunk}...{ref}"
        files = self._git("diff", "--name-only", "--no-renames", "-z", since_fork, "--")
        if not files:
            return False
        paths = [f":(top,literal){name}" for name in files.split("\0")[:-1]]
        theirs = set(self._changes(*_LOG, f"{ref}..{trunk}", "--", *paths)) - {""}
        return bool(theirs) and (
            theirs.issuperset(self._changes("diff", "--no-color", *_PATCHES, since_fork, "--"))
            or theirs.issuperset(self._changes(*_LOG, f"{trunk}..{ref}", "--")[1:])
        )

    def _changes(self, *arguments: str) -> list[str]:
        return [_POSITION.sub("", patch).strip("\n") for patch in self._git(*arguments).split("\0")]

    def _git(self, *arguments: str) -> str:
        command = ("-c", "diff.relative=false", "-c", "log.follow=false", *arguments)
        seconds = self._deadline.seconds_left()
        output = git_output(command, self._folder, self._variables, seconds, _MOST_BYTES)
        if len(output) == _MOST_BYTES:
            raise ProgramFailed("gave too much to compare")
        return os.fsdecode(output)


def _invocation(command: Command, roots: paths.Roots) -> _Invocation:
    arguments = Arguments(command, roots)
    if command.program != "git":
        return _Invocation(
            command, command.program, command.cwd, arguments.flags, arguments.operands
        )
    words, folder = git_subcommand(command, roots)
    if command.args[: len(command.args) - len(words)].count("-C") > 1:
        folder = paths.UNKNOWN
    name, *operands = arguments.operands or [""]
    return _Invocation(command, name, folder, arguments.flags, operands)


def _names(call: _Invocation, folder: str) -> bool:
    """Whether a word of the call ends in the name of the folder, or of one above it."""
    ends = {posixpath.basename(word.rstrip("/")).removesuffix(".git") for word in call.operands}
    return not ends.isdisjoint(folder.split("/")[2:])


def _deleted_branches(call: _Invocation) -> list[str]:
    if call.name == "branch" and call.flags & _DELETING:
        return call.operands
    if call.name == "update-ref" and "-d" in call.flags:
        return [name.removeprefix("refs/heads/") for name in call.operands[:1]]
    return []


def _deleted_refs(call: _Invocation) -> Iterator[str]:
    """Patterns for the branches and tags that the call takes away, here or on a remote."""
    if call.name == "branch" and call.flags & {"-r", "--remotes"}:
        yield from (f"refs/remotes/{name}" for name in _deleted_branches(call))
    elif call.name == "tag" and call.flags & _DELETING:
        yield from (f"refs/tags/{name}" for name in call.operands)
    elif call.name == "push":
        for word in call.operands[1:]:
            if call.flags & _DELETING or word.startswith(":"):
                yield "refs/remotes/*/" + word.removeprefix(":").removeprefix("refs/heads/")
    else:
        yield from (f"refs/heads/{name}" for name in _deleted_branches(call))


def _saved_by(calls: Sequence[_Invocation]) -> Iterator[str]:
    """The branches that are merged or pushed once all these calls have succeeded."""
    for call in calls:
        if call.name == "merge":
            yield from call.operands
        elif call.name == "push" and not call.flags & {*_DELETING, "-n", "--dry-run"}:
            yield from (word.partition(":")[0] for word in call.operands[1:])
        elif call.name == "gh" and call.operands[:2] == ["pr", "merge"]:
            yield from call.operands[2:3]


def _committed_to(calls: Sequence[_Invocation]) -> Iterator[str]:
    """The branches that these calls add commits to. `HEAD` is the one checked out at first."""
    current = "HEAD"
    for call in calls:
        if call.name in ("checkout", "switch") and "--" not in call.flags:
            made = (flag[3:] for flag in call.flags if flag[:3] in ("-b=", "-B=", "-c=", "-C="))
            current = next(made, call.operands[0] if call.operands else current)
        elif call.name in _COMMITTING:
            yield current
