"""The state of the work: how the session ended, what blocks it, and what is left to do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import UnionType

from agent_session_context.extract.files import is_document
from agent_session_context.extract.outcomes import uncleared_failures
from agent_session_context.features.handoff.record import (
    EXCERPT_CHARS,
    FileAccess,
    RecordEvent,
    SessionRecord,
)
from agent_session_context.features.handoff.values import (
    Blocker,
    BriefCall,
    FailedCheck,
    NextStep,
    Quote,
    WorkEnding,
    WorkState,
)
from agent_session_context.model.messages import Plan, Reply, Stop, Words
from agent_session_context.model.steps import PairedCall
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import first_few, short_path

_LINE_CHARS = 240
_LAST_COMMANDS = 6
_MOST_PER_KIND = 3
_RAN = ("ok", "error", "unknown")
_CLIENT_ERRORS = {
    "rate_limit": "The agent hit a rate or usage limit.",
    "auth_error": "The agent could not log in to its model.",
    "api_error": "The agent could not reach its model.",
}
_RECENT_CALLS = 25


class WorkAnalysis:
    """Draws conclusions from a record, each with its evidence."""

    def __init__(self, record: SessionRecord) -> None:
        self._record = record
        self._project = record.capture.session.project_path
        self._last_words = self._latest(Words)
        self._last_prompt = self._last_words.ref.message_index if self._last_words else 0
        self._work_calls = _without_bookkeeping(record.calls)
        self._failures = _open_failures(self._work_calls, self._last_prompt)
        self._ending = self._find_ending()

    def state(self) -> WorkState:
        """The ending, last reply, last commands and open plan items."""
        commands = [call for call in self._record.calls if call.command and not call.cancelled]
        reply, quote = self._latest(Reply), None
        if reply and isinstance(reply.what, Reply):
            quote = Quote(mask(reply.what.text.strip()), (reply.ref,), "reply", typed=False)
        return WorkState(
            self._ending,
            tuple(event.ref for event in self._record.events[-1:]),
            quote,
            tuple(map(self._brief_call, commands[-_LAST_COMMANDS:])),
            tuple(self._open_plan()),
        )

    def refused(self) -> tuple[BriefCall, ...]:
        """Each refused call once, oldest first. A declined plan is meant to be tried again."""
        plans = {plan.source_refs[0].message_index for plan in self._record.plans}
        refused = (call for call in self._record.calls if call.outcome.status == "rejected")
        calls = (self._brief_call(c) for c in refused if c.ref.message_index not in plans)
        return tuple({call.text: call for call in calls}.values())

    def blocker(self) -> Blocker | None:
        """What ended the session early, or else the first failure that is still open."""
        failure = self._failure(self._failures[0]) if self._failures else None
        if (stop := self._early_stop()) is None:
            return failure
        if failure and _is_failed_check(self._failures[0]):
            check = FailedCheck(failure.text, failure.excerpt, failure.source_refs)
            return replace(stop, failed_check=check)
        return stop

    def next_steps(self, edits: list[FileAccess]) -> Iterator[NextStep]:
        """Only steps that the record gives evidence for, the most urgent first."""
        calls = [self._check_step(call) for call in reversed(self._unfinished_calls())]
        fixes = [self._fix_step(call, edits) for call in self._failures]
        yield from self._unanswered()
        yield from (*calls[:_MOST_PER_KIND], *fixes[:_MOST_PER_KIND])
        for item in self._open_plan()[:_MOST_PER_KIND]:
            yield NextStep("plan_item", f"Plan item, {item.text}", item.source_refs)
        yield from self._untested(edits)
        yield from (*calls[_MOST_PER_KIND:], *fixes[_MOST_PER_KIND:])

    def _early_stop(self) -> Blocker | None:
        last = self._record.events[-1] if self._record.events else None
        if last and isinstance(last.what, Stop) and self._ending in _CLIENT_ERRORS:
            excerpt = _excerpt(last.what.text)
            return Blocker("client_error", _CLIENT_ERRORS[self._ending], excerpt, (last.ref,))
        if self._ending == "refused" and (call := self._final_call()):
            return Blocker("refusal", f"Refused: {self._line(call)}", None, call.refs[:1])
        if last and self._ending == "interrupted":
            return Blocker("stop", "The last turn was stopped before its end.", None, (last.ref,))
        return None

    def _failure(self, call: PairedCall) -> Blocker:
        code = "" if call.outcome.exit_code is None else f" with exit code {call.outcome.exit_code}"
        excerpt = _excerpt(self._record.failure_outputs.get(call.span, ""))
        return Blocker("failure", f"Failed{code}: {self._line(call)}", excerpt, call.refs)

    def _check_step(self, call: PairedCall) -> NextStep:
        how = "has no recorded result" if call.outcome.status == "pending" else "was interrupted"
        text = f"Check what became of a call that {how}: {self._line(call)}"
        return NextStep("check_call", text, (call.ref,))

    def _fix_step(self, call: PairedCall, edits: list[FileAccess]) -> NextStep:
        is_stale = call.command and edits and edits[0].place > _place(call)
        lead = "Run again what failed before later edits" if is_stale else "Look into what failed"
        return NextStep("fix", f"{lead}: {self._line(call)}", call.refs[-1:])

    def _find_ending(self) -> WorkEnding:
        if not self._record.events:
            return "empty"
        last, call = self._record.events[-1].what, self._final_call()
        if isinstance(last, Stop) and last.reason != "interrupted":
            return last.reason
        if self._was_handed_over():
            return "handed_over"
        if isinstance(last, Reply) or (isinstance(last, Plan) and not last.handed_over):
            return "answered"
        if call and call.outcome.status == "rejected":
            return "refused"
        if isinstance(last, Stop) or (
            call and call.outcome.status == "interrupted" and not call.cancelled
        ):
            return "interrupted"
        if self._record.awaits_brief:
            return "running"
        return "unanswered" if isinstance(last, Words) else "unfinished"

    def _was_handed_over(self) -> bool:
        """Whether another session took up the last plan, and nothing was asked here since."""
        plan = self._record.plans[-1] if self._record.plans else None
        if plan is None or plan.carried_out_in in (None, self._record.capture.session.uid):
            return False
        return plan.source_refs[0].message_index > self._last_prompt

    def _final_call(self) -> PairedCall | None:
        """The last event if it is a call, skipping the stop or feedback that a refusal adds."""
        for _, what in reversed(self._record.events):
            is_feedback = isinstance(what, Words) and what.kind == "feedback"
            if not (is_feedback or isinstance(what, Stop)):
                return what if isinstance(what, PairedCall) else None
        return None

    def _latest(self, kind: type | UnionType) -> RecordEvent | None:
        return next((e for e in reversed(self._record.events) if isinstance(e.what, kind)), None)

    def _unanswered(self) -> Iterator[NextStep]:
        request = self._last_words or self._latest(Plan)
        if request is None or self._ending in ("answered", "running", "handed_over"):
            return
        refs = (request.ref,)
        if self._ending in ("interrupted", "refused"):
            text = "The latest request was stopped unfinished; ask before going on with it."
            yield NextStep("continue", text, refs)
        elif self._latest(Reply | PairedCall | Words) is request:
            yield NextStep("answer", "Answer the person's latest words, which got no reply.", refs)
        else:
            yield NextStep("continue", "Finish the latest request; work on it broke off.", refs)

    def _unfinished_calls(self) -> list[PairedCall]:
        """Calls with no result and no rerun. One stopped in an earlier turn was abandoned."""
        if self._record.capture.session.fidelity != "full":
            return []
        latest = {call.command or call.span: call for call in self._work_calls}
        return [
            call
            for call in latest.values()
            if call.outcome.status == "pending"
            or (call.outcome.status == "interrupted" and call.asked_index > self._last_prompt)
        ]

    def _open_plan(self) -> list[NextStep]:
        for call in reversed(self._record.calls):
            if call.todos is not None and call.outcome.status in ("ok", "unknown"):
                return [
                    NextStep("plan_item", _one_line(f"{status}: {item.text}"), (call.ref,))
                    for item in call.todos
                    if (status := item.status.replace("_", " ")) in ("pending", "in progress")
                ]
        return []

    def _untested(self, edits: list[FileAccess]) -> Iterator[NextStep]:
        ran = (call for call in reversed(self._record.calls) if call.outcome.status in _RAN)
        test = next((call for call in ran if _runs_tests(call)), None)
        since = _place(test) if test else (0, 0)
        untested = [edit for edit in edits if edit.place > since and not is_document(edit.path)]
        if not untested:
            return
        paths = [short_path(edit.path, self._project) for edit in untested]
        names = first_few(paths, _MOST_PER_KIND)
        when = "since the last test run" if test else "with no test run recorded"
        refs = (untested[0].ref, test.ref) if test else (untested[0].ref,)
        yield NextStep("test", f"Test what was edited {when}: {_one_line(', '.join(names))}", refs)

    def _brief_call(self, call: PairedCall) -> BriefCall:
        refs = (call.ref,)
        return BriefCall(
            self._line(call), call.outcome.status, call.outcome.exit_code, call.refused_by, refs
        )

    def _line(self, call: PairedCall) -> str:
        paths = (short_path(path, self._project) for path in call.edits or call.paths)
        subject = " ".join(paths) or self._record.arguments.get(call.span, "")
        return _one_line(call.command or f"{call.name} {subject}")


def _without_bookkeeping(calls: list[PairedCall]) -> list[PairedCall]:
    """A script or a poll only repeats the outcome of its command, and a to-do list is not work."""
    scripts = {call.asked_index for call in calls if call.nested}
    return [
        call
        for call in calls
        if call.tool_class != "shell_control"
        and not call.cancelled
        and call.todos is None
        and not (call.tool_class == "script" and call.ref.message_index in scripts)
    ]


def _runs_tests(call: PairedCall) -> bool:
    return any(run.kind in ("test", "check") for run in call.outcome.runs)


def _place(call: PairedCall) -> tuple[int, int]:
    return call.ref.message_index, call.ref.part_index


def _one_line(text: str) -> str:
    line = " ⏎ ".join(part.strip() for part in mask(text).strip().splitlines())
    return shorten(line, _LINE_CHARS)[0]


def _excerpt(output: str) -> str | None:
    return shorten(mask(output).strip(), EXCERPT_CHARS)[0] or None


def _is_failed_check(call: PairedCall) -> bool:
    """Whether what failed was a test, a build or a lint."""
    return any(run.status == "error" for run in call.outcome.checks)


def _open_failures(calls: Sequence[PairedCall], last_prompt: int) -> list[PairedCall]:
    """The failures that no later success cleared: checks first, and then the newest first.

    A failed check stays open however old it is. Any other failure expires after some more calls,
    and a failed read or search at the next prompt. `last_prompt` is that prompt's message index.
    """
    still_open = [
        call
        for age, call in uncleared_failures(calls)
        if _is_failed_check(call)
        or (age < _RECENT_CALLS and (call.asked_index > last_prompt or not _is_read_only(call)))
    ]
    return sorted(still_open, key=lambda call: not _is_failed_check(call))


def _is_read_only(call: PairedCall) -> bool:
    if call.command:
        return not call.outcome.runs
    return call.tool_class in ("file_read", "file_search")
