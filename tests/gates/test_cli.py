"""`gate list`, `test` and `replay`. The commands are data, and are never run."""

import jsonschema
import pytest

from agent_session_context.features.gates.rule_files import PROJECT_FILE
from scripts.generate_docs import schemas
from tests.support.recordings import RECORDINGS
from tests.support.sessions import ClaudeSession

RULE = '[[rule]]\nid = "own"\naction = "deny"\nreason = "No."\ninstead = "Ask."\n'


def hits(cli, *arguments):
    return [(hit["rule"], hit["subject"]) for hit in cli.json("gate", "replay", *arguments)["hits"]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["git push -uf"], ("deny", "force-push")),
        (["git push --force-with-lease"], ("warn", "force-with-lease")),
        (["echo git push -f"], ("allow", None)),
        ([""], ("allow", None)),
        (["--path", PROJECT_FILE], ("deny", "edit-gates")),
        (["--path", "cart.py"], ("allow", None)),
        (["--tool", "mcp__my-broker__place_order"], ("deny", "own")),
        (["--tool", "mcp__my_broker__place_order"], ("deny", "own")),
        (["--tool", "mcp__my-broker__quote"], ("allow", None)),
    ],
)
def test_a_verdict_exits_0(cli, project, arguments, expected):
    (project / PROJECT_FILE).write_text(f'{RULE}tools = "mcp__my-broker__place_*"')
    found = cli.json("gate", "test", *arguments)
    assert (found["verdict"], found["rule"]) == expected
    assert cli("gate", "test", *arguments).out.startswith(expected[0])


def test_bad_usage_says_what_to_give(cli):
    assert "--path" in cli("gate", "test", code=2).err
    assert "no mode" in cli("gate", "list", "--mode", "ops", code=1).err
    assert "force-push" in cli("gate", "replay", "--rule", "force", code=1).err


def test_the_list_shows_origins_and_faults(cli, project, config):
    (config / "gates.toml").write_text('[[rule]]\nid = "drop-data"\nenabled = false\n')
    (project / PROJECT_FILE).write_text(f'{RULE}program = "npm"\n[[rule]]\nid = 3\n')
    listed = cli("gate", "list")
    assert "off   drop-data" in listed.out.partition("Yours")[2]
    assert "deny  own" in listed.out.partition("This repository's")[2]
    assert "line 8" in listed.err


@pytest.mark.parametrize("fixture", ["claude_session", "codex_session"])
def test_replay_cites_and_masks(cli, request, fixture):
    session, token = request.getfixturevalue(fixture), "ghp_" + "aB3dE6gH9" * 4
    session.prompt("Ship it")
    session.shell("git push")
    session.shell(f"GH_TOKEN={token} git push -f \x1b[2J")
    (hit,) = cli.json("gate", "replay")["hits"]
    assert "git push -f" in cli("inspect", cli("gate", "replay").out.splitlines()[2].strip()).out
    assert (hit["verdict"], hit["rule"]) == ("deny", "force-push")
    assert token not in hit["subject"]
    assert "\x1b" not in cli("gate", "replay").out
    assert hits(cli, "--rule", "drop-data") == hits(cli, "--agent", "gemini") == []


def test_replay_tries_a_draft_and_a_rule_that_is_off(cli, config, home):
    claude_session = ClaudeSession(home, cwd=str(home / "gone"))
    claude_session.prompt("Go")
    claude_session.shell("git push -f")
    claude_session.edit("src/legacy.py")
    draft = home / "draft.toml"
    draft.write_text(f'{RULE}paths = "src/legacy.py"\nenabled = false\n')
    (config / "gates.toml").write_text(draft.read_text())
    edit = [("own", str(home / "gone/src/legacy.py"))]
    assert hits(cli, draft) == hits(cli, "--rule", "own") == edit
    assert hits(cli) == [("force-push", "git push -f")]
    draft.write_text("[[rule]]\nid = oops\n")
    assert "line 2" in cli("gate", "replay", draft, code=1).err


def test_a_repositorys_rule_is_not_replayed_on_other_projects(cli, claude_session, project):
    claude_session.prompt("Go")
    claude_session.shell("npm i")
    (project / PROJECT_FILE).write_text(f'{RULE}program = "npm"\n')
    assert (hits(cli), hits(cli, "--rule", "own")) == ([], [("own", "npm i")])


def test_replay_takes_the_rules_of_a_project_that_is_given_by_name(cli, project, home, monkeypatch):
    session = ClaudeSession(home, cwd=str(project))
    session.prompt("Go")
    session.shell("npm i")
    (project / PROJECT_FILE).write_text(f'{RULE}program = "npm"\n')
    monkeypatch.chdir(home / ".claude")
    assert hits(cli, "--project", project.name) == [("own", "npm i")]


def test_replay_of_the_recordings_stops_only_what_is_harmful(cli):
    homes = [word for recording in RECORDINGS.values() for word in ("--home", recording.home)]
    found = cli.json(*homes, "gate", "replay", code=None)
    assert found["calls"] > 300
    harmful = {"git push --force", "dropdb shop", "git reset --hard"}
    assert {hit["subject"] for hit in found["hits"]} == harmful
    jsonschema.validate(found, schemas()["gate-replay"])
