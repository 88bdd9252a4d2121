import os

import pytest
from markdown_it import MarkdownIt

import agent_session_context as asc
from tests.memory.remembering import RULE, TOKEN, session, store_file
from tests.support.records import write
from tests.support.terminal import at_terminal

MIGRATIONS = "Never edit a migration after it has been merged."
HABIT = "add a changelog entry"
LESSON = (
    'If `python seed.py` fails with "command not found: python", '
    "use `python3` in place of `python`: `python3 seed.py`."
)
SECTION = f"## From past sessions\n\n- {RULE}\n"


@pytest.fixture(autouse=True)
def project(home, monkeypatch):
    (folder := home / "shop").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def in_sessions(home, project):
    numbers = iter(range(1, 99))
    return lambda count: [session(home, n := next(numbers), n, project) for _ in range(count)]


def remember(*texts, **options):
    with asc.open_memory() as memory:
        return [memory.add(text, "rule", **options) for text in texts]


def suggested():
    return [line.text for line in asc.memory_suggest().lines]


def differences():
    found = asc.memory_suggest()
    clashes = [
        [(line.path, line.line) for line in (clash.first, clash.second)]
        for clash in found.contradictions
    ]
    return clashes, {gap.path: [line.line for line in gap.examples] for gap in found.gaps}


def fail_and_recover(sessions):
    for one in sessions:
        one.prompt(HABIT)
        one.shell("python seed.py", "zsh: command not found: python", 127)
        one.shell("python3 seed.py")


def test_lines_come_best_first_and_are_cited(cli, in_sessions):
    fail_and_recover(sessions := in_sessions(3))
    sessions[0].prompt(f"{RULE} Don't log request bodies.")
    for one in sessions:
        one.shell("make lint")
    lines = asc.memory_suggest().lines
    assert [(line.kind, line.unconfirmed) for line in lines] == [
        *(("rule", False), ("fix", False), ("command", False), ("rule", True))
    ]
    assert [lines[n].text for n in (0, 1, 3)] == [RULE, LESSON, "Add a changelog entry."]
    assert "`make lint`" in lines[2].text
    for line in lines:
        cli("inspect", line.source_refs[0])
    assert "unconfirmed: you said it in 3 sessions" in cli("memory", "suggest").out


def test_ten_at_most_with_room_for_the_commands(in_sessions):
    *_, last = remember(*(f"Never touch module m{number}x." for number in range(12)))
    for one in in_sessions(2):
        one.shell("make lint")
    with asc.open_memory() as memory:
        memory.confirm(last.id)
    lines = suggested()
    assert (len(lines), lines[0], lines[-1]) == (10, last.text, "Usual command: `make lint`.")


def test_what_is_rejected_global_doubted_or_an_agents_is_left_out(cli, monkeypatch):
    rejected, flagged = remember(RULE, MIGRATIONS)
    remember("Never use emojis.", everywhere=True)
    cli("memory", "reject", rejected.id)
    cli("memory", "flag", flagged.id)
    monkeypatch.setenv("CODEX_THREAD_ID", "abc")
    for kind in ("command", "fix", "note"):
        cli("memory", "add", "make deploy", "--kind", kind)
    assert cli("memory", "suggest").out.startswith("Nothing is worth adding")


@pytest.mark.parametrize(
    ("rule", "text", "is_said"),
    [
        (RULE, "* **Use pnpm**, not npm", True),
        (RULE, "- **Packages**: use pnpm for installs.", True),
        (RULE, "Run `pnpm lint`.", False),
        (RULE, "Use npm.", False),
        (RULE, f"<!--\n{RULE}\n-->", False),
        (MIGRATIONS, "Merged migrations must not be edited.", True),
        (MIGRATIONS, "Never edit a\nmigration once it is merged.", True),
        (MIGRATIONS, "## Never\n\n- Edit merged migrations", True),
        (MIGRATIONS, "Edit the migration, and have it merged.", False),
        ("Always run ruff before you commit.", "Before committing, run `ruff check`.", True),
        ("Always run ruff before you commit.", "Run mypy before you commit.", False),
        ("Always squash fixup commits.", "Do not squash fixup commits.", False),
    ],
)
def test_a_rule_that_a_file_has_in_other_words(project, rule, text, is_said):
    remember(rule)
    write(project / "CLAUDE.md", text)
    assert suggested() == ([] if is_said else [rule])


@pytest.mark.parametrize(
    ("command", "text", "is_said"),
    [
        ("make lint", "```sh\n$ make fmt && make lint  # both\n```", True),
        ("make lint", "Run make lint.", True),
        ("npm run test", "`npm test`", True),
        ("go test ./...", "~~~\ngo test -race ./store\n~~~", True),
        ("go test ./...", "`make test` runs them.", True),
        ("pnpm test", "`npm test`", False),
        ("just lint", "`just lint:docs`", False),
    ],
)
def test_a_command_that_a_file_has(project, in_sessions, command, text, is_said):
    for one in in_sessions(2):
        one.shell(command)
    write(project / "AGENTS.md", text)
    assert suggested() == ([] if is_said else [f"Usual command: `{command}`."])


def test_a_lesson_that_a_file_has(project, in_sessions):
    fail_and_recover(in_sessions(2))
    write(project / "AGENTS.md", "The code is in Python.")
    assert LESSON in suggested()
    write(project / "AGENTS.md", "There is no `python` here; call `python3`.")
    assert LESSON not in suggested()


def test_imports_and_the_users_own_file_count(home, project):
    remember(RULE, MIGRATIONS)
    write(project / "CLAUDE.md", "@docs/rules.md")
    write(project / "docs/rules.md", RULE)
    write(home / ".codex/AGENTS.md", MIGRATIONS)
    assert suggested() == []


def test_what_one_file_lacks_or_contradicts(cli, project):
    write(
        project / "CLAUDE.md",
        f"# Shop\nUse pnpm.\n\nClaude must keep money in cents.\n\n{MIGRATIONS}",
    )
    text = f"Codex must keep money in cents.\nUse npm.\n```\nmake lint\n```\nLog in with {TOKEN}."
    write(project / "AGENTS.md", text)
    clash = [("CLAUDE.md", 2), ("AGENTS.md", 2)]
    assert differences() == ([clash], {"CLAUDE.md": [6], "AGENTS.md": [4, 6]})
    printed = cli("memory", "suggest").out
    assert f"CLAUDE.md:6  {MIGRATIONS}" in printed
    assert TOKEN not in printed


@pytest.mark.parametrize("text", [None, "@AGENTS.md\n\nThink hard first.", "AGENTS.md"])
def test_a_link_or_an_import_lacks_nothing(project, text):
    write(project / "AGENTS.md", f"{RULE}\n{MIGRATIONS}")
    if text is None:
        (project / "CLAUDE.md").symlink_to("AGENTS.md")
    else:
        write(project / "CLAUDE.md", text)
    assert differences() == ([], {})


def test_long_files_that_differ_entirely_take_few_lines(cli, project):
    for name in ("CLAUDE", "AGENTS", "GEMINI"):
        write(project / f"{name}.md", "".join(f"- Tidy up {name[0]}{n}x\n" for n in range(300)))
    assert [gap.count for gap in asc.memory_suggest().gaps] == [300] * 3
    assert len(cli("memory", "suggest").out.splitlines()) < 25


def test_a_file_that_cannot_be_read_is_reported(cli, project):
    os.mkfifo(project / "AGENTS.md")
    assert "AGENTS.md was not read" in cli("memory", "suggest").err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_writing_keeps_every_other_byte(cli, project, encoding, newline):
    def stored(text):
        return text.replace("\n", newline).encode(encoding)

    real, before = project / "AGENTS.md", "# Café  \n\nBe brief."
    real.write_bytes(stored(before))
    real.chmod(0o640)
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    os.link(real, project / "GEMINI.md")
    remember(RULE)
    for outcome in ("Added 1 line", "Nothing to add"):
        assert outcome in cli("memory", "suggest", "--write", "CLAUDE.md", "--yes").out
        assert (project / "GEMINI.md").read_bytes() == stored(f"{before}\n\n{SECTION}")
    assert (project / "CLAUDE.md").is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


def test_later_lines_join_the_section_and_each_agents_file_gets_its_own(project):
    write(project / "AGENTS.md", f"{SECTION}\n# Notes\n")
    remember(RULE, MIGRATIONS)
    for name in ("AGENTS.md", "CLAUDE.md"):
        assert asc.memory_suggest(write=name).edit.written
    assert (project / "AGENTS.md").read_text() == f"{SECTION}- {MIGRATIONS}\n\n# Notes\n"
    assert {*(project / "CLAUDE.md").read_text().split("\n")} >= {f"- {RULE}", f"- {MIGRATIONS}"}


def test_nothing_is_written_unasked(cli, project):
    remember(RULE)
    done = cli("memory", "suggest", "--write", "AGENTS.md", code=1)
    assert f"+- {RULE}" in done.out
    assert "--yes" in done.err
    assert not cli.json("--demo", "memory", "suggest", "--write", "AGENTS.md", "-y")["edit"][
        "written"
    ]
    for answer, code in (("\n", 1), ("y\n", 0)):
        assert not (project / "AGENTS.md").exists()
        asked = [("Add these lines?", answer)]
        assert at_terminal("memory", "suggest", "--write", "AGENTS.md", answers=asked)[0] == code
    assert (project / "AGENTS.md").read_text() == SECTION


def test_a_change_during_the_question_is_not_overwritten(project):
    remember(RULE)
    with pytest.raises(asc.ConfigurationError, match="changed since"):
        asc.memory_suggest(write="A.md", confirm=lambda _: (project / "A.md").write_text("mine"))
    assert (project / "A.md").read_text() == "mine"


@pytest.mark.parametrize(("days", "repeats"), [(1, True), (0.001, False)])
def test_a_scripts_runs_are_no_repetition(home, project, days, repeats):
    prompt = "When is high tide?\nDo not add any emoji."
    for number in range(3):
        session(home, number, number * days, project).prompt(prompt)
    assert suggested() == ["Do not add any emoji."] * repeats


def test_only_the_person_writes_unconfirmed_lines(cli, project, in_sessions, monkeypatch):
    for one in in_sessions(3):
        one.prompt(HABIT)
    remember(RULE)
    command = ("memory", "suggest", "--write", "AGENTS.md", "--yes")
    monkeypatch.setenv("CODEX_THREAD_ID", "abc")
    assert "left out 1 unconfirmed line" in cli(*command).err
    assert (project / "AGENTS.md").read_text() == SECTION
    monkeypatch.delenv("CODEX_THREAD_ID")
    for _ in range(2):
        cli(*command)
    wanted = f"{SECTION}- Add a changelog entry. (unconfirmed)\n"
    assert (project / "AGENTS.md").read_text() == wanted


@pytest.mark.parametrize(
    "text",
    [
        "Read @~/notes.md and *@b.md* and \\@c.md first.",
        "Run `cat @docs/a.md` first.",
        "Stop <!-- here --> and `<!--` there <img src=x>",
        "``` and then @a.md `",
        "[hidden]: nowhere 'text'",
        "# Heading\u200b @a.md",
        "1. Numbered",
    ],
)
def test_recorded_text_stays_text(project, text):
    remember(text)
    for _ in range(2):
        asc.memory_suggest(write="CLAUDE.md")
    written = (project / "CLAUDE.md").read_text()
    *blocks, item = (t for t in MarkdownIt().parse(written) if t.nesting >= 0)
    opened = ["heading_open", "inline", "bullet_list_open", "list_item_open", "paragraph_open"]
    assert [token.type for token in blocks] == opened
    assert {token.type for token in item.children} <= {"text", "code_inline", "em_open", "em_close"}
    assert written.count("@") == written.count("\\@")
    assert "<!--" not in written


def test_files_that_are_refused(cli, home, project):
    remember(RULE)
    write(home / ".profile", "")
    (project / "GEMINI.md").symlink_to(home / ".profile")
    write(project / "open.md", "```\n")
    write(project / "wide.md", "Be brief.", encoding="utf-16-le")
    reasons = {
        home / ".claude/projects/x/memory/MEMORY.md": "Claude Code's store",
        store_file(home): "our own data",
        store_file(home).with_name("notes.md"): "our own data",
        "GEMINI.md": "outside the repository",
        "package.json": "not a Markdown file",
        "gone/AGENTS.md": "folder does not exist",
        "open.md": "not closed",
        "wide.md": "not text",
        ".": "not a regular file",
    }
    for file, reason in reasons.items():
        assert reason in cli("memory", "suggest", "--write", file, "--yes", code=1).err
    assert (home / ".profile").read_text() == ""
