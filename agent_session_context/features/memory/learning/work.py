"""The commands and edits of a session, each with how it ended."""

import re
from collections.abc import Container
from dataclasses import dataclass

from agent_session_context.features.memory.learning.findings import Spot, spot_in
from agent_session_context.model.messages import Call, Status
from agent_session_context.model.references import part_digest
from agent_session_context.model.steps import PairedCall, Step
from agent_session_context.shell.purposes import only_looks
from agent_session_context.shell.splitter import split

_OUTPUT_TRIMMING = re.compile(r"(?: 2>&1| ?\| ?(?:tail|head)(?: -n)?(?: -?\d+)?)+$")
_CHANGE_OF_FOLDER = re.compile(r"""cd (?:"([^"]+)"|'([^']+)'|(\S+)) && """)
_LONGEST_COMMAND = 20_000


@dataclass(slots=True)
class Action:
    """A call that runs or changes something."""

    call: PairedCall
    asked: Spot
    command: str
    """As it would be typed in the project, unmasked; empty for an edit."""
    answered: Spot | None = None

    @property
    def status(self) -> Status:
        """How it really ended."""
        return self.call.outcome.status


class Work:
    """Takes a session's judged steps in order. `folder` is where its commands start."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._actions: dict[str, Action] = {}

    def add(self, step: Step, call: PairedCall, at: float | None) -> None:
        """Take a step of this call."""
        if type(step.part) is Call:
            self._begin(step, call, at)
        elif (action := self._actions.get(call.span)) and action.command and not action.answered:
            action.answered = _spot(step, at) if step.ref == call.result_ref else None

    def actions(self, undone: Container[int]) -> list[Action]:
        """Those that were not taken back, in order."""
        return [action for action in self._actions.values() if not action.call.is_undone(undone)]

    def _begin(self, step: Step, call: PairedCall, at: float | None) -> None:
        command = (call.command or "").strip() if call.tool_class == "shell" else ""
        does_work = not all(only_looks(segment.command) for segment in split(command))
        if does_work or call.edits or call.tool_class in ("file_edit", "file_write"):
            is_kept = does_work and len(command) <= _LONGEST_COMMAND
            typed = self._as_typed(command) if is_kept else ""
            self._actions[call.span] = Action(call, _spot(step, at), typed)

    def _as_typed(self, command: str) -> str:
        moved = _CHANGE_OF_FOLDER.match(command)
        if moved and (moved[1] or moved[2] or moved[3]).rstrip("/") == self._folder:
            command = command[moved.end() :]
        return _OUTPUT_TRIMMING.sub("", command)


def _spot(step: Step, at: float | None) -> Spot:
    return spot_in(step.message, step.position, part_digest(step.part), at)
