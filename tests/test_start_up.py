"""Start-up decides how long most commands take, so each loads only what it uses."""

import pytest

from agent_session_context.readers.registry import may_have_store, reader_for
from agent_session_context.system.agents import AGENTS, CLAUDE
from agent_session_context.system.environment import Home
from tests.support.cli import modules_loaded_by

OURS = "agent_session_context."


class WatchedVariables(dict):
    """No variable is set, and each that is asked for is noted."""

    def __init__(self):
        super().__init__()
        self.asked = set()

    def get(self, name, default=None):
        self.asked.add(name)
        return default


def ours_loaded_by(*arguments):
    return {name.removeprefix(OURS) for name in modules_loaded_by(*arguments)}


@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent.name)
def test_a_row_covers_every_place_where_its_reader_looks(agent, tmp_path):
    reader, home = reader_for(agent.name), Home(tmp_path, WatchedVariables())
    assert not list(reader.discover(home))
    in_projects = ["PWD"] if agent.project_store else []
    assert home.variables.asked == {*agent.store_variables, *in_projects}
    assert reader.locations(home) == agent.stores_in(home)


@pytest.mark.parametrize(
    ("agent", "folder", "variable"),
    [
        ("grok", ".grok/sessions", None),
        ("grok", "moved/sessions", "GROK_HOME"),
        ("antigravity", ".gemini/antigravity-beta", None),
        ("freebuff", ".config/manicode-dev/projects", None),
        ("freebuff", "moved/.freebuff", "PWD"),
    ],
)
def test_a_store_is_noticed_without_its_reader(tmp_path, agent, folder, variable):
    home = Home(tmp_path, {variable: str(tmp_path / "moved")} if variable else {})
    assert not may_have_store(agent, home)
    (tmp_path / folder).mkdir(parents=True)
    assert may_have_store(agent, home)


@pytest.mark.parametrize("command", [["list"], ["show"], ["search", "walrus"]])
def test_the_readers_of_absent_agents_stay_unloaded(claude_session, home, monkeypatch, command):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "PWD"):
        monkeypatch.setenv(name, str(home))
    claude_session.prompt("walrus")
    loaded = ours_loaded_by(*command)
    assert {agent for agent in AGENTS if f"readers.agents.{agent.name}" in loaded} == {CLAUDE}
    assert not loaded & {"model.mcp", "model.loop", "pickle", "concurrent.futures"}


def test_a_search_of_a_current_index_loads_only_the_parser_of_its_hits(
    cli, claude_session, codex_session
):
    claude_session.prompt("walrus")
    codex_session.prompt("narwhal")
    cli("index")
    loaded = ours_loaded_by("search", "walrus")
    assert "readers.agents.claude.parser" in loaded
    assert not loaded & {
        "readers.agents.codex.parser",
        "features.search.indexing",
        "features.search.vectors",
        "extract.steps",
        "model.snapshot",
        "shell.splitter",
    }
