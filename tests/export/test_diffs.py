"""Every agent's way of editing a file comes out as a diff."""

import pytest

from agent_session_context.api import resolve
from agent_session_context.capture import Capture
from agent_session_context.features.export.transcript import diffs_of
from agent_session_context.model.messages import Call
from agent_session_context.readers.parsing.edits import edits_of
from tests.support.recordings import RECORDINGS

PATCH = "*** Begin Patch\n*** Update File: f\n-a\n+b\n*** End Patch"


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_recorded_edit_has_a_diff(recording, name):
    parts = [part for message in Capture(resolve(recording(name))) for part in message.parts]
    editing = [part for part in parts if isinstance(part, Call) and part.edits and part.input]
    assert [call.input for call in editing if not edits_of(call)[0]] == []


@pytest.mark.parametrize(
    "arguments",
    [
        {"file_path": "f", "edits": [{"old_string": "a", "new_string": "b"}]},
        {
            "TargetFile": "f",
            "ReplacementChunks": [{"TargetContent": "a", "ReplacementContent": "b"}],
        },
        {"operation": {"type": "update_file", "path": "f", "diff": "-a\n+b\n"}},
        {"changes": {"f": "--- a/f\n+++ b/f\n-a\n+b\n"}},
        {"patchText": PATCH},
        PATCH,
    ],
)
def test_shapes_that_no_recording_has(arguments):
    edits, rest = edits_of(Call(None, "edit", arguments, "file_edit"))
    assert [(d.path, d.text, d.added, d.removed) for d in diffs_of(edits)] == [
        ("f", "-a\n+b", 1, 1)
    ]
    assert not rest


@pytest.mark.parametrize(
    "arguments", [{"path": "f", "edits": [{"old": "a", "new": "b"}, 3]}, {"content": 1}, [1], "x"]
)
def test_an_unknown_shape_is_kept_as_it_is(arguments):
    assert edits_of(Call(None, "edit", arguments, "file_edit")) == ([], arguments)


def test_a_file_that_a_script_deleted_is_not_shown_as_added(cli, codex_session):
    codex_session.prompt("Remove it")
    call_id = codex_session.call("exec", "tools.apply_patch(patch)")
    changes = {"/home/dev/shop/old.py": {"type": "delete", "content": "gone\n"}}
    codex_session.completed("FileChange", id="exec-1", changes=changes, status="completed")
    codex_session.result(call_id, "Done")
    assert "\n-gone\n" in cli("export", codex_session.uid).out
