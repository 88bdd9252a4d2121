"""Asks git whether deleting some branches would lose work. Nothing is written or fetched."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from agent_session_context.system.deadline import Deadline
from agent_session_context.system.run_program import ProgramFailed, git_output
from agent_session_context.text import globs

_MOST_BYTES = 8 << 20
_LOCAL = "refs/heads/"
_NAMESPACES = {"--branches": _LOCAL, "--remotes": "refs/remotes/", "--tags": "refs/tags/"}
_TRUNKS = ("main", "master", "trunk", "develop", "dev")
_PATCHES = ("-p", "--unified=0", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv")
_LOG = ("log", "--no-merges", "--no-show-signature", "--no-color", "--format=%x00", *_PATCHES)
# What differs when the same change is made on top of other commits.
_POSITION = re.compile(r"^(?:@@|index ).*\n", re.MULTILINE)


class Branches:
    """A repository's branches, as they will be without the refs that fit a `doomed` pattern."""

    def __init__(
        self, folder: str, variables: Mapping[str, str], doomed: Collection[str], deadline: Deadline
    ) -> None:
        self._folder = Path(folder)
        self._variables = variables
        self._doomed = set(doomed)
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
            self._doomed.update(deleted)
            trunks = [
                ref
                for ref in refs
                if (ref == current or ref.rpartition("/")[2] in _TRUNKS)
                and not any(globs.matches_stars(pattern, ref) for pattern in self._doomed)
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
            gone = (name.removeprefix(prefix) for name in self._doomed if name.startswith(prefix))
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
