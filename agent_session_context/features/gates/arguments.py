"""What a command's arguments say: its subcommand and flags, the files it changes, and its SQL."""

import os
import posixpath
import re
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from agent_session_context.features.gates.prefilter import (
    COPIES,
    DELETES,
    EDITS_IN_PLACE,
    OUTPUT_OPTIONS,
    WRITES_OPERANDS,
)
from agent_session_context.shell import paths
from agent_session_context.shell.command import (
    Command,
    Options,
    all_options,
    is_option,
    leading_options,
)
from agent_session_context.system.git import is_temporary, is_within
from agent_session_context.text import globs

_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
# A value must not be read as flags: `git clean -f -enode_modules` is no dry run.
_GIT_SUBCOMMAND_VALUED = {
    "push": ("-o", "--push-option", "--repo", "--receive-pack"),
    "clean": ("-e", "--exclude"),
    "checkout": ("-b", "-B", "--orphan", "--conflict"),
    "switch": ("-c", "-C", "--create", "--force-create", "--orphan"),
    "restore": ("-s", "--source"),
    "commit": ("-m", "--message", "-F", "--file", "-C", "-c", "--author"),
    "merge": ("-m", "-s", "-X"),
    "tag": ("-m", "--message", "-F"),
    "reflog": ("--expire", "--expire-unreachable"),
    "stash": ("-m", "--message"),
}
_KUBERNETES_VALUED = (
    *("-n", "--namespace", "--context", "--kube-context", "--kubeconfig"),
    *("-l", "--selector", "-f", "--filename", "-o", "-c"),
)
_VALUED = dict.fromkeys(("kubectl", "oc", "helm"), _KUBERNETES_VALUED)
_WHOLE_FOLDER = ("*", "./*", paths.WORKING_DIR, paths.PROJECT_ROOT)
_SWITCHED_OFF = ("false", "none")

_TARGET_OPTIONS = ("-t", "--target-directory")
_BRACES = re.compile(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}")

# These are compiled on first use, since few of the commands that the hook parses hold SQL.
_SQL_OPTION = r"\A(?:--[\w-]+=|-[A-Za-z]{0,8}?[ceqQ](?=\S++\s))"
_SQL_NON_CODE = r"""(?xsm)
      (?P<quoted> '(?:[^'\\]|\\.)*+'? | "[^"]*+"? | `[^`]*+`? )
    | --[^\n]* | /\*.*?(?:\*/|\Z)
    | (?P<client_command> ^[ \t]*+[\\.][a-z][^\n;]* )
"""
_SQL_BREAK = r"(?m);|\b(?:begin|then|loop)\s(?!truncate\s*\()|^go$"


class Arguments:
    """The arguments of one command, in the terms that rules use."""

    def __init__(self, command: Command, roots: paths.Roots) -> None:
        self._valued: Container[str] = _VALUED.get(command.program, ())
        self._words = command.args
        if command.program == "git":
            options = self._read_git(command, roots)
        else:
            options = all_options(command.args, self._valued)
        self.operands = options.operands
        self.flags = {name for name, value in options.values.items() if value not in _SWITCHED_OFF}
        self.flags.update(f"{name}={value}" for name, value in options.values.items() if value)

    def operands_after(self, subcommand: str) -> list[str] | None:
        """Return the operands that follow the subcommand, or None if it is not the one given.

        We cannot know every program's options, so a word after an unknown one may be its value.
        """
        wanted = subcommand.split()
        progress = {0}  # each number of wanted words that may have been seen so far
        for index, (previous, word) in enumerate(pairwise(("", *self._words))):
            if is_option(word) or previous in self._valued:
                continue
            advanced = {seen + 1 for seen in progress if globs.matches_stars(wanted[seen], word)}
            if len(wanted) in advanced:
                return all_options(self._words[index + 1 :], self._valued).operands
            may_be_value = is_option(previous) and "=" not in previous
            progress = advanced | progress if may_be_value else advanced
            if not progress:
                break
        return None

    def _read_git(self, command: Command, roots: paths.Roots) -> Options:
        words, cwd = git_subcommand(command, roots)
        self._words = tuple("." if word in _WHOLE_FOLDER else word for word in words)
        subcommand = words[0] if words else ""
        self._valued = _GIT_SUBCOMMAND_VALUED.get(subcommand, ())
        options = all_options(self._words, self._valued)
        if subcommand == "checkout":
            # Rules see `--` exactly when files are checked out, whether or not it was typed.
            if _names_files(options.operands[1:], self._words, cwd):
                options.values["--"] = ""
            else:
                options.values.pop("--", None)
        return options


class ChangedPaths(NamedTuple):
    """The paths that a command changes, by what happens to them."""

    written: list[str]  # or deleted
    removed: list[str]  # deleted with all that they hold
    moved: list[str]
    deleted: list[str]  # or moved to the trash or a temporary folder
    emptied: list[str]


def git_subcommand(command: Command, roots: paths.Roots) -> tuple[tuple[str, ...], str]:
    """Return the words after git's own options, and the folder that they apply to."""
    own = leading_options(command.args, _GIT_VALUED)
    return tuple(own.operands), paths.resolve(own.values.get("-C", "."), command.cwd, roots)


def changed_paths(command: Command, roots: paths.Roots) -> ChangedPaths:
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
    discarded = moved if _is_disposable(paths.resolve(target, cwd, roots), roots) else []
    return ChangedPaths(
        written=resolved([*command.outputs, *_written(program, options)]),
        removed=resolved(options.operands if removes_folders else []),
        moved=resolved(moved),
        deleted=resolved([*_deleted(program, options), *discarded]),
        emptied=resolved([*command.emptied, *_emptied(program, options)]),
    )


def sql_statements(command: Command) -> Iterator[str]:
    """Yield each statement in the arguments and input: lower case, single-spaced, no literals."""
    texts = [re.sub(_SQL_OPTION, "", argument) for argument in command.args]
    for text in (*texts, command.stdin):
        code = re.sub(_SQL_NON_CODE, _blank_sql, text.lower())
        for statement in re.split(_SQL_BREAK, code):
            yield " ".join(statement.split())


def _names_files(operands: list[str], words: tuple[str, ...], cwd: str) -> bool:
    """Tell `git checkout FILE` from `git checkout BRANCH`."""
    if "--" in words:
        return words[-1] != "--"
    if len(operands) != 1:
        return bool(operands)
    (name,) = operands
    is_no_branch_name = name.startswith((".", "/")) or name.endswith("/") or "*" in name
    return is_no_branch_name or (os.path.isabs(cwd) and os.path.isfile(os.path.join(cwd, name)))


def _is_disposable(path: str, roots: paths.Roots) -> bool:
    """Whether the path is in the trash or a temporary folder, which get emptied."""
    is_trash = not {".Trash", "Trash"}.isdisjoint(path.split("/"))
    return is_trash or (is_temporary(path) and not is_within(path, roots.home))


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


def _blank_sql(found: re.Match[str]) -> str:
    if found["client_command"]:
        return ";"
    return " ? " if found["quoted"] else " "
