"""What `gate list` and `gate test` report."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agent_session_context.features.gates.guard import Guard
from agent_session_context.features.gates.rule_files import PROJECT_FILE, USER_FILE
from agent_session_context.features.gates.rules import Action, Origin, Rule, Verdict
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.environment import Environment


@dataclass(frozen=True, slots=True)
class Gate:
    """One rule. Each of `matches` holds the conditions that it sets, as in a rule file."""

    id: str
    action: Action
    enabled: bool
    origin: Origin
    reason: str
    instead: str
    source: str | None
    matches: tuple[dict[str, tuple[str, ...]], ...]


@dataclass(frozen=True, slots=True)
class GateList:
    """Every rule, and where more can be added. `project_file` is None outside a repository."""

    rules: tuple[Gate, ...]
    user_file: Path
    project_file: Path | None
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class GateVerdict:
    """What the gates say to one call. With `allow`, the rule and its texts are None."""

    verdict: Literal["allow", "warn", "ask", "deny"]
    rule: str | None
    reason: str | None
    instead: str | None
    source: str | None
    unparsed: bool
    """Whether the command could not be parsed, and merely holds the rule's words."""
    warnings: tuple[str, ...]


def guard_for(env: Environment, mode: str | None = None, folder: Path | None = None) -> Guard:
    """The gates that the hook would apply in a folder, by default the current one.

    Raises ConfigurationError for a bad `mode`. One named only by the environment is a warning.
    """
    cwd = os.path.abspath(env.cwd / os.path.expanduser(folder or ""))
    root = cwd if cwd in env.checkouts else None
    guard = Guard.load(env.variables, cwd, root, isolated=env.isolated)
    try:
        return guard.in_mode(env, mode)
    except ConfigurationError as error:
        if mode:
            raise
        return guard.with_rules(guard.rules._replace(warnings=(*guard.rules.warnings, str(error))))


def list_gates(guard: Guard, env: Environment) -> GateList:
    """The guard's rules, shipped ones first."""
    project_file = Path(guard.root, PROJECT_FILE) if guard.root else None
    gates = tuple(map(_gate, guard.rules.rules))
    return GateList(gates, env.config_dir / USER_FILE, project_file, guard.rules.warnings)


def explained(verdict: Verdict, warnings: tuple[str, ...]) -> GateVerdict:
    """A verdict with its rule's texts."""
    action, rule, unparsed = verdict
    if rule is None:
        return GateVerdict(action, None, None, None, None, unparsed, warnings)
    return GateVerdict(action, rule.id, rule.reason, rule.instead, rule.source, unparsed, warnings)


def _gate(rule: Rule) -> Gate:
    return Gate(
        rule.id,
        rule.action,
        rule.enabled,
        rule.origin,
        rule.reason,
        rule.instead,
        rule.source,
        tuple(match.conditions() for match in rule.matches),
    )
