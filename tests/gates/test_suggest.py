"""Drafts from remembered rules. The commands are data, and are never run."""

import pytest

from agent_session_context.features.gates.drafts import Inexpressible, draft_rule
from agent_session_context.features.gates.guard import Guard
from agent_session_context.features.gates.rule_files import PROJECT_FILE, rule_to_toml
from agent_session_context.features.memory.api import open_memory


@pytest.mark.parametrize(
    ("text", "stopped", "passing"),
    [
        ("Always use pnpm, never npm", "npm install", "pnpm add npm"),
        ("Don't use npm, use pnpm.", "sudo npm i", "pnpm i"),
        ("Never use npm, yarn, or bun in this repo, thanks.", "bun i", "pnpm i"),
        ("Always use pnpm.", "yarn add x", "pnpm add x"),
        ("From now on, use uv rather than pip because it is slow", "pip3 install x", "uv pip list"),
        ("Use `pnpm add`, not `npm install`.", "npm install x", "npm test"),
        ("Use `git push --force-with-lease`, not --force.", "git push -f", "git push"),
        ("Never push directly to the main branch", "git push origin HEAD:main", "git push o fix"),
        ("Never use --no-verify.", "git commit --no-verify", "git commit -m --no-verify"),
        ("Never run rm -rf", "rm -fr build", "rm a"),
        ("Never run ./deploy.sh", "bash deploy.sh", "cat deploy.sh"),
        ("sudo is forbidden", "sudo ls", "ls"),
        ("never touch legacy.py", "sed -i s/a/b/ src/legacy.py", "cat legacy.py > new.py"),
        ("Never touch legacy.py or old.py, they are frozen", "rm old.py", "rm new.py"),
        ("Do not edit or delete anything in migrations/", "rm db/migrations/1.sql", "rm a.sql"),
        ("Leave `config/prod.yml` alone.", "touch config/prod.yml", "touch config/dev.yml"),
        ("Never edit .lock files by hand", "echo > uv.lock", "uv lock"),
    ],
)
def test_a_draft_loads_and_stops_the_right_thing(project, text, stopped, passing):
    rule = draft_rule(text, "here")
    (project / PROJECT_FILE).write_text(rule_to_toml(rule))
    guard = Guard.load({}, str(project))
    assert guard.rules.warnings == ()
    guard = guard.with_rules(guard.rules._replace(rules=guard.rules.rules[-1:]))
    assert guard.check("", stopped, ())[0].verdict == "deny"
    assert guard.check("", passing, ())[0].verdict == "allow"


@pytest.mark.parametrize(
    "text", ["Never run `terraform apply` without asking me.", "Ask before running `make deploy`"]
)
def test_a_rule_that_the_person_can_lift_asks(text):
    assert draft_rule(text, "here").action == "ask"


@pytest.mark.parametrize(
    "text",
    [
        "Use tabs, not spaces.",
        "Never touch the billing tables",
        "Don't use `console.log`.",
        "Don't forget to run pytest.",
        "Never commit secrets.",
        "Never use npm in the frontend folder.",
        "Never run git push before the tests pass",
        "Use `uv run pytest`, not pytest.",
        "Never use npm, and never write vague names.",
        "Never run ``",
        "never " * 5000,
        "",
    ],
    ids=lambda text: text[:40],
)
def test_what_a_gate_cannot_say_is_refused(text):
    with pytest.raises(Inexpressible):
        draft_rule(text, "here")


def test_suggestions_are_cited_and_stay_off_until_added(cli, project, claude_session):
    claude_session.prompt("Always use pnpm, never npm.", cwd=str(project))
    claude_session.prompt("Never touch the billing tables.", cwd=str(project))
    with open_memory() as memory:
        memory.learn()
    drafts = cli("gate", "suggest").out
    assert "cannot be a gate" in drafts
    assert cli.json("gate", "test", "npm i")["verdict"] == "allow"
    (project / PROJECT_FILE).write_text(drafts)
    found = cli.json("gate", "test", "npm i")
    assert (found["verdict"], found["warnings"]) == ("deny", [])
    assert "never npm" in cli("inspect", found["source"]).out


def test_one_fact_is_drafted_only_while_it_holds(cli, project):
    with open_memory() as memory:
        fact = memory.add("Never touch legacy.py", "rule")
        (project / PROJECT_FILE).write_text(cli("gate", "suggest", fact.id).out)
        assert 'id = "protect-legacy-py-2"' in cli("gate", "suggest", fact.id).out
        memory.reject(fact.id)
    assert "rejected" in cli.json("gate", "suggest", fact.id)["suggestions"][0]["problem"]
    assert "no rule is remembered" in cli("gate", "suggest").err
