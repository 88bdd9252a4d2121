"""How much a project's memory holds."""

from collections import Counter

from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.values import EVERY_STATE

_SESSIONS = "SELECT agent, count(*) FROM sessions WHERE project = ? AND uid = root GROUP BY agent"


def take_statistics(memory: Memory) -> dict[str, object]:
    """Counts of its facts, with the global ones, and of the sessions learned from."""
    facts = memory.facts(states=EVERY_STATE)
    with memory.database.reading() as connection:
        sessions = dict(map(tuple, connection.execute(_SESSIONS, (memory.project,))))
    return {
        "project": memory.project,
        "facts": len(facts),
        "by_kind": dict(Counter(fact.kind for fact in facts)),
        "by_state": dict(Counter(fact.state for fact in facts)),
        "by_origin": dict(Counter(fact.origin for fact in facts)),
        "in_conflict": sum(bool(fact.conflicts) for fact in facts),
        "sessions_by_agent": sessions,
    }
