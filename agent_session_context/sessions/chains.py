"""Finds the session that took up a plan, when approving it cleared the context."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.messages import Message, Plan, Words
from agent_session_context.model.plan import SessionPlan
from agent_session_context.model.session import Session
from agent_session_context.readers.api import sequels
from agent_session_context.readers.registry import reader_for

_OPENING_EVENTS = 100


def with_sequels(session: Session, plans: tuple[SessionPlan, ...]) -> tuple[SessionPlan, ...]:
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


def _handed_plans(session: Session, since: datetime) -> Iterator[tuple[str, Plan]]:
    for sequel in sequels(session, since):
        with suppress(SessionNotFound, UnreadableStore):  # its damage is not this session's
            plan = _opening_plan(sequel)
            if plan and plan.planned_in in (None, session.uid):
                yield sequel.uid, plan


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
