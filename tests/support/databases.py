"""OpenCode's and Devin's databases, to be written row by row."""

import json
import sqlite3
from contextlib import closing

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.readers.registry import reader_for
from agent_session_context.system.environment import Home

START = 1_790_000_000


def cell(value):
    return json.dumps(value) if isinstance(value, dict | list) else value


def run_sql(path, sql, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(sql, [cell(value) for value in values])


class Store:
    """A database in a home, and one session in it."""

    def __init__(self, home, session_id):
        self.home, self.id, self.uid = home, session_id, f"{self.agent}:{session_id}"
        self.path = home / self.place
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path)) as database:
                database.executescript(self.schema)

    def run(self, sql, *values):
        run_sql(self.path, sql, *values)

    def insert(self, table, **row):
        slots = ", ".join("?" * len(row))
        self.run(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({slots})", *row.values())

    @property
    def session(self):
        return asc.resolve(self.uid)

    @property
    def entry(self):
        [entry] = reader_for(self.agent).discover(Home(self.home), self.id)
        return entry

    def prompts(self):
        return [prompt.text for prompt in asc.prompts(self.session)]


def events(session, kind):
    return [event for event in reader_for(session.agent).read(session) if isinstance(event, kind)]


def parts(session, kind):
    return [part for m in Capture(session) for part in m.parts if isinstance(part, kind)]


def calls(session):
    return Steps(Capture(session)).drain().calls


class OpenCodeStore(Store):
    agent, place = "opencode", ".local/share/opencode/opencode.db"
    schema = """
        CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, version, revert,
            permission, time_created, time_updated);
        CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated,
            data);
    """

    def __init__(self, home, session_id="ses_main", **columns):
        super().__init__(home, session_id)
        self._count = 0
        row = {"directory": "/shop", "version": "1.19.5", "time_created": START * 1000}
        self.insert("session", id=session_id, **row | columns)

    def message(self, role, *parts, key=None, **info):
        self._count += 1
        key = key or f"msg_{self.id}_{self._count:03}"
        self.insert("message", id=key, **self._now(), data={"role": role, **info})
        for part in parts:
            self.part(key, part)
        return key

    def part(self, message_id, data):
        self._count += 1
        key = f"prt_{self.id}_{self._count:03}"
        self.insert("part", id=key, message_id=message_id, **self._now(), data=data)
        return key

    def says(self, text, **info):
        return self.message("user", {"type": "text", "text": text}, **info)

    def _now(self):
        now = (START + self._count) * 1000
        return {"session_id": self.id, "time_created": now, "time_updated": now}


class DevinStore(Store):
    agent, place = "devin", ".local/share/devin/cli/sessions.db"
    schema = """
        CREATE TABLE sessions (id PRIMARY KEY, working_directory, model, created_at,
            last_activity_at, title, main_chain_id);
        CREATE TABLE message_nodes (session_id, node_id, parent_node_id, chat_message, created_at,
            metadata);
    """

    def __init__(self, home, session_id="amber-fox"):
        super().__init__(home, session_id)
        self.tip, self._next = None, 0
        times = {"created_at": START, "last_activity_at": START}
        self.insert("sessions", id=session_id, working_directory="/shop", **times)

    def node(self, role, content="", *, row=None, **fields):
        """Add a node after `tip`, and make it the tip."""
        message = {"message_id": f"m{self._next}", "role": role, "content": content, **fields}
        self.insert(
            "message_nodes",
            session_id=self.id,
            node_id=self._next,
            parent_node_id=self.tip,
            chat_message=message,
            created_at=START,
            metadata=row,
        )
        self.tip, self._next = self._next, self._next + 1
        self.run("UPDATE sessions SET main_chain_id = ? WHERE id = ?", self.tip, self.id)
        return self.tip

    def asks(self, name="exec", arguments=None, call_id="exec_0"):
        call = {"id": call_id, "name": name, "arguments": arguments or {"command": "ls"}}
        return self.node("assistant", tool_calls=[call])

    def answers(self, extensions, call_id="exec_0"):
        return self.node("tool", "out", tool_call_id=call_id, metadata={"extensions": extensions})
