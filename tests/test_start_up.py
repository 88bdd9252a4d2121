"""Start-up decides how long most commands take, so each loads only what it uses."""

import pytest

from agent_session_context.readers.footprints import FOOTPRINTS, may_have_store
from agent_session_context.readers.registry import reader_for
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


@pytest.mark.parametrize("agent", FOOTPRINTS)
def test_a_footprint_covers_every_place_where_its_reader_looks(agent, tmp_path):
    reader, footprint = reader_for(agent), FOOTPRINTS[agent]
    home = Home(tmp_path, WatchedVariables())
    assert not list(reader.discover(home))
    assert home.variables.asked == set(footprint.variables)
    for location in reader.locations(home):
        assert any(location.is_relative_to(tmp_path / folder) for folder in footprint.folders)


def test_a_folder_or_a_variable_is_a_sign_of_a_store(tmp_path):
    assert not may_have_store("grok", Home(tmp_path))
    assert may_have_store("grok", Home(tmp_path, {"GROK_HOME": "elsewhere"}))
    (tmp_path / ".grok").mkdir()
    assert may_have_store("grok", Home(tmp_path))


@pytest.mark.parametrize("command", [["list"], ["show"], ["search", "walrus"]])
def test_the_readers_of_absent_agents_stay_unloaded(claude_session, command):
    claude_session.prompt("walrus")
    loaded = ours_loaded_by(*command)
    assert {agent for agent in FOOTPRINTS if f"readers.agents.{agent}" in loaded} == {"claude"}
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
        "features.search.upkeep",
        "features.search.scan",
        "features.search.vectors",
    }
