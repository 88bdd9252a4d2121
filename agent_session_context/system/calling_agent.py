"""Which agent and session are running us, according to the environment variables."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_session_context.model.errors import AgentContextError, CurrentSessionUnavailable
from agent_session_context.system.agents import AGENTS, agent_named, agents_named
from agent_session_context.system.environment import Environment


class NamedSession(NamedTuple):
    """The session that a variable names."""

    agent: str
    id: str
    variable: str

    @property
    def uid(self) -> str:
        return f"{self.agent}:{self.id}"


def named_by_variables(env: Environment) -> NamedSession | None:
    """The session that the shell's variables name. Raises CurrentSessionUnavailable on a clash."""
    if session_id := env.variable("AGENT_SESSION_ID"):
        if agent := env.variable("AGENT_NAME"):
            return NamedSession(agent_named(agent).name, session_id, "AGENT_SESSION_ID")
        raise CurrentSessionUnavailable(
            "AGENT_SESSION_ID is set but AGENT_NAME is not; set it to the agent's name, "
            "such as claude or codex"
        )
    found = [
        NamedSession(known.name, value, variable)
        for known in AGENTS
        for variable in known.id_variables
        if (value := env.variable(variable))
    ]
    if len({named.agent for named in found}) > 1:
        variables = " and ".join(named.variable for named in found)
        raise CurrentSessionUnavailable(
            f"{variables} name sessions of different agents; unset those that are not yours, "
            "or set AGENT_NAME and AGENT_SESSION_ID, or name the session"
        )
    return found[0] if found else None


def uid_by_variables(env: Environment) -> str | None:
    """The uid that the variables name, for a caller that can do without: a clash names nobody."""
    try:
        named = named_by_variables(env)
    except AgentContextError:
        return None
    return named.uid if named else None


def marked_agents(env: Environment, among: Iterable[str] = ()) -> list[str]:
    """The agents whose markers are set, which tell that one is running but not which session."""
    return [agent.name for agent in agents_named(among) if any(map(env.variable, agent.markers))]
