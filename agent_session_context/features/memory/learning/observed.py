"""Fixes and working commands, taken from what was run and never from what was said about it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from agent_session_context.features.memory.language import MAX_SENTENCE_LENGTH
from agent_session_context.features.memory.learning.entities import Paths, changes_packages
from agent_session_context.features.memory.learning.findings import Finding, Quoted
from agent_session_context.features.memory.learning.work import Step
from agent_session_context.features.memory.storage.schema import storable
from agent_session_context.shell.commands import CommandKind, command_kind, only_looks, steps
from agent_session_context.text.masking import has_secret

_LONGEST_COMMAND = 160
_MOST_STEPS_TO_A_FIX = 40
_MOST_FILES_NAMED = 3
_COSMETIC_FLAGS = frozenset(("-q", "-qq", "-v", "-vv", "-x", "-s", "--quiet", "--verbose"))
_CHECKS_NOTHING = re.compile(r" (?:--help|-h|--version|--collect-only|--dry-run)\b|\$\(|`|&$")
_RUNS_LESS = re.compile(r"-[kmt]$|--(?:ignore|exclude|deselect|skip|grep|filter|no-|lf|pass|only)")


class _Check(NamedTuple):
    """A command that tests, builds, lints or runs the project, and does nothing else."""

    kind: CommandKind
    words: tuple[str, ...]
    """Without launchers, folders and flags that only change how it reports."""


def working_commands(done: Sequence[Step]) -> Iterator[Finding]:
    """The first success of each check. One becomes a fact when a second session has it too."""
    seen: set[str] = set()
    for step in done:
        if step.status == "ok" and step.command not in seen and _check(step.command):
            seen.add(step.command)
            yield Finding("command", step.command, "observed", (Quoted(step.asked, step.command),))


def fixes(done: Sequence[Step], paths: Paths) -> Iterator[Finding]:
    """Each failed check that passed after a change, citing the failure, change and pass."""
    failing: dict[tuple[str, ...], int] = {}
    for place, step in enumerate(done):
        if not (check := _check(step.command)):
            continue
        if step.status == "error":
            failing[check.words] = place
        elif step.status == "ok":
            start = failing.pop(check.words, None)
            if start is None and place and _is_corrected(done[place - 1], check):
                start = place - 1
            if start is not None and place - start <= _MOST_STEPS_TO_A_FIX:
                yield from _fix(done[start], done[start + 1 : place], step, paths)


@lru_cache(maxsize=1024)
def _check(command: str) -> _Check | None:
    if not 0 < len(command) <= _LONGEST_COMMAND or not command.isprintable():
        return None
    kind = command_kind(command)
    if kind is None or _CHECKS_NOTHING.search(command) or has_secret(command):
        return None
    working = [step for step in steps(command) if not only_looks(step)]
    if "||" in command or not all(map(command_kind, working)):
        return None
    words = (word for step in working for word in step.split())
    return _Check(kind, tuple(word for word in words if word not in _COSMETIC_FLAGS))


def _is_corrected(failure: Step, passed: _Check) -> bool:
    """Whether a pass is the failed check with another program or more flags, and no less work."""
    failed = _check(failure.command)
    if failure.status != "error" or failed is None or failed.kind != passed.kind:
        return False
    if len(failed.words) > 1 and failed.words[1:] == passed.words[1:]:
        return not passed.words[1].startswith("-") and passed.kind != "lint"
    added = passed.words[len(failed.words) :]
    only_flags = all(word.startswith("-") and not _RUNS_LESS.match(word) for word in added)
    return passed.words[: len(failed.words)] == failed.words and only_flags


def _fix(failure: Step, between: Sequence[Step], passed: Step, paths: Paths) -> Iterator[Finding]:
    edits = [step for step in between if step.status == "ok" and step.call.edits]
    files = list(dict.fromkeys(paths.name(path) for step in edits for path in step.call.edits))
    installs = [s for s in between if s.status == "ok" and changes_packages(s.command)]
    changes = [
        *(Quoted(step.asked, f"edited {_named(step, paths)}") for step in edits[-2:]),
        *(Quoted(step.asked, step.command) for step in installs[-1:]),
    ]
    means = [f"edits to {_listed(files)}"] if files else []
    means += [f"`{step.command}`" for step in installs[-1:]]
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
    return [word for word in command.split() if word not in _COSMETIC_FLAGS]


def _symptom(failure: Step) -> str:
    if failure.signature:
        return f' with "{failure.signature}"'
    return f" with exit status {failure.call.exit_code}" if failure.call.exit_code else ""


def _named(edit: Step, paths: Paths) -> str:
    return _listed([paths.name(path) for path in edit.call.edits])


def _listed(files: Sequence[str]) -> str:
    rest = len(files) - _MOST_FILES_NAMED
    return ", ".join(files[:_MOST_FILES_NAMED]) + (f" and {rest} more" if rest > 0 else "")
