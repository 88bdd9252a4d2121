"""Fixes and working commands, taken from what was run and never from what was said about it."""

import os
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import NamedTuple

from agent_session_context.extract.outcomes import covers
from agent_session_context.features.memory.language import MAX_SENTENCE_LENGTH
from agent_session_context.features.memory.learning.findings import (
    Citation,
    CitedQuote,
    Occurrence,
    citation_of,
)
from agent_session_context.model.digests import part_digest
from agent_session_context.model.messages import Call, Status
from agent_session_context.model.steps import PairedCall, Run, Step
from agent_session_context.sessions.project import worktree_holding
from agent_session_context.shell.purposes import COSMETIC_FLAGS, only_looks
from agent_session_context.shell.splitter import split
from agent_session_context.system.git import checkout_of, is_within
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import has_secret, mask
from agent_session_context.text.wording import short_path

_OUTPUT_TRIMMING = re.compile(r"(?: 2>&1| ?\| ?(?:tail|head)(?: -n)?(?: -?\d+)?)+$")
_CHANGE_OF_FOLDER = re.compile(r"""cd (?:"([^"]+)"|'([^']+)'|(\S+)) && """)
_LONGEST_KEPT = 20_000
_LONGEST_COMMAND = 160
_MOST_ACTIONS_TO_A_FIX = 40
_MOST_FILES_NAMED = 3
_NOT_PLAIN = re.compile(r"\$\(|`|&$|\|\|")
_RUNS_LESS = re.compile(r"-[kmt]$|--(?:ignore|exclude|deselect|skip|grep|filter|no-|lf|pass|only)")
_PATH = re.compile(r"(?<![\w/.~-])(?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,7}\b")

_PACKAGE_VERBS = re.compile(r" (?:install|add|i|get|require|uninstall|remove|rm|sync|ci)\b")
_PACKAGE_COMMAND = re.compile(
    r"(?:npm|pnpm|yarn|bun|pip3?|uv(?: pip)?|poetry|pdm|cargo|go|gem|bundle|composer|brew"
    r"|apt(?:-get)?|conda) (?:(install|add|i|get|require|sync|ci)|uninstall|remove|rm)(?: (.*))?$"
)
_FLAGS_WITH_VALUE = frozenset(
    {"-r", "-e", "-c", "-p", "-i", "-n", "-F", "--filter", "--group", "--features", "--python"}
    | {"--index-url", "--extra-index-url", "--registry", "--prefix", "--target", "--path"}
    | {"--extra", "--requirement", "--version", "--git"}
)
_PACKAGE = re.compile(r"(@?[A-Za-z][\w./-]*)(?:[@=<>~!\[].*)?")


class ProjectPaths:
    """Names files as every worktree of a project does: from the top of the checkout."""

    def __init__(self, folder: str, project: str) -> None:
        self._folder = folder
        self._project = project
        self._worktree_holding = cache(partial(worktree_holding, root=project, is_file=True))
        self._root = checkout_of(folder) or folder if folder != project else project
        if self._root != folder and os.path.realpath(folder) == project:
            self._root = folder  # the repository above it holds dotfiles
        worktree = worktree_holding(folder, project)
        if worktree and (is_within(worktree, self._root) or not os.path.isdir(folder)):
            self._root = worktree
        self._in_worktree = self._root == worktree

    def name(self, path: str) -> str:
        """A path from the top, or the whole of one that lies outside."""
        is_own = self._in_worktree and is_within(path, self._root)
        worktree = None if is_own else self._worktree_holding(path)
        return short_path(short_path(path, worktree or self._root), self._project)

    def mentioned(self, text: str, edited: set[str]) -> tuple[str, ...]:
        """The paths in a sentence that are known to be, or to have been, files of the project."""
        names = (self.name(os.path.join(self._folder, found)) for found in _PATH.findall(text))
        tree = self._root if os.path.isdir(self._root) else self._project
        return tuple(n for n in names if n in edited or os.path.isfile(os.path.join(tree, n)))


@dataclass(slots=True)
class Action:
    """A call that runs or changes something."""

    call: PairedCall
    cited_call: Citation
    command: str
    """As it would be typed in the project, unmasked; empty for an edit."""
    cited_result: Citation | None = None

    @property
    def status(self) -> Status:
        """How it really ended."""
        return self.call.outcome.status

    @property
    def has_passed(self) -> bool:
        """Whether each command in it is known to have succeeded, unlike in `npm start | head`."""
        return self.status == "ok" and all(run.status == "ok" for run in self.call.outcome.runs)


class ActionLog:
    """Collects the actions from a session's judged steps. `folder` is where its commands start."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._actions: dict[str, Action] = {}

    def add(self, step: Step, call: PairedCall, at: float | None) -> None:
        """Take a step of this call."""
        if type(step.part) is Call:
            self._begin(step, call, at)
            return
        action = self._actions.get(call.span)
        if action and action.command and not action.cited_result and step.ref == call.result_ref:
            action.cited_result = _citation(step, at)

    def actions(self, undone: Container[int]) -> list[Action]:
        """Those that were not rewound, in order."""
        return [action for action in self._actions.values() if not action.call.is_undone(undone)]

    def _begin(self, step: Step, call: PairedCall, at: float | None) -> None:
        command = (call.command or "").strip() if call.tool_class == "shell" else ""
        does_work = not all(only_looks(segment.command) for segment in split(command))
        if does_work or call.edits or call.tool_class in ("file_edit", "file_write"):
            is_kept = does_work and len(command) <= _LONGEST_KEPT
            typed = self._as_typed(command) if is_kept else ""
            self._actions[call.span] = Action(call, _citation(step, at), typed)

    def _as_typed(self, command: str) -> str:
        moved = _CHANGE_OF_FOLDER.match(command)
        if moved and (moved[1] or moved[2] or moved[3]).rstrip("/") == self._folder:
            command = command[moved.end() :]
        return _OUTPUT_TRIMMING.sub("", command)


class _Check(NamedTuple):
    """A command that tests, builds, lints or runs the project, and does nothing else."""

    last: Run
    words: tuple[str, ...]
    """Without launchers, folders and flags that only change how it reports."""


def working_commands(actions: Sequence[Action]) -> Iterator[Occurrence]:
    """The first success of each check. One becomes a fact when a second session has it too."""
    seen: set[str] = set()
    for action in actions:
        if action.has_passed and action.command not in seen and _check(action):
            seen.add(action.command)
            yield Occurrence(
                "command",
                action.command,
                "observed",
                (CitedQuote(action.cited_call, action.command),),
            )


def fixes(actions: Sequence[Action], paths: ProjectPaths) -> Iterator[Occurrence]:
    """Each failed check that passed after a change, citing the failure, change and pass."""
    failing: dict[tuple[str, ...], int] = {}
    for place, action in enumerate(actions):
        if not (check := _check(action)):
            continue
        if action.status == "error":
            failing[check.words] = place
        elif action.has_passed:
            start = failing.pop(check.words, None)
            if start is None and place and _is_corrected(actions[place - 1], check):
                start = place - 1
            if start is not None and place - start <= _MOST_ACTIONS_TO_A_FIX:
                yield from _fix(actions[start], actions[start + 1 : place], action, paths)


def event_keys(actions: Sequence[Action]) -> set[str]:
    """The event keys of the commands' calls and results, which is all that a fix can start at."""
    cited = (c for a in actions if a.command for c in (a.cited_call, a.cited_result) if c)
    return {citation.event for citation in cited}


def package_changes(command: str) -> Iterator[tuple[str, str]]:
    """Each package that a command names, with `installed` or `removed`."""
    if not _PACKAGE_VERBS.search(command):
        return
    for found in filter(None, map(_PACKAGE_COMMAND.match, _commands(mask(command)))):
        words = [word.strip("'\"") for word in (found[2] or "").split()]
        for before, word in zip(["", *words], words, strict=False):
            if before not in _FLAGS_WITH_VALUE and (package := _PACKAGE.fullmatch(word)):
                yield package[1], "installed" if found[1] else "removed"


def _citation(step: Step, at: float | None) -> Citation:
    return citation_of(step.message, step.position, part_digest(step.part), at)


def _check(action: Action) -> _Check | None:
    runs = action.call.outcome.runs
    if not (runs and all(run.kind for run in runs) and _can_be_repeated(action.command)):
        return None
    return _Check(runs[-1], tuple(word for run in runs for word in run.words))


@lru_cache(maxsize=1024)
def _can_be_repeated(command: str) -> bool:
    if not 0 < len(command) <= _LONGEST_COMMAND or not command.isprintable():
        return False
    return not (_NOT_PLAIN.search(command) or has_secret(command))


def _is_corrected(failure: Action, passed: _Check) -> bool:
    """Whether a pass is the failed check with another program or more flags, and no less work.

    `covers` errs toward yes, and a fact must not, so it is necessary here and not sufficient.
    """
    failed = _check(failure)
    if failure.status != "error" or failed is None or failed.last.kind != passed.last.kind:
        return False
    if passed.last.is_check and not covers(passed.last, failed.last):
        return False
    if len(failed.words) > 1 and failed.words[1:] == passed.words[1:]:
        return not passed.words[1].startswith("-") and passed.last.kind in ("test", "build", "run")
    added = passed.words[len(failed.words) :]
    only_flags = all(word.startswith("-") and not _RUNS_LESS.match(word) for word in added)
    return passed.words[: len(failed.words)] == failed.words and only_flags


def _fix(
    failure: Action, between: Sequence[Action], passed: Action, paths: ProjectPaths
) -> Iterator[Occurrence]:
    edits = [action for action in between if action.call.changed]
    files = list(
        dict.fromkeys(paths.name(path) for action in edits for path in action.call.changed)
    )
    installs = [s for s in between if s.status == "ok" and _changes_packages(s.command)]
    changes = [
        *(
            CitedQuote(action.cited_call, f"edited {_named(action, paths)}")
            for action in edits[-2:]
        ),
        *(CitedQuote(action.cited_call, action.command) for action in installs[-1:]),
    ]
    steps = [f"edits to {_listed(files)}"] if files else []
    steps += [f"`{action.command}`" for action in installs[-1:]]
    is_same = _words(passed.command) == _words(failure.command)
    if is_same and not steps:
        return  # a flaky check, or a change that left no record
    outcome = "it passed" if is_same else f"`{passed.command}` passed"
    remedy = f"{outcome} after {' and '.join(steps)}" if steps else outcome
    symptom = f"`{failure.command}` failed{_symptom(failure)}"
    text = storable(f"{symptom}; {remedy}.")
    quotes = [storable(change.quote) for change in changes]
    if len(text) > MAX_SENTENCE_LENGTH or any(map(has_secret, [text, *quotes])):
        return
    cited = (
        CitedQuote(failure.cited_result or failure.cited_call, symptom),
        *(
            CitedQuote(change.citation, quote)
            for change, quote in zip(changes, quotes, strict=True)
        ),
        CitedQuote(passed.cited_result or passed.cited_call, f"`{passed.command}` passed"),
    )
    yield Occurrence("fix", text, "observed", cited, files=tuple(files[:_MOST_FILES_NAMED]))


def _words(command: str) -> list[str]:
    return [word for word in command.split() if word not in COSMETIC_FLAGS]


def _symptom(failure: Action) -> str:
    if failure.call.outcome.signature:
        return f' with "{failure.call.outcome.signature}"'
    return (
        f" with exit status {failure.call.outcome.exit_code}"
        if failure.call.outcome.exit_code
        else ""
    )


def _named(edit: Action, paths: ProjectPaths) -> str:
    return _listed([paths.name(path) for path in edit.call.changed])


def _listed(files: Sequence[str]) -> str:
    rest = len(files) - _MOST_FILES_NAMED
    return ", ".join(files[:_MOST_FILES_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _changes_packages(command: str) -> bool:
    """Whether all that a command does is to install or remove packages."""
    if not (_PACKAGE_VERBS.search(command) and command.isprintable()):
        return False
    return all(map(_PACKAGE_COMMAND.match, _commands(command)))


def _commands(line: str) -> list[str]:
    return [" ".join((part.command.program, *part.command.args)) for part in split(line)]
