"""Our own databases, with a cell changed or a byte of the file damaged."""

import os
import sqlite3
from contextlib import closing
from unittest.mock import patch

from agent_session_context.system.environment import Environment
from tests.fuzz.containers import mutate_file
from tests.fuzz.engine import Case, Target
from tests.fuzz.workbench import fresh_home, run, write
from tests.support.recordings import RECORDINGS

_RECORDING = "claude-v1"
_UID = RECORDINGS[_RECORDING].uid
_FEW_STEPS = (1, 1, 1, 2, 3)
_TEXTS = ("Always use pnpm, not npm.", "The cache is in a.py.", "Releases are on Friday.")


def _mutate(random, data):
    if random.random() < 0.6:
        return mutate_file(random, data)
    used = [place for place, byte in enumerate(data) if byte]  # most of a page is empty
    place = random.choice(used or [0])
    return data[:place] + random.choice((b"\xff", b"\0", random.randbytes(1))) + data[place + 1 :]


def _seed(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return [Case(os.path.relpath(path), path.read_bytes())]


def _restore(case):
    fresh_home(_RECORDING)
    write(case.label, case.data)


def _memory_seeds():
    fresh_home(_RECORDING)
    run("memory", "learn")
    for text in _TEXTS:
        run("memory", "add", text)
    first, second, third = _fact_ids()[:3]
    run("memory", "edit", first, "Always use yarn, not npm.")
    run("memory", "supersede", second, first)
    run("memory", "confirm", third)
    return _seed(Environment.load().data_dir / "memory.db")


def _fact_ids():
    listed = run("memory", "list", "--all", "--all-projects", "--format", "json")
    return [fact["id"] for fact in listed.get("facts", ())]


def _check_memory(case):
    _restore(case)
    run("doctor", "--agent", "pi", "--format", "json")
    for command in ("list", "review", "health", "export", "search npm", "learn", "add More"):
        run("memory", *command.split())
    run("inject")
    run("timeline", "cart.py", "--project", "/home/dev/shop")
    for fact_id in filter(str.isalnum, _fact_ids()[:3]):
        for command in ("why", "undo", "confirm"):
            run("memory", command, fact_id)
    run("memory", "forget", "--session", _UID)


def _coord(session, line):
    with patch.dict(os.environ, AGENT_NAME="claude", AGENT_SESSION_ID=session):
        run("coord", *line.split())


def _coord_seeds():
    fresh_home(_RECORDING)
    for line in (
        "claim a.py",
        "finding add Leak",
        "finding add Race",
        "task add Fix",
        "task add Go",
    ):
        _coord("one", line)
    for line in ("finding refute 1", "finding review 2", "task take 1"):
        _coord("two", line)
    return _seed(Environment.load().data_dir / "coord.db")


def _check_coord(case):
    _restore(case)
    run("doctor", "--agent", "pi", "--format", "json")
    for line in ("status", "status --format json", "finding list", "task list", "claim a.py"):
        _coord("three", line)
    for line in ("finding confirm 2", "task done 1", "task take"):
        _coord("two", line)
    for line in ("status", "release a.py"):
        _coord("one", line)
    run("inject")


def _index_seeds():
    fresh_home(_RECORDING)
    run("index")
    return _seed(next(Environment.load().cache_dir.rglob("*.db")))


def _check_index(case):
    _restore(case)
    assert "error" not in run("search", "cart", "--format", "json")
    run("search", "total")
    assert "error" not in run("index", "--format", "json")


TARGETS = {
    "memory-db": Target(_memory_seeds, _mutate, _check_memory, _FEW_STEPS),
    "coord-db": Target(_coord_seeds, _mutate, _check_coord, _FEW_STEPS),
    "index-db": Target(_index_seeds, _mutate, _check_index, _FEW_STEPS),
}
