"""Reads a family into what a digest may tell of it: the masked record that the scan cache keeps."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec

from agent_session_context.extract.forks import Identities, identity
from agent_session_context.extract.steps import Steps
from agent_session_context.features.digest.values import DigestKind
from agent_session_context.features.handoff.record import SessionRecord, is_request, read_record
from agent_session_context.features.handoff.results import achievements
from agent_session_context.features.handoff.work_state import WorkAnalysis
from agent_session_context.model.messages import Call, Plan, Result, Stop
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure, Session, escape_id
from agent_session_context.model.steps import PairedCall, Step
from agent_session_context.readers.contract import Chains
from agent_session_context.readers.registry import capability
from agent_session_context.sessions.family import walk
from agent_session_context.sessions.scan_cache import RecordKind
from agent_session_context.summary.headlines import (
    BARE_COMMAND,
    plan_headline,
    request_headline,
    shortened,
)
from agent_session_context.text.masking import mask, mask_path
from agent_session_context.text.wording import short_path

_TRUNKS = ("main", "master")
_NEW_BRANCH = frozenset(("-b", "-c", "--create"))


class LogEntry(msgspec.Struct, array_like=True, gc=False):
    """A `DigestItem` to be, with what it takes to place it and to count it once."""

    kind: DigestKind
    text: str
    at: datetime
    ref: SourceRef
    identity: int
    """The same in a fork's copy."""
    branch: str | None
    folder: str | None
    """Where a git command ran, or the checkout that the work had moved to."""
    name: str | None
    follow_up: bool = False
    amends: bool = False


class WorkLog(msgspec.Struct):
    """A family's entries. An edit's path is absolute, unless its worktree is known."""

    entries: list[LogEntry] = []
    original: str | None = None
    """The uid of the session that this one is a fork of."""
    damaged: list[str] = []


def read_work_log(session: Session, failures: list[Failure]) -> WorkLog:
    """Of a subagent only edits and commits count, since nobody typed its task."""
    log = WorkLog()
    for member in walk(session, failures):
        with member:
            places = _Places(member.session)
            record = read_record(member.session, observe=places.note)
            member.capture = record.capture
            if not member.undone:
                log.entries += _SessionEntries(record, places).all()
            if record.capture.partial:
                log.damaged.append(member.session.uid)
            if member.session is session:
                original = capability(session.agent, Chains).forked_from(session)
                log.original = original and escape_id(f"{session.agent}:{original}")
    return log


WORK_LOGS = RecordKind("digest", WorkLog, read_work_log, revision=3)


class _Place(NamedTuple):
    at: datetime | None
    identity: int
    turn: int
    branch: str | None
    worktree: str | None


class _Places:
    """When and where each prompt, plan, call and stop was. Only the pass itself can tell."""

    def __init__(self, session: Session) -> None:
        self.by_ref: dict[SourceRef, _Place] = {}
        self._identities = Identities(session)
        self._at = session.started_at or session.updated_at
        self._branch: str | None = None

    def note(self, step: Step, steps: Steps) -> None:
        part, message = step.part, step.message
        self._at = message.at or self._at
        if steps.branch != "HEAD":  # a rebase detaches it for a while
            self._branch = steps.branch
        if type(part) is Result and step.call:  # the call may have changed the branch
            ref = step.call.ref
            self.by_ref[ref] = self.by_ref[ref]._replace(
                branch=self._branch, worktree=steps.worktree
            )
        elif step.starts_prompt or isinstance(part, Call | Plan | Stop):
            key = (
                self._identities.of_call(part, message)
                if type(part) is Call
                else self._identities.of(type(part).__name__, message)
            )
            self.by_ref[step.ref] = _Place(self._at, key, step.turn, self._branch, steps.worktree)


class _SessionEntries:
    """Makes one session's entries, with handoff's analysis of its commits and its ending."""

    def __init__(self, record: SessionRecord, places: _Places) -> None:
        self._record, self._places = record, places.by_ref
        self._session = record.capture.session
        self._calls = {call.ref: call for call in record.calls}

    def all(self) -> list[LogEntry]:
        entries = [*self._edits(), *self._commits()]
        if not self._session.subagent:
            entries += (*self._requests(), *self._plans())
        entries.sort(key=lambda entry: entry.ref)
        self._follow_new_branches(entries)
        self._put_requests_with_their_work(entries)
        _mark_follow_ups(entries)
        return entries if self._session.subagent else [*entries, *self._left_open()]

    def _entry(
        self, kind: DigestKind, text: str, ref: SourceRef, name: str | None = None
    ) -> Iterator[LogEntry]:
        """Nothing if no time is known."""
        if (place := self._places.get(ref)) and place.at:
            key = identity(place.identity, kind, ascii((text, kind != "request" and name)))
            branch, folder = _masked(place.branch), place.worktree and mask_path(place.worktree)
            yield LogEntry(kind, text, place.at, ref, key, branch, folder, name)

    def _requests(self) -> Iterator[LogEntry]:
        prompts = list(filter(is_request, self._record.prompts))
        lines = [request_headline(prompt.text) for prompt in prompts]
        if prompts and not any(lines) and BARE_COMMAND.fullmatch(prompts[0].text):
            lines[0] = shortened(mask(prompts[0].text))  # a command was the whole task
        for prompt, line in zip(prompts, lines, strict=True):
            title = self._recorded_title() if prompt is prompts[0] else None
            yield from self._entry("request", line, prompt.source_refs[0], title) if line else ()

    def _recorded_title(self) -> str | None:
        """None if the session's title only repeats a prompt, or is a plan's."""
        title = self._session.title
        start = "".join((title or "").split())[:20]
        repeats = any(start in "".join(p.text[:2000].split()) for p in self._record.prompts)
        return None if repeats or self._record.plans else title

    def _plans(self) -> Iterator[LogEntry]:
        for plan in self._record.steps.plans():
            if plan.approved is not False and not plan.undone:
                title = plan_headline(plan.text)
                yield from self._entry("plan", title, plan.source_refs[0]) if title else ()

    def _edits(self) -> Iterator[LogEntry]:
        drafts = {plan.path for plan in self._record.plans}
        for call in self._record.calls:
            for path in call.changed:
                if path not in drafts and "/.claude/plans/" not in path:
                    inside = short_path(path, self._places[call.ref].worktree)
                    yield from self._entry("edit", mask_path(inside), call.ref)

    def _commits(self) -> Iterator[LogEntry]:
        for made in reversed(achievements(self._record, [])):
            call = self._calls[made.source_refs[0]]
            if made.kind == "push" or (made.kind == "commit" and _only_replays(call)):
                continue
            effect = next(effect for effect in call.outcome.effects if effect.kind == made.kind)
            for entry in self._entry(made.kind, made.title or "", call.ref, made.name):
                entry.branch = _masked(effect.branch) or entry.branch
                entry.folder = mask_path(effect.cwd)
                entry.amends = any("--amend" in run.words for run in call.outcome.runs)
                yield entry

    def _left_open(self) -> Iterator[LogEntry]:
        """Nothing if the last turn may still be running, or the person stopped it."""
        work = WorkAnalysis(self._record)
        state, blocker = work.state(), work.blocker()
        todos = state.open_plan
        if blocker and blocker.kind == "client_error":
            yield from self._entry("stop", self._stop_text(blocker.text), blocker.source_refs[0])
        elif state.ending == "answered":
            if blocker and (command := self._failing_check(blocker.source_refs[0])):
                yield from self._entry("failing_check", command, blocker.source_refs[0])
            # An agent often does the last thing on its list, and forgets to tick it off.
            if todos and any(c.changed or c.command for c in self._after(todos[0].source_refs[0])):
                return
        else:
            return
        for todo in todos:
            text = shortened(todo.text.partition(": ")[2])
            yield from self._entry("todo", text, todo.source_refs[0])

    def _stop_text(self, cause: str) -> str:
        requests = list(filter(is_request, self._record.prompts))
        asked = requests and request_headline(requests[-1].text)
        return f"{cause.removesuffix('.')} on: {asked}" if asked else cause.removesuffix(".")

    def _failing_check(self, ref: SourceRef) -> str | None:
        """None if an edit may have mended it, or a later check of its kind did not fail."""
        later = self._after(ref)
        if any(call.changed for call in later):
            return None
        passed = {
            run.kind for call in later for run in call.outcome.checks if run.status != "error"
        }
        checks = (run for run in self._calls[ref].outcome.checks if run.kind not in passed)
        failed = (run for run in checks if run.status == "error" and run.was_found)
        return next((shortened(mask(" ".join(run.words))) for run in failed), None)

    def _after(self, ref: SourceRef) -> list[PairedCall]:
        return [call for call in self._record.calls if call.ref > ref]

    def _follow_new_branches(self, entries: list[LogEntry]) -> None:
        """Work that is begun on the trunk goes with the branch that is then made for it."""
        for call in filter(_makes_a_branch, self._record.calls):
            made = _masked(self._places[call.ref].branch)
            for entry in reversed([entry for entry in entries if entry.ref < call.ref]):
                if entry.kind in ("commit", "merge") or entry.branch not in _TRUNKS:
                    break
                entry.branch = made

    def _put_requests_with_their_work(self, entries: list[LogEntry]) -> None:
        """A request belongs to the branch on which its turn first changed something."""
        work: dict[int, LogEntry] = {}
        for entry in reversed(entries):
            turn = self._places[entry.ref].turn
            if entry.kind in ("edit", "commit"):
                work[turn] = entry
            elif entry.kind in ("request", "plan") and turn in work:
                entry.branch, entry.folder = work[turn].branch, work[turn].folder


def _mark_follow_ups(entries: list[LogEntry]) -> None:
    """A task runs from a request to a commit, and a plan for it takes the request's place.

    What is asked after a commit begins another task only if it leads to an edit. So does what is
    asked for after a question, since that seldom says what was then done.
    """
    lead: LogEntry | None = None
    has_edits, branches = False, set[str | None]()
    for entry in entries:
        if entry.kind == "plan":
            if lead and not has_edits:
                lead.follow_up = True
            lead, has_edits = entry, False
        elif entry.kind == "request":
            entry.follow_up = entry.branch in branches
            is_new = lead is None or lead.follow_up or not entry.follow_up
            if is_new or (lead and not has_edits and _only_asks(lead) and not _only_asks(entry)):
                lead, has_edits = entry, False
        elif entry.kind == "edit" and lead:
            lead.follow_up, has_edits = False, True
        elif entry.kind != "edit":
            lead = None
        if entry.kind in ("request", "plan"):
            branches.add(entry.branch)


def _only_asks(entry: LogEntry) -> bool:
    # A digest from the cache should not wait for these patterns to compile.
    from agent_session_context.features.memory.language.normalization import is_question, plain

    return entry.kind == "request" and is_question(plain(entry.text))


def _masked(branch: str | None) -> str | None:
    return mask(branch) if branch else None


def _makes_a_branch(call: PairedCall) -> bool:
    enters = any(effect.kind == "branch" for effect in call.outcome.effects)
    return enters and any(_NEW_BRANCH.intersection(run.words[2:]) for run in call.outcome.runs)


def _only_replays(call: PairedCall) -> bool:
    """A rebase prints old commits as if they were new."""
    words = {word for run in call.outcome.runs if run.words[0] == "git" for word in run.words}
    return "rebase" in words and "commit" not in words
