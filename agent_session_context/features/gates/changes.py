"""The files that a shell command writes or removes, as far as its words show."""

import posixpath
import re
from typing import NamedTuple

from agent_session_context.features.gates.arguments import git_subcommand
from agent_session_context.features.gates.writers import (
    COPIES,
    DELETES,
    EDITS_IN_PLACE,
    OUTPUT_OPTIONS,
    WRITES_OPERANDS,
)
from agent_session_context.shell import paths
from agent_session_context.shell.command import Command, Options, all_options
from agent_session_context.system.git import TEMPORARY_FOLDERS, is_within

_TARGET_OPTIONS = ("-t", "--target-directory")
_BRACES = re.compile(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}")


class Changes(NamedTuple):
    """The paths that a command changes, by what happens to them."""

    written: list[str]  # or deleted
    removed: list[str]  # deleted with all that they hold
    moved: list[str]
    deleted: list[str]  # or moved to the trash or a temporary folder
    emptied: list[str]


def changes_of(command: Command, roots: paths.Roots) -> Changes:
    """Return the resolved paths that the command changes."""
    program, args, cwd = command.program, command.args, command.cwd
    if program == "git":
        git_args, git_cwd = git_subcommand(command, roots)
        if git_args[:1] in (("rm",), ("mv",)) and "--cached" not in git_args:
            program, args, cwd = git_args[0], git_args[1:], git_cwd
    valued = _TARGET_OPTIONS if program in COPIES - {"rsync"} else OUTPUT_OPTIONS.get(program, ())
    options = all_options([word for arg in args for word in _expand_braces(arg)], valued)
    is_recursive = options.first_of("-r", "-R", "--recursive") is not None
    removes_folders = program == "rimraf" or (command.program == "rm" and is_recursive)

    def resolved(words: list[str]) -> list[str]:
        return [paths.resolve(word, cwd, roots) for word in dict.fromkeys(words) if word]

    moved, target = _sources_and_target(options) if program == "mv" else ([], "")
    discarded = moved if _is_bin(paths.resolve(target, cwd, roots), roots) else []
    return Changes(
        written=resolved([*command.outputs, *_written(program, options)]),
        removed=resolved(options.operands if removes_folders else []),
        moved=resolved(moved),
        deleted=resolved([*_deleted(program, options), *discarded]),
        emptied=resolved([*command.emptied, *_emptied(program, options)]),
    )


def _is_bin(path: str, roots: paths.Roots) -> bool:
    """Whether what is moved there will be deleted without anyone's asking."""
    is_temporary = any(is_within(path, folder) for folder in TEMPORARY_FOLDERS)
    is_trash = not {".Trash", "Trash"}.isdisjoint(path.split("/"))
    return is_trash or (is_temporary and not is_within(path, roots.home))


def _deleted(program: str, options: Options) -> list[str]:
    if program in DELETES:
        return options.operands
    if program != "rsync" or options.first_of("-n", "--dry-run") is not None:
        return []
    sources, target = _sources_and_target(options)
    if not any(name.startswith("--del") for name in options.values):
        return []
    # A source with no slash at its end is mirrored into a folder of its own name.
    return [posixpath.join(target, posixpath.basename(source)) for source in sources]


def _emptied(program: str, options: Options) -> list[str]:
    is_overwriting = (
        program in ("truncate", "dd")
        or (program == "tee" and options.first_of("-a", "--append") is None)
        or (program == "cp" and options.operands[:1] == ["/dev/null"])
    )
    return _written(program, options) if is_overwriting else []


def _written(program: str, options: Options) -> list[str]:
    written = []
    is_in_place = options.first_of("-i", "--in-place", "--inplace") is not None
    if program in WRITES_OPERANDS or (program in EDITS_IN_PLACE and is_in_place):
        written += options.operands
    if program in COPIES:
        sources, target = _sources_and_target(options)
        written.append(target)
        could_be_folder = not posixpath.splitext(target)[1]
        if could_be_folder:
            written += [posixpath.join(target, posixpath.basename(source)) for source in sources]
    if program in OUTPUT_OPTIONS:
        written.append(options.first_of(*OUTPUT_OPTIONS[program]) or "")
    if program == "dd":
        written += [word.removeprefix("of=") for word in options.operands if word[:3] == "of="]
    return written


def _sources_and_target(options: Options) -> tuple[list[str], str]:
    if target := options.first_of(*_TARGET_OPTIONS):
        return options.operands, target
    *sources, target = options.operands or [""]
    return sources, target


def _expand_braces(word: str) -> list[str]:
    """Expand the first `{a,b}` in a word."""
    braces = _BRACES.search(word) if len(word) <= paths.LONGEST_PATH else None
    if braces is None:
        return [word]
    return [word[: braces.start()] + item + word[braces.end() :] for item in braces[1].split(",")]
