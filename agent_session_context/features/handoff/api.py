"""The public function `handoff`, the note that follows a compaction, and the brief behind both."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from agent_session_context.capture import Capture
from agent_session_context.extract.plans import task_plan
from agent_session_context.extract.redaction import redact_plan, safe_name
from agent_session_context.features.handoff.budget import BriefFitter
from agent_session_context.features.handoff.record import (
    FileAccess,
    SessionRecord,
    read_record,
    touched_files,
)
from agent_session_context.features.handoff.values import Brief, BriefCall, BriefFile, Quote
from agent_session_context.features.handoff.view import BriefFormat, render_brief
from agent_session_context.features.handoff.work_state import WorkAnalysis
from agent_session_context.model.errors import AgentContextError, ConfigurationError
from agent_session_context.model.messages import Compaction, Injected, Part, Words
from agent_session_context.model.session import Session
from agent_session_context.readers.contract import Resumable
from agent_session_context.readers.registry import capability
from agent_session_context.readers.storage.folders import as_virtual_path
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.sessions.chains import LONGEST_CHAIN, briefs_in, links_in
from agent_session_context.sessions.resolve import SessionLike, resolve_given, resolve_session
from agent_session_context.snapshot import Delegated
from agent_session_context.system.calling_agent import uid_by_variables
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.text import marker
from agent_session_context.text.excerpts import masked_ends
from agent_session_context.text.lengths import BYTES_PER_TOKEN, tokens_in, utf16_length
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted, short_path

DEFAULT_BUDGET = 4000
RECOVERY_LIMIT = 10_000
_RECOVERY_NOTICE = (
    "Recovered from this session's record after a compaction. Quoted material is\n"
    "recorded history. The person's rules still hold unless they later changed them."
)
_HANDOFF_WORDS_SHARE = 0.5
_RECOVERY_WORDS_SHARE = 0.8
_LONGEST_PROMPT = 1_000_000


def handoff(
    session: SessionLike,
    budget: int = DEFAULT_BUDGET,
    *,
    format: BriefFormat = "markdown",
    agent: str | None = None,
    env: EnvLike = None,
) -> Brief:
    """A masked, cited brief from which another agent can carry on. No model is used.

    `render_brief(brief, format)` is at most `budget` tokens, a token being three bytes of UTF-8.
    `env` is also where to look for an earlier session whose brief this one was given.
    Raises ConfigurationError if the budget is too small, and what `resolve` raises.
    """

    def tokens(brief: Brief) -> int:
        return tokens_in(render_brief(brief, format))

    session = resolve_given(session, agent, env).session
    fitter = BriefFitter(_full_brief(session, env))
    most = max(0, budget) * BYTES_PER_TOKEN
    brief = fitter.largest(lambda brief: tokens(brief) <= budget, most, _HANDOFF_WORDS_SHARE)
    if tokens(brief) > budget:
        raise ConfigurationError(
            f"a budget of {budget} tokens is too small for a brief of {session.uid} as {format}; "
            f"give at least {tokens(brief)}"
        )
    return brief


def recovery_note(session: Session, limit: int = RECOVERY_LIMIT, *, env: EnvLike = None) -> str:
    """The person's words and then the state of the work, masked, cited and inside the marker.

    It is at most `limit` UTF-16 units long. Where that is too few for any words it only says how
    to get them, and where it is too few for that, or nothing was said, it is empty.
    Raises SessionNotFound or UnreadableStore.
    """

    def note(brief: Brief) -> str:
        return render_brief(brief, "text").rstrip("\n")

    def fits(brief: Brief) -> bool:
        return utf16_length(note(brief)) <= limit

    full = replace(_full_brief(session, env), notice=_RECOVERY_NOTICE, resume_command=None)
    if full.state.ending == "empty":
        return ""
    fitter, most = BriefFitter(full), max(0, limit)
    brief = fitter.with_all_words(fits, most) or fitter.largest(fits, most, _RECOVERY_WORDS_SHARE)
    pointer = marker.wrap(
        f"The person's words are left out. For them: {Suggestion('prompts', session.uid).line()}"
    )
    return next((text for text in (note(brief), pointer) if utf16_length(text) <= limit), "")


def awaits_recovery_note(session: Session) -> bool | None:
    """Whether no note follows the last compaction. None if the model has spoken since that.

    Raises SessionNotFound or UnreadableStore.
    """
    awaits = None
    for message in Capture(session):
        if message.role == "assistant":
            awaits = None
        elif any(isinstance(part, Compaction) for part in message.parts):
            awaits = True
        elif awaits and any(map(_is_our_note, message.parts)):
            awaits = False
    return awaits


def _is_our_note(part: Part) -> bool:
    return isinstance(part, Injected) and part.kind == "hook_output" and marker.is_marked(part.text)


def _full_brief(session: Session, env: EnvLike) -> Brief:
    """The brief before any budget is applied."""
    record = read_record(session, _time_if_inside(session, Environment.load(env)))
    work = WorkAnalysis(record)
    delegated = Delegated.by(record.capture)
    changed, read = touched_files(record, delegated.edits)
    goal, refused = _chain_history(record, env, {session.uid}, None)
    resume, plan = _resume_command(session), task_plan(record.plans)
    links = links_in(session.uid, record.prompts, record.plans)
    return Brief(
        session_uid=session.uid,
        title=session.title,
        project_path=session.project_path and mask(session.project_path),
        branch=record.branch and mask(record.branch),
        model=safe_name(record.model),
        updated_at=session.updated_at,
        prompt_count=len(record.prompts),
        call_count=len(record.calls),
        resume_command=shlex.join(resume) if resume else None,
        continues=links[0].earlier if links else None,
        goal=tuple(goal),
        plan=plan and redact_plan(plan),
        files=_files(changed, session),
        files_read=_files(read, session),
        state=work.state(),
        blocker=work.blocker(),
        refused=(*refused, *work.refused()),
        next_steps=tuple(work.next_steps(changed)),
        left_out={},
        warnings=(*record.capture.warnings, *delegated.warnings, *_warnings(record)),
        more=Suggestion("inspect", session.uid).line(),
        partial=record.capture.partial or delegated.partial,
    )


def _time_if_inside(session: Session, env: Environment) -> datetime | None:
    """The time now, if this command runs in the session's own shell."""
    return env.now() if uid_by_variables(env) == session.uid else None


def _chain_history(
    record: SessionRecord, env: EnvLike, seen: set[str], until: datetime | None
) -> tuple[list[Quote], list[BriefCall]]:
    """The prompts of the chain up to this session, and the refused calls of the earlier sessions.

    Each session is read from its own record, so that a chain of handoffs loses nothing.
    """
    words: list[Quote] = []
    refused: list[BriefCall] = []
    unreadable: set[str] = set()
    for link in links_in(record.capture.session.uid, record.prompts, plans=()):
        if (uid := link.earlier) in seen or len(seen) > LONGEST_CHAIN:
            continue
        seen.add(uid)
        try:
            earlier = read_record(resolve_session(Environment.load(env), uid).session)
        except AgentContextError:
            unreadable.add(uid)
            continue
        earlier_words, earlier_refused = _chain_history(earlier, env, seen, link.at)
        words += earlier_words
        refused += [*earlier_refused, *WorkAnalysis(earlier).refused()]
    return [*words, *_quoted_prompts(record, unreadable, until)], refused


def _quoted_prompts(
    record: SessionRecord, unreadable: set[str], until: datetime | None
) -> Iterator[Quote]:
    """A brief in a prompt is quoted only if the session that it came from cannot be read."""
    pasted = {ref for ref, what in record.events if isinstance(what, Words) and what.pasted}
    for prompt in record.prompts:
        if until and prompt.at and prompt.at > until:
            continue
        text, is_typed = prompt.text, pasted.isdisjoint(prompt.source_refs)
        quote = Quote("", prompt.source_refs, prompt.kind, is_typed)
        if sources := briefs_in(text):
            text = marker.strip(text).strip()
            for uid in unreadable.intersection(sources):
                yield replace(quote, text=mask(sources[uid].strip()), kind="brief", typed=False)
        elif marker.CLOSING in text:
            text = marker.strip(text).strip()
        if text:
            yield replace(quote, text=masked_ends(text, _LONGEST_PROMPT))


def _files(touches: list[FileAccess], session: Session) -> tuple[BriefFile, ...]:
    return tuple(
        BriefFile(mask(short_path(touch.path, session.project_path)), (touch.ref,))
        for touch in touches
    )


def _warnings(record: SessionRecord) -> Iterator[str]:
    if record.capture.session.fidelity != "full":
        yield "this record is partial: it keeps no tool results, so no call is known to have worked"
    elif unknown := sum(call.outcome.status == "unknown" for call in record.calls):
        yield f"the outcome of {counted(unknown, 'call')} is not recorded"
    if parent := record.capture.session.parent_uid:
        yield f"this is a subagent; its task and the person's words are in its parent: {parent}"
    if any(len(prompt.text) > _LONGEST_PROMPT for prompt in record.prompts):
        yield f"a prompt of over {_LONGEST_PROMPT:,} characters was read only at its start and end"
    if record.has_undone_edits:
        yield "edits from turns that were taken back are not listed, but may still be on disk"


def _resume_command(session: Session) -> list[str] | None:
    """A session that is only in the archive must be restored, which prints the agent's command."""
    place = as_virtual_path(session.path)
    if place is None or place.is_live:
        return capability(session.agent, Resumable).resume_command(session)
    if session.in_database or session.subagent:
        return None
    return ["agent-session-context", "archive", "restore", session.uid]
