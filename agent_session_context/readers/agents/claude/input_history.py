"""Claude Code's `history.jsonl`."""

import re
from pathlib import Path

from agent_session_context.readers.input_history import Input, InputHistory, Json, command_in
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.folders import stat_file

_PASTE = re.compile(r"\[(?:Pasted text|\.\.\.Truncated text) #\d+(?: \+\d+ lines?)?(?:\.\.\.)?\]")
# A shell command; and, in some versions, a note for CLAUDE.md and a task for the web.
_OTHER_MODES = ("!", "#", "&")
_WAYS_OUT = ("exit", "quit", ":q", ":q!", ":wq", ":wq!")
_ECHOES = ("queue-operation", "system", "last-prompt", "assistant")
# Words beside a result or a plan were typed while approving it.
_SIGNS_OF_A_DIALOG = ("toolUseResult", "sourceToolAssistantUUID", "planContent")
_BEFORE_QUEUED_TEXT_WAS_LOGGED = ("1.", "2.0.")


class ClaudeHistory(InputHistory):
    def is_known(self, row: Json) -> bool:
        return isinstance(row.get("display"), str)

    def input_in(self, row: Json) -> Input | None:
        session_id, at = row.get("sessionId"), parse_time(row.get("timestamp"))
        if not (at and isinstance(session_id, str)):
            return None
        text = row["display"].strip()
        if command := command_in(text):
            optional = not self._is_custom(command, row.get("project"))
        else:
            optional = text.startswith(_OTHER_MODES) or text in _WAYS_OUT
        return Input(session_id, at, tuple(_PASTE.split(text)), optional, command)

    def is_logged_from(self, record: Json) -> bool | None:
        attachment = record.get("attachment")
        is_queued = isinstance(attachment, dict) and attachment.get("type") == "queued_command"
        if not (record.get("type") == "user" or is_queued) or record.get("isSidechain"):
            return None
        return (
            record.get("entrypoint") in ("cli", None)
            and record.get("promptSource") != "sdk"
            and not any(key in record for key in _SIGNS_OF_A_DIALOG)
            and not str(record.get("version")).startswith(_BEFORE_QUEUED_TEXT_WAS_LOGGED)
        )

    def is_echo(self, record: Json) -> bool:
        """Queued text can be taken back, and a hook's refusal quotes the prompt that it stopped."""
        return record.get("type") in _ECHOES

    def _is_custom(self, command: str, project: object) -> bool:
        """Whether a file of the person's defines it. The built-in ones change with each version."""
        folders = [
            self.path.parent,
            *([Path(project, ".claude")] if isinstance(project, str) else []),
        ]
        names = (f"commands/{command.replace(':', '/')}.md", f"skills/{command}/SKILL.md")
        return any(stat_file(folder / name) for folder in folders for name in names)
