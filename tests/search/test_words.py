"""Which words, names, hashes and titles find a passage, from the index and from a scan alike."""

import json
import re
import unicodedata

import pytest

import agent_session_context as asc
from agent_session_context.features.search import indexing, ranking
from tests.support.sessions import START, ClaudeSession

HASH = "4f1c9ae27b03d58866aa10c2f7e94b5d0c3318ed"


@pytest.fixture(autouse=True, params=["indexed", "scanned"])
def way(request, monkeypatch):
    if request.param == "scanned":
        monkeypatch.setattr(indexing, "SEARCH_BYTES", 0)


def highlighted(query, **options):
    hits = asc.search_sessions(query, **options).hits
    return [hit.snippet[start:end] for hit in hits for start, end in hit.highlights]


@pytest.mark.parametrize(
    ("query", "text", "shown"),
    [
        ("ParseCoupon_Empty", "FAIL TestParseCoupon_EmptyCode", "ParseCoupon_Empty"),
        ("coupon_empty", "FAIL TestParseCoupon_EmptyCode", "Coupon_Empty"),
        ("cart_addItem", "def test_cart_addItemTwice", "cart_addItem"),
        (HASH, f"[main {HASH[:7]}] Round once", HASH[:7]),
        (HASH[:7], f"commit {HASH}", HASH),
        (HASH[:12].upper(), f"commit {HASH}", HASH),
        ("مدرسة", "في مَدْرَسَة كبيرة", "مَدْرَسَة"),
        ("مَدْرَسَة", "في مدرسة كبيرة", "مدرسة"),
        ("שלום", "אמר שָׁלוֹם לכולם", "שָׁלוֹם"),
        ("καλαθι", "το Καλάθι άδειασε", "Καλάθι"),
        ("замок", "старый за\u0301мок", "за\u0301мок"),
        ("किताब", "यह किताबी नहीं", "किताबी"),
        ("naïve", "a nai\u0308ve guess", "nai\u0308ve"),
        ("ตะกร้า", "แก้ไขตะกร้าสินค้าให้หน่อย", "ตะกร้า"),
        ("ພາສາ", "ຂ້ອຍຮຽນພາສາລາວ", "ພາສາ"),
        ("ខ្មែរ", "ខ្ញុំរៀនភាសាខ្មែរនៅផ្ទះ", "ខ្មែរ"),
        ("မြန်မာ", "ကျွန်တော်မြန်မာစကားပြောသည်", "မြန်မာ"),
        ("バグ", "このﾊﾞｸﾞを直す", "ﾊﾞｸﾞ"),
        (
            "결제",
            unicodedata.normalize("NFD", "카드결제오류"),
            unicodedata.normalize("NFD", "결제"),
        ),
    ],
)
def test_another_way_of_writing_it_is_found(claude_session, query, text, shown):
    claude_session.prompt("go")
    claude_session.reply(text)
    claude_session.reply(f"ParseOrder {HASH[:6]}00 วันนี้อากาศดีมาก ハク")
    assert highlighted(query) == [shown]


def test_hashes_that_only_begin_alike_differ(claude_session):
    claude_session.prompt(f"commit {HASH[:9]}{'0' * 31}")
    assert highlighted(HASH) == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("invocie", "invoice"),
        ("Shiping", "shipping"),
        ("warehose", "warehouse"),
        ("elefant", "elephant"),
        ("graphana", "grafana"),
        ("discoumt", "discount"),
        ("ocassion", "occasion"),
        ("корзниа", "корзина"),
    ],
)
def test_a_misspelling_is_corrected_and_said(cli, claude_session, typed, meant):
    claude_session.prompt("go")
    claude_session.reply(f"about the {meant} today")
    assert cli.json("search", typed)["corrections"] == [{"typed": typed, "searched": meant}]
    assert highlighted(typed) == [meant]
    assert f'"{typed}"; searched for "{meant}"' in cli("search", typed).out


@pytest.mark.parametrize(
    "query", ["trail", "cast", "getUsre", "invocie_id", "invocie2", '"invocie"', "peaceful"]
)
def test_a_word_that_exists_or_a_name_is_left_alone(claude_session, query):
    claude_session.prompt("trial trial trail cats getUser invoice_id invoice2 invoice place")
    assert asc.search_sessions(query).corrections == ()


@pytest.mark.parametrize("query", ["refused", "Carts", "resorted", "stimulate", "metre"])
def test_a_real_word_that_no_session_holds_is_not_corrected(claude_session, query):
    claude_session.prompt("reused charts restored simulate meter")
    found = asc.search_sessions(query)
    assert (found.corrections, found.hits) == ((), ())


def test_hits_that_lack_a_word_come_with_a_warning(claude_session):
    claude_session.prompt("the invoice is late")
    warning = 'no session that was searched holds "refused"'
    assert asc.search_sessions("invocie refused").warnings[-1] == warning
    assert "holds" not in str(asc.search_sessions("late invocie").warnings)


def test_no_word_of_a_deleted_session_is_offered(claude_session, codex_session):
    claude_session.prompt("invoice")
    codex_session.prompt("go")
    assert highlighted("invocie")
    claude_session.path.unlink()
    assert asc.search_sessions("invocie").corrections == ()


@pytest.mark.parametrize("exact", [False, True])
def test_a_title_is_a_hit_if_nothing_else_says_it(claude_session, exact):
    claude_session.prompt("fix the totals")
    claude_session.title("Walrus totals")
    [hit] = asc.search_sessions("walrus", exact=exact).hits
    assert (hit.role, hit.snippet, hit.highlights) == ("title", "Walrus totals", ((0, 6),))
    assert hit.source_refs == asc.prompts(claude_session.uid)[0].source_refs
    assert [hit.role for hit in asc.search_sessions("totals", exact=exact).hits] == ["user"]
    assert highlighted("walrus", exact=exact, roles="user") == []
    assert highlighted("walrsu", exact=exact) == ([] if exact else ["Walrus"])


@pytest.mark.parametrize("exact", [False, True])
def test_a_new_name_is_found_though_the_transcript_is_unchanged(home, codex_session, exact):
    codex_session.prompt("go")
    for name, expected in (("Walrus", ["Walrus"]), ("Something else", [])):
        row = {"id": codex_session.id, "thread_name": name}
        (home / ".codex/session_index.jsonl").write_text(json.dumps(row) + "\n")
        assert highlighted("walrus", exact=exact) == expected


def test_an_old_answer_made_of_common_words_comes_first(home):
    ClaudeSession(home, "old", start=START.replace(year=2020)).prompt("cache branch")
    busy = ClaudeSession(home, "busy")
    busy.prompt("go")
    for word in ("cache", "branch"):
        for _ in range(3):
            busy.assistant(*[{"type": "text", "text": word}] * (ranking.MOST_RANKED // 2))
            busy.reply("so")
            busy.reply("then")
    found = asc.search_sessions("cache branch", by_session=True)
    assert found.hits[0].snippet == "cache branch"


@pytest.fixture
def crowd(home):
    loud = ClaudeSession(home, "loud", start=START.replace(day=9))
    for number in range(30):
        loud.prompt(f"walrus number {number}")
    for number in range(3):
        quiet = ClaudeSession(home, f"quiet-{number}")
        quiet.prompt("go")
        quiet.reply("there is a walrus in here")
    return loud


def test_one_session_does_not_fill_the_page(crowd):
    hits = asc.search_sessions("walrus").hits
    assert (hits[0].session_uid, len({hit.session_uid for hit in hits})) == (crowd.uid, 4)
    assert len(asc.search_sessions("walrus", limit=0).hits) == 33


@pytest.mark.parametrize("flags", [[], ["--exact"]])
def test_by_session_counts_sessions(cli, crowd, flags):
    line = ["search", "walrus", "--by-session", "--limit", 2, *flags]
    found = cli.json(*line)
    assert [(one["matches"], len(one["hits"])) for one in found["sessions"]] == [(30, 3), (1, 1)]
    assert found["hits"] == [one["hits"][0] for one in found["sessions"]]
    assert found["more"]
    assert f"{crowd.uid} · 30 hits" in cli(*line).out


@pytest.mark.parametrize(
    ("name", "file", "title"),
    [
        ("copilot-basic", "workspace.yaml", r"(?m)(?<=^name: )"),
        ("grok-basic", "summary.json", r'(?<="generated_title": ")'),
    ],
)
def test_a_new_name_beside_the_transcript_is_found(home, recording, name, file, title):
    recording(name)
    assert highlighted("walrus") == []
    path = next(home.rglob(file))
    text, changes = re.subn(title, "Walrus ", path.read_text("utf-8"))
    path.write_text(text, "utf-8")
    assert (changes, highlighted("walrus")) == (1, ["Walrus"])
