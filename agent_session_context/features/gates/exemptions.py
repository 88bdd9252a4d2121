"""A rule's `unless`: what makes a command harmless, given the repository and earlier commands.

Whatever cannot be found out exempts nothing.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from agent_session_context.features.gates.arguments import Arguments, git_subcommand
from agent_session_context.features.gates.rules import MERGED, THROWAWAY
from agent_session_context.features.gates.throwaway import is_throwaway
from agent_session_context.shell import paths
from agent_session_context.shell.command import Command
from agent_session_context.system.deadline import Deadline

SECONDS = 3

_NAMES_ANOTHER_REPOSITORY = r"GIT_(?:COMMON_)?DIR|GIT_WORK_TREE|--git-dir|--work-tree|--target"
_PLAIN_NAME = r"(?!-$|HEAD$|@$)[^$*?\[{\s]+"
_DELETING = {"-D", "-d", "--delete"}
_RENAMING = {"-m", "-M", "--move", "-c", "-C", "--copy"}
_COMMITTING = ("commit", "cherry-pick", "am", "revert")


class _Step(NamedTuple):
    """One command. For git, `name` is the subcommand, and `folder` is where `-C` leads."""

    command: Command
    name: str
    folder: str
    flags: set[str]
    operands: list[str]


class Exemptions:
    """Answers for the commands of one text. With no `variables`, the text ran in the past."""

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
            and any(checks[way](step, self._steps[:index]) for way in unless)
            for index, step in enumerate(self._steps)
            if step.command._replace(chain=0) in met
        )

    @cached_property
    def _steps(self) -> list[_Step]:
        return [_step(command, self._roots) for command in self._commands]

    def _is_throwaway(self, step: _Step, before: Sequence[_Step]) -> bool:
        folders = [step.folder]
        if step.command.program in ("bfg", "java"):  # it takes the repository as an argument
            last = [word for word in step.operands[-1:] if not word.endswith(".jar")]
            folders = [paths.resolve(word, step.folder, self._roots) for word in last] or folders
        # A worktree or a link that does not exist yet cannot be traced to its repository.
        is_linked = any(
            (one.name == "worktree" and "add" in one.operands and not self._is_scratch(one.folder))
            or (one.name == "ln" and _names(one, step.folder))
            for one in before
        )
        return not is_linked and all(map(self._is_scratch, folders)) and self._arrives(step, before)

    def _is_scratch(self, folder: str) -> bool:
        kept = (self._roots.home, self._roots.project)
        return is_throwaway(folder, kept, self._variables or {})

    def _arrives(self, step: _Step, before: Sequence[_Step]) -> bool:
        """After `cd /tmp/gone; git reset --hard`, git runs wherever the shell was."""
        cwd, chain = step.command.cwd, step.command.chain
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

    def _is_merged(self, step: _Step, before: Sequence[_Step]) -> bool:
        names = _deleted_branches(step)
        if not names or not all(re.fullmatch(_PLAIN_NAME, name) for name in names):
            return False
        here = [one for one in before if one.folder == step.folder]
        doomed = {ref for one in self._steps for ref in _deleted_refs(one)}
        saved = set(_saved_by([one for one in here if one.command.chain == step.command.chain]))
        left = [n for n in names if n not in saved or f"refs/remotes/*/{n}" in doomed]
        if not left:
            return True
        if self._variables is None or not os.path.isabs(step.folder):
            return False
        if any(one.name == "branch" and one.flags & _RENAMING for one in here):
            return False
        from agent_session_context.features.gates.branches import Branches

        branches = Branches(step.folder, self._variables, doomed, self._deadline)
        return branches.are_kept(left, gaining=set(_committed_to(here)))


def _step(command: Command, roots: paths.Roots) -> _Step:
    arguments = Arguments(command, roots)
    if command.program != "git":
        return _Step(command, command.program, command.cwd, arguments.flags, arguments.operands)
    words, folder = git_subcommand(command, roots)
    if command.args[: len(command.args) - len(words)].count("-C") > 1:
        folder = paths.UNKNOWN
    name, *operands = arguments.operands or [""]
    return _Step(command, name, folder, arguments.flags, operands)


def _names(step: _Step, folder: str) -> bool:
    """Whether a word of the step ends in the name of the folder, or of one above it."""
    ends = {posixpath.basename(word.rstrip("/")).removesuffix(".git") for word in step.operands}
    return not ends.isdisjoint(folder.split("/")[2:])


def _deleted_branches(step: _Step) -> list[str]:
    if step.name == "branch" and step.flags & _DELETING:
        return step.operands
    if step.name == "update-ref" and "-d" in step.flags:
        return [name.removeprefix("refs/heads/") for name in step.operands[:1]]
    return []


def _deleted_refs(step: _Step) -> Iterator[str]:
    """Patterns for the branches and tags that the step takes away, here or on a remote."""
    if step.name == "branch" and step.flags & {"-r", "--remotes"}:
        yield from (f"refs/remotes/{name}" for name in _deleted_branches(step))
    elif step.name == "tag" and step.flags & _DELETING:
        yield from (f"refs/tags/{name}" for name in step.operands)
    elif step.name == "push":
        for word in step.operands[1:]:
            if step.flags & _DELETING or word.startswith(":"):
                yield "refs/remotes/*/" + word.removeprefix(":").removeprefix("refs/heads/")
    else:
        yield from (f"refs/heads/{name}" for name in _deleted_branches(step))


def _saved_by(steps: Sequence[_Step]) -> Iterator[str]:
    """The branches that are merged or pushed once all these steps have succeeded."""
    for step in steps:
        if step.name == "merge":
            yield from step.operands
        elif step.name == "push" and not step.flags & {*_DELETING, "-n", "--dry-run"}:
            yield from (word.partition(":")[0] for word in step.operands[1:])
        elif step.name == "gh" and step.operands[:2] == ["pr", "merge"]:
            yield from step.operands[2:3]


def _committed_to(steps: Sequence[_Step]) -> Iterator[str]:
    """The branches that these steps add commits to. `HEAD` is the one checked out at first."""
    current = "HEAD"
    for step in steps:
        if step.name in ("checkout", "switch") and "--" not in step.flags:
            made = (flag[3:] for flag in step.flags if flag[:3] in ("-b=", "-B=", "-c=", "-C="))
            current = next(made, step.operands[0] if step.operands else current)
        elif step.name in _COMMITTING:
            yield current
