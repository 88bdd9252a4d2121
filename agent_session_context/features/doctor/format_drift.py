"""Reads the start of a session for signs that its agent's format has moved."""

from collections.abc import Iterator, Sequence
from itertools import islice

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.features.doctor.redaction import Discretion
from agent_session_context.features.doctor.values import HistoryCheck, Sign, SignKind
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.model.steps import PairedCall
from agent_session_context.readers.registry import reader_for
from agent_session_context.text.wording import counted

MOST_EVENTS = 5000
_MOST_TYPES = _MOST_REFS = 5
_FEWEST_UNSENT = 4  # a few are drafts that were cleared
_FEWEST_UNSETTLED = 4  # a killed session leaves a few calls without an outcome


class Sample:
    """The first events of a session. Raises SessionNotFound or UnreadableStore."""

    def __init__(self, session: Session, discretion: Discretion) -> None:
        self.session = session
        self._discretion = discretion
        events = islice(reader_for(session.agent).read(session), MOST_EVENTS)
        self._capture = Capture(session, events)
        self._calls = Steps(self._capture).drain().calls

    @property
    def agent_version(self) -> str | None:
        """The version of the agent that wrote it, if that is recorded."""
        return self._discretion.version(self._capture.details.agent_version)

    @property
    def is_lost(self) -> bool:
        """Whether damage has left nothing of the conversation."""
        return self.session.empty and self._capture.partial

    def signs(self) -> list[Sign]:
        """What is odd about it."""
        uid, version = self.session.uid, self.agent_version
        return [Sign(kind, uid, version, message) for kind, message in self._findings()]

    def _findings(self) -> Iterator[tuple[SignKind, str]]:
        capture, calls = self._capture, self._calls
        if capture.unrecognised:
            yield "unknown_records", self._unknown_records()
        if capture.lacks_prompts:
            yield "no_prompts", "replies, but no prompt"
        unsettled = sum(map(_is_unsettled, calls)) if self.session.fidelity == "full" else 0
        if unsettled >= _FEWEST_UNSETTLED and unsettled > len(calls) / 2:
            yield "unknown_outcomes", f"no known outcome for {unsettled:,} of {len(calls):,} calls"
        if capture.partial:
            found = (f"{code} ({count:,})" for code, count in capture.problems.items())
            yield "damage", f"damage: {', '.join(found)}"

    def _unknown_records(self) -> str:
        counts = self._capture.unrecognised
        commonest = (name for name, _ in counts.most_common())
        shown = list(islice(filter(self._discretion.may_show_type, commonest), _MOST_TYPES))
        if hidden := len(counts) - len(shown):
            shown.append(f"{counted(hidden, 'type')} not shown")
        return f"{counted(counts.total(), 'record')} of unknown type: {', '.join(shown)}"


def history_signs(check: HistoryCheck, agent_version: str | None) -> Iterator[Sign]:
    """What is odd about a comparison with the input history."""
    if missed := check.only_in_history:
        message = f"no prompt for {counted(len(missed), 'line')} of the input history, near "
        yield Sign("missed_prompts", check.uid, agent_version, message + _listed(missed))
    elif check.never_sent >= _FEWEST_UNSENT and check.never_sent > check.matched:
        message = f"no trace of {counted(check.never_sent, 'line')} of the input history"
        yield Sign("missed_prompts", check.uid, agent_version, message)
    if extra := check.only_in_prompts:
        message = f"the input history lacks {counted(len(extra), 'prompt')}, at {_listed(extra)}"
        yield Sign("extra_prompts", check.uid, agent_version, message)


def _listed(refs: Sequence[SourceRef]) -> str:
    more = f" and {len(refs) - _MOST_REFS:,} more" if len(refs) > _MOST_REFS else ""
    return ", ".join(ref.short for ref in refs[:_MOST_REFS]) + more


def _is_unsettled(call: PairedCall) -> bool:
    return not call.nested and call.status in ("unknown", "pending")
