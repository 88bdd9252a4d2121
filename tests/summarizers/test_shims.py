"""On Windows, npm's `.cmd` shims are read and never run."""

import pytest

from agent_session_summarizers import Unavailable
from agent_session_summarizers.executables import find_windows_command
from tests.summarizers.standin import npm_shim


def test_the_program_behind_a_shim_is_run_directly(tmp_path):
    (tmp_path / "claude.cmd").write_text(npm_shim(r"node_modules\cli\claude.exe"), newline="\r\n")
    found = find_windows_command("claude", [str(tmp_path)])
    assert found == [str(tmp_path / "node_modules/cli/claude.exe")]


def test_a_script_is_run_by_the_node_beside_it_or_else_on_the_path(tmp_path, home):
    (tmp_path / "codex.cmd").write_text(npm_shim(r"..\my cli\codex.js", "node"), newline="\r\n")
    folders, script = [str(home), str(tmp_path)], str(tmp_path.parent / "my cli/codex.js")
    with pytest.raises(Unavailable, match=r"needs node\.exe"):
        find_windows_command("codex", folders)
    for folder in (home, tmp_path):
        (folder / "node.exe").touch()
        assert find_windows_command("codex", folders) == [str(folder / "node.exe"), script]


def test_a_wrapper_of_ones_own_is_refused(tmp_path):
    (tmp_path / "claude.cmd").write_text('SET ANTHROPIC_BASE_URL=x\n"%dp0%\\real.exe" %*\n')
    with pytest.raises(Unavailable, match="npm did not write"):
        find_windows_command("claude", [str(tmp_path)])
    (tmp_path / "claude.exe").touch()
    assert find_windows_command("claude", [str(tmp_path)]) == [str(tmp_path / "claude.exe")]


def test_the_current_folder_is_not_searched(tmp_path, home):
    (home / "claude.exe").touch()
    assert find_windows_command("claude", ["", ".", str(tmp_path)]) is None


def test_arguments_arrive_as_they_were_given(standin, ask):
    model = '"a b" & echo %PATH% ^| \\" é\nnext'
    cli = standin("answer({})")
    ask(cli, model=model)
    assert model in cli.calls[0]["argv"]
