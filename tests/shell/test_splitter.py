"""The quick splitter, by itself and against the parser that the gates use."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_session_context.shell.command import Script
from agent_session_context.shell.parser import parse_script
from agent_session_context.shell.paths import Roots
from agent_session_context.shell.purposes import essential_words, only_looks, purpose_of
from agent_session_context.shell.splitter import split
from agent_session_context.system.deadline import Deadline

COMMIT = "git commit -m \"$(cat <<'EOF'\nDon't round (twice); pytest passes\nEOF\n)\" && git push"
LINES = {
    "cd api && CI=1 uv run pytest -x 2>&1 | tail -3": ["pytest -x", "tail -3"],
    ".venv/bin/python -m pytest": ["pytest"],
    "bash -lc 'cd api; timeout 60 go test ./...'": ["go test ./..."],
    "cat > t.py <<'EOF'\nimport os; rm -rf x\nEOF\npytest -q": ["cat", "pytest -q"],
    "bash <<EOF\nmake lint\nEOF": ["make lint"],
    "# it's the suite\nnpm test \\\n  -- --grep 'a | b'": ["npm test -- --grep a | b"],
    "(cd web && npm ci) || echo no; ls": ["npm ci", "echo no", "ls"],
    "for f in a b; do ruff check a.py; done": ["ruff check a.py"],
    "if make check; then echo fine; fi": ["make check", "echo fine"],
    "case x in a) tox;; *) nox;; esac": ["tox", "nox"],
    "docker compose exec app pytest": ["pytest"],
    "": [],
}


def words(command):
    return " ".join((command.program, *command.args))


@pytest.mark.parametrize("line", LINES)
def test_a_line_gives_commands_that_the_parser_finds_too(line):
    commands = [words(segment.command) for segment in split(line)]
    parsed, _ = parse_script(Script(line, "/shop"), Roots("/home", None, None), Deadline(60))
    assert commands == LINES[line]
    assert set(commands) <= set(map(words, parsed))


def test_a_message_in_a_substitution_is_one_word():
    assert [segment.command.args[0] for segment in split(COMMIT)] == ["commit", "push"]


@pytest.mark.parametrize(
    ("line", "reported"),
    [
        ("a && b", "a b"),
        ("a && b | c", "a c"),
        ("a; b", "b"),
        ("a || b", "b"),
        ("a || exit 1; b", "a exit b"),
        ("set -e\na\nb", "a b"),
        ("set -o pipefail; a | b", "a b"),
        ("(a && b) | c", "c"),
        ("bash -c 'a && b' | c", "c"),
        ("a && b &", ""),
        ("! a", ""),
    ],
)
def test_which_commands_decide_the_exit_status(line, reported):
    assert [s.command.program for s in split(line) if s.is_reported] == reported.split()


def test_a_subshell_keeps_its_change_of_folder_to_itself():
    assert [s.command.cwd for s in split("cd a && (cd b; x); y")] == ["a/b", "a"]


@given(st.text("ab $()'\"`<>|&;\n\\{}#=E", max_size=60))
def test_any_text_is_split_without_an_error(text):
    assert all(segment.command.program or segment.command.outputs for segment in split(text))


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("uv run pytest -x", "test"),
        ("npm run test:unit", "test"),
        ("./gradlew clean test", "test"),
        ("mise run test", "test"),
        ("brandnew run test", "test"),
        ("pnpm --filter web exec vitest", "test"),
        ("bash scripts/run-tests.sh", "test"),
        ("cargo clippy", "lint"),
        ("npx tsc --noEmit", "typecheck"),
        ("pnpm check-types", "typecheck"),
        ("ruff format", "format"),
        ("make -j4", "build"),
        ("make wheel", "build"),
        ("./ci.sh", "check"),
        ("pnpm dev", "run"),
        ("npm ci", None),
        ("exit $BUILD_STATUS", None),
        ("pip install pytest", None),
        ("mkdir build", None),
        ("golangci-lint version", None),
        ("pytest --collect-only", None),
        ("gh pr checks", None),
        ("git commit -m 'fix; pytest passes'", None),
        ("cat > notes <<EOF\npytest\nEOF", None),
        ("test -f setup.py", None),
    ],
)
def test_what_a_command_is_for(line, kind):
    (segment,) = split(line)
    assert purpose_of(essential_words(segment.command)).kind == kind


@pytest.mark.parametrize(
    ("line", "looks"),
    [
        ("git -C api log | grep fix > /dev/null", True),
        ("sed -n 1,9p a.py", True),
        ("find . -iname '*.py'", True),
        ("echo x > .env", False),
        ("find . -name '*.pyc' -delete", False),
        ("sed -Ei s/a/b/ a.py", False),
    ],
)
def test_a_command_that_writes_does_more_than_look(line, looks):
    assert all(only_looks(segment.command) for segment in split(line)) == looks
