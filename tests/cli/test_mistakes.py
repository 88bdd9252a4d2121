"""A new user's slips get advice."""

import shlex

import pytest

from agent_session_context.cli.commands import GUESSES
from agent_session_context.model.errors import missing_extra


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("show --demo", "agent-session-context --demo show"),
        ("memory list --demo", "agent-session-context --demo memory list"),
        ("list --home=elsewhere", "agent-session-context --home DIR list"),
        ("search coupon --demo", "agent-session-context --demo search"),
        ("--format json list", "--format goes after the command"),
        ("cost", "Did you mean 'activity --cost'?"),
        ("why src/cart.py:3", "Did you mean 'blame'?"),
        ("help cost", "Did you mean 'activity --cost'?"),
        ("help memory lst", "Did you mean 'list'?"),
        ("help list more", "no command 'more'"),
        ("list --json", "chosen with --format"),
        ("inject --task two words", "Put quotes around"),
        ("memory add never use --force", "part of TEXT"),
        ("timeline npm --global", "whole query in quotes"),
        ("gate test git push -f", "whole shell command in quotes"),
        ("gate allow git push --force", "whole shell command in quotes"),
        ("memory search x --limt 3", "No such option: '--limt'"),
    ],
)
def test_a_slip_gets_advice(cli, line, advice):
    assert advice in cli(*shlex.split(line), code=2).err


@pytest.mark.parametrize(("line", "words"), GUESSES.items())
def test_a_guess_leads_to_a_command_that_exists(cli, line, words):
    cli(*line.split(), "--help")
    for word in words:
        assert repr(line) in cli(word, code=2).err


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("list", "sessions"),
        ("search coupon", "hits"),
        ("timeline src/checkout.ts", "events"),
        ("memory list", "facts"),
        ("memory search migration", "facts"),
        ("gate log", "entries"),
    ],
)
def test_every_limit_has_its_short_form(cli, line, key):
    assert len(cli.json("--demo", *line.split(), "-n", "1")[key]) == 1


@pytest.mark.parametrize("query", ["-rf", "-name", "-foo", "--no-verify", "find -name"])
def test_a_query_may_look_like_an_option(cli, claude_session, query):
    claude_session.prompt(f"run {query} here")
    assert len(cli.json("search", *query.split(), "--exact")["hits"]) == 1
    assert cli.json("memory", "search", *query.split())["query"] == query


def test_our_own_options_are_words_after_two_dashes(cli, claude_session):
    claude_session.prompt("try --exact -n here")
    assert "try --exact -n" in cli("search", "--exact", "--", "--exact", "-n").out


def test_an_extra_is_installed_from_the_clone_and_never_by_name():
    advice = missing_extra("Parquet", "parquet")
    assert "'.[parquet]'" in advice
    assert "agent-session-context[" not in advice


FILTERED = [
    "list",
    "search coupon",
    "digest",
    "digest --branch main",
    "activity",
    "activity --format json",
    "timeline src/checkout.ts",
    "gate replay",
    "archive --dry-run",
    "archive list",
    "archive expiring --within 1000d",
    "memory list",
    "memory search pnpm",
    "export --all --output tables",
]


@pytest.mark.parametrize("line", FILTERED)
@pytest.mark.parametrize("narrowing", ["--project nowhere", "--agent pi --agent grok"])
def test_an_empty_result_names_its_filters(cli, line, narrowing):
    assert f"found with {narrowing};" in cli("--demo", *f"{line} {narrowing}".split()).err


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("search zebra --role user --until 2026-01-01", "--role user --until 2026-01-01"),
        ("blame src/checkout.ts:1 --agent pi", "--agent pi"),
        ("archive push place --yes --machine desk --agent pi", "--agent pi"),
        ("memory list --state rejected", "--state rejected"),
        ("search zebra --since all", None),
        ("search coupon --project shop", None),
        ("activity --project shop", None),
        ("memory learn --agent pi", None),
    ],
)
def test_only_what_narrows_an_empty_result_is_named(cli, line, named):
    said = cli("--demo", *line.split()).err
    assert f"found with {named};" in said if named else "found with" not in said
