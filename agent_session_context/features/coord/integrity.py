"""What a sound `coord.db` holds, beyond what its tables declare."""

import os
from typing import Annotated

from msgspec import Meta

from agent_session_context.features.coord.schema import STEPS
from agent_session_context.features.coord.values import FindingState, Severity, TaskState
from agent_session_context.system import integrity
from agent_session_context.system.integrity import Json

_TYPES = {
    "sessions.process": Annotated[str, Meta(pattern=r"^\S+ [0-9]{1,10} \S+$")],
    "findings.severity": Severity,
    "findings.refs": Json(list[str]),
    "findings.state": FindingState,
    "tasks.state": TaskState,
}


def verify(path: str | os.PathLike[str]) -> None:
    """Raises DataDamaged, DataTooNew, DataBusy or UnreadableStore."""
    integrity.verify(path, STEPS, _TYPES, {})
