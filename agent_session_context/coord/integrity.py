"""What a sound `coord.db` holds, beyond what its tables declare."""

import os

from agent_session_context.coord.schema import STEPS
from agent_session_context.coord.values import FindingState, Severity, TaskState
from agent_session_context.data import integrity
from agent_session_context.data.integrity import Json

_TYPES = {
    "findings.severity": Severity,
    "findings.refs": Json(list[str]),
    "findings.state": FindingState,
    "tasks.state": TaskState,
}


def verify(path: str | os.PathLike[str]) -> None:
    """Raises DataDamaged, DataTooNew, DataBusy or UnreadableStore."""
    integrity.verify(path, STEPS, _TYPES, {})
