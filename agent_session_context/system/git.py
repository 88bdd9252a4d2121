"""What git's files say about a folder: its repository, worktrees, branch and remote.

Hooks use this before every tool call, so it starts no program and imports next to nothing.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from agent_session_context.system.repository_files import read_bytes, read_text, real_path
from agent_session_context.text.paths import below, is_foreign, is_from_windows, with_slashes

TRUNKS = ("main", "master", "trunk", "develop", "dev")
TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders")

_TEMPORARY_VARIABLE = "TEMP" if os.name == "nt" else "TMPDIR"
_WINDOWS_TEMPORARY = "/appdata/local/temp/"
_LINK = "gitdir:"
_BRANCH = "ref: refs/heads/"
_REFTABLE_STAND_IN = ".invalid"
_LONGEST_LINE = 4096
_LARGEST_CONFIG = 1 << 20
_LARGEST_INDEX = 1 << 26


def repository_of(
    folder: str | os.PathLike[str], home: str | os.PathLike[str] | None = None
) -> str:
    """The git root above a folder, which all its worktrees share, else the folder itself.

    The folder need not exist, and may be written as on another kind of machine. A repository in
    `home` itself holds dotfiles, and does not make one project of everything below it.
    """
    given = os.fspath(folder)
    if is_foreign(given) and not is_from_windows(given):
        given = given.replace("\\", "/")
    if is_foreign(given) or not os.path.isabs(given) or "\0" in given:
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
    if is_foreign(current) or not os.path.isabs(current):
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


def worktrees_of(repository: str) -> list[str]:
    """The linked worktrees that git has a record of. It keeps that for a while after one goes."""
    records = os.path.join(_shared_folder(repository), "worktrees")
    try:
        entries = [os.path.join(records, name) for name in sorted(os.listdir(records))]
    except (OSError, ValueError):
        return []
    links = (os.path.join(entry, _first_line(entry, "gitdir")) for entry in entries)
    folders = (os.path.split(os.path.normpath(link)) for link in links)
    return [top for top, name in folders if name == ".git" and not is_within(repository, top)]


def remote_of(repository: str) -> str | None:
    """The normalised address of `origin`, or of the only remote if it has another name."""
    if not os.path.isabs(repository):
        return None
    shared = _shared_folder(repository)
    try:
        config = read_text(os.path.join(shared, "config"), _LARGEST_CONFIG, inside=shared, cut=True)
    except OSError:
        return None
    urls: dict[str, str] = {}
    remote = None
    for line in map(str.strip, config.split("\n")):
        key, _, value = line.partition("=")
        if line.startswith("["):
            remote = line.split('"')[1] if line.lower().startswith('[remote "') else None
        elif remote and key.strip().lower() == "url":
            urls.setdefault(remote, value.strip().strip('"'))
    return normalised_remote(urls.popitem()[1] if len(urls) == 1 else urls.get("origin", ""))


def normalised_remote(url: str) -> str | None:
    """`host/path`, the same over SSH and HTTPS and without credentials, or an absolute path."""
    _, has_scheme, address = url.strip().rpartition("://")
    host, separator, path = address.partition("/" if has_scheme else ":")
    if address.startswith("/"):
        name = address
    elif separator:
        name = f"{host.rpartition('@')[2].partition(':')[0]}/{path.lstrip('/')}".lower()
    else:  # a relative path means something else in each clone
        return None
    name = name.rstrip("/").removesuffix(".git").rstrip("/")
    return name if name.rpartition("/")[2].strip(".") else None


def is_repository(folder: str) -> bool:
    """Whether the folder itself is the top of a checkout, or a bare repository."""
    marks = (".git", os.path.join(_shared_folder(folder), "HEAD"))
    return os.path.isabs(folder) and any(os.path.exists(os.path.join(folder, m)) for m in marks)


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


def is_throwaway(folder: str, kept: Iterable[str | None], variables: Mapping[str, str]) -> bool:
    """Whether the folder's repository lies in a temporary folder, and in none that is `kept`.

    A link or a worktree counts as the repository that it belongs to.
    """
    if not os.path.isabs(folder) or "$" in folder or "*" in folder:
        return False
    repository = repository_of(real_path(folder))
    lasting = {find(path) for path in kept if path for find in (real_path, repository_of)}
    named = (*TEMPORARY_FOLDERS, variables.get(_TEMPORARY_VARIABLE, "").rstrip("/"))
    return any(
        repository != temporary
        and is_within(repository, temporary)
        and not any(is_within(repository, path) and is_within(path, temporary) for path in lasting)
        for temporary in map(real_path, filter(os.path.isabs, named))
    )


def is_temporary(path: str) -> bool:
    """Whether a path lies in one of the usual temporary folders."""
    if is_from_windows(path):
        return _WINDOWS_TEMPORARY in with_slashes(path).lower() + "/"
    return any(is_within(path, folder) for folder in TEMPORARY_FOLDERS)


def is_within(path: str, folder: str) -> bool:
    """Whether a path is the folder or lies below it, on whichever kind of machine."""
    return below(path, folder) is not None


def _git_folder(root: str) -> str:
    entry = os.path.join(root, ".git")
    link = _first_line(root, ".git", confined=False)  # its purpose is to lead elsewhere
    return os.path.join(root, link.removeprefix(_LINK).strip()) if link.startswith(_LINK) else entry


def _shared_folder(repository: str) -> str:
    """Git's own folder, for what `repository_of` returns. A bare repository is its own."""
    for folder in (_git_folder(repository), os.path.join(repository, ".bare")):
        if os.path.isdir(folder):
            return folder
    return repository


def _first_line(folder: str, name: str, *, confined: bool = True) -> str:
    inside = folder if confined else None
    try:
        start = read_bytes(os.path.join(folder, name), _LONGEST_LINE, inside=inside, cut=True)
    except OSError:
        return ""
    return start.partition(b"\n")[0].decode(errors="replace").replace("\0", "").strip()
