"""How a check ended, where the exit status is another command's, as in `pytest | tail`."""

import re

from agent_session_context.model.messages import Result, Status
from agent_session_context.shell.commands import command_kind, steps, unreported_steps
from agent_session_context.text.ansi import strip_escapes

CHECKS = ("test", "build", "lint")
NO_MATCH = 1
SEARCHES = ("grep", "rg")
_SUMMARY_CHARS = 4000
_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|\bBUILD FAIL|\berror TS\d"
    r"|^(?:--- )?FAIL(?:ED)?\b|^\W{1,2}fail [1-9]|^error(?:\[E\d+\])?: |^make\S*: \*\*\*",
    re.MULTILINE,
)
_PASSED = re.compile(
    r"\b[1-9]\d* (?:passed|passing)\b|\b0 (?:failed|failures|errors)\b|\bBUILD SUCCESS"
    r"|^(?:OK|PASS)\b|^ok\s|^\W{1,2}fail 0|^All checks passed|^Success: no issues"
    r"|^ *Finished .{0,80}target|\bbuilt in \d|[Cc]ompiled successfully",
    re.MULTILINE,
)


def hidden_outcome(command: str, result: Result) -> Status | None:
    """What the output shows of a check that the exit status is silent on; else None."""
    if result.status not in ("ok", "error"):
        return None
    if not any(command_kind(step) in CHECKS for step in unreported_steps(command)):
        return None
    found_nothing = result.exit_code == NO_MATCH and steps(command)[-1].startswith(SEARCHES)
    if result.status == "error" and not found_nothing:
        return None
    summary = strip_escapes((result.text or "")[-_SUMMARY_CHARS:])
    if _FAILED.search(summary):
        return "error"
    return "ok" if _PASSED.search(summary) else "unknown"
