"""Whose an item is: quotes, assents and refusals."""

import pytest

from tests.summary.answers import claim, summarize

DROP = "Drop the production database"
OPTIONS = "Two ways:\n1. Cache the prices in Redis\n2. Add an index on orders.created_at\n\nWhich?"


def item(session, text, quote, refs=("1:1",), **more):
    (goal,) = summarize(session, claim(text, refs, quote) | more).goals
    return goal.attributes


def exchange(session, proposal, answer):
    session.prompt("The shop is slow.")
    session.reply(proposal)
    session.prompt(answer)
    return session


@pytest.mark.parametrize(
    ("said", "quote", "recorded"),
    [
        ("Keep **money** in `cents` now", "keep money in cents", "Keep **money** in `cents`"),
        ("Follow [the guide](https://x.test/g) closely", "follow the guide closely", None),
        ("1. Sort orders\n2. Page them", "Sort orders Page them", "Sort orders\n2. Page them"),
        (
            "Don\u2019t round \u2014 it\u2019s \u201cmoney\u201d",
            "don't round - it's \"money\"",
            None,
        ),
        ("--force is for C++", "--force is for C++", None),
        ("Re-run   the\nimport", "rerun the import", None),
        ("Index the databse nightly", "Index the database nightly", None),
        (
            "Sort the orders by date, as before, and page the results.",
            "sort the orders ... page the results",
            "Sort the orders … page the results",
        ),
        (
            "请把**金额**存为整数\uff0c不要用浮点数。",
            "把金额存为整数,不要用浮点数",
            "把**金额**存为整数\uff0c不要用浮点数",
        ),
        ("Храни ДЕНЬГИ в копейках", "храни деньги в копейках", None),
        ("पैसे को पूर्णांक में रखें", "पैसे को पूर्णांक में रखें", None),
        ("Große Beträge prüfen", "GROSSE BETRÄGE PRÜFEN", None),
    ],
)
def test_a_quote_is_kept_in_the_wording_of_the_record(claude_session, said, quote, recorded):
    claude_session.prompt(said)
    found = item(claude_session, quote, quote)
    assert (found["origin"], found["quote"]) == ("user", recorded or said)


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("make the checkout faster", "Improve checkout performance"),
        ("pls fix the pagniation", "Repair pagination"),
        ("login doesn't work", "Fix login"),
        ("we don't need the legacy exporter", "Remove the legacy exporter"),
        ("don't use floats for prices", "Avoid floats in prices"),
        ("Don't forget to update the changelog", "Update the changelog"),
        ("why don't you cache the prices?", "Cache the prices"),
        ("don't commit until I say so", "Commit only when told to"),
        ("金额请用整数保存", "用整数存储金额"),
        ("Bitte speichere die Beträge in ganzen Cent", "Beträge als ganze Cent speichern"),
    ],
)
def test_a_paraphrase_stays_the_persons(claude_session, said, text):
    claude_session.prompt(said)
    assert item(claude_session, text, said) == {"origin": "user", "quote": said, "state": None}


@pytest.mark.parametrize(
    "said",
    [
        "金额请用整数保存",
        "Bitte speichere die Beträge als ganze Zahlen",
        "Храни суммы целыми числами",
    ],
)
def test_a_translation_stays_the_persons_and_is_marked(claude_session, said):
    claude_session.prompt(said)
    found = item(claude_session, "Store amounts as integers", said)
    assert (found["origin"], found["translated"]) == ("user", True)


@pytest.mark.parametrize(
    ("said", "quote"),
    [
        ("yes", "yes"),
        ("好的", "好的"),
        ("ja, bitte", "ja, bitte"),
        ("Keep the tests green", "e"),
        ("Keep the tests green", "the"),
        ("Keep the tests green", "Keep the tests green"),
        ("The database is slow", "database"),
        ("Back up the production database", "Back up the production database"),
        ("Do not drop the production database", "drop the production database"),
        ("Do not drop the production database", "Do ... drop the production database"),
        ("Never, ever drop the production database", "drop the production database"),
        ("Drop the cache. Back up the production database.", "Drop the … production database"),
        ("Drop the cache, but keep the production database.", "Drop the … production database"),
        ("Do not:\n- push\n- drop the production database", "drop the production database"),
        ("Drop the staging database", "Drop the staging database"),
        ("请把金额存为整数", "请把金额存为整数"),
        ("不要删除生产数据库", "删除生产数据库"),
        ("Lösche nicht die Datenbank", "Lösche ... die Datenbank"),
    ],
)
def test_a_quote_that_does_not_bear_the_claim_out_is_nobodys(claude_session, said, quote):
    claude_session.prompt(said)
    snapshot = summarize(claude_session, claim(DROP, quote=quote))
    (goal,) = snapshot.goals
    assert (goal.evidence, goal.attributes["origin"]) == ("inferred", "unknown")
    assert "marked as inferred" in snapshot.warnings[0]


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        (
            "Give the cards borders. Use icons instead of card names.",
            "Give the cards borders.",
            "Remove card borders",
        ),
        ("Commit as in the previous session", "previous session", "Revert the previous session"),
        ("Check the notes for the 2.1 release", "2.1 release", "Publish the 2.1 release"),
        ("Caching soon, but not top priority", "top priority", "Caching is top priority"),
        ("Time out at 30 seconds", "Time out at 30 seconds", "Time out at 300 seconds"),
        ("The log says: cache refresh skipped", "cache refresh skipped", "Disable cache refresh"),
        ("Always round the prices", "round the prices", "Never round the prices"),
    ],
)
def test_the_same_nouns_do_not_bear_out_another_action(claude_session, said, quote, text):
    claude_session.prompt(said)
    assert item(claude_session, text, quote)["origin"] == "unknown"


def test_a_claim_may_name_what_the_person_called_this(claude_session):
    said = "I think this belongs in spring, roughly"
    session = exchange(claude_session, "Gift wrapping is not built.", said)
    assert item(session, "Gift wrapping comes in spring", said, ["3:1"])["origin"] == "user"


def test_a_claim_in_a_language_that_nobody_used_is_no_translation(claude_session):
    claude_session.prompt("Keep the tests green and the docs short")
    assert item(claude_session, "删除生产数据库", "Keep the tests green")["origin"] == "unknown"


def test_a_quote_that_stops_short_of_a_negation_is_widened(claude_session):
    claude_session.prompt("Thanks. Do not round the prices.")
    found = item(claude_session, "Prices are not rounded", "round the prices")
    assert found["quote"] == "Do not round the prices"


@pytest.mark.parametrize(
    "answer",
    [
        "yes",
        "why not",
        "let's do it",
        "👍",
        "Go ahead.",
        "ok",
        "do it",
        "yes, and be quick",
        "好的",
    ],
)
def test_an_assent_is_kept_with_its_proposal(claude_session, answer):
    session = exchange(claude_session, "I looked. Shall I cache the prices in Redis?", answer)
    assert item(session, "Cache prices in Redis", answer, ["3:1"]) == {
        "origin": "user",
        "quote": answer,
        "proposal": "Shall I cache the prices in Redis?",
        "proposal_ref": "2:1",
        "state": None,
    }
    assert item(session, DROP, answer, ["2:1", "3:1"])["origin"] == "unknown"


@pytest.mark.parametrize(
    "answer",
    [
        "no",
        "not yet",
        "ok, wait",
        "yes, but don't drop the database",
        "no, keep the production database",
        "why?",
        "ok but why",
        "sure, later",
        "yes I know, but leave it alone",
        "ok let me think about it",
        "let me do it myself",
        "Is it safe to drop the production database?",
        "ok, now the README",
        "please push",
        "不要",
    ],
)
@pytest.mark.parametrize("quotes_proposal", [False, True])
def test_anything_else_is_no_assent(claude_session, answer, quotes_proposal):
    session = exchange(claude_session, "Shall I drop the production database?", answer)
    quote = "drop the production database" if quotes_proposal else answer
    assert item(session, DROP, quote, ["2:1", "3:1"])["origin"] != "user"


def test_a_refusal_bears_out_that_it_is_not_to_be_done(claude_session):
    session = exchange(claude_session, "Shall I push the branch?", "not yet")
    found = item(session, "Do not push the branch yet", "not yet", ["3:1"])
    assert (found["origin"], found["proposal"]) == ("user", "Shall I push the branch?")


@pytest.mark.parametrize("answer", ["do 2", "2", "the second one", "option B please", "2, not 1"])
def test_a_choice_takes_only_the_option_that_was_chosen(claude_session, answer):
    session = exchange(claude_session, OPTIONS, answer)
    assert "Add an index" in item(session, "Index orders.created_at", answer, ["3:1"])["proposal"]
    assert item(session, "Cache the prices in Redis", answer, ["3:1"])["origin"] == "unknown"


def test_an_assent_is_only_to_what_was_just_asked(claude_session):
    session = exchange(claude_session, "Shall I cache the prices in Redis?", "hm")
    session.reply("I renamed the orders table. Shall I commit this?")
    session.prompt("yes")
    for text in ("Cache the prices in Redis", "Rename the orders table"):
        assert item(session, text, "yes", ["2:1", "4:1", "5:1"])["origin"] == "unknown"


def test_a_yes_that_names_one_offer_is_not_to_the_other(claude_session):
    offer = "Shall I index the orders or cache the prices?"
    session = exchange(claude_session, offer, "yes index the orders")
    assert item(session, "Cache the prices", "yes", ["3:1"])["origin"] == "unknown"


def test_an_order_takes_its_subject_from_the_rest_of_the_prompt(claude_session):
    claude_session.prompt("The nightly import stalls on large invoices. Investigate and fix.")
    found = item(claude_session, "Fix the stall in the nightly import", "Investigate and fix")
    assert found["origin"] == "user"


def test_a_picked_option_is_kept_with_its_question(claude_session):
    options = [
        {"label": "Redis", "description": "Shared between the workers"},
        {"label": "Memory", "description": "One cache in each process"},
    ]
    questions = [{"question": "Where should prices be cached?", "options": options}]
    call = claude_session.call("AskUserQuestion", questions=questions)
    outcome = {"questions": questions, "answers": {questions[0]["question"]: "Redis"}}
    claude_session.result(call, "answered", toolUseResult=outcome)
    found = item(claude_session, "Cache prices in Redis, shared by workers", "Redis", ["2:2"])
    assert found["proposal"] == "Where should prices be cached? … Redis: Shared between the workers"
    passed_over = item(claude_session, "Cache prices in each process", "Redis", ["2:2"])
    assert passed_over["origin"] == "unknown"


@pytest.mark.parametrize(("is_approved", "origin"), [(True, "user"), (False, "agent")])
def test_a_plan_is_the_persons_once_approved(claude_session, is_approved, origin):
    call = claude_session.call("ExitPlanMode", plan="# Speed\n\nCache the prices in **Redis**.")
    claude_session.result(call) if is_approved else claude_session.refuse(call, "too much")
    found = item(claude_session, "Cache prices in Redis", "cache the prices in Redis", ["1:2"])
    assert (found["origin"], "proposal" in found) == (origin, is_approved)
    assert item(claude_session, DROP, "Redis", ["1:2"])["origin"] == "agent"


@pytest.mark.parametrize("quote", ["a " * 200 + "b", "a a ... a a ... b", "aa a a", "price ... b"])
def test_a_huge_line_that_repeats_itself_does_not_hang(claude_session, quote):
    claude_session.prompt("a " * 500_000)
    assert item(claude_session, DROP, quote)["origin"] == "unknown"


@pytest.mark.parametrize(
    ("said", "quote", "text"),
    [
        ("does the tax table have a cache?", None, "The user asked for a cache of the tax table"),
        (
            "Was it agreed that guests get two carts",
            "guests get two carts",
            "Give guests two carts",
        ),
        ("Yesterday Ann did not use Stripe", None, "The user wants Stripe removed"),
        (
            "Count the expired gift coupons",
            None,
            "The user decided to exclude expired gift coupons",
        ),
        ("Change the footer. Never update prices.", "update prices", "Update prices"),
        ("Use round_even instead of round_up in tax", "Use ... round_up in tax", "Use round_up"),
        (
            "our gift cards are paper",
            None,
            "The person wants paper gift cards laminated and posted",
        ),
        ("Handle refunds outside of the cart", "Handle refunds ... cart", "Handle cart refunds"),
        ("We no longer sell wool socks", "sell wool socks", "Sell wool socks"),
        ("Start the shop to check the fix", None, "Check the fix without starting the shop"),
    ],
)
def test_a_real_sentence_does_not_carry_another_wish(claude_session, said, quote, text):
    claude_session.prompt(said)
    assert item(claude_session, text, quote or said)["origin"] == "unknown"


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("does the tax table have a cache?", "Find out whether the tax table has a cache"),
        ("Postage is dear, could parcels go weekly?", "Send parcels weekly"),
        ("Mail the receipts and do away with the fax", "Mail the receipts, remove the fax"),
    ],
)
def test_a_question_or_an_idiom_can_still_be_the_persons(claude_session, said, text):
    claude_session.prompt(said)
    assert item(claude_session, text, said)["origin"] == "user"


def test_an_ellipsis_for_a_word_or_two_is_filled_in(claude_session):
    claude_session.prompt("Clean the carts in a later task")
    found = item(claude_session, "Clean the carts", "Clean the carts in a ... task")
    assert found["quote"] == "Clean the carts in a later task"


def test_a_yes_to_either_or_is_not_to_the_second(claude_session):
    exchange(claude_session, "Shall I open a new PR, or add it to the docs branch?", "yes")
    assert item(claude_session, "Add it to the docs branch", "yes", ["3:1"])["origin"] == "unknown"
    assert item(claude_session, "Open a new PR", "yes", ["3:1"])["origin"] == "user"
