"""Reads a session into a transcript. Every recorded text passes the masker here, before any cut."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from msgspec import structs

from agent_session_context.capture import Capture
from agent_session_context.extract.activity import is_partial, total_usage
from agent_session_context.extract.redaction import safe_name
from agent_session_context.extract.steps import Steps
from agent_session_context.features.export.labels import excerpt_line
from agent_session_context.features.export.masker import CountingMasker
from agent_session_context.features.export.part_log import PartLog
from agent_session_context.features.export.transcript import (
    CallOutput,
    ChangedFile,
    Diff,
    Transcript,
    TranscriptCall,
    TranscriptEntry,
    diffs_of,
)
from agent_session_context.features.export.turn_range import TurnRange
from agent_session_context.features.inspect.part_text import DIALOGUE, PlanRepeats, read_part
from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Response
from agent_session_context.model.messages import Call, Plan, Result, Thinking
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import SessionPlan
from agent_session_context.model.steps import Effect, PairedCall, Step
from agent_session_context.readers.parsing.edits import edits_of
from agent_session_context.render.labels import verdicts
from agent_session_context.sessions.chains import with_successors
from agent_session_context.sessions.family import subagent_uids
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.wording import counted, short_path

_SUBJECT_CHARS = 160
_MOST_SUBAGENTS_NAMED = 5
_NOT_DIALOGUE = ("result", "compaction")
_MODEL_KINDS = ("reply", "thinking", "plan")


@dataclass(frozen=True, slots=True, kw_only=True)
class TranscriptOptions:
    """What a transcript holds. `max_chars` bounds every text but prompts, replies and plans."""

    redact: bool
    thinking: bool
    injected: bool
    max_chars: int | None
    turns: TurnRange | None
    dialogue: bool


def build_transcript(session: Session, options: TranscriptOptions) -> Transcript:
    """The session's transcript. Raises SessionNotFound if it has gone, or UnreadableStore."""
    return _TranscriptBuilder(session, options).transcript()


def _model_move(step: Step) -> int | None:
    """A plan may come back in the result of its call, and is still the model's."""
    if step.call:
        return step.call.asked_in
    return step.move.index if step.move and step.move.speaker == "model" else None


class _TranscriptBuilder:
    """One pass over a session."""

    def __init__(self, session: Session, options: TranscriptOptions) -> None:
        self._session, self._options = session, options
        self._capture, self._masker = Capture(session), CountingMasker(options.redact)
        self._project = self._masked(session.project_path)
        self._steps, self._repeats = Steps(self._capture), PlanRepeats()
        self._parts = PartLog(self._capture, options.redact)
        self._entries: list[TranscriptEntry] = []
        self._calls: dict[SourceRef, TranscriptCall] = {}
        self._made: list[PairedCall] = []
        """The calls in the chosen turns, even if they are not shown."""
        self._moves: set[int] = set()
        self._times: list[datetime] = []
        self._plan_calls: set[SourceRef] = set()
        """The calls whose input holds a plan that is still to come."""
        self._left_out: Counter[str] = Counter()
        self._cuts = 0

    def transcript(self) -> Transcript:
        session, capture = self._session, self._capture
        for step in self._steps:
            self._add(step)
        self._finish()
        details, responses, subagents = capture.details, self._responses(), self._subagents()
        times = self._times if self._options.turns else [session.started_at, session.updated_at]
        title = self._masked(details.title) or session.title or "Untitled session"
        branch, version = self._masked(details.branch), self._masked(details.agent_version)
        return Transcript(
            uid=session.uid,
            agent=session.agent,
            agent_version=version,
            title=excerpt_line(title, _SUBJECT_CHARS),
            project=self._project,
            branch=branch,
            machine=session.machine,
            model=safe_name(self._steps.model),
            started_at=times[0] if times else None,
            updated_at=times[-1] if times else None,
            usage=total_usage(response.usage for response in responses),
            responses=len(responses),
            partial_responses=sum(map(is_partial, responses)),
            turns=self._options.turns,
            call_count=len(self._made),
            failed_calls=sum(call.status == "error" for call in self._made),
            changed_files=self._changed_files(),
            entries=self._entries,
            moves=self._steps.moves,
            subagents=tuple(subagents or ()),
            is_excerpt=self._options.dialogue or self._options.turns is not None,
            fidelity=session.fidelity,
            masked_secrets=self._masker.count if self._options.redact else None,
            notes=tuple(self._notes(subagents)),
            warnings=capture.warnings,
            partial=capture.partial,
        )

    def _add(self, step: Step) -> None:
        part, call = step.part, step.call
        self._repeats.add(step)
        is_chosen = self._options.turns is None or self._options.turns.holds(step.turn)
        if is_chosen:
            self._note_place(step)
        if call and isinstance(part, Result):
            if call.ref in self._calls:  # a result goes with its call, in whatever turn it comes
                self._add_output(self._calls[call.ref], self._repeats.without(part), step)
        elif is_chosen and call and isinstance(part, Call):
            self._made.append(call)
            if not self._options.dialogue:
                self._calls[call.ref] = self._call_entry(part, call, step)
                self._entries.append(self._calls[call.ref])
        elif is_chosen:
            if call and call.ref in self._plan_calls:
                self._plan_calls.remove(call.ref)
                self._calls[call.ref].plan_ref = step.ref
            self._add_text(step)

    def _note_place(self, step: Step) -> None:
        if step.move:
            self._moves.add(step.move.index)
        if step.message.at:
            self._times.append(step.message.at)

    def _responses(self) -> list[Response]:
        if self._options.turns is None:
            return self._steps.responses
        moves = (move for move in self._steps.moves if move.index in self._moves)
        return [response for move in moves for response in move.responses]

    def _changed_files(self) -> list[ChangedFile]:
        files: dict[str, ChangedFile] = {}
        masker = CountingMasker(self._options.redact)  # a call's own entry counts its secrets
        for call in self._made:
            if call.is_undone(self._capture.undone):
                continue
            entry = self._calls.get(call.ref)
            for path in call.changed:
                shown = self._short(masker.text(path))
                file = files.setdefault(path, ChangedFile(shown, entry.ref if entry else None))
                if entry:
                    file.diffs += (diff for diff in entry.diffs if diff.path == shown)
        return sorted(files.values(), key=lambda file: file.path)

    def _add_text(self, step: Step) -> None:
        part = step.part
        _, kind, text, detail = read_part(part, whole=True, redact=False)
        if isinstance(part, Thinking):
            text, detail = part.text, None
        elif step.prompt:
            if not step.starts_prompt:
                return
            text = step.prompt.text
        if kind in ("reply", "thinking", "injected") and not text.strip():
            return
        if self._options.dialogue and kind in _NOT_DIALOGUE:
            return
        if not {"thinking": self._options.thinking, "injected": self._options.injected}.get(
            kind, True
        ):
            self._left_out[kind] += 1
            return
        text = self._masker.output(text) if kind == "result" else self._masker.text(text)
        entry = TranscriptEntry(
            kind=kind,
            ref=step.ref,
            turn=max(1, step.turn),
            at=step.message.at,
            text=text if kind in DIALOGUE else self._cut(text),
            detail=self._masked(detail),
            later_refs=step.prompt.source_refs[1:] if step.prompt else (),
            move=_model_move(step) if kind in _MODEL_KINDS else None,
        )
        entry.parts.append(self._parts.text(step, entry.text))
        self._entries.append(entry)

    def _add_output(self, entry: TranscriptCall, result: Result, step: Step) -> None:
        text = None
        if result.is_answer:
            shown = read_part(result, whole=True, redact=False)
            text = self._cut(self._masker.output(shown.text))
            entry.outputs.append(CallOutput(step.ref, text, shown.detail))
        entry.parts.append(self._parts.text(step, None if result.text is None else text))

    def _call_entry(self, recorded: Call, paired: PairedCall, step: Step) -> TranscriptCall:
        call = self._masker.call(bare := self._repeats.without(recorded))
        arguments = call.input
        if bare.input != recorded.input:
            self._plan_calls.add(paired.ref)
            # The plan's own entry counts its secrets.
            arguments = CountingMasker(self._options.redact).call(recorded).input
        edits, rest = edits_of(call)
        diffs = [self._shown(diff) for diff in diffs_of(edits)]
        is_bare_command = isinstance(rest, dict) and list(rest.values()) == [call.command]
        shown = structs.replace(call, input=rest)
        text = read_part(shown, whole=not is_bare_command, redact=False).text
        paths = [diff.path for diff in diffs] or map(self._short, call.edits or call.paths)
        named = "" if call.tool_class == "file_search" else ", ".join(dict.fromkeys(paths))
        subject = call.command or call.url or named or text
        return TranscriptCall(
            kind="call",
            ref=paired.ref,
            turn=max(1, step.turn),
            at=paired.started_at,
            text=self._cut(text),
            move=paired.asked_in,
            name=call.name,
            subject=excerpt_line(subject, _SUBJECT_CHARS),
            arguments=arguments,
            diffs=diffs,
            paired=paired,
            parts=[self._parts.call(step, call)],
        )

    def _finish(self) -> None:
        """Mark rewinds and plans' verdicts, which are known only at the end."""
        undone, plans = self._capture.undone, with_successors(self._session, self._steps.plans())
        plan_verdicts = verdicts(plans, self._session.uid)
        by_ref = {plan.source_refs[0]: plan for plan in plans}
        for entry in self._entries:
            entry.undone = entry.ref.message_index in undone
            for exported in entry.parts:
                exported.undone = exported.message in undone
            if entry.kind == "plan":
                entry.detail = self._masked(plan_verdicts[entry.ref])
                self._state_verdict(entry, by_ref.get(entry.ref))
            if isinstance(entry, TranscriptCall):
                entry.undone = entry.paired.is_undone(undone)
                entry.commits = list(map(self._commit_line, entry.paired.commits))

    def _commit_line(self, made: Effect) -> str:
        """Its secrets were counted with the call."""
        line = " ".join(filter(None, (made.name or "(no hash)", made.title)))
        return excerpt_line(CountingMasker(self._options.redact).text(line), 2 * _SUBJECT_CHARS)

    def _state_verdict(self, entry: TranscriptEntry, plan: SessionPlan | None) -> None:
        exported = entry.parts[0]
        if plan and isinstance(part := exported.part, Plan):
            where = None if plan.carried_out_in == self._session.uid else plan.carried_out_in
            exported.part = structs.replace(part, approved=plan.approved, carried_out_in=where)

    def _subagents(self) -> list[str] | None:
        try:
            return subagent_uids(self._capture)
        except (SessionNotFound, UnreadableStore):
            return None

    def _notes(self, uids: list[str] | None) -> Iterator[str]:
        if self._options.dialogue and self._made:
            yield f"{counted(len(self._made), 'call')} left out, since this is only the dialogue"
        for kind, count in sorted(self._left_out.items()):
            yield f"{counted(count, f'{kind} block')} left out; --include-{kind} adds them"
        if self._cuts:
            yield (
                f"{counted(self._cuts, 'text')} cut to {self._options.max_chars:,} characters, "
                "as marked in place; --max-chars 0 keeps them whole"
            )
        if uids is None:
            yield "the session's subagents could not be listed"
        elif uids:
            named = ", ".join(uids[:_MOST_SUBAGENTS_NAMED])
            more = ", …" if len(uids) > _MOST_SUBAGENTS_NAMED else ""
            yield f"{counted(len(uids), 'subagent')} left out; export each by uid: {named}{more}"

    def _shown(self, diff: Diff) -> Diff:
        return replace(diff, path=self._short(diff.path), text=self._cut(diff.text))

    def _short(self, path: str) -> str:
        return short_path(path, self._project)

    def _masked(self, text: str | None) -> str | None:
        return text and self._masker.text(text)

    def _cut(self, text: str) -> str:
        shortened, omitted = shorten(text, self._options.max_chars)
        self._cuts += bool(omitted)
        return shortened
