"""What the `gate` commands do.

Replays and drafts are imported when called, since they load the readers and memory.
"""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agent_session_context.features.gates.allowances import (
    DEFAULT_MINUTES,
    LONGEST_MINUTES,
    allow_once,
)
from agent_session_context.features.gates.guard import Guard
from agent_session_context.features.gates.log import read_log
from agent_session_context.features.gates.rule_files import PROJECT_FILE, USER_FILE
from agent_session_context.features.gates.rules import Rule
from agent_session_context.features.gates.values import (
    Gate,
    GateList,
    GateVerdict,
    Replay,
    Suggestions,
)
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.system.environment import Environment

if TYPE_CHECKING:
    from agent_session_context.sessions.selection import Selection

__all__ = [
    "DEFAULT_MINUTES",
    "LONGEST_MINUTES",
    "PROJECT_FILE",
    "USER_FILE",
    "allow_once",
    "check_call",
    "guard_for",
    "list_gates",
    "read_log",
    "replay_gates",
    "suggest_gates",
]


def list_gates(env: Environment, mode: str | None = None) -> GateList:
    """Every rule, shipped ones first. Raises ConfigurationError for a bad `mode`."""
    guard = guard_for(env, mode)
    project_file = Path(guard.root, PROJECT_FILE) if guard.root else None
    gates = tuple(map(_gate, guard.rules.rules))
    return GateList(gates, env.config_dir / USER_FILE, project_file, guard.rules.warnings)


def check_call(
    env: Environment,
    mode: str | None = None,
    *,
    tool: str = "",
    command: str = "",
    paths: Sequence[str] = (),
) -> GateVerdict:
    """The verdict on a call, which is not run. Raises ConfigurationError for a bad `mode`."""
    guard = guard_for(env, mode)
    (action, rule, unparsed), faults = guard.check(tool, command, paths)
    warnings = faults + guard.rules.warnings
    if rule is None:
        return GateVerdict(action, None, None, None, None, unparsed, warnings)
    return GateVerdict(action, rule.id, rule.reason, rule.instead, rule.source, unparsed, warnings)


def replay_gates(
    env: Environment,
    selection: "Selection",
    mode: str | None = None,
    *,
    folder: Path | None = None,
    rule_ids: Collection[str] = (),
    draft: Path | None = None,
    progress: Progress = no_progress,
) -> Replay:
    """What the gates of `folder` would have stopped; or only these rules, or only the draft's.

    Raises ConfigurationError for a bad `mode` or id, or a draft without a usable rule.
    """
    from agent_session_context.features.gates.replay import replay, trial_rules

    if folder and selection.project and not (env.cwd / folder.expanduser()).is_dir():
        folder = Path(selection.project.root)  # it was given by its name
    guard = guard_for(env, mode, folder)
    if trial := bool(rule_ids or draft):
        guard = trial_rules(guard, rule_ids, draft)
    return replay(guard, selection, env, trial=trial, progress=progress)


def suggest_gates(env: Environment, fact_id: str | None = None) -> Suggestions:
    """Drafts from one fact, or from every rule remembered here. Raises FactNotFound."""
    from agent_session_context.features.gates.drafts import suggest

    return suggest(fact_id, guard_for(env).rules, env)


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
