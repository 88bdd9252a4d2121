"""Failures in words that can be shared. A reader's own name files, and so name projects."""

from agent_session_context.model.activity import Extras
from agent_session_context.model.session import Failure
from agent_session_context.sessions.scan import Selected

# A message is only ever searched for these. Nothing of it is passed on.
_CAUSES = (
    "permission denied",
    "operation not permitted",
    "input/output error",
    "too many open files",
    "not a regular file",
    "not a database",
    "the database is corrupt",
    "the database is empty",
    "unknown schema",
    "unfinished write",
    "changed while it was being read",
    "locked",
    "malformed",
    "damaged",
    "unsupported",
)
_ADVICE = "--include-local shows the path"


def shareable_failure(failure: Failure, extras: Extras, uid: str | None = None) -> Failure:
    """The failure by its cause, and by the session's uid where it concerns just one."""
    if extras.local:
        return failure
    subject = uid or f"a part of {failure.agent}'s store"
    because = f": {cause}" if (cause := cause_of(failure)) else ""
    return Failure(failure.agent, f"cannot read {subject}{because} ({_ADVICE})")


def cause_of(failure: Failure) -> str | None:
    """A few fixed words for what went wrong, if it is of a known kind."""
    message = failure.message.lower()
    return next((cause for cause in _CAUSES if cause in message), None)


def selection_failures(selected: Selected, extras: Extras) -> list[Failure]:
    """What could not be listed or opened."""
    return [
        *(shareable_failure(failure, extras) for failure in selected.store_failures),
        *(shareable_failure(failure, extras, uid) for uid, failure in selected.unopened.items()),
    ]
