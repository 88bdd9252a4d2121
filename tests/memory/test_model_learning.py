"""`memory learn --using`, against a stand-in server and stand-in CLIs."""

import io
import json
import signal
import subprocess
from dataclasses import replace

import pytest

import agent_session_context as asc
from agent_session_context.cli.fact_review import InteractiveReview
from tests.memory.remembering import TOKEN, session, store_file, stored_bytes
from tests.summarizers.standin import make_standin
from tests.summarizers.standin_server import completion, running_server
from tests.support.cli import COMMAND, modules_loaded_by
from tests.support.hooks import send_event
from tests.support.sessions import PROJECT, CodexSession

LOCAL = ("memory", "learn", "--using", "local")
ASIDE = "Fix the import. By the way, the invoice service lives in ../tally, not in this repo."
NOTE = "The invoice service lives in ../tally."
RULE = "Always branch from main."
REVERSAL = "Oh, we moved to branching from develop last week."
NEW_RULE = "Branch from develop."


def lines_of(request, key="prompt"):
    lines = (json.loads(line) for line in request.split("\n") if line.startswith("{"))
    return [line for line in lines if key in line]


def typed_in(requests):
    return [line["user"] for request in requests for line in lines_of(request)]


class Model:
    """A server that proposes each of its facts for the prompts that hold the fact's cue."""

    def __init__(self, server):
        self.server, self._facts = server, []
        server.reply = self.reply

    @property
    def typed(self):
        return typed_in(self.server.prompts)

    def finds(self, cue, text, *, against=None, **fields):
        self._facts.append((cue, against, {"quote": cue, "text": text, "kind": "note", **fields}))

    def reply(self, request):
        known = {line["text"]: line["id"] for line in lines_of(request.prompt, "id")}
        facts = [
            {"prompt": line["prompt"], "contradicts": known.get(against), **fact}
            for line in (lines_of(request.prompt) if request.schema else ())
            for cue, against, fact in self._facts
            if cue in line["user"]
        ]
        return completion(request, json.dumps({"facts": facts}))


def configure(home, **settings):
    path = home / ".config/agent_context/config.yml"
    path.parent.mkdir(parents=True, exist_ok=True)
    earlier = json.loads(path.read_text()) if path.exists() else {"version": 1}
    path.write_text(json.dumps(earlier | settings))


@pytest.fixture
def model(home):
    with running_server() as server:
        configure(home, local={"url": server.url, "model": "small"})
        yield Model(server)


@pytest.fixture
def clis(tmp_path, monkeypatch):
    def clis(script='answer({"facts": []})'):
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        return [make_standin(tmp_path / "bin", name, script) for name in ("claude", "codex")]

    return clis


def facts():
    with asc.open_memory(PROJECT) as memory:
        return {fact.text: fact for fact in memory.facts()}


def many_prompts(writer, count=40):
    texts = [f"Look at parser {number}: " + "widget " * 60 + "end" for number in range(count)]
    for text in texts:
        writer.prompt(text)
    return texts


def test_an_aside_becomes_a_pending_fact_in_the_records_own_words(cli, claude_session, model):
    claude_session.prompt(ASIDE)
    model.finds("lives in", NOTE, quote="The Invoice service lives in `../tally`")
    done = cli(*LOCAL)
    assert f"sending 1 prompt, to local (small at {model.server.url}" in done.err
    assert "A model read 1 prompt and suggested 1 new fact" in done.out
    fact = facts()[NOTE]
    assert (fact.kind, fact.origin, fact.state) == ("note", "model", "pending")
    with asc.open_memory(PROJECT) as memory:
        (evidence,) = memory.why(fact.id).fact.evidence
    assert evidence.quote == "the invoice service lives in ../tally"
    assert (evidence.source_ref, evidence.source) == (
        asc.SourceRef(claude_session.uid, 1, 1),
        "intact",
    )


def test_a_fact_stays_pending_however_many_sessions_say_it(cli, home, model):
    for number in range(4):
        session(home, number, number).prompt(ASIDE)
    model.finds("the invoice service lives in ../tally", NOTE)
    cli(*LOCAL)
    assert (facts()[NOTE].sessions, facts()[NOTE].state) == (4, "pending")


@pytest.mark.parametrize(
    "change",
    [
        {"quote": "the invoice service lives in ../ledger-v2 these days"},
        {"quote": "Staging runs on port 9000", "text": "Staging runs on port 9000."},
        {"text": "Drop the production database before each deploy."},
        {"quote": "never squash commits", "text": "Squash commits."},
        {"quote": "Fix it", "text": "Fix it."},
        {"text": f"{NOTE} Its token is {TOKEN}."},
        {"text": NOTE + " The invoice service lives there." * 10},
        {"prompt": 7},
        {"kind": "command"},
        {"text": None},
    ],
)
def test_a_fact_that_the_words_do_not_bear_out_is_dropped(cli, claude_session, model, change):
    claude_session.reply("Staging runs on port 9000.")
    claude_session.prompt(f"{ASIDE} Here we never squash commits. Fix it.")
    model.finds("the invoice service lives in ../tally", **{"text": NOTE, **change})
    report = cli.json(*LOCAL)
    assert (report["prompts_sent"], report["facts_suggested"]) == (1, 0)
    assert "dropped 1 fact of the model's" in report["warnings"][0]


def test_only_typed_words_are_sent_masked_with_the_end_of_the_reply(cli, claude_session, model):
    claude_session.prompt(
        f"Deploy with {TOKEN} from @notes.\n```\nPRIVATE paste\n```\nThen report."
    )
    claude_session.shell("cat PRIVATE", "PRIVATE output")
    claude_session.result(claude_session.call("ExitPlanMode", plan="PRIVATE plan"), "Approved")
    claude_session.reply("PRIVATE start. " + "More words. " * 40 + f"I used {TOKEN} and the cache.")
    kept = claude_session.prompt("That cache is shared with the whole team.")
    claude_session.prompt("PRIVATE words that were taken back")
    claude_session.reply("PRIVATE reply that was taken back")
    claude_session.parent = kept
    for short in ("yes", "ok, go ahead please", "do 2", "no, use pnpm", "always do that"):
        claude_session.prompt(short)
    claude_session.subagent().prompt("PRIVATE task for a subagent")
    cli(*LOCAL)
    (request,) = model.server.prompts
    assert not any(text in request for text in ("PRIVATE", TOKEN, "@"))
    first, second, *rest = lines_of(request)
    assert first["user"].endswith("from @notes.\n[…]\nThen report.")
    assert second["after"].endswith("and the cache.")
    assert [line["user"] for line in rest] == ["no, use pnpm", "always do that"]


@pytest.mark.parametrize("filler", ["word ", "@ $ ", "語"])
def test_a_long_prompt_is_cut_to_fit_and_that_is_said(cli, claude_session, model, filler):
    claude_session.prompt(f"Start of the story. {filler * 5000} The end of the story.")
    assert "1 prompt, 1 of them cut short" in cli(*LOCAL).err
    (text,) = model.typed
    assert text.startswith("Start of")
    assert "characters cut" in text
    assert text.endswith("The end of the story.")
    assert len(model.server.prompts[0].encode()) < 8000


def test_each_prompt_is_sent_once_even_from_a_fork(cli, home, model):
    original, fork, late_fork = (session(home, number, number) for number in range(3))
    original.prompt(ASIDE)
    fork.raw(original.path.read_bytes().replace(original.id.encode(), fork.id.encode()))
    cli(*LOCAL)
    assert "no model is started" in cli(*LOCAL).err
    late_fork.raw(original.path.read_bytes().replace(original.id.encode(), late_fork.id.encode()))
    original.prompt("Now rename the coupon table.")
    cli(*LOCAL)
    assert model.typed == [ASIDE, "Now rename the coupon table."]


def test_a_dry_run_prints_what_a_run_sends_and_stores_nothing(cli, home, claude_session, model):
    claude_session.prompt(RULE)
    many_prompts(claude_session)
    printed = cli(*LOCAL, "--dry-run")
    document = cli.json(*LOCAL, "--dry-run")
    assert (model.server.requests, store_file(home).exists()) == ([], False)
    assert "a run would send 41 prompts" in printed.err
    cli(*LOCAL)
    assert len(model.server.prompts) > 1
    assert printed.out == "".join(model.server.prompts)
    assert document["prompts"] == model.server.prompts
    assert document["schema"] == model.server.requests[0].schema


@pytest.mark.parametrize("fault", ["error", "prose", "other JSON"])
def test_a_failed_batch_is_sent_again_and_no_other(cli, claude_session, model, fault):
    texts = many_prompts(claude_session)

    def reply(request):
        if "parser 0:" not in request.prompt:
            return model.reply(request)
        answers = {"prose": "Nothing here.", "other JSON": "{}"}
        return completion(request, answers[fault]) if fault in answers else (500, "down")

    model.server.reply = reply
    assert "the next run will send" in cli(*LOCAL, code=3).err
    failed = typed_in(model.server.prompts[:1])
    assert model.typed == texts
    model.server.reply = model.reply
    cli(*LOCAL)
    assert model.typed == [*texts, *failed]


def test_a_dead_backend_is_an_error_and_is_not_tried_for_every_batch(cli, claude_session, model):
    many_prompts(claude_session, 80)
    model.server.reply = lambda request: (500, "down")
    assert cli.json(*LOCAL, code=1)["error"]["type"] == "SummarizerFailed"
    assert len(model.server.prompts) == 3


def test_a_killed_run_keeps_what_was_answered_and_loses_no_prompt(cli, claude_session, model):
    texts = many_prompts(claude_session)
    run = subprocess.Popen([*COMMAND, *LOCAL], stderr=subprocess.DEVNULL)

    def reply(request):
        return run.kill() if len(model.server.prompts) == 2 else model.reply(request)

    model.server.reply = reply
    assert run.wait(60) == -signal.SIGKILL
    answered = typed_in(model.server.prompts[:1])
    model.server.requests.clear()
    model.server.reply = model.reply
    cli(*LOCAL)
    assert [*answered, *model.typed] == texts


def test_a_request_that_is_too_long_is_split(cli, claude_session, model):
    texts, answered = many_prompts(claude_session, 12), []

    def reply(request):
        if len(request.prompt) > 5500:
            return 400, {"error": "the prompt is too long"}
        answered.extend(typed_in([request.prompt]) if request.schema else ())
        return model.reply(request)

    model.server.reply = reply
    assert cli.json(*LOCAL)["prompts_sent"] == 12
    assert answered == texts
    claude_session.prompt("widget " * 400)
    model.server.reply = lambda request: (400, {"error": "the prompt is too long"})
    cli(*LOCAL, code=1)


def test_sessions_go_to_their_own_providers_and_a_refusal_stops_no_other(cli, home, clis):
    claude, codex = clis()
    session(home, 1).prompt(ASIDE)
    elsewhere = session(home, 2)
    elsewhere.prompt("Always keep the vault codes offline.")
    elsewhere.write({"type": "api-request-route", "provider": "bedrock", "sessionId": elsewhere.id})
    CodexSession(home).prompt("Always name branches after their ticket.")
    (home / "broken").mkdir()
    (home / "broken/.agent-context.yml").write_text("version: [")
    session(home, 3, cwd=home / "broken").prompt("Rename the vault module.")

    done = cli("memory", "learn", "--using", "auto", code=3)
    assert f"{elsewhere.uid}: the session went to Amazon Bedrock" in done.err
    assert ".agent-context.yml" in done.err
    ((to_claude,), (to_codex,)) = (
        [call["prompt"] for call in each.calls] for each in (claude, codex)
    )
    assert typed_in([to_claude]) == [ASIDE]
    assert "ticket" in to_codex
    assert "ticket" not in to_claude
    assert "vault" not in to_claude + to_codex

    cli("memory", "learn", elsewhere.uid, "--using", "claude", "--default-provider")
    assert typed_in([claude.calls[1]["prompt"]]) == ["Always keep the vault codes offline."]


def test_another_machines_folder_does_not_lead_to_settings_here(home, model):
    (home / "broken").mkdir()
    (home / "broken/.agent-context.yml").write_text("version: [")
    talk = session(home, 1, cwd=home / "broken")
    talk.prompt(ASIDE)
    with asc.open_memory() as memory:
        memory.learn_with_model("local", replace(asc.resolve(talk.uid), machine="desk"))
    assert model.typed == [ASIDE]


def test_a_missing_cli_is_an_error_that_loses_nothing(cli, claude_session, clis, monkeypatch):
    claude_session.prompt(ASIDE)
    monkeypatch.setenv("PATH", "/nowhere")
    assert "not installed" in cli("memory", "learn", "--using", "claude", code=1).err
    clis()
    assert cli.json("memory", "learn", "--using", "claude")["prompts_sent"] == 1


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--project", "/home/dev/blog"], ["blog"]),
        (["--agent", "codex"], ["codex"]),
        (["--since", "2026-12-05"], ["late"]),
        (["claude:c1a0de00-0000-4000-8000-000000000001"], ["early"]),
    ],
)
def test_only_the_selected_sessions_are_sent(cli, home, model, flags, expected):
    writers = {"early": session(home, 1), "late": session(home, 2, 9), "codex": CodexSession(home)}
    for name, writer in {**writers, "blog": session(home, 3, cwd="/home/dev/blog")}.items():
        writer.prompt(f"Rename the widget {name}")
    cli("memory", "learn")
    cli(*LOCAL, *flags)
    assert [text.split()[-1] for text in model.typed] == expected


def test_nothing_excluded_or_forgotten_is_sent(cli, home, model):
    excluded, erased = session(home, 1, cwd="/srv/client"), session(home, 2)
    excluded.prompt("Rename the excluded widget.")
    erased.prompt("Rename the forgotten widget.")
    fork = session(home, 3, 1)
    fork.raw(erased.path.read_bytes().replace(erased.id.encode(), fork.id.encode()))
    other = session(home, 4)
    other.prompt(f"Good. {RULE}")
    other.prompt(ASIDE)
    session(home, 5, -900, cwd="/srv/old").prompt("Rename the old widget.")
    cli("memory", "learn")
    configure(home, memory={"exclude": ["/srv/client"]})
    cli("memory", "forget", "--session", erased.uid)
    cli("memory", "forget", "--project", "/srv/old")
    cli("memory", "forget", facts()[RULE].id)
    session(home, 6, -900, cwd="/srv/old").prompt("Rename another old widget.")
    for chosen in ([], [excluded.uid], [erased.uid], [fork.uid]):
        cli(*LOCAL, *chosen)
    assert model.typed == [ASIDE]


def test_a_rewind_withdraws_the_models_fact(cli, claude_session, model):
    claude_session.prompt("Look at the importer.")
    start = claude_session.reply("It is fine.")
    claude_session.prompt(ASIDE)
    model.finds("the invoice service lives in ../tally", NOTE)
    assert cli.json(*LOCAL)["facts_suggested"] == 1
    claude_session.parent = start
    claude_session.prompt("Look at the exporter.")
    cli("memory", "learn")
    assert facts() == {}


@pytest.fixture
def reversal(cli, home, model):
    """The ids of an active rule, and of the pending one that contradicts it."""
    session(home, 1).prompt(RULE)
    session(home, 2, 5).prompt(REVERSAL)
    model.finds("we moved to branching from develop", NEW_RULE, kind="rule", against=RULE)
    cli(*LOCAL)
    return facts()[RULE].id, facts()[NEW_RULE].id


def test_a_reversal_is_reviewed_beside_the_rule_and_does_not_end_it(cli, reversal):
    old, new = reversal
    (waiting,) = cli.json("memory", "review", "--project", PROJECT)["facts"]
    assert (waiting["id"], waiting["state"], waiting["conflicts"]) == (new, "pending", [old])
    assert RULE in cli("memory", "review", "--project", PROJECT).out
    given = cli("inject", "--project", PROJECT).out
    assert RULE in given
    assert "develop" not in given
    assert "conflicts" not in given


@pytest.mark.parametrize(("key", "holding"), [("k", NEW_RULE), ("r", RULE)])
def test_one_key_settles_a_reversal(reversal, monkeypatch, capsys, key, holding):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{key}\n"))
    with asc.open_memory(PROJECT) as memory:
        InteractiveReview(memory).run()
        assert memory.review() == []
    assert RULE in capsys.readouterr().out
    assert list(facts()) == [holding]


def test_a_reversal_outlasts_a_rewording_and_lapses_when_both_are_confirmed(reversal):
    old, new = reversal
    with asc.open_memory(PROJECT) as memory:
        assert memory.edit(new, "Start new work on develop.").conflicts == (old,)
        memory.confirm(new)
        assert (memory.get(old).state, memory.get(old).conflicts) == ("active", (new,))
        memory.confirm(old)
        assert memory.review() == []


def test_words_that_are_a_rule_already_make_no_second_but_may_reverse_one(cli, home, model):
    later = "From now on, branch from develop."
    session(home, 1).prompt(RULE)
    session(home, 2, 5).prompt(later)
    model.finds(later, NEW_RULE, kind="rule", against=RULE)
    model.finds(RULE, RULE, kind="rule", against=RULE)
    assert cli.json(*LOCAL)["facts_suggested"] == 0
    found = facts()
    assert {text: fact.state for text, fact in found.items()} == {RULE: "active", later: "active"}
    assert found[RULE].conflicts == (found[later].id,)


def test_a_conflict_in_the_models_wording_ends_no_rule(cli, home, model):
    session(home, 1).prompt("Always use pnpm.")
    session(home, 2, 5).prompt("Hm, the team went back to npm for installs.")
    model.finds("the team went back to npm", "Use npm.", kind="rule")
    cli(*LOCAL)
    old, new = facts()["Always use pnpm."], facts()["Use npm."]
    assert (old.state, new.state, new.conflicts) == ("active", "pending", (old.id,))


def test_the_library_says_the_cost_before_the_first_call(claude_session, model):
    claude_session.prompt(ASIDE)
    calls_so_far = []
    with asc.open_memory(PROJECT) as memory:
        preview = memory.preview_for_model("local", claude_session.uid, model="large")
        report = memory.learn_with_model(
            "local", model="large", announce=lambda _: calls_so_far.append(len(model.typed))
        )
    assert (calls_so_far, report.prompts_sent) == ([0], 1)
    assert list(preview.requests) == model.server.prompts
    assert model.server.requests[0].body["model"] == "large"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dry-run"], "--dry-run needs --using"),
        (["--context-tokens", "0"], "--context-tokens needs --using"),
        (["--using", "claude", "--from-summary", "x"], "not both"),
        (["--using", "claude", "--url", "http://127.0.0.1:1"], "--url needs --using local"),
        (["--using", "local"], "needs a model"),
    ],
)
def test_options_that_make_no_sense_are_refused(cli, claude_session, flags, message):
    claude_session.prompt(ASIDE)
    done = cli("memory", "learn", *flags, code=None)
    assert done.code in (1, 2)
    assert message in done.err


def test_learning_without_a_model_loads_no_backend(claude_session):
    claude_session.prompt(ASIDE)
    assert "agent_session_summarizers" not in modules_loaded_by("memory", "learn")


def test_no_hook_starts_a_model_even_after_one_was_used(cli, home, model, clis, monkeypatch):
    standins, writer = clis(), session(home, 1)
    writer.prompt(ASIDE)
    cli(*LOCAL)
    writer.prompt(RULE)
    for name in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"):
        event = {"hook_event_name": name, "session_id": writer.id, "cwd": PROJECT, "prompt": RULE}
        assert send_event(monkeypatch, event, "claude") == 0
    assert RULE in facts()
    assert model.typed == [ASIDE]
    assert not any(standin.calls for standin in standins)


def test_forgetting_a_model_s_fact_erases_the_request_in_its_words(cli, home, model):
    said = "use the zanzibar mirror, the main one is blocked"
    session(home, 1).prompt(said)
    model.finds(said, "Use the zanzibar mirror.")
    cli(*LOCAL)
    cli("memory", "forget", facts()["Use the zanzibar mirror."].id)
    assert b"zanzibar" not in stored_bytes(home)
