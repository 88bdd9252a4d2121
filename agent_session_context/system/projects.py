"""Which project a folder belongs to. Hooks use this before every tool call, so it imports `os`."""

from __future__ import annotations

import os

from agent_session_context.system.repository_files import read_bytes, real_path

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders")

_LINK = "gitdir:"
_BRANCH = "ref: refs/heads/"
_REFTABLE_STAND_IN = ".invalid"
_LONGEST_LINE = 4096
_LARGEST_INDEX = 1 << 26


def project_of(folder: str | os.PathLike[str], home: str | os.PathLike[str] | None = None) -> str:
    """The git root above a folder, which all its worktrees share, else the folder itself.

    The folder need not exist, and may be written as on another kind of machine. A repository in
    `home` itself holds dotfiles, and does not make one project of everything below it.
    """
    given = os.fspath(folder)
    if not os.path.isabs(given) or "\0" in given:
        return given.rstrip("/\\") or given
    real = os.path.realpath(given)
    root = checkout_of(real)
    if root is None or (home is not None and root == os.path.realpath(home)):
        return real
    own = _git_folder(root)
    if not (link := _first_line(own, "commondir")):
        return root
    shared = real_path(os.path.join(own, link))
    # The file could name any folder. A real worktree has its entry there, outside its own files.
    entry = real_path(own)
    if os.path.dirname(entry) != os.path.join(shared, "worktrees") or is_within(entry, root):
        return root
    is_hidden = os.path.basename(shared) in (".git", ".bare")
    return os.path.dirname(shared) if is_hidden else shared


def checkout_of(folder: str | os.PathLike[str]) -> str | None:
    """The top of the working tree that holds a folder, which may be a linked worktree."""
    current = os.fspath(folder)
    if not os.path.isabs(current):
        return None
    while not os.path.exists(os.path.join(current, ".git")):
        if (parent := os.path.dirname(current)) == current:
            return None
        current = parent
    return current


def branch_of(folder: str | os.PathLike[str]) -> str | None:
    """The branch checked out at a folder. None outside git, or if HEAD is detached."""
    if (root := checkout_of(folder)) is None:
        return None
    head = _first_line(_git_folder(root), "HEAD")
    name = head.removeprefix(_BRANCH)
    return name if head.startswith(_BRANCH) and name != _REFTABLE_STAND_IN else None


def is_tracked(path: str | os.PathLike[str]) -> bool:
    """Whether git's index names the file, so that it may have come with a clone."""
    real = real_path(path)
    if (root := checkout_of(real)) is None:
        return False
    own = _git_folder(root)
    try:
        index = read_bytes(os.path.join(own, "index"), _LARGEST_INDEX, inside=own, cut=True)
    except OSError:
        return False
    name = os.fsencode(os.path.relpath(real, root).replace(os.sep, "/"))
    return name.lower() + b"\0" in index.lower()


def is_within(path: str, folder: str) -> bool:
    """Whether a path is the folder or lies below it, whichever separator they are written with."""
    inner, outer = (name.replace("\\", "/").rstrip("/") + "/" for name in (path, folder))
    return inner.startswith(outer)


def _git_folder(root: str) -> str:
    entry = os.path.join(root, ".git")
    link = _first_line(root, ".git", confined=False)  # its purpose is to lead elsewhere
    return os.path.join(root, link.removeprefix(_LINK).strip()) if link.startswith(_LINK) else entry


def _first_line(folder: str, name: str, *, confined: bool = True) -> str:
    inside = folder if confined else None
    try:
        start = read_bytes(os.path.join(folder, name), _LONGEST_LINE, inside=inside, cut=True)
    except OSError:
        return ""
    return start.partition(b"\n")[0].decode(errors="replace").replace("\0", "").strip()
