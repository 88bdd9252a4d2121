"""The commands and edits of a session, each with how it ended."""

import re
from collections.abc import Container
from dataclasses import dataclass

from agent_session_context.extract.calls import CallLog, Paired
from agent_session_context.features.memory.learning.findings import Spot, spot_in
from agent_session_context.features.memory.learning.signatures import error_signature
from agent_session_context.model.digests import part_digest
from agent_session_context.model.messages import Call, Message, Result, Status
from agent_session_context.shell.commands import only_looks

_OUTPUT_TRIMMING = re.compile(r"(?: 2>&1| ?\| ?(?:tail|head)(?: -n)?(?: -?\d+)?)+$")
_HIDES_STATUS = re.compile(r"[|;\n]|&\s*$")
_CHANGE_OF_FOLDER = re.compile(r"""cd (?:"([^"]+)"|'([^']+)'|(\S+)) && """)
_LONGEST_COMMAND = 20_000


@dataclass(slots=True)
class Step:
    """A call that runs or changes something."""

    call: Paired
    asked: Spot
    command: str
    """As it would be typed in the project, unmasked; empty for an edit."""
    answered: Spot | None = None
    signature: str | None = None

    @property
    def status(self) -> Status:
        """After a pipe the exit status is another program's, so an error in the output counts."""
        return "error" if self.call.status == "ok" and self.signature else self.call.status


class Work:
    """Takes a session's messages in order. `folder` is where its commands start."""

    def __init__(self, uid: str, folder: str) -> None:
        self._log = CallLog(uid)
        self._folder = folder
        self._steps: dict[str, Step] = {}

    def add(self, message: Message, at: float | None) -> list[tuple[Call | Result, Paired]]:
        """Returns each call and result in the message, with the call that it concerns."""
        touched = self._log.add(message)
        for part, call in touched:
            if type(part) is Call:
                self._begin(part, call, message, at)
            elif type(part) is Result and (step := self._steps.get(call.span)):
                _finish(step, part, message, at)
        return touched

    def steps(self, undone: Container[int]) -> list[Step]:
        """Those that were not taken back, in order."""
        return [step for step in self._steps.values() if not step.call.is_undone(undone)]

    def _begin(self, part: Call, call: Paired, message: Message, at: float | None) -> None:
        command = (call.command or "").strip() if call.tool_class == "shell" else ""
        if len(command) > _LONGEST_COMMAND or (command and only_looks(command)):
            command = ""
        if command or call.edits or call.tool_class in ("file_edit", "file_write"):
            asked = spot_in(message, call.ref.part_index, part_digest(part), at)
            self._steps[call.span] = Step(call, asked, self._as_typed(command))

    def _as_typed(self, command: str) -> str:
        moved = _CHANGE_OF_FOLDER.match(command)
        if moved and (moved[1] or moved[2] or moved[3]).rstrip("/") == self._folder:
            command = command[moved.end() :]
        return _OUTPUT_TRIMMING.sub("", command)


def _finish(step: Step, result: Result, message: Message, at: float | None) -> None:
    if not step.command:
        return
    if step.answered is None and (ref := step.call.result_ref):
        step.answered = spot_in(message, ref.part_index, part_digest(result), at)
    if result.status == "error" or _HIDES_STATUS.search(step.call.command or ""):
        step.signature = error_signature(result.text or "") or step.signature
