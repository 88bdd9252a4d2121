"""Search by meaning, with the real model where it may be downloaded."""

import os

import pytest

from agent_session_context import ModelUnavailable, build_index, search_sessions
from agent_session_context.features.search import indexing
from tests.support.cli import spawn
from tests.support.sessions import ClaudeSession

# Taken now, since every test runs in an emptied environment.
REQUIRED = os.environ.get("REQUIRE_SEMANTIC_MODEL") == "1"
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
FOR_DOWNLOAD = {
    name: value
    for name, value in os.environ.items()
    if name.startswith("HF_HUB_") or name in CERTIFICATES
}
real_model = pytest.mark.skipif(
    not REQUIRED, reason="set REQUIRE_SEMANTIC_MODEL=1 to download and run the real model"
)

SAID = ["The automobile would not start this morning", "Rename the billing table", "Bake bread"]


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("model")


@pytest.fixture
def model(downloads, monkeypatch):
    monkeypatch.setenv("AGENT_CONTEXT_DATA_DIR", str(downloads))
    if not (downloads / "models").exists():
        outcome = spawn("index", "--download-model", **FOR_DOWNLOAD)
        assert outcome.code == 0, outcome.err


@pytest.fixture
def said(home):
    for number, text in enumerate(SAID):
        ClaudeSession(home, f"session-{number}").prompt(text)


@real_model
def test_a_paraphrase_is_found_once_the_model_is_there(model, said, cli):
    found = cli.json("search", "car engine trouble")
    assert found["mode"] == "semantic"
    assert [(hit["snippet"], hit["highlights"]) for hit in found["hits"]] == [(SAID[0], [])]
    assert "by meaning" in cli("search", "car engine trouble").out
    assert cli.json("search", "car engine trouble", "--keyword")["hits"] == []


@real_model
def test_a_search_leaves_a_backlog_to_the_index_command(model, said, monkeypatch):
    monkeypatch.setattr(indexing, "_SEARCH_TEXT_TO_EMBED", 0)
    found = search_sessions("billing")
    assert (found.mode, len(found.hits)) == ("keyword", 1)
    assert "3 messages can be found by keyword only" in found.warnings[0]
    assert build_index().embedded == 3
    assert search_sessions("billing").mode == "semantic"


@real_model
def test_a_late_chunk_counts_and_tool_output_is_still_found(model, claude_session):
    claude_session.prompt("bread " * 254 + SAID[0])
    claude_session.shell("make", "engine")
    roles = {hit.role for hit in search_sessions("car engine trouble").hits}
    assert roles == {"user", "tool_result"}


@pytest.mark.parametrize("files", [[], ["tokenizer.json", "onnx/model_quantized.onnx"]])
def test_a_bad_model_folder_costs_only_the_meaning(said, tmp_path, monkeypatch, files):
    (tmp_path / "onnx").mkdir()
    for name in files:
        (tmp_path / name).write_text("broken")
    monkeypatch.setenv("AGENT_CONTEXT_MODEL_DIR", str(tmp_path))
    found = search_sessions("billing")
    assert len(found.hits) == 1
    assert found.warnings[0].startswith("searched by keyword only")
    with pytest.raises(ModelUnavailable):
        build_index()


@real_model
def test_nothing_is_written_outside_our_folders(said, home, tmp_path):
    """ONNX Runtime would store a device id and its events, and Hugging Face's client a cache."""
    ours, temporary = tmp_path / "ours", tmp_path / "tmp"
    temporary.mkdir()
    variables = {"AGENT_CONTEXT_DATA_DIR": str(ours), "TMPDIR": str(temporary), "CI": ""}
    variables |= {"ORT_DISABLE_TELEMETRY": "0", "CLAUDECODE": "1"}
    before = set(home.rglob("*"))

    network = {name: value for name, value in FOR_DOWNLOAD.items() if "DISABLE" not in name}
    assert spawn("index", "--download-model", **variables, **network).code == 0
    assert "by meaning" in spawn("search", "car engine trouble", **variables).out
    assert {*home.rglob("*"), *temporary.iterdir()} == before
