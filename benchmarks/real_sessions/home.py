"""Lay out the sessions that a public repository recorded with Entire as a home folder.

Run `python -m benchmarks.real_sessions.home GIT_DIR HOME`.
Each session is taken at its longest checkpoint.
"""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

BRANCH = "entire/checkpoints/v1"


def blobs(git_dir: str) -> Iterator[bytes]:
    listing = subprocess.run(
        ["git", "-C", git_dir, "ls-tree", "-r", BRANCH], capture_output=True, text=True
    ).stdout
    for digest in dict.fromkeys(
        line.split()[2] for line in listing.splitlines() if line.endswith("full.jsonl")
    ):
        done = subprocess.run(
            ["git", "-C", git_dir, "cat-file", "blob", digest], capture_output=True
        )
        if not done.returncode:  # a partial clone lacks its largest files
            yield done.stdout


def records(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if isinstance(record, dict):
            yield record


def place(data: bytes) -> str | None:
    """Where Claude Code, Codex or Copilot CLI would keep this transcript; None for any other."""
    lines = data.split(b"\n")
    for record in records(lines[:1]):
        if record.get("type") == "session_meta":
            meta = record["payload"]
            stamp = meta["timestamp"][:19]
            day, time = stamp[:10].replace("-", "/"), stamp.replace(":", "-")
            return f".codex/sessions/{day}/rollout-{time}-{meta['id']}.jsonl"
        if record.get("type") == "session.start":
            return f".copilot/session-state/{record['data']['sessionId']}/events.jsonl"
    first = next((r for r in records(lines) if r.get("cwd") and r.get("sessionId")), None)
    last = next((r for r in records(reversed(lines)) if r.get("sessionId")), None)
    if first and last and "REDACTED" not in last["sessionId"]:
        folder = "".join(c if c.isalnum() else "-" for c in first["cwd"])
        return f".claude/projects/{folder}/{last['sessionId']}.jsonl"
    return None


def lay_out(git_dir: str, home: str) -> None:
    skipped = 0
    for data in blobs(git_dir):
        if not (relative := place(data)):
            skipped += 1
            continue
        path = Path(home, relative)
        if not path.exists() or path.stat().st_size < len(data):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    files = list(Path(home).rglob("*.jsonl"))
    size = sum(file.stat().st_size for file in files)
    print(f"{len(files)} sessions, {size / 1e6:.0f} MB, {skipped} files in other layouts")


if __name__ == "__main__":
    lay_out(*sys.argv[1:])
