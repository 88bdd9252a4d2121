"""What a shell line did to the repository: commits, pushes, pull requests, branches and edits.

Agents record none of this. It is read from the commands, and confirmed by their output if possible.
"""

import posixpath
import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from agent_session_context.model.messages import Call, Result
from agent_session_context.model.steps import Effect
from agent_session_context.readers.parsing.tools import absolute
from agent_session_context.shell.command import Command, Options, all_options, leading_options
from agent_session_context.shell.purposes import only_looks
from agent_session_context.shell.splitter import Segment, split
from agent_session_context.system.git import TEMPORARY_FOLDERS, is_temporary, is_within
from agent_session_context.text.lazy_regex import lazy_regex

_COMMITS = ("commit", "cherry-pick", "revert", "merge", "rebase", "am")
_COMMITTED = lazy_regex(
    r"^\[(detached HEAD|[^\s\]]+)(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.*?)\r?$", re.MULTILINE
)
_PUSHED = lazy_regex(
    r"^ ? ?[ +*]? ?(?:[0-9a-f]{7,40}\.\.\.?[0-9a-f]{7,40}|\[new (?:branch|tag)\]) +\S+ +-> (\S+)",
    re.MULTILINE,
)
_REMOTE = lazy_regex(r"^To (\S+)", re.MULTILINE)
_PULL_REQUEST = lazy_regex(r"^(https?://\S+/(?:pull|merge_requests)/\d+)\s*$", re.MULTILINE)
_SWITCHED = lazy_regex(
    r"^(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '([^'\s]+)'",
    re.MULTILINE,
)
_STATUS = lazy_regex(r"^On branch (\S+)\r?$|^## (\S+?)\.\.\.\S", re.MULTILINE)
_MESSAGE = ("-m", "--message")
_MESSAGE_FILE = ("-F", "--file")
_MOST_ARGUMENTS = 50
_NEW_BRANCH = ("-b", "-B", "-c", "-C", "--create", "--orphan")
_NOT_LITERAL = lazy_regex(r"[$`*?{\n]|^~|^$")
_PRINTS = ("cat", "echo", "printf", "sed", "awk", "jq", "yq", "head", "tail", "sort", "")


class _Git(NamedTuple):
    subcommand: str
    args: list[str]
    cwd: str
    stdin: str


def folder_of(command: Command, call: Call) -> str:
    """Where a command of this call ran. It holds a `$` if that is not known."""
    return command.cwd if "$" in command.cwd else absolute(command.cwd, call.cwd)


def git_effects(
    call: Call, segments: Sequence[Segment], result: Result, branches: Container[str | None]
) -> Iterator[Effect]:
    """The commits, pushes, new or merged pull requests and changes of branch that a line made.

    `branches` holds the names that are known to be branches.
    """
    output, found = result.output, set[str]()
    for segment in segments:
        command = segment.command
        if command.program not in ("git", "gh", "glab") or "--dry-run" in command.args:
            continue
        git = _git(command, call)
        kind = _kind(command.program, git)
        if kind and kind not in found:
            confirmed = list(_confirmed(kind, git, output))
            worked = result.status == "ok" and segment.is_reported and not segment.is_conditional
            is_inferred = worked and (command.program == "git" or kind == "merge")
            yield from confirmed or (_inferred(git, branches) if is_inferred else ())
            found |= {kind} if confirmed else set()


def commits_made(call: Call, result: Result) -> tuple[Effect, ...]:
    """Of the line's effects, the commits and the new pull requests."""
    if (call.background or result.background) and result.exit_code is None:
        return ()  # it has only started
    effects = git_effects(call, split(call.command or ""), result, ())
    return tuple(effect for effect in effects if effect.kind in ("commit", "pull_request"))


def commit_subjects(call: Call) -> list[str | None]:
    """The subject of each `git commit` in a line, whether it worked or not. None if not given."""
    gits = (_git(s.command, call) for s in split(call.command or "") if s.command.program == "git")
    return [_subject(g) for g in gits if g.subcommand == "commit" and "--dry-run" not in g.args]


def branch_seen(call: Call, segments: Sequence[Segment], result: Result) -> tuple[str, str] | None:
    """The folder and the branch that a line's only `git status` shows, if it changes no branch."""
    gits = [_git(s.command, call) for s in segments if s.command.program == "git"]
    statuses = [git for git in gits if git.subcommand == "status"]
    if len(statuses) != 1 or any(_kind("git", git) == "branch" for git in gits):
        return None
    found = _STATUS.search(result.output)
    return (statuses[0].cwd, found[1] or found[2]) if found else None


def shell_edits(call: Call, result: Result) -> tuple[str, ...]:
    """The files that the line evidently changed. Scratch files and computed names are left out."""
    segments, output = split(call.command or ""), result.output
    paths: dict[str, None] = {}
    doubted: set[int] = set()  # the chains in which an earlier command may have failed
    for segment in segments:
        command = segment.command
        cwd, names = ("", []) if segment.is_filter else _edited(command, call)
        may_have_failed = (names and _complains(command.program, output)) or (
            result.status == "error" and (segment is segments[-1] or "fatal: " in output)
        )
        if names and not (segment.is_conditional or may_have_failed or command.chain in doubted):
            literal = (name for name in names if not _NOT_LITERAL.search(name) and "$" not in cwd)
            paths |= dict.fromkeys(absolute(name, cwd) for name in literal)
        elif result.status == "error" and not only_looks(command) and command.program != "mkdir":
            doubted.add(command.chain)
    return tuple(path for path in paths if _is_lasting(path, call.cwd))


def _complains(program: str, output: str) -> bool:
    return bool(re.search(rf"(?<![\w-])(?:{re.escape(program)}: |cd:)", output))


def _git(command: Command, call: Call) -> _Git:
    options = leading_options(command.args, ("-C", "-c", "-R", "--repo"))
    subcommand, *args = options.operands or [""]
    cwd, moved = folder_of(command, call), options.first_of("-C") or "."
    return _Git(subcommand, args, moved if "$" in moved else absolute(moved, cwd), command.stdin)


def _subject(git: _Git) -> str | None:
    """A later `-m` adds a paragraph, so the first one counts."""
    for end in range(1, min(len(git.args), _MOST_ARGUMENTS) + 1):
        options = all_options(git.args[:end], (*_MESSAGE, *_MESSAGE_FILE))
        is_piped = options.first_of(*_MESSAGE_FILE) == "-"
        if message := git.stdin if is_piped else options.first_of(*_MESSAGE):
            line = message.strip().partition("\n")[0].strip()
            return None if "$(" in line or line.startswith("$") else line
    return None


def _kind(program: str, git: _Git) -> str | None:
    if program != "git":
        action = "".join(git.args[:1]) if git.subcommand in ("pr", "mr") else ""
        return {"create": "pull_request", "checkout": "branch", "merge": "merge"}.get(action)
    if git.subcommand in _COMMITS:
        return "commit"
    return {"push": "push", "checkout": "branch", "switch": "branch"}.get(git.subcommand)


def _confirmed(kind: str, git: _Git, output: str) -> Iterator[Effect]:
    if kind == "commit":
        for branch, commit, title in dict.fromkeys(_COMMITTED.findall(output)):
            on = None if branch == "detached HEAD" else branch
            yield Effect("commit", commit, git.cwd, inferred=False, branch=on, title=title)
    elif kind == "push" and (remote := _REMOTE.search(output)):
        for branch in _PUSHED.findall(output, remote.end()):
            yield Effect("push", remote[1], git.cwd, inferred=False, branch=branch)
    elif kind == "pull_request" and "already exists" not in output:
        title = all_options(git.args, ("-t", "--title")).first_of("-t", "--title")
        for address in _PULL_REQUEST.findall(output)[-1:]:
            yield Effect("pull_request", address, git.cwd, inferred=False, title=title)
    elif kind == "branch":
        for branch in _SWITCHED.findall(output):
            yield Effect("branch", branch, git.cwd, inferred=False, branch=branch)


def _inferred(git: _Git, branches: Container[str | None]) -> Iterator[Effect]:
    """For a command that was quiet, or whose messages the agent did not keep."""
    if git.subcommand == "commit":
        yield Effect("commit", None, git.cwd, inferred=True, title=_subject(git))
    elif git.subcommand in ("pr", "mr"):
        options = all_options(git.args[1:], ("-t", "--subject", "-b", "--body", "-R", "--repo"))
        if options.first_of("--auto", "--disable-auto", "--help") is None:
            yield Effect("merge", _literal(options.operands[:1]), git.cwd, inferred=True)
    elif git.subcommand == "push":
        options = all_options(git.args, ("-o",))
        if options.first_of("-d", "--delete", "-n") is None:
            yield Effect("push", _literal(options.operands[:1]), git.cwd, inferred=True)
    elif git.subcommand in ("checkout", "switch"):
        options = all_options(git.args, _NEW_BRANCH)
        # A bare `git checkout NAME` may name a file.
        is_branch = git.subcommand == "switch" or " ".join(options.operands) in branches
        is_plain_switch = is_branch and set(git.args) <= {*options.operands, "-q", "--quiet"}
        named = options.first_of(*_NEW_BRANCH)
        if branch := _literal([named] if named else options.operands if is_plain_switch else []):
            yield Effect("branch", branch, git.cwd, inferred=True, branch=branch)


def _literal(words: list[str]) -> str | None:
    return words[0] if words and words[0] != "-" and not _NOT_LITERAL.search(words[0]) else None


def _edited(command: Command, call: Call) -> tuple[str, list[str]]:
    """The folder and the names of the files that a command sets out to change."""
    program, args, cwd = command.program, list(command.args), folder_of(command, call)
    if program == "git":
        program, args, cwd, _ = _git(command, call)
        if program not in ("mv", "rm") or not {"--cached", "-n", "--dry-run"}.isdisjoint(args):
            return cwd, []
    if program in ("sed", "gsed", "perl") and (files := _edited_in_place(program, args)):
        return cwd, files
    options = all_options(args, ())
    is_recursive = options.first_of("-r", "-R", "-a", "-t", "--recursive") is not None
    if program == "tee" and command.stdin:  # after a pipe, it keeps a log
        return cwd, options.operands
    if program == "rm" and not is_recursive:
        return cwd, options.operands
    if program in ("mv", "cp") and not is_recursive and len(options.operands) > 1:
        return cwd, [*(options.operands[:-1] if program == "mv" else ()), *_copies(options)]
    return cwd, list(command.outputs) if program in _PRINTS else []


def _edited_in_place(program: str, args: list[str]) -> list[str]:
    scripts = ("-e", "--expression", "-f", "--file") + (("-E", "-M") if program == "perl" else ())
    # BSD's sed takes the backup's suffix as a word of its own.
    words = [
        arg for before, arg in zip(["", *args], args, strict=False) if (before, arg) != ("-i", "")
    ]
    options = all_options(words, scripts)
    if options.first_of("-i", "--in-place") is None:
        return []
    return options.operands[1 if options.first_of(*scripts) is None else 0 :]


def _copies(options: Options) -> list[str]:
    *sources, target = options.operands
    if len(sources) > 1 or target.endswith("/") or target in (".", ".."):
        return [posixpath.join(target, posixpath.basename(source)) for source in sources]
    may_be_folder = "." in posixpath.basename(sources[0]) and "." not in posixpath.basename(target)
    return [] if may_be_folder else [target]


def _is_lasting(path: str, cwd: str | None) -> bool:
    if path.startswith("/dev/") or "/.git/" in path.replace("\\", "/"):
        return False
    is_in_project = cwd is not None and cwd not in TEMPORARY_FOLDERS and is_within(path, cwd)
    return is_in_project or not is_temporary(path)
