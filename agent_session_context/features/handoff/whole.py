"""A session's brief before any budget is applied."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from agent_session_context.extract.plans import task_plan
from agent_session_context.extract.redaction import redact_plan, safe_name
from agent_session_context.features.handoff.files import Touch, touched_files
from agent_session_context.features.handoff.record import Record, read_record
from agent_session_context.features.handoff.values import Brief, BriefCall, BriefFile, Quote
from agent_session_context.features.handoff.work import Work
from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.messages import Words
from agent_session_context.model.session import Session
from agent_session_context.readers.contract import Resumable
from agent_session_context.readers.registry import capability
from agent_session_context.readers.storage.folders import archived_place
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.sessions.chains import LONGEST_CHAIN, briefs_in, links_in
from agent_session_context.sessions.resolve import resolve_session
from agent_session_context.snapshot import Delegated
from agent_session_context.system.calling_agent import uid_by_variables
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.text import marker
from agent_session_context.text.excerpts import masked_ends
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted, short_path

_LONGEST_PROMPT = 1_000_000


def whole_brief(session: Session, env: EnvLike) -> Brief:
    """All that a brief could say. Raises SessionNotFound or UnreadableStore."""
    record = read_record(session, _time_if_inside(session, Environment.load(env)))
    work = Work(record)
    delegated = Delegated.by(record.capture)
    changed, read = touched_files(record, delegated.edits)
    goal, refused = _inherited(record, env, {session.uid}, None)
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
        warnings=(*record.capture.warnings, *delegated.warnings, *_caveats(record)),
        more=Suggestion("inspect", session.uid).line(),
        partial=record.capture.partial or delegated.partial,
    )


def _time_if_inside(session: Session, env: Environment) -> datetime | None:
    return env.now() if uid_by_variables(env) == session.uid else None


def _inherited(
    record: Record, env: EnvLike, seen: set[str], until: datetime | None
) -> tuple[list[Quote], list[BriefCall]]:
    """The person's words, after the words and refusals of the sessions handed to this one.

    Those are read from their own records, so they do not wear away over a chain of handoffs.
    """
    words: list[Quote] = []
    refused: list[BriefCall] = []
    lost: set[str] = set()
    for link in links_in(record.capture.session.uid, record.prompts, plans=()):
        if (uid := link.earlier) in seen or len(seen) > LONGEST_CHAIN:
            continue
        seen.add(uid)
        try:
            earlier = read_record(resolve_session(Environment.load(env), uid).session)
        except AgentContextError:
            lost.add(uid)
            continue
        earlier_words, earlier_refused = _inherited(earlier, env, seen, link.at)
        words += earlier_words
        refused += [*earlier_refused, *Work(earlier).refused()]
    return [*words, *_words(record, lost, until)], refused


def _words(record: Record, lost: set[str], until: datetime | None) -> Iterator[Quote]:
    """A brief in a prompt is quoted only if the session that it came from cannot be read."""
    pasted = {ref for ref, what in record.acts if isinstance(what, Words) and what.pasted}
    for prompt in record.prompts:
        if until and prompt.at and prompt.at > until:
            continue
        text, is_typed = prompt.text, pasted.isdisjoint(prompt.source_refs)
        quote = Quote("", prompt.source_refs, prompt.kind, is_typed)
        if sources := briefs_in(text):
            text = marker.strip(text).strip()
            for uid in lost.intersection(sources):
                yield replace(quote, text=mask(sources[uid].strip()), kind="brief", typed=False)
        elif marker.CLOSING in text:
            text = marker.strip(text).strip()
        if text:
            yield replace(quote, text=masked_ends(text, _LONGEST_PROMPT))


def _files(touches: list[Touch], session: Session) -> tuple[BriefFile, ...]:
    return tuple(
        BriefFile(mask(short_path(touch.path, session.project_path)), (touch.ref,))
        for touch in touches
    )


def _caveats(record: Record) -> Iterator[str]:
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
    """An agent cannot open what only the archive has. Restoring it prints the agent's command."""
    place = archived_place(session.path)
    if place is None or place.is_live:
        return capability(session.agent, Resumable).resume_command(session)
    if session.in_database or session.subagent:
        return None
    return ["agent-session-context", "archive", "restore", session.uid]
