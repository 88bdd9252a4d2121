import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_session_context.features.memory.language import (
    Statement,
    statements_of_agent,
    statements_of_person,
)
from benchmarks.rules import SETS, score


@pytest.mark.parametrize("labelled", SETS, ids=lambda path: path.stem)
def test_rules_reach_the_promised_precision_and_recall(labelled):
    result = score(labelled)
    assert result.precision >= 0.9
    assert result.recall >= 0.75


@pytest.mark.parametrize(
    "text",
    [
        "always pnpm, never npm",
        "pnpm not npm",
        "From now on use yarn instead of pnpm.",
        "we use vitest here",
        "stop adding comments",
        "Don’t ever force-push!",
        "**Never** edit `gen/`.",
        "remember to run the linter",
        "always use uv because pip is slow",
        "nunca uses npm",
        "sempre use pnpm",
        "n'utilise jamais sudo",
        "verwende immer pytest",
        "以后都用 pnpm",
    ],
)
def test_a_rule_is_returned_verbatim_and_once(text):
    assert statements_of_person(f"hello\n{text}\n\n{text}") == [Statement("rule", text)]


@pytest.mark.parametrize("text", ["Explain the rule", "Do not run any other commands."])
def test_an_order_that_leans_on_the_task_is_no_rule(text):
    assert statements_of_person(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "should we always use pnpm",
        "use npm instead of pnpm for now",
        "it always crashes",
        "never mind",
        "tests not passing",
        "my boss says never use ORMs",
        "never do that again",
        "Never do these:\n- use tabs\n- always squash",
        "siempre falla",
        "¿siempre usa pnpm?",
        "went with it because you said so",
        "maybe go with Redis because it is fast",
        "we chose Postgres",
    ],
)
def test_other_talk_gives_nothing(text):
    assert statements_of_person(text) == []


@pytest.mark.parametrize(
    ("text", "all_projects"),
    [
        ("In all my projects, use conventional commits.", True),
        ("never force push, in any repo", True),
        ("global rule: no emojis", True),
        ("For every project:\n- always sign commits", True),
        ("always use pnpm", False),
        ("never install packages globally", False),
        ("always use pnpm in all projects in this monorepo", False),
        ("always use pnpm here, but not in all projects", False),
    ],
)
def test_only_the_person_makes_a_rule_global(text, all_projects):
    assert [found.all_projects for found in statements_of_person(text)] == [all_projects]


@pytest.mark.parametrize(
    "text",
    [
        "Let's go with Postgres because we need JSONB.",
        "we decided to drop Redis since nobody can run it",
        "ok we're switching from REST to gRPC bc of latency",
        "I picked SQLite so that there is no server to run",
        "We'll use Celery because the team knows it.",
        "We chose Kafka over RabbitMQ because we might need replay.",
    ],
)
def test_a_persons_choice_with_its_reason_is_a_decision(text):
    assert statements_of_person(text) == [Statement("decision", text)]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("decision", "I chose SQLite over Postgres because the tool must run offline."),
        ("decision", "I used `httpx` instead of `requests` since the client is async."),
        ("decision", "Went with a token bucket to avoid bursts at the window's edge."),
        ("decision", "We chose `orjson` because `json` could not keep up."),
        ("gotcha", "The build fails because `tsconfig.json` excludes the tests folder."),
        ("gotcha", "The root cause was a stale lock in .cache/build."),
        ("gotcha", "**Note:** `make test` requires Docker to be running."),
        ("gotcha", "DATABASE_URL must be set before importing app.py."),
        ("gotcha", "`pytest` only works from the repository root."),
        ("gotcha", "The KeyError was caused by a missing default in load_config."),
        ("gotcha", "The import failed because `yaml` could not be found on the path."),
        ("gotcha", "It turns out that `jest` silently ignores files ending in .mjs."),
        ("gotcha", "The problem was that `parse_date` assumes UTC."),
    ],
)
def test_an_agents_explanations_are_kept(kind, text):
    assert statements_of_agent(f"All done.\n\n- {text}") == [Statement(kind, text)]


@pytest.mark.parametrize(
    "text",
    [
        "Always use pnpm.",
        "The build probably fails because `tsconfig.json` is wrong.",
        "The error could be caused by `a.py`.",
        "The build fails because the configuration is wrong.",
        "I'll use `httpx` instead of `requests` because it is async.",
        "Let me check whether `make test` requires Docker.",
        "I updated `a.py` because the test failed when it ran.",
        "I used `grep` because it was quick.",
        "`parse()` now raises ValueError when the input is empty.",
        "`parse()` raises ValueError if the input is empty.",
        "It requires `docker`.",
        "`email` must be a valid address.",
        "The new `/export` endpoint requires authentication.",
        "The command failed because `gh` is not logged in inside this sandbox.",
        "Switched to branch main so that I could compare.",
        "Go with Redis because it is already deployed.",
        "Does `make test` require Docker?",
        "API Error: 400 `max_tokens` must be positive",
        "I went with pnpm because you asked for it.",
        "```\n`make` requires gcc\n```",
    ],
)
def test_guesses_plans_and_narration_give_nothing(text):
    assert statements_of_agent(text) == []


WORDS = "always never do not use we no stop instead of because if i prefer `x` , : . \n - only must"


@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=2)).map(" ".join))
def test_any_text_gives_only_its_own_sentences(text):
    for statement in statements_of_person(text) + statements_of_agent(text):
        assert statement.text in text
