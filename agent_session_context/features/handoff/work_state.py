"""The state of the work: how the session ended, what blocks it, and what is left to do."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile
from types import UnionType

from agent_session_context.extract.files import is_document
from agent_session_context.extract.outcomes import repeats_part_of, uncleared_failures
from agent_session_context.features.handoff.record import (
    FileAccess,
    RecordEvent,
    SessionRecord,
    ends_a_turn,
    is_request,
    masked_line,
    place_of,
    shown_folder,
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
from agent_session_context.model.messages import RAN, Plan, Reply, Stop, Words
from agent_session_context.model.references import SourceRef
from agent_session_context.model.steps import PairedCall
from agent_session_context.shell.purposes import is_lookup, purpose_of
from agent_session_context.shell.splitter import split
from agent_session_context.text.escaping import strip_escapes
from agent_session_context.text.excerpts import GAP, shorten
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import first_few, short_path

_LAST_COMMANDS = 6
_MOST_PER_KIND = 3
_CLIENT_ERRORS = {
    "rate_limit": "The agent hit a rate or usage limit.",
    "auth_error": "The agent could not log in to its model.",
    "api_error": "The agent could not reach its model.",
}
_CALLS_FOR_A_CHECK = 25
_CALLS_FOR_A_TASK = 5
_EXCERPT_CHARS = 600
_BEFORE_AN_ERROR = 140


class WorkAnalysis:
    """Draws conclusions from a record, each with its evidence."""

    def __init__(self, record: SessionRecord) -> None:
        self._record = record
        self._project = record.capture.session.project_path
        self._last_words = self._latest(Words)
        self._last_prompt = self._last_words.ref.message_index if self._last_words else 0
        self._work_calls = _without_bookkeeping(record.calls)
        requests = [prompt.source_refs[0] for prompt in record.prompts if is_request(prompt)]
        self._request = requests[-1] if requests else None
        self._requests = [ref.message_index for ref in requests]
        self._ending = self._find_ending()

    @cached_property
    def _failures(self) -> list[PairedCall]:
        last_call = self._latest(PairedCall)
        since = (event for event in self._record.events if last_call and event.ref > last_call.ref)
        is_over = any(ends_a_turn(event.what) for event in since)
        return _open_failures(self._work_calls, max(self._requests, default=0), is_over)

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
            self._is_in_plan_mode(),
        )

    def refused(self, later: Sequence[PairedCall]) -> tuple[BriefCall, ...]:
        """Each refusal that stands, once, oldest first. A declined plan is meant to be revised.

        `later` holds the calls of the sessions that continue this one.
        """
        calls = [*self._record.calls, *later]
        plans = {plan.source_refs[0].message_index for plan in self._record.plans}
        standing: dict[str, BriefCall] = {}
        for place, call in enumerate(self._record.calls):
            if call.outcome.status != "rejected" or call.ref.message_index in plans:
                continue
            is_recent = self._requests_since(call.ref) <= 1
            if (is_recent or call.outcome.runs) and not _is_done_in(calls[place + 1 :], call):
                standing.pop(self._line(call), None)
                standing[self._line(call)] = self._brief_call(call)
        return tuple(standing.values())

    def blocker(self) -> Blocker | None:
        """What ended the session early, or else a command that still fails."""
        failure = next(map(self._failure, filter(self._blocks, self._failures)), None)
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

    def _blocks(self, call: PairedCall) -> bool:
        """Some open failures are only a next step.

        An agent mends a failed edit, `git` or `curl` in passing. And once it has edited something
        and seen a part of the same check pass, the rest most likely passes too.
        """
        failed = (run for run in call.outcome.runs if run.status == "error")
        later = self._work_calls[self._work_calls.index(call) + 1 :]
        mended = dropwhile(lambda other: not _changes_files(other), later)
        passed = [run for other in mended for run in other.outcome.runs if run.status == "ok"]
        return any(
            purpose_of(run.words).may_check and not any(repeats_part_of(ok, run) for ok in passed)
            for run in failed
        )

    def _is_in_plan_mode(self) -> bool:
        request, plans = self._record.plan_mode, self._record.plans
        if request is None or self._ending == "handed_over":
            return False
        return not any(plan.approved and plan.source_refs[0] > request for plan in plans)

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
        output = dict(self._record.failure_outputs).get(call.span, "")
        excerpt = _excerpt(output, call.outcome.signature)
        line = self._line(call)
        where = f" in {folder}" if (folder := shown_folder(call, self._record, line)) else ""
        return Blocker("failure", f"Failed{where}{code}: {line}", excerpt, call.refs)

    def _check_step(self, call: PairedCall) -> NextStep:
        how = "has no recorded result" if call.outcome.status == "pending" else "was interrupted"
        text = f"Check what became of a call that {how}: {self._line(call)}"
        return NextStep("check_call", text, (call.ref,))

    def _fix_step(self, call: PairedCall, edits: list[FileAccess]) -> NextStep:
        is_stale = call.command and edits and edits[0].place > place_of(call)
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
        if ends_a_turn(last):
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
        refs = (self._request or request.ref,)
        if self._ending in ("interrupted", "refused"):
            call = self._final_call()
            is_plan = call and call.plan_ref and self._ending == "refused"
            what = "plan was not accepted here" if is_plan else "request was stopped unfinished"
            text = f"The latest {what}; ask before going on with it."
            yield NextStep("continue", text, refs)
        elif self._latest(Reply | PairedCall | Words) is request:
            text = "Answer the person's latest words, which got no reply."
            yield NextStep("answer", text, (request.ref,))
        else:
            yield NextStep("continue", "Finish the latest request; work on it broke off.", refs)

    def _unfinished_calls(self) -> list[PairedCall]:
        """Calls with no result and no rerun. One from before the latest words was abandoned."""
        if self._record.capture.session.fidelity != "full":
            return []
        latest = {call.command or call.span: call for call in self._work_calls}
        return [
            call
            for call in latest.values()
            if call.outcome.status in ("pending", "interrupted")
            and call.asked_index > self._last_prompt
            and not is_lookup(call)
        ]

    def _open_plan(self) -> list[NextStep]:
        """A to-do list is out of date once the agent has met a request without touching it."""
        for call in reversed(self._record.calls):
            if call.todos is not None and call.outcome.status in ("ok", "unknown"):
                if self._requests_since(call.ref) > (self._ending != "answered"):
                    break
                return [
                    NextStep("plan_item", masked_line(f"{status}: {item.text}"), (call.ref,))
                    for item in call.todos
                    if (status := item.status.replace("_", " ")) in ("pending", "in progress")
                ]
        return []

    def _untested(self, edits: list[FileAccess]) -> Iterator[NextStep]:
        """Uncommitted edits since the last test, or if none is known, since any command at all."""
        ran = [call for call in reversed(self._record.calls) if call.outcome.status in RAN]
        test = next(filter(_runs_tests, ran), None)
        limits = (call for call in ran if call is test or _commits(call) or _may_test(call, test))
        since = next(map(place_of, limits), (0, 0))
        uid = self._record.capture.session.uid
        own = (edit for edit in edits if edit.ref.session_uid == uid)  # a subagent may test its own
        if untested := [e for e in own if e.place > since and not is_document(e.path)]:
            paths = [short_path(edit.path, self._project) for edit in untested]
            names = masked_line(", ".join(first_few(paths, _MOST_PER_KIND)))
            when = "since the last test run" if test else "with no check run afterwards"
            refs = (untested[0].ref, test.ref) if test else (untested[0].ref,)
            yield NextStep("test", f"Test what was edited {when}: {names}", refs)

    def _requests_since(self, ref: SourceRef) -> int:
        return len(self._requests) - bisect(self._requests, ref.message_index)

    def _brief_call(self, call: PairedCall) -> BriefCall:
        line, outcome = self._line(call), call.outcome
        folder = shown_folder(call, self._record, line)
        refs, is_check = (call.ref,), bool(outcome.checks)
        return BriefCall(
            line, outcome.status, outcome.exit_code, call.refused_by, refs, folder, is_check
        )

    def _line(self, call: PairedCall) -> str:
        paths = (short_path(path, self._project) for path in call.edits or call.paths)
        subject = " ".join(paths) or self._record.arguments.get(call.span, "")
        return masked_line(call.command or f"{call.name} {subject}")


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


def _changes_files(call: PairedCall) -> bool:
    """By an edit, or by taking one back."""
    done = {run.words[:2] for run in call.outcome.runs if run.status == "ok"}
    return bool(call.changed or done & {("git", "checkout"), ("git", "restore")})


def _runs_tests(call: PairedCall) -> bool:
    return any(run.kind in ("test", "check") for run in call.outcome.runs)


def _may_test(call: PairedCall, known: PairedCall | None) -> bool:
    """Where no test is known, a subagent or any unfamiliar command may have run one."""
    if known:
        return False
    runs = call.outcome.runs
    return call.tool_class == "delegate" or any(purpose_of(run.words).may_check for run in runs)


def _commits(call: PairedCall) -> bool:
    return any(effect.kind == "commit" for effect in call.outcome.effects)


def _tries_to_commit(call: PairedCall) -> bool:
    return _commits(call) or any(
        segment.command.program == "git" and segment.command.args[:1] == ("commit",)
        for segment in (split(call.command) if call.command and " commit" in call.command else ())
    )


def _is_done_in(calls: Sequence[PairedCall], refused: PairedCall) -> bool:
    """Whether these calls did all that the refused one would have, perhaps with more options."""
    done = [action for call in calls if call.outcome.status in RAN for action in _actions(call)]
    return all(any(wanted <= action for action in done) for wanted in _actions(refused))


def _actions(call: PairedCall) -> list[frozenset[str]]:
    """The words of each command, less free text such as a message; else the files or the tool."""
    if runs := call.outcome.runs:
        return [frozenset(word for word in run.words if len(word.split()) == 1) for run in runs]
    return [frozenset([f"edit {path}"]) for path in call.edits] or [frozenset([f"use {call.name}"])]


def _excerpt(output: str, signature: str | None = None) -> str | None:
    """Output, masked and cut to its ends. Where those would miss the error, it starts near that."""
    text = strip_escapes(mask(output)).strip()  # an escape may be all that sets a secret apart
    ends, _ = shorten(text, _EXCERPT_CHARS)
    error = (signature or "").partition("…")[0]
    if error in ends or (found := text.rfind(error)) < 0:
        return ends or None
    earliest = max(0, found - _BEFORE_AN_ERROR)
    start = text.find("\n", earliest, found) + 1 or earliest
    return GAP + shorten(text[start:], _EXCERPT_CHARS - len(GAP))[0]


def _is_failed_check(call: PairedCall) -> bool:
    """Whether a test, a build or a lint failed. One that was mistyped never ran."""
    return any(run.status == "error" and run.was_found for run in call.outcome.checks)


def _is_failed_task(call: PairedCall) -> bool:
    """A project's own task or script has to work in the end. Other commands have alternatives."""
    failed = (run for run in call.outcome.runs if run.status == "error" and run.was_found)
    return any(purpose_of(run.words).is_runner for run in failed)


def _open_failures(calls: Sequence[PairedCall], request: int, is_over: bool) -> list[PairedCall]:
    """The failures that the agent is still dealing with: checks first, and then the newest first.

    A pass that covers it ends a failure, and so does any sign of having moved on: work on a new
    request, which is at the message `request`, a commit, or more calls. What is no check or task
    is soon worked around, or else reported when the turn `is_over`.
    """
    is_taken_up = bool(calls) and calls[-1].asked_index > request
    since = max(
        [request * is_taken_up, *(call.asked_index for call in calls if _tries_to_commit(call))]
    )
    recent = [call for call in calls[-_CALLS_FOR_A_CHECK:] if call.asked_index >= since]
    still_open = [
        call
        for age, call in uncleared_failures(recent)
        if _is_failed_check(call)
        or (age < _CALLS_FOR_A_TASK and _is_failed_task(call))
        or (not is_over and age == 0 and bool(call.outcome.runs or call.edits))
    ]
    return sorted(still_open, key=lambda call: not _is_failed_check(call))
