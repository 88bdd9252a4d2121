"""Checks a tool call against the gates before it runs.

It uses `Guard` directly, because importing `gates.api` would double the time of every tool call.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from agent_session_context.features.gates.guard import Guard
from agent_session_context.features.gates.rules import ALLOW
from agent_session_context.integrations.hooks import protocol
from agent_session_context.integrations.hooks.protocol import HookAnswer, HookEvent, PendingCall
from agent_session_context.system.agents import agent_named
from agent_session_context.system.git import checkout_of

if TYPE_CHECKING:
    from agent_session_context.features.gates.rules import Rule
    from agent_session_context.features.gates.values import Outcome

_MOST_FAULTS = 3
# A warning that does not fit in the hook's answer is dropped whole.
_LONGEST_REPOSITORY_LINE = 600
_OPENINGS = {"blocked": "Blocked by", "asked": "Held by", "warned": "Warning from"}
_UNPARSED = "The command could not be parsed and holds this rule's words; try a simpler one."
_WAY_OUT = (
    "Do not work around this. If the command must run as it is, the user can allow it once, in "
    "their own terminal: agent-session-context gate allow 'THE EXACT COMMAND'"
)


def handle(event: HookEvent, room: int) -> HookAnswer | None:
    """The strongest rule's answer, with any faults in the rule files."""
    call = event.call
    guard, faults = _guard(event, call)
    (action, rule, unparsed), unchecked = guard.check(call.name, call.command, call.paths)
    notes = _notes(unchecked + faults)
    if rule is not None and action != "allow":
        outcome = _outcome(event, call, action)
        _log(event, call, rule, outcome)
        if outcome != "allowed":
            lines = _explanation(rule, outcome, unparsed=unparsed)
            lines += [_WAY_OUT] if outcome == "blocked" and call.command else []
            return HookAnswer(action, "\n".join(lines + notes))
    return HookAnswer("warn", "\n".join(notes)) if notes else None


def _notes(faults: tuple[str, ...]) -> list[str]:
    notes = [f"Fault in the gates: {fault}" for fault in faults[:_MOST_FAULTS]]
    if len(faults) > _MOST_FAULTS:
        notes.append("There are more faults; `agent-session-context gate list` shows them.")
    return notes


def _guard(event: HookEvent, call: PendingCall) -> tuple[Guard, tuple[str, ...]]:
    """The gates in force, and what is wrong with them."""
    # Claude Code's shell may have left the project, whose rules still hold.
    variable = agent_named(event.agent).project_variable
    started_in = event.variables.get(variable, "") if variable else ""
    guard = Guard.load(event.variables, call.cwd, checkout_of(started_in))
    if not _mode_matters(call, guard):
        return guard, guard.rules.warnings
    from agent_session_context.model.errors import ConfigurationError

    try:
        guard = guard.in_mode(event.environment())
    except ConfigurationError as error:
        return guard, (*guard.rules.warnings, str(error))
    return guard, guard.rules.warnings


def _mode_matters(call: PendingCall, guard: Guard) -> bool:
    """The configuration is slow to load, so it is read only if a rule that is off would match."""
    disabled = tuple(rule._replace(enabled=True) for rule in guard.rules.rules if not rule.enabled)
    trial = guard.with_rules(guard.rules._replace(rules=disabled))
    return bool(disabled) and trial.check(call.name, call.command, call.paths) != (ALLOW, ())


def _outcome(event: HookEvent, call: PendingCall, action: str) -> Outcome:
    if action == "warn":
        return "warned"
    if call.command and _was_allowed(event, call.command):
        return "allowed"
    return "blocked" if protocol.blocks(event, action) else "asked"


def _explanation(rule: Rule, outcome: Outcome, *, unparsed: bool) -> list[str]:
    whose = "this repository's" if rule.origin == "project" else "the"
    lines = [f"{_OPENINGS[outcome]} {whose} gate `{rule.id}`: {rule.reason}"]
    lines += [_UNPARSED] if unparsed else []
    lines += [f"Source: {rule.source}"] if rule.source else []
    lines += [rule.instead if outcome == "warned" else f"Instead: {rule.instead}"]
    return (
        [line[:_LONGEST_REPOSITORY_LINE] for line in lines] if rule.origin == "project" else lines
    )


def _was_allowed(event: HookEvent, command: str) -> bool:
    try:
        from agent_session_context.features.gates.allowances import redeem

        return redeem(command, event.environment(), event.text("tool_use_id"))
    except Exception:  # noqa: BLE001 - a fault here must not lift a block
        return False


def _log(event: HookEvent, call: PendingCall, rule: Rule, outcome: Outcome) -> None:
    with suppress(Exception):  # a fault here must not lift a block
        from agent_session_context.features.gates import log
        from agent_session_context.features.gates.values import LogEntry

        env, session_id = event.environment(), event.text("session_id")
        uid = f"{event.agent}:{session_id}" if session_id else None
        subject = log.subject_of(call.name, call.command, call.paths)
        log.append(LogEntry(env.now(), outcome, rule.id, uid, call.cwd, call.name, subject), env)
