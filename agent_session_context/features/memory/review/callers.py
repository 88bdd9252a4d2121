"""Whether a command was run by the person, or by an agent in its shell."""

from agent_session_context.features.memory.values import PERSON, Actor
from agent_session_context.model.errors import AgentContextError
from agent_session_context.system.calling_agent import marked_agents, named_by_variables
from agent_session_context.system.environment import Environment

UNKNOWN_AGENT = Actor("agent")


def actor_in_shell(env: Environment, *, has_terminal: bool) -> Actor:
    """An agent, if one's variables are set and there is no terminal; else the person."""
    if has_terminal:
        return PERSON
    try:
        if named := named_by_variables(env):
            return Actor(named.agent, named.uid)
    except AgentContextError:  # the variables disagree about which agent it is
        return UNKNOWN_AGENT
    return next(map(Actor, marked_agents(env)), PERSON)
