"""Where a session works: the project that it shares with others, and its own checkout of it."""

import os

from agent_session_context.system.git import checkout_of, is_within, repository_of

_UUID_RUN = 12


class WorkLocation:
    """Where an absolute `folder` lies. Outside git, that folder is the project."""

    __slots__ = ("folder", "in_git", "project", "worktree")

    def __init__(self, folder: str | os.PathLike[str], home: str | os.PathLike[str]) -> None:
        self.folder = os.path.realpath(folder)
        self.project = repository_of(self.folder, home)
        checkout = checkout_of(self.folder)
        self.in_git = checkout not in (None, os.path.realpath(home))
        self.worktree = checkout if checkout and self.in_git else self.folder

    def relative(self, path: str) -> str | None:
        """A path as every worktree spells it, or None if it is outside this one."""
        real = os.path.realpath(os.path.join(self.folder, path))
        if not is_within(real, self.worktree):
            return None
        return storable(os.path.relpath(real, self.worktree).replace(os.sep, "/"))


def storable(path: str) -> str:
    """A path without its secrets, which SQLite accepts."""
    if _has_only_plain_words(path):  # loading the masker would slow the hook before every edit
        return as_text(path)
    from agent_session_context.text.masking import mask_path

    return as_text(mask_path(path))


def on_disk(stored: str) -> str:
    """The path that `storable` was given, if it is still there."""
    if "[" not in stored:
        return stored
    from agent_session_context.text.masking import unmask_path

    return unmask_path(stored)


def as_text(path: str) -> str:
    """A path that SQLite accepts, though its name on disk may not be UTF-8."""
    return path.encode(errors="backslashreplace").decode()


def _has_only_plain_words(path: str) -> bool:
    """Whether it has only words, and runs of digits and letters no longer than a UUID's."""
    runs = "".join(c if c.isalnum() else " " for c in path).split()
    is_plain = (len(run) <= _UUID_RUN or (run.isalpha() and run[1:].islower()) for run in runs)
    return "=" not in path and all(is_plain)
