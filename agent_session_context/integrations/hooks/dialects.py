"""Turns the handlers' answers into the output and exit code that an agent understands."""

from __future__ import annotations

import json

from agent_session_context.system import agents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from agent_session_context.integrations.hooks.event import Answer, Event

AGENTS = {
    name: agent.name
    for agent in agents.AGENTS
    if agent.hook_file
    for name in (agent.name, *agent.aliases)
}
BLOCK = 2
SEPARATOR = "\n\n"
# Codex takes `ask` for a failed hook, and then runs the call.
_CAN_ASK = ("claude",)
_BEFORE_TOOL = "PreToolUse"
_TAKE_PLAIN_TEXT = ("SessionStart", "UserPromptSubmit")
_TAKE_CONTEXT = (*_TAKE_PLAIN_TEXT, _BEFORE_TOOL, "PostToolUse")


def blocks(event: Event, action: str) -> bool:
    """Whether an answer with this action stops the tool call."""
    stopping = ("deny",) if event.agent in _CAN_ASK else ("deny", "ask")
    return event.name == _BEFORE_TOOL and action in stopping


def respond(event: Event, answers: Sequence[Answer]) -> tuple[int, str]:
    """The exit code and the text: for stderr if the code is `BLOCK`, and else for stdout."""
    if blocking := [answer.action for answer in answers if blocks(event, answer.action)]:
        return BLOCK, _joined(answers, *blocking)

    asking = _joined(answers, "ask") if event.name == _BEFORE_TOOL else ""
    context = _joined(answers, "context", "warn", "ask", "deny")
    warning = _joined(answers, "warn") if asking else _joined(answers, "warn", "ask", "deny")
    looks_like_json = context.lstrip().startswith(("{", "["))
    if event.name in _TAKE_PLAIN_TEXT and not (warning or looks_like_json):
        return 0, context
    return 0, _as_json(event, context, warning, asking)


def _as_json(event: Event, context: str, warning: str, asking: str) -> str:
    """There is never an `allow`, which would skip the person's own permission prompts."""
    output: dict[str, object] = {"systemMessage": warning} if warning else {}
    if context and event.name in _TAKE_CONTEXT:
        specific = {"hookEventName": event.name, "additionalContext": context}
        if asking:
            specific |= {"permissionDecision": "ask", "permissionDecisionReason": asking}
        output["hookSpecificOutput"] = specific
    return json.dumps(output, ensure_ascii=False) if output else ""


def _joined(answers: Sequence[Answer], *actions: str) -> str:
    return SEPARATOR.join(answer.text for answer in answers if answer.action in actions)
