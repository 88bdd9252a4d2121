"""Joins Codex's calls with their outputs and completion items, which come in any order."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from msgspec.structs import replace

from agent_session_context.model.messages import Call, Part, Result, Status, Words, byte_size
from agent_session_context.readers.agents.codex import questions
from agent_session_context.readers.agents.codex.items import LOOKUPS, item_request, item_result
from agent_session_context.readers.agents.codex.outputs import Output, output_text, parse_output
from agent_session_context.readers.agents.codex.records import OBJECTS, Item, Payload
from agent_session_context.readers.parsing.tools import Tool, absolute, make_call, patched_paths
from agent_session_context.readers.storage.times import parse_time

_AGENT_TOOLS = ("spawn_agent", "wait_agent", "send_input", "close_agent", "resume_agent")
# These answer in JSON or with nothing, unless they fail. Other namespaces reuse some of the names.
_JSON_NAMESPACES = ("collaboration", "multi_agent_v1", "goals")
_JSON_TOOLS = (
    *_AGENT_TOOLS,
    *("send_message", "followup_task", "interrupt_agent", "list_agents"),
    *("create_goal", "get_goal", "update_goal", questions.TOOL, "request_user_input_async"),
    *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
)
_POLLS = {"write_stdin": "session", "wait": "cell"}
TOOLS = {
    "exec_command": Tool("shell", ("cmd",)),
    "apply_patch": Tool("file_edit", ("input", "patch")),
    "exec": Tool("script"),
    "view_image": Tool("file_read", ("path",)),
    "read_file": Tool("file_read", ("file_path",)),
    "web_search": Tool("web_search"),
    "update_plan": Tool("other", plan_key="plan"),
    **dict.fromkeys(("shell", "shell_command", "local_shell"), Tool("shell", ("command",))),
    **dict.fromkeys(("write_stdin", "wait"), Tool("shell_control")),
    **dict.fromkeys(("grep_files", "list_dir"), Tool("file_search", ("path", "dir_path"))),
    **dict.fromkeys(_AGENT_TOOLS, Tool("delegate")),
    **dict.fromkeys(
        ("tool_search", "image_generation", "request_user_input", "create_goal", "update_goal"),
        Tool("other"),
    ),
}

_SHELL_PATCH = re.compile(r"\s*(?:cd\s+(\S+)\s*&&\s*)?apply_?patch\b")
_KILLED = (-1, 137)


@dataclass(slots=True)
class _Open:
    """A call whose output has not come yet."""

    call: Call
    answers_in_json: bool = False
    item: Result | None = None


class _Script(NamedTuple):
    turn_id: str | None
    at: datetime | None
    message_index: int


class Calls:
    """The calls of one thread."""

    def __init__(self) -> None:
        self.cwd: str | None = None
        self.turn_id: str | None = None
        self._open: dict[str | None, _Open] = {}
        self._unanswered: dict[str | None, None] = {}
        self._answered: dict[str | None, Status] = {}
        self._running: dict[str, str | None] = {}
        self._scripts: list[_Script] = []
        self._interrupted_turns: set[str | None] = set()

    def interrupt(self, turn_id: str | None) -> None:
        """Note that the person stopped a turn."""
        self._interrupted_turns.add(turn_id)

    def name_of(self, call_id: str | None) -> str | None:
        """The tool of a call that still waits for its output."""
        opened = self._open.get(call_id)
        return opened.call.name if opened else None

    def doubt(self) -> None:
        """A line was lost, and it may have held the output of any call that waits for one."""
        self._unanswered.clear()

    def end_turn(self, *, aborted: bool) -> list[Result]:
        """Settle the turn's calls that got no output, and now never will.

        In a turn that ran to its end, they come from a response that broke off and was retried.
        """
        left = [(key, self._open[key].item) for key in self._unanswered]
        self._unanswered.clear()
        return [item or Result(key, "interrupted", cancelled=not aborted) for key, item in left]

    def start_turn(self, turn_id: str | None) -> None:
        """A call that still waits was in a turn whose process died, so its fate is unknown."""
        self.turn_id = turn_id
        self._unanswered.clear()

    def call(self, payload: Payload, index: int, at: datetime | None) -> tuple[Part, ...]:
        """A response item that calls a tool."""
        name, arguments = _request(payload)
        call = make_call(TOOLS, payload.call_id or payload.id, name, arguments, self.cwd)
        if payload.type in ("web_search_call", "image_generation_call"):  # these get no output
            return call, Result(call.id, "error" if payload.status == "failed" else "ok")
        if call.command and (patch := _SHELL_PATCH.match(call.command)):
            call = replace(call, edits=self._shell_edits(arguments, call.command, patch[1]))
        if call.tool_class == "script":
            self._scripts.append(_Script(self.turn_id, at, index))
        in_json = name in _JSON_TOOLS and payload.namespace in (None, *_JSON_NAMESPACES)
        self._open[call.id] = _Open(call, in_json)
        self._unanswered[call.id] = None
        return (call,)

    def output(self, payload: Payload) -> tuple[Part, ...]:
        """A response item that answers a call."""
        call_id, text = payload.call_id, output_text(payload.output)
        opened = self._open.pop(call_id, None) or _Open(Call(call_id, ""))
        self._unanswered.pop(call_id, None)
        call, item, output = opened.call, opened.item, parse_output(text)
        if item and output.status not in ("interrupted", "rejected"):
            result = item
        else:
            status = output.status or _unstated_status(opened, output)
            # Stopping the turn at an approval declines the item, and so the call never ran.
            unapproved = status == "interrupted" and bool(item and item.status == "rejected")
            result = Result(
                call_id,
                status,
                exit_code=output.exit_code,
                refused_by=output.refused_by,
                cancelled=output.cancelled or unapproved,
            )
        body, answers = output.body, list[Words]()
        if call.name == questions.TOOL:
            body, answers = questions.read_output(call.input, body)
        if text or isinstance(payload.output, str):  # not so an image, or the tools of a search
            result = replace(result, text=body, size=byte_size(text), truncated=output.truncated)
        self._answered[call_id] = result.status
        if result.status == "interrupted":
            self.interrupt(self.turn_id)
        return result, *self._follow_process(call, output), *answers

    def item(self, item: Item, event: Payload) -> tuple[Part, ...]:
        """A completion item: the outcome of a direct call, or a call that a script made."""
        call_id = event.call_id or item.id
        if item.source == "user_shell":  # a typed `!` line, which the model did not ask for
            return ()
        result = item_result(item, call_id, self.cwd)
        if result.exit_code in _KILLED and event.turn_id in self._interrupted_turns:
            result = replace(result, status="interrupted")
        if opened := self._open.get(call_id):
            opened.item = result
            return ()
        if call_id in self._answered:
            is_settled = self._answered[call_id] in ("interrupted", "rejected")
            return () if is_settled else (replace(result, text=None),)
        if item.type in LOOKUPS and not (call_id or "").startswith("exec-"):
            return ()  # a direct web search's item comes before its call
        started = parse_time(event.started_at_ms)
        call = make_call(TOOLS, call_id, *item_request(item), self.cwd)
        script = self._script_running(event.turn_id, started)
        return replace(call, nested=True, script_index=script, started_at=started), result

    def _follow_process(self, call: Call, output: Output) -> list[Result]:
        """What outlives its call ends in a later poll, which settles the first call."""
        if (kind := _POLLS.get(call.name)) is None:
            if output.process:
                self._running[output.process] = call.id
            return []
        number = call.input.get(f"{kind}_id") if isinstance(call.input, dict) else None
        polled = f"{kind} ID {number}"
        if output.ended and output.status and polled in self._running:
            return [Result(self._running.pop(polled), output.status, exit_code=output.exit_code)]
        return []

    def _script_running(self, turn_id: str | None, started: datetime | None) -> int | None:
        """A slow item lands long after its script, even inside another turn."""
        for script in reversed(self._scripts):
            same_turn = not (turn_id and script.turn_id) or turn_id == script.turn_id
            if same_turn and not (started and script.at and script.at > started):
                return script.message_index
        return self._scripts[-1].message_index if self._scripts else None

    def _shell_edits(self, arguments: Any, command: str, folder: str | None) -> tuple[str, ...]:
        fields = arguments if isinstance(arguments, dict) else {}
        cwd, argv = self.cwd, fields.get("command")
        for step in (fields.get("workdir"), folder):
            cwd = absolute(step.strip("'\""), cwd) if isinstance(step, str) else cwd
        return patched_paths(str(argv[-1]) if isinstance(argv, list) else command, cwd)


def _request(payload: Payload) -> tuple[str, Any]:
    name = payload.name or (payload.type or "").removesuffix("_call")
    if payload.namespace and payload.namespace.startswith("mcp__"):
        name = f"{payload.namespace.removesuffix('__')}__{name}"
    if isinstance(payload.arguments, str):
        decoded = OBJECTS.decode(payload.arguments)
        return name, payload.arguments if decoded is None else decoded
    return name, payload.arguments or payload.input or payload.action


def _unstated_status(opened: _Open, output: Output) -> Status:
    """A command's or an MCP tool's output looks the same whether or not it worked."""
    if opened.answers_in_json and not output.truncated:
        return "ok" if output.body[:1] in ("", "{") else "error"
    return "unknown" if opened.call.tool_class in ("shell", "mcp") else "ok"
