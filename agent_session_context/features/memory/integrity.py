"""What a sound `memory.db` holds, beyond what its tables declare."""

import os
from typing import Literal

from agent_session_context.features.memory.storage.schema import STEPS
from agent_session_context.features.memory.transfer.values import Editor, Replaced, Standing
from agent_session_context.features.memory.values import Kind, Origin, State, Verb
from agent_session_context.system import integrity
from agent_session_context.system.integrity import Json

_TYPES = {
    "facts.kind": Kind,
    "facts.standing": Standing,
    "facts.edited_as": Editor,
    "facts.files": Json(list[str]),
    "facts.state": State | Literal["hidden"],
    "facts.origin": Origin,
    "evidence.origin": Origin,
    "verdicts.verb": Verb,
    "verdicts.earlier": Json(Replaced),
    "sessions.bookmark": Json(tuple[int, int, int, int]),
}
_CONTRADICTIONS = {
    "a verdict is on a fact that is missing": """SELECT 1 FROM verdicts
        WHERE verb != 'forget' AND fact_id NOT IN (SELECT id FROM facts)""",
    "a piece of evidence has half a reference": """SELECT 1 FROM evidence
        WHERE message AND (session IS NULL OR part IS NULL)""",
}


def verify(path: str | os.PathLike[str]) -> None:
    """Raises DataDamaged, DataTooNew, DataBusy or UnreadableStore."""
    integrity.verify(path, STEPS, _TYPES, _CONTRADICTIONS)
