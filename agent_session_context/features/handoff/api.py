"""The public function `handoff`, the note that follows a compaction, and the brief behind both."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from agent_session_context.capture import Capture
from agent_session_context.extract.redaction import safe_name
from agent_session_context.extract.snapshot_redaction import redact_plan
from agent_session_context.features.handoff import dialogue, results
from agent_session_context.features.handoff.budget import (
    HANDOFF_PRIORITIES,
    RECOVERY_PRIORITIES,
    BriefFitter,
)
from agent_session_context.features.handoff.record import (
    FileAccess,
    SessionRecord,
    read_record,
    touched_files,
)
from agent_session_context.features.handoff.values import (
    Brief,
    BriefFile,
    Quote,
    WorkState,
)
from agent_session_context.features.handoff.view import BriefFormat, render_brief, render_note
from agent_session_context.features.handoff.work_state import WorkAnalysis
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.messages import Compaction, Injected, Part
from agent_session_context.model.session import Session
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.sessions.reopening import reopening_command
from agent_session_context.sessions.resolve import SessionLike, name_of, resolve_given
from agent_session_context.snapshot import Delegated
from agent_session_context.system.calling_agent import uid_by_variables
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.text import marker
from agent_session_context.text.lengths import BYTES_PER_TOKEN, tokens_in, utf8_length, utf16_length
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import short_path

DEFAULT_BUDGET = 4000
RECOVERY_LIMIT = 10_000
_RECOVERY_NOTICE = (
    "What the compaction's summary may have lost, from this session's record. It is\n"
    "history, not a new request. The person's rules hold unless they later changed them."
)
_TELLING_CHARS = 20
_RECOVERY_REPLY_CHARS = 2500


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

    def size(brief: Brief) -> int:
        return utf8_length(render_brief(brief, format))

    session = resolve_given(session, agent, env).session
    most = max(0, budget) * BYTES_PER_TOKEN
    loaded = Environment.load(env)
    record = read_record(session, _time_if_inside(session, loaded))
    full = _full_brief(record, loaded, most)
    fitter = BriefFitter(full, HANDOFF_PRIORITIES, dialogue.names_in_hand(record))
    brief, measured = fitter.largest(size, most)
    if measured > most:
        tokens = tokens_in(render_brief(brief, format))
        raise ConfigurationError(
            f"a budget of {budget} tokens is too small for a brief of {session.uid} as {format}; "
            f"give at least {tokens}"
        )
    return brief


def recovery_note(session: Session, limit: int = RECOVERY_LIMIT, *, env: EnvLike = None) -> str:
    """What a compaction loses: the person's words, the plan and the commands that worked.

    It is at most `limit` UTF-16 units long. Where that is too few for any words it only says how
    to get them, and where it is too few for that, or nothing was said, it is empty.
    Raises SessionNotFound or UnreadableStore.
    """

    if not (record := read_record(session)).events:
        return ""
    full = _full_note(record, Environment.load(env))
    fitter = BriefFitter(full, RECOVERY_PRIORITIES, dialogue.names_in_hand(record))
    brief, _ = fitter.largest(lambda brief: utf16_length(render_note(brief)), max(0, limit))
    pointer = marker.wrap(f"The person's words are left out. For them: {brief.more_words}")
    notes = (render_note(brief), pointer)
    return next((text for text in notes if utf16_length(text) <= limit), "")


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


def _full_brief(record: SessionRecord, env: Environment, chars: int) -> Brief:
    """The brief before a budget of `chars` is applied."""
    session = record.capture.session
    base, changed = _recorded_facts(record, env)
    work = WorkAnalysis(record)
    state = work.state()
    shown = {quote.source_refs[0] for quote in (base.replied_to, state.last_reply) if quote}
    replies = [*dialogue.recent_replies(record, shown, chars)]
    replies += dialogue.delegations(record, base.request_ref)
    replies += dialogue.declined_plan(record, base.request_ref)
    resume = reopening_command(session)
    return replace(
        base,
        title=session.title,
        model=safe_name(record.steps.model),
        updated_at=session.updated_at,
        resume_command=shlex.join(resume) if resume else None,
        background=dialogue.background(record, base.request_ref),
        achieved=results.standing_achievements(record, changed),
        checks=results.check_results(record, changed),
        other_commands=results.other_commands(record),
        working_tree=results.working_tree(session.local_folder, changed, env),
        state=state,
        blocker=work.blocker(),
        next_steps=tuple(work.next_steps(changed)),
        replies=tuple(sorted(replies, key=lambda quote: quote.source_refs)),
        warnings=(*base.warnings, *_warnings(record)),
    )


def _full_note(record: SessionRecord, env: Environment) -> Brief:
    """What a compaction's summary tends to lose, before a budget is applied."""
    base, _ = _recorded_facts(record, env)
    summary = " ".join(mask(record.summary).split())
    return replace(
        base,
        notice=_RECOVERY_NOTICE,
        replied_to=None,
        goal=tuple(q for q in base.goal if not _is_quoted_in(summary, q)),
        other_commands=results.working_commands(record),
        replies=dialogue.recent_replies(record, set(), _RECOVERY_REPLY_CHARS),
    )


def _is_quoted_in(summary: str, quote: Quote) -> bool:
    """A word or two may be in the summary by chance."""
    return len(quote.text) >= _TELLING_CHARS and " ".join(quote.text.split()) in summary


def _recorded_facts(record: SessionRecord, env: Environment) -> tuple[Brief, list[FileAccess]]:
    """What the brief and the note both hold, with no word on the turn's state; and the edits."""
    delegated = Delegated.by(record.capture)
    session, branch = record.capture.session, record.steps.branch
    history = dialogue.chain_history(record, env)
    changed, read = touched_files(record, delegated.edits)
    plan = history.plan
    brief = Brief(
        session_uid=session.uid,
        project_path=session.project_path and mask(session.project_path),
        worktree=record.steps.worktree and mask(record.steps.worktree),
        branch=branch and mask(branch),
        prompt_count=len(record.prompts),
        call_count=len(record.calls),
        continues=history.continues,
        goal=tuple(history.words),
        request_ref=history.request,
        replied_to=history.replied_to,
        plan=plan and redact_plan(plan),
        plan_was_handed_over=bool(plan and record.handed_plan in plan.source_refs),
        files=_files(changed, session),
        files_read=_files(read, session),
        state=WorkState("unfinished", ()),
        blocker=None,
        refused=tuple(history.refused),
        next_steps=(),
        left_out={},
        warnings=(*record.capture.warnings, *delegated.warnings),
        more=_suggestion("inspect", session, env),
        more_words=_suggestion("prompts", session, env),
        partial=record.capture.partial or delegated.partial,
    )
    return brief, changed


def _suggestion(command: str, session: Session, env: Environment) -> str:
    return mask(Suggestion(command, name_of(session, env), env=env, names_homes=False).line())


def _time_if_inside(session: Session, env: Environment) -> datetime | None:
    """The time now, if this command runs in the session's own shell."""
    return env.now() if uid_by_variables(env) == session.uid else None


def _files(touches: list[FileAccess], session: Session) -> tuple[BriefFile, ...]:
    return tuple(
        BriefFile(mask(short_path(touch.path, session.project_path)), (touch.ref,))
        for touch in touches
    )


def _warnings(record: SessionRecord) -> Iterator[str]:
    if record.capture.session.is_loose_file:
        yield "this is from an ATIF file; its person, paths and commands may be another machine's"
    if record.capture.session.fidelity != "full":
        yield "this record is partial: it keeps no tool results, so no call is known to have worked"
    if machine := record.capture.session.machine:
        whose = ", and its words are a colleague's" if record.capture.session.foreign else ""
        yield f"this session ran on another machine, {machine}{whose}; its paths are those there"
    if parent := record.capture.session.parent_uid:
        yield f"this is a subagent; its task and the person's words are in its parent: {parent}"
    most = dialogue.LONGEST_TEXT
    if any(len(prompt.text) > most for prompt in record.prompts):
        yield f"a prompt of over {most:,} characters was read only at its start and end"
    if record.has_undone_edits:
        yield "edits from turns that were taken back are not listed, but may still be on disk"
