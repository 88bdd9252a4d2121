"""How the views label a plan, so that nobody takes it for the person's words."""

from collections.abc import Sequence

from agent_session_context.model.plan import SessionPlan, plan_title

_VERDICTS = {True: "approved by the person", False: "declined", None: "no verdict recorded"}


def verdict(plan: SessionPlan, uid: str) -> str:
    """What became of a plan, as seen from the session `uid`."""
    said = _VERDICTS[plan.approved] + ", then undone" * plan.undone
    if plan.planned_in:
        return f"{said}, and made in: {plan.planned_in}"
    if plan.carried_out_in not in (None, uid):
        return f"{said}, and carried out in: {plan.carried_out_in}"
    return said


def shown_text(plan: SessionPlan, plans: Sequence[SessionPlan]) -> str:
    """The whole of an approved plan and of the last one, and only the title of a draft."""
    stands = (plan.approved and not plan.undone) or plan is plans[-1]
    return plan.text.strip() if stands else plan_title(plan.text)
