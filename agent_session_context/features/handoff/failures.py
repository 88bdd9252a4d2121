"""Which failed calls still stand."""

from collections.abc import Sequence

from agent_session_context.extract.outcomes import uncleared_failures
from agent_session_context.model.steps import PairedCall

_RECENT_CALLS = 25


def is_failed_check(call: PairedCall) -> bool:
    """Whether what failed was a test, a build or a lint."""
    return any(run.status == "error" for run in call.outcome.checks)


def standing_failures(calls: Sequence[PairedCall], last_prompt: int) -> list[PairedCall]:
    """The failures that no later success cleared: checks first, and then the newest first.

    A failed check stands however old it is. Any other failure lapses once the work has moved on,
    and a failed look at something lapses at the next prompt, whose message is `last_prompt`.
    """
    standing = [
        call
        for age, call in uncleared_failures(calls)
        if is_failed_check(call)
        or (age < _RECENT_CALLS and (call.asked_index > last_prompt or not _only_looks(call)))
    ]
    return sorted(standing, key=lambda call: not is_failed_check(call))


def _only_looks(call: PairedCall) -> bool:
    if call.command:
        return not call.outcome.runs
    return call.tool_class in ("file_read", "file_search")
