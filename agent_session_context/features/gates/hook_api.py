"""What the hook calls before a tool call: the verdict, any allowance, and the log.

It is apart from `api`, whose imports would double the time of every tool call.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

from agent_session_context.features.gates.guard import Guard
from agent_session_context.features.gates.rules import ALLOW, Rule
from agent_session_context.system.git import checkout_of

if TYPE_CHECKING:
    from agent_session_context.features.gates.values import Outcome
    from agent_session_context.system.environment import Environment

_MOST_FAULTS = 3
# A warning that does not fit in the hook's answer is dropped whole.
_LONGEST_REPOSITORY_LINE = 600
_OPENINGS = {"blocked": "Blocked by", "asked": "Held by", "warned": "Warning from"}
_UNPARSED = "The command could not be parsed and holds this rule's words; try a simpler one."
_HOW_TO_ALLOW = (
    "Do not work around this. If the command must run as it is, the user can allow it once, in "
    "their own terminal: agent-session-context gate allow 'THE EXACT COMMAND'"
)


class GatedCall(NamedTuple):
    """A tool call that an agent is about to make."""

    tool: str
    command: str
    paths: tuple[str, ...]
    cwd: str
    started_in: str
    """The folder in which the session started, if known. Its rules hold after a `cd` too."""
    session_uid: str | None
    call_id: str
    can_ask: bool
    """Whether the agent can have the person confirm a call. If not, `ask` blocks it."""


def enforce(
    call: GatedCall, variables: Mapping[str, str], environment: "Callable[[], Environment]"
) -> tuple[Literal["warn", "ask", "deny"], str] | None:
    """The strongest rule's action and message, with any faults in the rule files.

    A call that meets a rule is logged, and uses up its allowance if it has one. `environment` is
    slow, so it is not called for a call that meets none.
    """
    guard, faults = _guard(call, variables, environment)
    (action, rule, unparsed), unchecked = guard.check(call.tool, call.command, call.paths)
    notes = _fault_notes(unchecked + faults)
    if rule is not None and action != "allow":
        outcome = _outcome(call, action, environment)
        _log(call, rule, outcome, environment)
        if outcome != "allowed":
            lines = _explanation(rule, outcome, unparsed=unparsed)
            lines += [_HOW_TO_ALLOW] if outcome == "blocked" and call.command else []
            return action, "\n".join(lines + notes)
    return ("warn", "\n".join(notes)) if notes else None


def _guard(
    call: GatedCall, variables: Mapping[str, str], environment: "Callable[[], Environment]"
) -> tuple[Guard, tuple[str, ...]]:
    """The gates in force, and what is wrong with them."""
    guard = Guard.load(variables, call.cwd, checkout_of(call.started_in))
    if not _mode_matters(call, guard):
        return guard, guard.rules.warnings
    from agent_session_context.model.errors import ConfigurationError

    try:
        guard = guard.in_mode(environment())
    except ConfigurationError as error:
        return guard, (*guard.rules.warnings, str(error))
    return guard, guard.rules.warnings


def _mode_matters(call: GatedCall, guard: Guard) -> bool:
    """The configuration is slow to load, so it is read only if a rule that is off would match."""
    disabled = tuple(rule._replace(enabled=True) for rule in guard.rules.rules if not rule.enabled)
    trial = guard.with_rules(guard.rules._replace(rules=disabled))
    return bool(disabled) and trial.check(call.tool, call.command, call.paths) != (ALLOW, ())


def _outcome(call: GatedCall, action: str, environment: "Callable[[], Environment]") -> "Outcome":
    if action == "warn":
        return "warned"
    with suppress(Exception):  # a fault here must not lift a block
        from agent_session_context.features.gates.allowances import redeem

        if call.command and redeem(call.command, environment(), call.call_id):
            return "allowed"
    return "asked" if action == "ask" and call.can_ask else "blocked"


def _log(
    call: GatedCall, rule: Rule, outcome: "Outcome", environment: "Callable[[], Environment]"
) -> None:
    with suppress(Exception):  # a fault here must not lift a block
        from agent_session_context.features.gates import log
        from agent_session_context.features.gates.values import LogEntry

        env, subject = environment(), log.subject_of(call.tool, call.command, call.paths)
        entry = LogEntry(
            env.now(), outcome, rule.id, call.session_uid, call.cwd, call.tool, subject
        )
        log.append(entry, env)


def _explanation(rule: Rule, outcome: "Outcome", *, unparsed: bool) -> list[str]:
    whose = "this repository's" if rule.origin == "project" else "the"
    lines = [f"{_OPENINGS[outcome]} {whose} gate `{rule.id}`: {rule.reason}"]
    lines += [_UNPARSED] if unparsed else []
    lines += [f"Source: {rule.source}"] if rule.source else []
    lines += [rule.instead if outcome == "warned" else f"Instead: {rule.instead}"]
    return (
        [line[:_LONGEST_REPOSITORY_LINE] for line in lines] if rule.origin == "project" else lines
    )


def _fault_notes(faults: tuple[str, ...]) -> list[str]:
    notes = [f"Fault in the gates: {fault}" for fault in faults[:_MOST_FAULTS]]
    if len(faults) > _MOST_FAULTS:
        notes.append("There are more faults; `agent-session-context gate list` shows them.")
    return notes
