"""Chains: sessions that carry on one task, linked by a plan, a handoff or a fork.

A link is found in the later session: it opens with the plan, was given the brief, or names the
session that it is a fork of.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Literal

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.model.errors import AgentContextError, SessionNotFound, UnreadableStore
from agent_session_context.model.messages import Message, Plan, Words
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session, escape_id
from agent_session_context.model.snapshot import Prompt, SessionPlan
from agent_session_context.readers.api import successor_candidates
from agent_session_context.readers.contract import Chains
from agent_session_context.readers.registry import capability, reader_for
from agent_session_context.sessions.catalog import Catalog, is_main
from agent_session_context.sessions.resolve import resolve_session
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment
from agent_session_context.text import marker

LONGEST_CHAIN = 8
_OPENING_EVENTS = 100
_MOST_PLANNERS = 20  # sessions that are read in search of a plan whose origin is not recorded
_BRIEF_OF = re.compile(r'^(?:Session: |- Session: `| *"session_uid": ")([\w-]+:[^\s`"]+)', re.M)


@dataclass(frozen=True, slots=True)
class Link:
    """The session with the uid `later` continues the one with the uid `earlier`."""

    kind: Literal["handoff", "plan", "fork"]
    earlier: str
    later: str
    evidence: SourceRef | None = None
    """The brief or the plan. A fork's is the store's own record, which has no reference."""
    at: datetime | None = None


def predecessors(session: Session, env: Environment) -> list[Link]:
    """The links to the sessions that this one continues. Raises as a reader does."""
    links = _recorded_links(session)
    if not any(link.kind == "plan" for link in links) and _opening_plan(session):
        links += islice(_links_from_planners(session, env), 1)
    return links


def successors(session: Session, env: Environment) -> list[Link]:
    """The links to the sessions that continue this one, oldest first. Raises as a reader does.

    It reads every session of the project that has been active since this one began.
    """
    links = {(link.kind, link.later): link for link in _links_by_plans(session)}
    project = session.project_path or None
    selection = Selection.of(env, project=project, since=session.started_at)
    for other in Catalog(env).newest(None, selection.admits, since=selection.since):
        with suppress(SessionNotFound, UnreadableStore):  # its damage is not this session's
            for link in _recorded_links(other) if is_main(other) else ():
                if link.earlier == session.uid:
                    links[link.kind, link.later] = link
    return sorted(links.values(), key=lambda link: link.at.timestamp() if link.at else 0.0)


def chain_before(session: Session, env: Environment) -> list[tuple[Link, Session | None]]:
    """The sessions that lead up to this one, nearest first. One that cannot be read is None."""
    chain: list[tuple[Link, Session | None]] = []
    waiting, seen = deque(predecessors(session, env)), {session.uid}
    while waiting and len(chain) < LONGEST_CHAIN:
        if (link := waiting.popleft()).earlier in seen:
            continue
        seen.add(link.earlier)
        try:
            earlier = resolve_session(env, link.earlier).session
            waiting += predecessors(earlier, env)
        except AgentContextError:
            chain.append((link, None))
        else:
            chain.append((link, earlier))
    return chain


def links_in(uid: str, prompts: Iterable[Prompt], plans: Sequence[SessionPlan]) -> list[Link]:
    """The links that a session's own prompts and plans state, handoffs first."""
    links = [
        Link("handoff", earlier, uid, prompt.source_refs[0], prompt.at)
        for prompt in prompts
        for earlier in briefs_in(prompt.text)
        if earlier != uid
    ]
    if plans and (planner := plans[0].planned_in):
        links.append(Link("plan", planner, uid, plans[0].source_refs[0], plans[0].at))
    return links


def briefs_in(text: str) -> dict[str, str]:
    """Our briefs in a prompt, by the uid of the session that each is about."""
    return {found[1]: block for block in marker.blocks(text) if (found := _BRIEF_OF.search(block))}


def with_successors(session: Session, plans: tuple[SessionPlan, ...]) -> tuple[SessionPlan, ...]:
    """The same plans, with those that another session opens with marked as approved."""
    found = list(plans)
    unsettled = [plan for plan in plans if not (plan.approved or plan.undone)]
    times = [plan.at for plan in unsettled if plan.at]
    for uid, handed in _handed_plans(session, min(times)) if times else ():
        same = [plan for plan in unsettled if plan.text.strip() == handed.text.strip()]
        if not same and handed.planned_in:  # the person edited it before approving
            same = [plan for plan in unsettled if plan.approved is None]
        if same:
            unsettled.remove(plan := same[-1])
            found[plan.index - 1] = replace(plan, approved=True, carried_out_in=uid)
            if plan.index == len(plans) and all(p.approved is False for p in unsettled):
                break
    return tuple(found)


def _recorded_links(session: Session) -> list[Link]:
    steps = Steps(Capture(session)).drain()
    links = links_in(session.uid, steps.prompts(), steps.plans())
    if not session.subagent and (
        original := capability(session.agent, Chains).forked_from(session)
    ):
        earlier = escape_id(f"{session.agent}:{original}")
        links.append(Link("fork", earlier, session.uid, at=session.started_at))
    return links


def _links_by_plans(session: Session) -> Iterator[Link]:
    for plan in with_successors(session, Steps(Capture(session)).drain().plans()):
        if plan.carried_out_in and plan.carried_out_in != session.uid:
            yield Link("plan", session.uid, plan.carried_out_in, plan.source_refs[0], plan.at)


def _links_from_planners(session: Session, env: Environment) -> Iterator[Link]:
    """Codex does not record where a plan was made, so the sessions before it are asked."""

    def may_have_planned(other: Session) -> bool:
        began, own = other.started_at, session.started_at
        is_earlier = began is not None and own is not None and began < own
        return is_earlier and is_main(other) and other.project_path == session.project_path

    for other in Catalog(env, [session.agent]).newest(_MOST_PLANNERS, may_have_planned):
        with suppress(SessionNotFound, UnreadableStore):
            yield from (link for link in _links_by_plans(other) if link.later == session.uid)


def _handed_plans(session: Session, since: datetime) -> Iterator[tuple[str, Plan]]:
    for candidate in successor_candidates(session, since):
        with suppress(SessionNotFound, UnreadableStore):  # its damage is not this session's
            plan = _opening_plan(candidate)
            if plan and plan.planned_in in (None, session.uid):
                yield candidate.uid, plan


def _opening_plan(session: Session) -> Plan | None:
    for event in islice(reader_for(session.agent).read(session), _OPENING_EVENTS):
        if type(event) is not Message:
            continue
        for part in event.parts:
            if type(part) is Plan and part.handed_over:
                return part
            if type(part) is Words or event.role == "assistant":
                return None
    return None
