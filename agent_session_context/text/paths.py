"""Paths as text, by the rules of the machine that recorded them and not of this one.

A Windows path has either separator and no case, and Git Bash writes `C:/` as `/c/`. The hook uses
this before every tool call, so it imports only `os`.
"""

import os


def has_drive(path: str) -> bool:
    """Whether a path starts from a drive's root, such as `C:/`."""
    return path[1:3] in (":\\", ":/") and path[0].isalpha()


def is_from_windows(path: str | None) -> bool:
    """Whether a path starts from a drive or a network share."""
    return path is not None and (has_drive(path) or path.startswith("\\\\"))


def is_absolute(path: str) -> bool:
    """Whether a path is absolute on any kind of machine."""
    return path.startswith("/") or is_from_windows(path)


def is_foreign(path: str) -> bool:
    """Whether a path is absolute only on another kind of machine, so that no file here has it."""
    if os.name == "nt":  # `Path` writes `/home` as `\home`
        return path.startswith(("/", "\\")) and path[1:2] not in ("/", "\\")
    return is_from_windows(path)


def with_slashes(path: str) -> str:
    """A path that is known to be from Windows, with slashes, and with a drive for `/c/`."""
    path = path.replace("\\", "/")
    is_git_bash = path[:1] == "/" and path[1:2].isalpha() and path[2:3] in ("", "/")
    return f"{path[1].upper()}:/{path[3:]}" if is_git_bash else path


def below(path: str, folder: str) -> str | None:
    """What follows the folder in a path, with slashes if it is from Windows. None if outside."""
    if is_from_windows(folder) or is_from_windows(path):
        path, top = with_slashes(path), with_slashes(folder).rstrip("/") + "/"
        is_inside = (path + "/")[: len(top)].lower() == top.lower()
    else:
        top = folder.rstrip("/\\") + "/"
        is_inside = (path + "/").replace("\\", "/").startswith(top.replace("\\", "/"))
    return path[len(top) :] if is_inside else None


def sqlite_uri(path: str) -> str:
    """The read-only URI of an absolute path. SQLite refuses `as_uri`'s for a network share."""
    path = path.replace("\\", "/") if is_from_windows(path) else path
    for special in "%?#":
        path = path.replace(special, f"%{ord(special):02x}")
    return f"file://{'/' * has_drive(path)}{path}?mode=ro"
