import os
import re
import subprocess

import pytest

import agent_session_context as asc
from tests.support.platforms import posix_only
from tests.support.records import write
from tests.support.secrets import KEY
from tests.support.sessions import ClaudeSession, CodexSession

SOUND = """\
# Shop
Source is in `src/`, and `app/main.py:12` starts it. See [the guide](docs/a%20b.md#top).
Branch from `origin/main`, and/or use TCP/IP. Node.js/Next.js, github.com/a/b.git, `@scope/pkg`.
Call `GET /api/orders`, read [this](https://example.com/x.md) and [that](#shop).
Tests match `tests/**/*.py`; output goes to `dist/app.js`; name them like `path/to/file.py`.
```
cat gone/file.txt
```
"""


@pytest.fixture(autouse=True)
def project(home, monkeypatch):
    folder = home / "shop"
    write(folder / "src/app/main.py", "")
    write(folder / "docs/a b.md", "")
    monkeypatch.chdir(folder)
    return folder


def findings():
    return [(found.check, found.path, found.line) for found in asc.memory_health().findings]


def test_a_sound_file_has_no_findings(project):
    write(project / "AGENTS.md", SOUND)
    write(project / "GEMINI.md", SOUND)
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    write(project / "node_modules/x/AGENTS.md", "See `gone/file.py`.")
    assert findings() == []
    assert [file.path for file in asc.memory_health().files] == ["AGENTS.md", "GEMINI.md"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_faults_are_reported_by_file_and_line(cli, project, encoding):
    lines = ["See `src/gone.py`.", "", "[Guide](nowhere.md) and @lost.md", f"token: {KEY}"]
    lines += ["- Keep money in integer cents.", "* keep money in integer cents"]
    path = project / "src/CLAUDE.md"
    write(path, "\n".join(lines), encoding=encoding, newline="\r\n")
    before = path.read_bytes()
    wanted = [("dead_path", 1), ("dead_link", 3), ("dead_link", 3), ("secret", 4), ("duplicate", 6)]
    assert findings() == [(check, "src/CLAUDE.md", line) for check, line in wanted]
    assert KEY not in cli("memory", "health").out + cli("memory", "health", "-f", "json").out
    assert path.read_bytes() == before


@pytest.mark.parametrize(("count", "lines"), [(200, []), (201, [201])])
def test_claude_s_memory_file_is_loaded_only_in_part(home, project, count, lines):
    slug = re.sub("[^A-Za-z0-9]", "-", str(project))
    write(home / ".claude/projects" / slug / "memory/MEMORY.md", "x\n" * count)
    assert [line for check, _, line in findings() if check == "size"] == lines


def test_clashes_and_rules_that_are_repeated(home, project):
    write(project / "AGENTS.md", "# Shop\nAlways use npm.\n")
    os.utime(project / "AGENTS.md", (0, 0))
    ClaudeSession(home, cwd=project).prompt("Always use pnpm, never npm. Never use emojis.")
    CodexSession(home, cwd=project).prompt("Never use emojis.")
    clash, repeated = asc.memory_health().findings
    assert (clash.check, clash.line, "newer rule" in clash.message) == ("clash", 2, True)
    assert (repeated.check, len(repeated.source_refs)) == ("repeated_rule", 2)


@pytest.mark.parametrize("folder", ["examples/a", "tests/__fixtures__", "app-template", "testdata"])
def test_an_example_is_checked_only_for_secrets(home, project, folder):
    write(project / "AGENTS.md", "Keep money in integer cents.\n")
    lines = [
        f"token: {KEY}",
        "See `src/gone.py`.",
        "Keep money in integer cents.",
        "Always use npm.",
    ]
    write(project / folder / "AGENTS.md", "\n\n".join(lines))
    ClaudeSession(home, cwd=project).prompt("Always use pnpm, never npm.")
    assert findings() == [("secret", f"{folder}/AGENTS.md", 1)]


@posix_only("symbolic links")
def test_a_path_through_a_link_does_not_make_an_ignored_one_dead(project):
    subprocess.run(["git", "init", "-q", project], check=True)
    write(project / ".gitignore", "/var/\n")
    (project / "link").symlink_to("elsewhere")
    write(project / "AGENTS.md", "`var/shop.db`\n\n`link/gone.py`\n")
    assert findings() == [("dead_path", "AGENTS.md", 3)]


def test_a_path_that_no_checkout_need_have_is_not_dead(project):
    subprocess.run(["git", "init", "-q", project], check=True)
    write(project / ".gitignore", "/var/*.db\n.cache/\n")
    write(project / "src/.gitignore", "/local/\n")
    write(project / "src/cart_test.go", "")
    sound = "`./var/shop.db`, `.cache/`, `local/keys.json`, `.git/shop/`, `0/` and `_test.go`"
    write(project / "src/AGENTS.md", f"Mind {sound}.\n\n`var/shop.sql`\n\n`../../up/a.py`\n")
    assert findings() == [("dead_path", "src/AGENTS.md", 3), ("dead_path", "src/AGENTS.md", 5)]


def test_a_line_that_says_a_file_is_missing_has_no_dead_path(project):
    write(project / "AGENTS.md", 'If `bin/tide.sh` fails with "no such file", use `tide`.\n')
    assert findings() == []


def test_what_cannot_be_read_is_a_finding(project):
    os.mkfifo(project / "AGENTS.md")
    (project / "CLAUDE.md").symlink_to("gone")
    assert findings() == [("unreadable", "AGENTS.md", None), ("unreadable", "CLAUDE.md", None)]


def test_the_demo_has_findings(cli):
    found = cli.json("--demo", "memory", "health")["findings"]
    assert {finding["check"] for finding in found} == {"clash", "dead_path", "dead_link"}
