import shutil
import subprocess

import pytest

from agent_session_context.system.projects import branch_of, project_of


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_worktrees_share_a_project_and_keep_their_branches(home):
    def git(*words):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
        subprocess.run(["git", *settings, *words], check=True, capture_output=True)

    git("init", "-b", "main", "shop")
    git("-C", "shop", "commit", "--allow-empty", "-m", "Start")
    git("-C", "shop", "worktree", "add", "-b", "fix/cart", "../beside")
    git("-C", "shop", "worktree", "add", "--detach", "../detached")
    folders = [home / "shop/gone/since", home / "beside", home / "detached"]
    assert set(map(project_of, folders)) == {str((home / "shop").resolve())}
    assert list(map(branch_of, folders)) == ["main", "fix/cart", None]


def test_a_dotfiles_repository_is_not_every_project(home):
    (home / ".git").mkdir()
    assert project_of(home / "notes", home) == str(home.resolve() / "notes")


def test_a_folder_from_another_machine_is_its_own_project():
    assert project_of("C:\\dev\\shop\\") == "C:\\dev\\shop"
    assert branch_of("C:\\dev\\shop") is None
