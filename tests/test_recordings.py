"""Every recording gives its known answers, prints no planted text, and is left unchanged."""

import re
from collections import Counter

import pytest

from tests.support.recordings import RECORDINGS, fingerprint

CANARY = re.compile(r"CANARY\\?_(?:THINKING|RESULT|ASSISTANT|INJECTED|SUBAGENT|SUMMARY)")


@pytest.fixture(params=RECORDINGS)
def expected(request, recording):
    recording(request.param)
    return RECORDINGS[request.param].expected


def covers_undone(expected):
    """Claude Code's answers list every branch, and the others' only what survived."""
    return expected["uid"].startswith("claude:")


def unquoted(text):
    """`opencode run` wraps a prompt in quotes. A recording with a caution accepts either form."""
    text = text.strip()
    return text[1:-1].replace('\\"', '"') if text[:1] == text[-1:] == '"' else text


def test_prompts(cli, expected):
    prompts = cli.jsonl("prompts", expected["uid"], code=None)
    clean = unquoted if "caution" in expected else str

    def texts(kind, undone=False):
        return [clean(p["text"]) for p in prompts if (p["kind"], p["undone"]) == (kind, undone)]

    abandoned = expected.get("abandoned_prompts", [])
    gone = abandoned + expected.get("unrecorded_prompts", [])
    may_be_undone = expected.get("undone_prompts", [])
    assert texts("message") == [clean(text) for text in expected["prompts"] if text not in gone]
    assert [t for t in texts("message", undone=True) if t not in may_be_undone] == abandoned
    if "typed_in_dialogs" in expected:
        assert texts("feedback") == expected["typed_in_dialogs"]
    assert texts("goal") == ([expected["goal"]] if "goal" in expected else [])


def test_calls(cli, expected):
    loop = cli.json("loop", expected["uid"], code=None)
    alike = {"rejected": "interrupted"} if "caution" in expected else {}

    def pairs(calls):
        return [(call["name"], alike.get(call["status"], call["status"])) for call in calls]

    calls = [c for c in loop["tool_calls"] if covers_undone(expected) or not c["undone"]]
    assert pairs(c for c in calls if not c["nested"]) == pairs(expected["tool_calls"])
    assert bool(loop["warnings"]) == expected.get("warns", False)
    if nested := expected.get("nested_tool_calls"):
        # Some nested calls leave no record, so only the commands are certain to be found.
        certain = Counter(pairs(c for c in nested if c["name"] == "exec_command"))
        assert certain <= Counter(pairs(c for c in calls if c["nested"])) <= Counter(pairs(nested))


def test_changed_files(cli, expected):
    snapshot = cli.json("show", expected["uid"], code=None)
    changed = {False: set(), True: set()}
    for file in snapshot["files"]:
        facts = file["attributes"]
        if facts["action"] == "modified" and (covers_undone(expected) or not facts["undone"]):
            changed["subagent" in facts].add(file["label"])

    assert snapshot["session_uid"] == expected["uid"]
    assert changed[False] == set(expected.get("files_changed", ()))
    assert changed[True] == set(expected.get("subagent_files_changed", ()))
    inferred = {f["label"] for f in snapshot["files"] if f["evidence"] == "inferred"}
    assert inferred == set(expected.get("shell_files_changed", ()))


def test_views_hold_no_planted_text_and_write_nothing(cli, home, expected):
    before = fingerprint(home)
    for command in ("show", "prompts", "loop"):
        for output_format in ("text", "markdown", "json"):
            done = cli(command, expected["uid"], "--format", output_format, code=None)
            assert done.code in ((0, 3) if expected.get("warns") else (0,))
            assert not CANARY.search(done.out + done.err)
    assert fingerprint(home) == before


@pytest.mark.parametrize(
    ("name", "other"),
    [
        pytest.param(name, other, id=f"{name}-{place}")
        for name, case in RECORDINGS.items()
        for place, other in enumerate(case.expected.get("other_sessions", ()))
        if "prompts" in other and "uid" in other
    ],
)
def test_the_other_sessions_in_a_home(cli, recording, name, other):
    recording(name)
    prompts = cli.jsonl("prompts", other["uid"])
    assert [p["text"] for p in prompts if p["kind"] == "message"] == other["prompts"]
