"""The labels that several views give to sessions, references, refusals, plans and machines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import SessionPlan

REFUSED_BY = {"person": "by the person", "rule": "by a rule", "auto_mode": "by auto mode"}

_VERDICTS = {True: "approved by the person", False: "declined", None: "no verdict recorded"}
_EDITED = "as proposed; the person then edited it"
# Twelve digits reach the millisecond in an id that starts with a time, as a UUIDv7 does.
_LONG_ID = re.compile(
    r"(:(?:[A-Za-z]+[-_])?)"
    r"(?:([0-9a-f]{8}-[0-9a-f]{4})-[0-9a-f-]{22}|([0-9a-f]{12})[0-9A-Za-z]{4,})(?=:|$)"
)


def short_uid(uid: str) -> str:
    """A uid that commands still accept, without the tails of its random ids."""
    return _LONG_ID.sub(r"\1\2\3", uid)


def cite(refs: Iterable[SourceRef], uid: str, most: int = 3) -> str:
    """The latest few references, short where they are into the session `uid`."""
    texts = [ref.short if ref.session_uid == uid else str(ref) for ref in refs]
    more = [f"+{len(texts) - most:,} earlier"] if len(texts) > most else []
    return " ".join([*texts[-most:], *more])


def machine_label(machine: str, foreign: bool) -> str:
    """The machine that a session was pulled from, and whether it is someone else's."""
    return machine + ", a colleague's" * foreign


def verdict(plan: SessionPlan, uid: str) -> str:
    """What became of a plan, as seen from the session `uid`."""
    said = _VERDICTS[plan.approved] + ", then undone" * plan.undone
    if plan.planned_in:
        return f"{said}, and made in: {plan.planned_in}"
    if plan.carried_out_in not in (None, uid):
        return f"{said}, and carried out in: {plan.carried_out_in}"
    return said


def verdicts(plans: Sequence[SessionPlan], uid: str) -> defaultdict[SourceRef, str]:
    """Each plan's verdict by its reference, without the mark of a rewind.

    A plan that the person edited has the edit's reference, so any other is that of a first version.
    """
    found = {plan.source_refs[0]: verdict(replace(plan, undone=False), uid) for plan in plans}
    return defaultdict(lambda: _EDITED, found)
