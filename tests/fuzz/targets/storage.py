"""What the readers stand on: damaged JSON Lines, streamed documents, logs and patches."""

import json
from typing import Any

from agent_session_context.features.export.transcript import diffs_of
from agent_session_context.model.events import Problem
from agent_session_context.model.messages import Call
from agent_session_context.readers.agents.cursor.debug_log import DebugLog
from agent_session_context.readers.parsing.edits import edits_of
from agent_session_context.readers.storage.decoding import Decoder, Shape
from agent_session_context.readers.storage.documents import Document
from agent_session_context.readers.storage.lines import Lines, tail
from tests.fuzz.engine import Case, Target
from tests.fuzz.mutations import mutate_records, mutate_text
from tests.fuzz.workbench import cases, fresh_home, run, write
from tests.support.recordings import RECORDINGS

_LAST_RECORD = b'\n{"type":"the last"}\n'
_CURSOR_LOG = """\
[2026-12-02T09:30:08Z] a {"message":"Failed to load MCP server","metadata":{"identifier":"db"}}
[2026-12-02T09:30:09Z] a {"message":"agent_cli.turn.start","conversation_id":"c"}
[2026-12-02T09:30:10Z] a {"message":"Setting token details for client token ring","inputTokens":9}
"""
_PATCH = """*** Begin Patch
*** Update File: a.py
*** Move to: b.py
@@ def total():
-    return 1
+    return 2
*** Add File: c.py
+x
*** Delete File: d.py
*** End Patch"""


class _Record(Shape):
    type: str | None = None
    id: int | None = None
    content: str | list[dict[str, Any]] | None = None


_RECORDS = Decoder(_Record, lambda value: "type" in value, content=(".content",))


def _files(recording, pattern):
    home = RECORDINGS[recording].home
    paths = sorted(home.rglob(pattern))
    return [Case(f"{recording}/{path.relative_to(home)}", path.read_bytes()) for path in paths]


def _mutate_either(random, data):
    return random.choice((mutate_text, mutate_records))(random, data)


def _check_lines(case):
    """No damage reaches the next line, and a file that grows reads as one that was whole."""
    data = case.data + _LAST_RECORD
    path = write("records.jsonl", data)
    whole = list(Lines(path, _RECORDS))
    assert whole[-1] == _Record("the last"), "damage cost a later line"
    list(tail(path, _RECORDS, len(data) // 2))
    growing = Lines(write(path.name, data[: len(data) // 2]), _RECORDS)
    first_half = list(growing)
    if growing.resumable:
        write(path.name, data)
        assert repr(first_half + list(growing)) == repr(whole), "resuming read something else"


def _check_document(case):
    """A document that is still valid JSON gives up as many records as it holds."""
    document = Document(write("document.json", case.data), _RECORDS, "messages")
    records = [record for record in document if not isinstance(record, Problem)]
    try:
        members = json.loads(case.data.decode(), object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return
    if isinstance(members, tuple):
        arrays = [value for key, value in members if key == "messages"]
        if len(arrays) == 1 and isinstance(arrays[0], list):
            assert len(records) == sum(isinstance(item, tuple) for item in arrays[0])


def _log_seeds():
    logs = _files("claude-mcp", "mcp-logs-*/*") + _files("devin-basic", "*.log")
    return logs + cases(_CURSOR_LOG)


def _check_log(case):
    recording, _, file = case.label.partition("/")
    if recording:
        fresh_home(recording)
        write(file, case.data)
        run("activity", "--since", "all", "--detail", "--include-local", "--format", "json")
    else:
        log = DebugLog([write("cursor.log", case.data)])
        list(log.with_usage([], "c"))
        log.mcp_log("c", {})


def _edit_seeds():
    inputs = (
        _PATCH,
        {"patchText": _PATCH},
        {"file_path": "a.py", "old_string": "a\nb\nc\n", "new_string": "a\nB\nc"},
        {"path": "a.py", "edits": [{"oldText": "a", "newText": "b"}], "content": "x\n"},
        {"changes": {"a.py": "--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\n"}},
        {"operation": {"path": "a.py", "diff": "@@\n-a\n+b"}},
    )
    return cases(*map(json.dumps, inputs))


def _check_edit(case):
    try:
        arguments = json.loads(case.data)
    except (ValueError, RecursionError):
        arguments = case.text
    edits, _ = edits_of(Call("1", "edit", arguments, "file_edit"))
    list(diffs_of(edits))


TARGETS = {
    "lines": Target(lambda: _files("pi-attach", "*.jsonl"), _mutate_either, _check_lines),
    "documents": Target(lambda: _files("amp-basic", "T-*.json"), _mutate_either, _check_document),
    "mcp-logs": Target(_log_seeds, _mutate_either, _check_log),
    "patches": Target(_edit_seeds, mutate_records, _check_edit),
}
