"""Measure how time grows with a session's tears, tasks, blocks and pasted text.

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
COMMANDS = (
    *(f"{name} {SESSION}" for name in ("prompts", "show", "inspect", "loop", "handoff")),
    *(f"summarize {SESSION} --dry-run", f"export {SESSION} --format atif"),
    *("activity --since all", "index", "memory learn", "hook --agent claude"),
)


def prompt(content: object, folder: Path) -> str:
    """Return Claude Code's record of a prompt, or of a tool's result."""
    return record("user", content, folder)


def record(role: str, content: object, folder: Path, **fields: object) -> str:
    """Return Claude Code's record of a message."""
    message = {"role": role, "content": content}
    where = {"sessionId": SESSION, "cwd": str(folder)}
    return json.dumps({"type": role, **where, "message": message, **fields})


def tasks(count: int, folder: Path) -> str:
    """Return a prompt, and then this many calls of TaskCreate with their results."""
    lines = [prompt(PASTED, folder)]
    for number in map(str, range(1, count + 1)):
        task = {"subject": f"Job {number}"}
        call = {"type": "tool_use", "id": number, "name": "TaskCreate", "input": task}
        text = f"Task #{number} created successfully"
        result = {"type": "tool_result", "tool_use_id": number, "content": text}
        lines.append(record("assistant", [call], folder))
        lines.append(record("user", [result], folder, toolUseResult={"task": {"id": number}}))
    return "\n".join(lines)


def blocks(count: int, folder: Path) -> str:
    """Return a prompt of this many text blocks."""
    return prompt([{"type": "text", "text": f"Line {n}"} for n in range(count)], folder)


def torn(count: int, folder: Path) -> str:
    """Return a line in which half a record stands before each whole one."""
    line = prompt(PASTED, folder)
    return (line[: len(line) // 2] + line) * count


def pasted(megabytes: int, folder: Path) -> str:
    """Return a prompt of this size."""
    return prompt(PASTED * (megabytes * MB // len(PASTED)), folder)


def seconds(command: str, make_text: Callable[[int, Path], str], size: int) -> float:
    """Return the CPU time of a command on a home with one session."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        path = home / ".claude" / "projects" / "shop" / f"{SESSION}.jsonl"
        path.parent.mkdir(parents=True)
        path.write_text(make_text(size, home) + "\n")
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
    sizes = ((torn, 2000, "tears"), (tasks, 2000, "tasks"), (blocks, 10_000, "blocks"))
    for command, make_text, size, unit in (
        *((command, *size) for size in sizes for command in COMMANDS),
        (f"handoff {SESSION}", pasted, 12, "MB"),
        ("hook --agent claude", pasted, 12, "MB"),
    ):
        small, large = (seconds(command, make_text, size * times) for times in (1, GROWTH))
        times = f"{small:.2f} s for {size:,} {unit}, {large:.2f} s for {size * GROWTH:,}"
        print(f"{large / small:5.1f}  {command.split()[0]}: {times}")


if __name__ == "__main__":
    main()
