"""Which failed calls still stand."""

from collections.abc import Iterator, Sequence

from agent_session_context.extract.calls import Paired
from agent_session_context.features.handoff.checks import CHECKS, NO_MATCH, SEARCHES
from agent_session_context.shell.commands import command_kind, only_looks, steps

_RECENT_CALLS = 25
# These change how a run is reported or when it stops, but not what is checked.
_COSMETIC_FLAGS = frozenset(("-q", "-qq", "-v", "-vv", "-x", "-s", "--quiet", "--verbose"))

_Subject = tuple[str, ...]


def is_check(call: Paired) -> bool:
    """Whether it tests, builds or lints."""
    return command_kind(call.command or "") in CHECKS


def standing_failures(calls: Sequence[Paired], last_prompt: int) -> list[Paired]:
    """The failures that no later success cleared: checks first, and then the newest first.

    A failed check stands however old it is. Any other failure lapses once the work has moved on,
    and a failed look at something lapses at the next prompt, whose message is `last_prompt`.
    """
    oldest = next((place for place, call in enumerate(calls) if call.status == "error"), len(calls))
    cleared: set[_Subject] = set()
    standing: dict[_Subject, Paired] = {}
    for age, call in enumerate(reversed(calls[oldest:])):
        if call.status == "ok":
            cleared.update(_proves(call))
        elif call.status == "error" and _matters(call, age, last_prompt):
            subjects = _needs(call)
            if not all(_is_cleared(subject, call, cleared) for subject in subjects):
                standing.setdefault(subjects[-1], call)
    return sorted(standing.values(), key=lambda call: not is_check(call))


def _matters(call: Paired, age: int, last_prompt: int) -> bool:
    if is_check(call):
        return True
    if call.command and only_looks(call.command):
        found_nothing = call.exit_code == NO_MATCH and any(
            step.startswith(SEARCHES) for step in steps(call.command)
        )
        return not found_nothing and age < _RECENT_CALLS and call.asked_index > last_prompt
    if call.tool_class in ("file_read", "file_search"):
        return age < _RECENT_CALLS and call.asked_index > last_prompt
    return age < _RECENT_CALLS


def _needs(call: Paired) -> list[_Subject]:
    """What would have to succeed for this call's failure to be over."""
    if found := steps(call.command or ""):
        essential = [step for step in found if command_kind(step) in CHECKS] or found
        return [_command_subject(step) for step in essential]
    if call.edits:
        return [("edit", path) for path in call.edits]
    return [("file", path) for path in call.paths] or [("tool", call.name)]


def _proves(call: Paired) -> Iterator[_Subject]:
    yield from map(_command_subject, steps(call.command or ""))
    yield from (("edit", path) for path in call.edits)
    yield from (("file", path) for path in (*call.paths, *call.edits))
    yield ("tool", call.name)


def _command_subject(step: str) -> _Subject:
    return ("command", *(word for word in step.split() if word not in _COSMETIC_FLAGS))


def _is_cleared(subject: _Subject, call: Paired, cleared: set[_Subject]) -> bool:
    """A whole suite that passes also clears a part of it, as `pytest` does `pytest a.py`."""
    if subject in cleared:
        return True
    if not is_check(call):
        return False
    kind = command_kind(" ".join(subject[1:]))
    wider = (subject[:length] for length in range(2, len(subject)))
    return any(run in cleared and command_kind(" ".join(run[1:])) == kind for run in wider)
