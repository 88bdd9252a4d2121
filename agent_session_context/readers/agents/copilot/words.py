"""What a person said in Copilot CLI's dialogs, which it writes inside the result of a call."""

import re

from agent_session_context.model.messages import Words

REFUSED = "The user rejected this tool call"
PLAN_DECLINED = "Plan not approved."

_FEEDBACK = f"{REFUSED}. User feedback: "
_PLAN_FEEDBACK = f"{PLAN_DECLINED} User feedback:\n\n"
_PLAN_TRAILER = "\n\nPlease update the plan based on this feedback"
_NO_FEEDBACK = "User requested changes but did not provide specific feedback."
_ANSWER = re.compile(r"User (?:responded|selected): (.+)", re.DOTALL)
_FORM = "User responded:\n"
_FIELD = re.compile(r"^([^\n:]+): ", re.MULTILINE)


def feedback_in(text: str) -> list[Words]:
    """What was typed while refusing a call or sending a plan back."""
    said = ""
    if text.startswith(_FEEDBACK):
        said = text.removeprefix(_FEEDBACK)
    elif text.startswith(_PLAN_FEEDBACK):
        said = text.removeprefix(_PLAN_FEEDBACK).rsplit(_PLAN_TRAILER, 1)[0]
    return [Words(said, "feedback")] if said.strip() and said != _NO_FEEDBACK else []


def answers_in(text: str, details: str) -> list[Words]:
    """The answers to `ask_user`. A form's run together in `text`, and have lines in `details`."""
    if not (answer := _ANSWER.fullmatch(text)):
        return []
    form = details.removeprefix(_FORM) if details.startswith(_FORM) else ""
    fields = [field for field in _FIELD.finditer(form) if f"{field[1]}=" in text]
    if len(fields) < 2:
        return [Words(answer[1], "answer")]
    ends = [field.start() - 1 for field in fields[1:]] + [len(form)]
    values = (form[field.end() : end] for field, end in zip(fields, ends, strict=True))
    return [Words(value, "answer") for value in values if value.strip()]
