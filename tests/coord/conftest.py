import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support.hooks import send_event


class Peer:
    """A session that runs `coord` commands and sends hook events, from its own folder."""

    def __init__(self, uid, folder, cli, capsys, monkeypatch):
        self.uid, self.folder, self.transcript = uid, folder, None
        self._cli, self._capsys, self._monkeypatch = cli, capsys, monkeypatch

    def __call__(self, *arguments, code=0):
        with self._monkeypatch.context() as patch:
            patch.chdir(self.folder)
            return self._cli("coord", *arguments, "--session", self.uid, code=code)

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--format", "json", code=code).out)

    def event(self, name, **fields):
        session = {"session_id": self.uid.partition(":")[2], "transcript_path": self.transcript}
        return {"hook_event_name": name, "cwd": str(self.folder), **session, **fields}

    def hook(self, name, **fields):
        """What the hook prints. It must exit 0, and no handler may fail unless `may_fail`."""
        event = self.event(name, **fields)
        answer = self.folder / "answer"
        with self._monkeypatch.context() as patch, answer.open("w") as stdout:
            patch.setenv("AGENT_CONTEXT_DEBUG", "" if fields.get("may_fail") else "1")
            patch.setattr(sys, "stdout", stdout)
            assert send_event(patch, event, self.uid.partition(":")[0]) == 0
        assert self._capsys.readouterr().err == ""
        return answer.read_text()

    def prompt(self, text="Carry on", **fields):
        return self.hook("UserPromptSubmit", prompt=text, **fields)

    def edit(self, path, **fields):
        """The warning that the model gets before this edit, or ""."""
        given = {"file_path": str(self.folder / path)}
        printed = self.hook("PreToolUse", tool_name="Edit", tool_input=given, **fields)
        if not printed:
            return ""
        answer = json.loads(printed)["hookSpecificOutput"]
        assert "permissionDecision" not in answer
        return answer["additionalContext"]

    def end(self):
        self.hook("SessionEnd")


@pytest.fixture(autouse=True)
def project(home, monkeypatch):
    folder = home / "shop"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def worktree(home, project):
    """A second checkout of the project, on the branch `tax`."""
    own, folder = project / ".git/worktrees/tax", home / "shop-tax"
    own.mkdir(parents=True)
    (own / "commondir").write_text("../..\n")
    (own / "HEAD").write_text("ref: refs/heads/tax\n")
    folder.mkdir()
    (folder / ".git").write_text(f"gitdir: {own}\n")
    return folder


@pytest.fixture(autouse=True)
def database(home, monkeypatch):
    monkeypatch.setenv("AGENT_CONTEXT_DATA_DIR", str(home / "data"))
    return home / "data/coord.db"


@pytest.fixture(autouse=True)
def no_agent_above(monkeypatch):
    """The tests may themselves be run by an agent, whose process is no test session's."""
    monkeypatch.setattr(
        "agent_session_context.features.coord.processes.agent_stamp", lambda agent: None
    )


@pytest.fixture
def wait(database):
    """Lets minutes pass, by moving every stored time back."""
    times = {
        "sessions": ("seen_at", "ended_at"),
        "edits": ("edited_at",),
        "claims": ("claimed_at", "expires_at"),
    }

    def minutes(count):
        with closing(sqlite3.connect(database)) as db, db:
            for table, columns in times.items():
                for column in columns:
                    db.execute(f"UPDATE {table} SET {column} = {column} - ?", [count * 60])

    return minutes


@pytest.fixture
def ann(project, cli, capsys, monkeypatch):
    return Peer("claude:ann", project, cli, capsys, monkeypatch)


@pytest.fixture
def bob(project, cli, capsys, monkeypatch):
    return Peer("codex:bob", project, cli, capsys, monkeypatch)


@pytest.fixture
def held(cli):
    """Who holds each claim that stands."""
    return lambda: {c["name"]: c["holder"] for c in cli.json("coord", "status")["claims"]}
