"""The agents that we read. Naming one imports only that agent's reader."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from agent_session_context.model.errors import UnsupportedAgent
from agent_session_context.readers.contract import Reader


class Agent(NamedTuple):
    """What must be known about an agent before its reader, `agents.<name>.READER`, is loaded."""

    name: str
    title: str
    aliases: tuple[str, ...] = ()
    id_variables: tuple[str, ...] = ()
    """Variables in its shell that hold the session's id; the first one set is used."""
    markers: tuple[str, ...] = ()
    """Variables in its shell that only say which agent is running."""
    borrowed_markers: tuple[str, ...] = ()
    """Other agents' markers that its shell sets too."""
    process_variable: str | None = None
    """The variable in its shell that holds the id of the process which runs the session."""


AGENTS = (
    Agent(
        "claude",
        "Claude Code",
        ("claude-code",),
        ("CLAUDE_CODE_SESSION_ID",),
        ("CLAUDECODE",),
        process_variable="CLAUDE_PID",
    ),
    Agent("codex", "Codex", (), ("CODEX_SESSION_ID", "CODEX_THREAD_ID")),
    Agent("devin", "Devin", ("devin-cli",), (), ("CHISEL_SESSION_DB",)),
    Agent(
        "opencode",
        "OpenCode",
        ("open-code",),
        ("OPENCODE_SESSION_ID",),
        ("OPENCODE", "OPENCODE_PID"),
    ),
    Agent("grok", "Grok Build", ("xai", "grok-build"), ("GROK_SESSION_ID",), ("GROK_AGENT",)),
    Agent(
        "antigravity",
        "Antigravity",
        ("agy",),
        ("ANTIGRAVITY_CONVERSATION_ID",),
        ("ANTIGRAVITY_AGENT",),
    ),
    Agent("cursor", "Cursor", ("cursor-agent",), ("CURSOR_CONVERSATION_ID",), ("CURSOR_AGENT",)),
    Agent("gemini", "Gemini CLI", ("gemini-cli",), (), ("GEMINI_CLI",)),
    Agent("qwen", "Qwen Code", ("qwen-code",), ("QWEN_CODE_SESSION_ID",), ("QWEN_CODE",)),
    Agent(
        "copilot", "Copilot CLI", ("copilot-cli",), ("COPILOT_AGENT_SESSION_ID",), ("COPILOT_CLI",)
    ),
    Agent("pi", "pi", (), ("PI_SESSION_ID",), ("PI_CODING_AGENT",)),
    Agent("amp", "Amp", (), ("AMP_CURRENT_THREAD_ID",), borrowed_markers=("CLAUDECODE",)),
    Agent("freebuff", "Freebuff", ("manicode", "codebuff")),
)

SESSION_VARIABLES = (
    "AGENT_SESSION_ID",
    "AGENT_NAME",
    *(name for agent in AGENTS for name in (*agent.id_variables, *agent.markers)),
)
"""Every variable that bears on which session is the current one."""

_BY_NAME = {name: agent for agent in AGENTS for name in (agent.name, *agent.aliases)}


def is_agent(name: str) -> bool:
    """Whether `name` is an agent's name or alias."""
    return name.strip().lower() in _BY_NAME


def agent_named(name: str) -> Agent:
    """The agent with this name or alias. Raises UnsupportedAgent."""
    if agent := _BY_NAME.get(name.strip().lower()):
        return agent
    known = ", ".join(agent.name for agent in AGENTS)
    raise UnsupportedAgent(f'"{name}" is not an agent that can be read; use one of: {known}')


def agents_named(names: Iterable[str] = ()) -> list[Agent]:
    """The named agents, each once, or all of them if none is named."""
    return list(dict.fromkeys(map(agent_named, names))) or list(AGENTS)


@cache
def reader_for(name: str) -> Reader:
    """The reader of the agent with this name or alias. Raises UnsupportedAgent."""
    reader: Reader = import_module(f"{__package__}.agents.{agent_named(name).name}").READER
    return reader
