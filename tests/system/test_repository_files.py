"""A repository's files are a stranger's: the reader, and the small files that go through it."""

import os

import pytest

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.configuration import PROJECT_FILE, project_settings, user_settings
from agent_session_context.system.environment import Environment
from agent_session_context.system.git import branch_of, repository_of
from agent_session_context.system.repository_files import RefusedFile, read_text, real_path


@pytest.fixture
def repository(home):
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/.git/config").write_text("a token")
    (home / "shop/AGENTS.md").write_text("ours")
    (home / "shop-private").mkdir()
    (home / "shop-private/notes.md").write_text("private")
    return home / "shop"


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("../shop-private/notes.md", "outside the repository"),
        ("linked/notes.md", "outside the repository"),
        ("/dev/zero", "outside the repository"),
        (".git/config", "git's own folder"),
        ("gone.md", "leads nowhere"),
        ("pipe", "not a regular file"),
        (".", "not a regular file"),
    ],
)
def test_a_link_to_anything_but_a_file_of_the_repository_is_refused(repository, target, cause):
    (repository / "linked").symlink_to("../shop-private")
    os.mkfifo(repository / "pipe")
    (repository / "CLAUDE.md").symlink_to(target)
    with pytest.raises(RefusedFile, match=cause):
        read_text(repository / "CLAUDE.md", 1024, inside=repository)


@pytest.mark.parametrize("target", ["AGENTS.md", "../shop/AGENTS.md"])
def test_a_link_that_ends_inside_is_followed_even_in_a_linked_repository(home, repository, target):
    (repository / "CLAUDE.md").symlink_to(target)
    (home / "alias").symlink_to(repository)
    assert read_text(home / "alias/CLAUDE.md", 1024, inside=home / "alias") == "ours"


def test_a_large_file_is_refused_or_cut(repository):
    (path := repository / "big.md").write_text("a" * 1025)
    assert read_text(path, 1024, inside=repository, cut=True) == "a" * 1024
    with pytest.raises(RefusedFile, match="over 1 KiB"):
        read_text(path, 1024, inside=repository)


def test_an_endless_chain_of_links_is_an_ordinary_error(repository):
    for number in range(1500):
        (repository / f"{number}").symlink_to(f"{number + 1}")
    assert real_path(repository / "0").startswith(str(repository))
    with pytest.raises(OSError, match="symbolic links"):
        read_text(repository / "0", 1024, inside=repository)


def test_gits_files_bring_in_no_text_from_outside(home, repository):
    (home / "head").write_text("ref: refs/heads/private")
    (repository / ".git/HEAD").symlink_to(home / "head")
    (repository / ".git/commondir").symlink_to(home / "shop-private/notes.md")
    assert (repository_of(repository), branch_of(repository)) == (str(repository), None)


@pytest.mark.parametrize("claimed", ["../../shop-private/.git", "../.."])
def test_a_repository_cannot_claim_another_folder_as_its_project(repository, claimed):
    (repository / ".git/commondir").write_text(claimed)
    assert repository_of(repository) == str(repository)


def test_nor_can_it_pass_itself_off_as_a_worktrees_entry(home):
    (folder := home / "worktrees/shop").mkdir(parents=True)
    (folder / ".git").write_text("gitdir: .")
    (folder / "commondir").write_text("../..")
    assert repository_of(folder) == str(folder)


def test_only_the_users_own_configuration_may_be_a_link_to_elsewhere(home, repository):
    env = Environment.load()
    (home / "dotfile.yml").write_text("summarize: {timeout_seconds: 7}")
    env.config_dir.mkdir(parents=True)
    for link in (env.config_dir / "config.yml", repository / PROJECT_FILE):
        link.symlink_to(home / "dotfile.yml")
    assert user_settings(env).summarize.timeout_seconds == 7
    with pytest.raises(ConfigurationError, match="outside the repository"):
        project_settings(str(repository))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("- a\n" * 200_000, "over 1,000 values", id="many"),
        pytest.param("version: " + "1:" * 100_000 + "1", "over 1,000 characters", id="base 60"),
        pytest.param("version: " + "1:" * 400 + "1.5", "cannot be read", id="overflow"),
        pytest.param("? 0x" + "f" * 4000 + "\n: 1", "over 1,000 characters", id="huge key"),
        pytest.param("[" * 100_000, "cannot be read", id="deep"),
    ],
)
def test_a_projects_configuration_is_bounded(repository, text, cause):
    (repository / PROJECT_FILE).write_text(text)
    with pytest.raises(ConfigurationError, match=cause):
        project_settings(str(repository))
