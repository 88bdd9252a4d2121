"""Measure how time grows with the tears in one line, and with the size of one pasted prompt.

    python benchmarks/large_input.py

Each command runs in a process and an empty home of its own. Linux and macOS only.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SESSION = "c1a0de00-0000-4000-8000-000000000001"
PASTED = "The worker should never retry job #41, because its token is stale. It only logs.\n"
MB = 1_000_000
GROWTH = 8


def prompt(text: str, folder: Path) -> str:
    """Return Claude Code's record of a prompt."""
    message = {"role": "user", "content": text}
    return json.dumps(
        {"type": "user", "sessionId": SESSION, "cwd": str(folder), "message": message}
    )


def torn(count: int, folder: Path) -> str:
    """Return a line in which half a record stands before each whole one."""
    record = prompt(PASTED, folder)
    return (record[: len(record) // 2] + record) * count


def pasted(megabytes: int, folder: Path) -> str:
    """Return a prompt of this size."""
    return prompt(PASTED * (megabytes * MB // len(PASTED)), folder)


def seconds(command: str, make_line: Callable[[int, Path], str], size: int) -> float:
    """Return the CPU time of a command on a session of one line."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        path = home / ".claude" / "projects" / "shop" / f"{SESSION}.jsonl"
        path.parent.mkdir(parents=True)
        path.write_text(make_line(size, home) + "\n")
        event = {"hook_event_name": "Stop", "session_id": SESSION, "transcript_path": str(path)}
        before = os.times()
        done = subprocess.run(
            [sys.executable, "-m", "agent_session_context", *command.split()],
            input=json.dumps({**event, "cwd": name}),
            env={"HOME": name},
            cwd=home,
            capture_output=True,
            text=True,
        )
        after = os.times()
    if done.returncode not in (0, 3):
        raise SystemExit(f"{command} failed: {done.stderr}")
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def main() -> None:
    """Print each command's time on an input, and on one that is GROWTH times as large."""
    print(f"time for {GROWTH} times the input (quadratic would be {GROWTH**2})")
    for command, make_line, size, unit in (
        (f"prompts {SESSION}", torn, 2000, "tears"),
        (f"handoff {SESSION}", pasted, 12, "MB"),
        ("hook --agent claude", pasted, 12, "MB"),
    ):
        small, large = (seconds(command, make_line, size * times) for times in (1, GROWTH))
        times = f"{small:.2f} s for {size:,} {unit}, {large:.2f} s for {size * GROWTH:,}"
        print(f"{large / small:5.1f}  {command.split()[0]}: {times}")


if __name__ == "__main__":
    main()
