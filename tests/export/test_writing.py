"""An export never harms a store, and never leaves half a file in place of a good one."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from agent_session_context.features.export import writers
from tests.support.cli import COMMAND, spawn
from tests.support.recordings import fingerprint

LINES = ["latest -o out/a.html", "--all -o out", "--all -o out -f parquet"]
each_line = pytest.mark.parametrize("line", LINES)
# The real command, killed when it has written a draft and is about to make it last.
KILLED = (
    "import os, signal, sys; from agent_session_context.cli.app import run;"
    "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL); run(sys.argv[1:])"
)
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=1m none out || exit 77
cp -R good/. out
cat /dev/zero > out/filler 2> /dev/null
"$@"; echo "$?"
rm out/filler
cp -R out after
"$@" 2> /dev/null; echo "$?"
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, modes and links")


@pytest.fixture(autouse=True)
def session(claude_session):
    claude_session.prompt("Go")
    claude_session.shell("ls")
    return claude_session


def contents(folder):
    return {path.relative_to(folder): digest for path, digest in fingerprint(folder).items()}


@each_line
def test_a_kill_keeps_the_good_files_and_the_next_run_replaces_them(cli, home, session, line):
    cli("export", *line.split())
    good = contents(home / "out")
    session.shell("pwd")

    killed = subprocess.run([sys.executable, "-c", KILLED, "export", *line.split()], timeout=120)
    assert killed.returncode == -signal.SIGKILL
    assert contents(home / "out").items() > good.items()

    cli("export", *line.split())
    exported = {path: d for path, d in contents(home / "out").items() if path.suffix != ".tmp"}
    assert exported.keys() == good.keys()
    assert exported != good


@each_line
def test_a_full_disk_keeps_the_good_files(cli, home, session, line):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("a small disk needs Linux's user namespaces")
    cli("export", *line.split())
    (home / "out").rename(home / "good")
    (home / "out").mkdir()
    for number in range(100):
        session.shell(f"make {number}")

    command = [*unshare, "sh", "-c", ON_A_SMALL_DISK, "sh", *COMMAND, "export", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["1", "0"], done
    (error,) = done.stderr.splitlines()
    assert "No space left on device" in error
    assert contents(home / "after") == contents(home / "good")


def test_two_exports_to_one_file_do_not_mix(cli, home):
    with writers.writing(home / "a.md") as stream:
        cli("export", "-o", "a.md")
        stream.write(b"slower")
    assert (home / "a.md").read_text() == "slower"


def test_a_copied_transcript_is_never_replaced(cli, home, session):
    copy = home / session.path.name
    copy.write_bytes(session.path.read_bytes())
    assert "own record" in cli("export", copy, "-f", "atif", "-o", copy, code=1).err
    assert copy.read_bytes() == session.path.read_bytes()


def test_only_a_masked_export_is_for_others_to_read(cli, home):
    (home / "ordinary").touch()
    cli("export", "-o", "masked.md")
    cli("export", "-o", "exact.md", "--no-redact")
    assert (home / "masked.md").stat().st_mode == (home / "ordinary").stat().st_mode
    assert stat.S_IMODE((home / "exact.md").stat().st_mode) == 0o600


def test_a_pipe_is_written_and_not_replaced(home):
    os.mkfifo(home / "pipe")
    with open(os.open(home / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert spawn("export", "-f", "markdown", "-o", "pipe").code == 0
        assert reader.read().startswith(b"# Go")
