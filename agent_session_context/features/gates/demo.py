"""The demo's log: what the gates would have written, had they been on in its sessions."""

from agent_session_context.features.gates.log import GateLog, LogEntry, Outcome
from agent_session_context.features.gates.replay import ReplayHit, replay
from agent_session_context.features.gates.reports import guard_for
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment

_OUTCOMES: dict[str, Outcome] = {"deny": "blocked", "ask": "asked", "warn": "warned"}


def demo_log(env: Environment, limit: int) -> GateLog:
    """The newest `limit` entries; 0 means all."""
    hits = replay(guard_for(env), Selection.of(env), env).hits
    return GateLog(tuple(_entry(hit, env) for hit in hits[-limit:]), ())


def _entry(hit: ReplayHit, env: Environment) -> LogEntry:
    at, uid = hit.at or env.now(), hit.source_refs[0].session_uid
    return LogEntry(at, _OUTCOMES[hit.verdict], hit.rule, uid, str(env.cwd), hit.tool, hit.subject)
