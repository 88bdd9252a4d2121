"""A huge paste is read only at its ends, and the cut shows no part of a secret."""

import re

import pytest

from tests.support.secrets import KEY

LINE = f"The job failed again with {KEY} in its header\n"
FIRST, LAST = "Always use cents for prices.", "Never push to main."


@pytest.fixture
def facts(cli, claude_session):
    def learn(prompt):
        claude_session.prompt(prompt)
        claude_session.reply("Done.")
        cli("memory", "learn")
        return {fact["text"] for fact in cli.json("memory", "list", "--all-projects")["facts"]}

    return learn


def test_memory_learns_from_both_ends(facts):
    assert facts(f"{FIRST}\n\n{LINE * 3000}\n{LAST}") == {FIRST, LAST}


def test_a_fence_that_opens_in_the_unread_middle_still_holds(facts):
    pasted = f"```\n{LINE * 3000}\nNever run the tests.\n```"
    assert facts(f"{FIRST}\n\n{LINE * 3000}{pasted}\n\n{LAST}") == {FIRST, LAST}


def test_a_rule_with_a_secret_is_not_learned_from_a_masked_end(facts):
    assert facts(f"Always use {KEY} for deploys.\n\n{LINE * 3000}\n{LAST}") == {LAST}


@pytest.mark.parametrize("budget", [600, 4000, 400_000])
def test_a_brief_keeps_both_ends_and_counts_all_that_it_leaves_out(cli, claude_session, budget):
    prompt = f"{FIRST} {KEY}\n{'The job failed again. ' * 60_000}\n{KEY} {LAST}"
    claude_session.prompt(prompt)

    brief = cli.json("handoff", claude_session.uid, "--budget", budget)

    (text,) = (quote["text"] for quote in brief["goal"])
    assert text.startswith(FIRST)
    assert text.endswith(LAST)
    assert KEY[4:10] not in text
    counts = [int(count.replace(",", "")) for count in re.findall(r"\[… ([\d,]+) ", text)]
    assert len(text) + sum(counts) == pytest.approx(len(prompt), abs=200)
    assert budget < 4000 or any("only at its start and end" in each for each in brief["warnings"])


def test_memory_says_that_it_cut(cli, claude_session):
    claude_session.prompt(LINE * 3000)
    assert "was read only at its start and end" in cli("memory", "learn").err
