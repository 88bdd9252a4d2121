"""Show that a pass over many small sessions in one project folder takes linear time.

    python -m benchmarks.many_sessions [--sessions 20000] [COMMAND ...]

Each command runs once on all the sessions, and on a tenth of them twice before and twice after,
of which the mean counts. Every run has an empty data folder. Times are CPU seconds, workers
included. It exits 1 if a ratio is over 12.
"""

import argparse
import json
import resource
import sys
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from benchmarks.speed.bench import PRODUCT, SYSTEM_PATH
from benchmarks.speed.measure import Command, output_of
from benchmarks.speed.reading import MOST_FOR_TEN_TIMES

PROJECT = "/home/dev/shop"
START = datetime(2026, 1, 1, tzinfo=UTC)
SESSIONS_PER_RULE = 10
LINES = {
    "index": "index --format json",
    "learn": "memory learn --format json",
    "archive": "archive",
    "activity": "activity --since all",
    "export": "export --all --output tables",
    "search": "search --exact absent",
}
REPORTS_SESSIONS = ("index", "learn")


def write_session(folder: Path, number: int) -> None:
    """A prompt, a command with its output, and a reply. Some prompts state a rule of their own."""
    session_id = str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))
    rule = "" if number % SESSIONS_PER_RULE else f" Never edit module{number}.py."
    call = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash"}
    messages = [
        ("user", f"Find out why order {number} fails.{rule}"),
        ("assistant", [{**call, "input": {"command": f"pytest -k order{number}"}}]),
        ("user", [{"type": "tool_result", "tool_use_id": call["id"], "content": "1 passed"}]),
        ("assistant", [{"type": "text", "text": f"Order {number} passes here."}]),
    ]
    with (folder / f"{session_id}.jsonl").open("w") as file:
        for place, (role, content) in enumerate(messages):
            record = {
                "type": role,
                "uuid": f"{session_id}-{place}",
                "parentUuid": f"{session_id}-{place - 1}" if place else None,
                "sessionId": session_id,
                "cwd": PROJECT,
                "timestamp": (START + timedelta(minutes=number, seconds=place)).isoformat(),
                "message": {"role": role, "content": content},
            }
            print(json.dumps(record), file=file)


def make_home(home: Path, sessions: int) -> None:
    """A home with this many Claude Code sessions, all of one project."""
    folder = home / ".claude" / "projects" / PROJECT.replace("/", "-")
    folder.mkdir(parents=True)
    for number in range(sessions):
        write_session(folder, number)


def cpu_seconds(name: str, home: Path, sessions: int) -> float:
    """The CPU time of one command's first run."""
    data = tempfile.mkdtemp(dir=home)
    env = {"HOME": str(home), "PATH": SYSTEM_PATH, "AGENT_CONTEXT_DATA_DIR": data}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = output_of(Command([PRODUCT, *LINES[name].split()], env))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if name in REPORTS_SESSIONS and json.loads(printed)["sessions"] != sessions:
        raise SystemExit(f"`{name}` did not read all {sessions:,} sessions")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="COMMAND", help=f"any of: {', '.join(LINES)}")
    parser.add_argument("--sessions", type=int, default=20_000)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(LINES):
        parser.error(f"no such command: {', '.join(sorted(unknown))}")
    sizes, worst = (arguments.sessions // 10, arguments.sessions), 0.0
    print(f"| Command | {sizes[0]:,} sessions | {sizes[1]:,} | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        for size in sizes:
            make_home(Path(work, str(size)), size)
        for name in arguments.names or LINES:
            order = (sizes[0], sizes[0], sizes[1], sizes[0], sizes[0])
            times = [cpu_seconds(name, Path(work, str(size)), size) for size in order]
            many = times.pop(2)
            few = mean(times)
            worst = max(worst, many / few)
            print(f"| `{name}` | {few:.2f} s | {many:.1f} s | {many / few:.1f} |", flush=True)
    return int(worst > MOST_FOR_TEN_TIMES)


if __name__ == "__main__":
    sys.exit(main())
