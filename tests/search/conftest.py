import pytest

from agent_session_context.features.search import indexing
from agent_session_context.features.search.index import index_path
from agent_session_context.system.environment import Environment


@pytest.fixture
def index_file(home):
    return index_path(Environment.load())


@pytest.fixture(params=["indexed", "scanned", "exact"])
def find(request, cli, monkeypatch):
    """A search's hits, by each of the three ways in which they can be found."""
    if request.param == "scanned":
        monkeypatch.setattr(indexing, "SEARCH_BYTES", 0)
    flags = ["--exact"] if request.param == "exact" else []
    return lambda *arguments: cli.json("search", *flags, *arguments)["hits"]
