"""Fixes and working commands, taken from what was run and never from what was said about it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from agent_session_context.features.memory.language import MAX_SENTENCE_LENGTH
from agent_session_context.features.memory.learning.entities import Paths, changes_packages
from agent_session_context.features.memory.learning.findings import Finding, Quoted
from agent_session_context.features.memory.learning.work import Action
from agent_session_context.model.steps import CommandKind
from agent_session_context.shell.purposes import COSMETIC_FLAGS
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import has_secret

_LONGEST_COMMAND = 160
_MOST_ACTIONS_TO_A_FIX = 40
_MOST_FILES_NAMED = 3
_NOT_PLAIN = re.compile(r"\$\(|`|&$|\|\|")
_RUNS_LESS = re.compile(r"-[kmt]$|--(?:ignore|exclude|deselect|skip|grep|filter|no-|lf|pass|only)")


class _Check(NamedTuple):
    """A command that tests, builds, lints or runs the project, and does nothing else."""

    kind: CommandKind | None
    words: tuple[str, ...]
    """Without launchers, folders and flags that only change how it reports."""


def working_commands(done: Sequence[Action]) -> Iterator[Finding]:
    """The first success of each check. One becomes a fact when a second session has it too."""
    seen: set[str] = set()
    for action in done:
        if action.status == "ok" and action.command not in seen and _check(action):
            seen.add(action.command)
            yield Finding(
                "command", action.command, "observed", (Quoted(action.asked, action.command),)
            )


def fixes(done: Sequence[Action], paths: Paths) -> Iterator[Finding]:
    """Each failed check that passed after a change, citing the failure, change and pass."""
    failing: dict[tuple[str, ...], int] = {}
    for place, action in enumerate(done):
        if not (check := _check(action)):
            continue
        if action.status == "error":
            failing[check.words] = place
        elif action.status == "ok":
            start = failing.pop(check.words, None)
            if start is None and place and _is_corrected(done[place - 1], check):
                start = place - 1
            if start is not None and place - start <= _MOST_ACTIONS_TO_A_FIX:
                yield from _fix(done[start], done[start + 1 : place], action, paths)


def _check(action: Action) -> _Check | None:
    runs = action.call.outcome.runs
    if not (runs and all(run.kind for run in runs) and _can_be_repeated(action.command)):
        return None
    return _Check(runs[-1].kind, tuple(word for run in runs for word in run.words))


@lru_cache(maxsize=1024)
def _can_be_repeated(command: str) -> bool:
    if not 0 < len(command) <= _LONGEST_COMMAND or not command.isprintable():
        return False
    return not (_NOT_PLAIN.search(command) or has_secret(command))


def _is_corrected(failure: Action, passed: _Check) -> bool:
    """Whether a pass is the failed check with another program or more flags, and no less work."""
    failed = _check(failure)
    if failure.status != "error" or failed is None or failed.kind != passed.kind:
        return False
    if len(failed.words) > 1 and failed.words[1:] == passed.words[1:]:
        return not passed.words[1].startswith("-") and passed.kind in ("test", "build", "run")
    added = passed.words[len(failed.words) :]
    only_flags = all(word.startswith("-") and not _RUNS_LESS.match(word) for word in added)
    return passed.words[: len(failed.words)] == failed.words and only_flags


def _fix(
    failure: Action, between: Sequence[Action], passed: Action, paths: Paths
) -> Iterator[Finding]:
    edits = [action for action in between if action.call.changed]
    files = list(
        dict.fromkeys(paths.name(path) for action in edits for path in action.call.changed)
    )
    installs = [s for s in between if s.status == "ok" and changes_packages(s.command)]
    changes = [
        *(Quoted(action.asked, f"edited {_named(action, paths)}") for action in edits[-2:]),
        *(Quoted(action.asked, action.command) for action in installs[-1:]),
    ]
    means = [f"edits to {_listed(files)}"] if files else []
    means += [f"`{action.command}`" for action in installs[-1:]]
    is_same = _words(passed.command) == _words(failure.command)
    if is_same and not means:
        return  # a flaky check, or a change that left no record
    outcome = "it passed" if is_same else f"`{passed.command}` passed"
    cure = f"{outcome} after {' and '.join(means)}" if means else outcome
    symptom = f"`{failure.command}` failed{_symptom(failure)}"
    text = storable(f"{symptom}; {cure}.")
    quotes = [storable(change.quote) for change in changes]
    if len(text) > MAX_SENTENCE_LENGTH or any(map(has_secret, [text, *quotes])):
        return
    places = (
        Quoted(failure.answered or failure.asked, symptom),
        *(Quoted(change.spot, quote) for change, quote in zip(changes, quotes, strict=True)),
        Quoted(passed.answered or passed.asked, f"`{passed.command}` passed"),
    )
    yield Finding("fix", text, "observed", places, files=tuple(files[:_MOST_FILES_NAMED]))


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


def _named(edit: Action, paths: Paths) -> str:
    return _listed([paths.name(path) for path in edit.call.changed])


def _listed(files: Sequence[str]) -> str:
    rest = len(files) - _MOST_FILES_NAMED
    return ", ".join(files[:_MOST_FILES_NAMED]) + (f" and {rest} more" if rest > 0 else "")
