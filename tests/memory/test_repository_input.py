"""Skills and instruction files of a repository: from inside it, and within limits."""

import os

import pytest

import agent_session_context as asc
from agent_session_context.features.memory.injection import skills
from tests.support.records import write

RULE = "Always use pnpm, never npm."


@pytest.fixture(autouse=True)
def project(home, monkeypatch):
    (folder := home / "shop").mkdir()
    monkeypatch.chdir(folder)
    return folder


def skill(path, name="deploy", head="triggers: go live"):
    return write(path, f"---\nname: {name}\n{head}\n---\nTag first.\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def offered(task="go live"):
    return [item.name for item in asc.inject(task).items if item.section == "skills"]


@pytest.mark.parametrize("linked", ["", "skills", "skills/ship", "skills/ship/SKILL.md"])
def test_no_skill_comes_from_outside(cli, home, project, linked):
    skill(home / "private/skills/ship/SKILL.md")
    link(project / ".claude" / linked, home / "private" / linked)
    done = cli("inject", "--task", "go live")
    assert (done.out, "outside the repository" in done.err) == ("", True)


@pytest.mark.parametrize(("target", "names"), [("docs/ship.md", ["deploy"]), (".env", [])])
def test_a_link_inside_is_followed_to_markdown_only(project, target, names):
    link(project / ".claude/skills/ship/SKILL.md", skill(project / target))
    assert offered() == names


@pytest.mark.parametrize("at_home", [False, True])
def test_the_users_own_files_may_be_links_to_anywhere(home, tmp_path, monkeypatch, at_home):
    link(home / ".claude/skills/ship/SKILL.md", skill(tmp_path / "ship.md"))
    link(home / ".claude/CLAUDE.md", write(tmp_path / "claude.md", "Be brief."))
    link(home / "AGENTS.md", write(tmp_path / "agents.md", "Be kind."))
    if at_home:
        monkeypatch.chdir(home)
    assert offered() == ["deploy"]
    health = asc.memory_health()
    assert (len(health.files), health.findings) == (1 + at_home, ())


@pytest.mark.parametrize("glob", ["{a," * 30 + "*.tf" + "}" * 30, "{src,infra}/{a,b}/*.{yml,tf}"])
def test_braces_are_expanded(project, glob):
    skill(project / ".claude/skills/ship/SKILL.md", head=f"paths:\n  - {glob}")
    assert (offered("Fix infra/b/main.tf"), offered("Fix infra/c/main.py")) == (["deploy"], [])


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("src/*.ts", "src/a.ts", True),
        ("src/*.ts", "src/a/b.ts", False),
        ("src/**/*.ts", "src/a.ts", True),
        ("app/[id]/*.ts", "app/i/a.ts", False),
        ("infra", "infra/a/main.tf", True),
    ],
)
def test_paths_match_as_claims_do(project, glob, path, matches):
    skill(project / ".claude/skills/ship/SKILL.md", head=f"paths:\n  - {glob}")
    assert bool(offered(f"Fix {path}")) == matches


@pytest.mark.parametrize(
    "head",
    ["paths:\n  - " + "{a,b}" * 60, "paths: " + "{" * 100_000, "triggers: " + "a," * 50_000],
    ids=["product", "unclosed", "many"],
)
def test_an_oversized_skill_is_cut_with_a_warning(cli, home, project, head):
    skill(project / ".claude/skills/odd/SKILL.md", "odd", head)
    skill(home / ".claude/skills/ship/SKILL.md")
    done = cli("inject", "--task", "go live with infra/main.tf")
    assert ("deploy" in done.out, "only some are used" in done.err) == (True, True)


def test_a_repositorys_skills_use_up_only_their_own_budget(cli, home, project, monkeypatch):
    for number in range(20):
        write(project / f".claude/skills/{number}/SKILL.md", "a" * 300_000)
    skill(home / ".claude/skills/ship/SKILL.md")
    done = cli("inject", "--task", "go live")
    assert ("deploy" in done.out, "limit of 4 MiB" in done.err) == (True, True)
    monkeypatch.setattr(skills, "_REPOSITORY_SECONDS", -1)
    done = cli("inject", "--task", "go live")
    assert ("deploy" in done.out, "used up the time" in done.err) == (True, True)


@pytest.mark.parametrize(("folder", "is_given"), [("shop/docs", False), ("private", True)])
@pytest.mark.parametrize("is_imported", [False, True])
def test_only_instructions_from_inside_count_as_said(home, project, folder, is_given, is_imported):
    with asc.open_memory() as memory:
        memory.add(RULE, "rule")
    link(project / "linked", write(home / folder / "rules.md", RULE).parent)
    if is_imported:
        write(project / "CLAUDE.md", "@CLAUDE.md @linked/rules.md")
    else:
        link(project / "CLAUDE.md", "linked/rules.md")
    assert [item.text for item in asc.inject().items] == [RULE] * is_given


def test_health_shows_nothing_of_a_file_outside(cli, home, project):
    link(project / "src/CLAUDE.md", write(home / "diary.md", "See `affairs/private.py`."))
    out = cli("memory", "health").out
    assert ("outside the repository" in out, "affairs" in out) == (True, False)


def test_health_stops_at_a_depth(project):
    os.makedirs(project.joinpath(*"d" * 120))
    assert "folders were looked at" in asc.memory_health().warnings[0]


def test_health_says_when_time_ran_out_and_still_checks_the_users_file(home, project, monkeypatch):
    write(project / "CLAUDE.md", "[a](gone.md)")
    write(home / ".claude/CLAUDE.md", "[b](lost.md)")
    monkeypatch.setattr("agent_session_context.features.memory.health._SECONDS", -1)
    health = asc.memory_health()
    assert {found.check for found in health.findings} == {"unreadable", "dead_link"}
    assert "only in part" in health.warnings[0]
