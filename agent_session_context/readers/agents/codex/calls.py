"""Parses Codex's tool calls, and joins each with its output and its completion item.

The three come in any order. A completion item is a typed record of what ran. An output is text,
whose header tells how the call ended; what follows `Output:` is never searched.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from agent_session_context.model.messages import (
    Call,
    Part,
    Refuser,
    Result,
    Status,
    Words,
    byte_size,
)
from agent_session_context.readers.agents.codex.prompts import QUESTION_TOOL, read_answers
from agent_session_context.readers.agents.codex.records import (
    OBJECTS,
    Block,
    Change,
    Item,
    ParsedCommand,
    Payload,
)
from agent_session_context.readers.parsing.content import join_text
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.parsing.tools import (
    Tool,
    absolute,
    command_line,
    make_call,
    patched_paths,
    path_from_uri,
)
from agent_session_context.text.lazy_regex import lazy_regex

_HEADER = lazy_regex(
    r"(?:Command: (?s:.*?)\n(?=Chunk ID:|Wall time))?"  # the command may run over several lines
    r"(?P<fields>(?:(?:Chunk ID:|Wall time|Process |Exit code:|Original token|Total output|Script )"
    r"[^\n]*\n){1,8}(?:Output:\n?|(?=aborted by user)))"
)
_EXIT_CODE = lazy_regex(r"(?:Process exited with code|Exit code:) (-?\d{1,10})")
_RUNNING = lazy_regex(r"running with ((?:session|cell) ID \w+)")
_ABORTED = lazy_regex(r"aborted(?: by user|\Z)|\w+ was cancelled before receiving")
_CANCELLED = lazy_regex(r"MCP tool call cancelled before approval")
_REJECTED = lazy_regex(
    r"(?:exec_command|shell(?:_command)?) failed[^\n]{0,2000}?Rejected\((?!.{0,2}Failed to )"
    r"|(?:patch|exec command) rejected|rejected by (?:user|configuration)"
    r"|`[^\n]{0,2000}?` rejected: "
    r"|(?:\w+ failed[^\n]{0,200})?approval request failed|approval policy is \w+; reject"
    r"|(?:Command|Tool call) blocked by PreToolUse hook|This action was rejected due to"
    r"|user (?:rejected|cancelled) MCP tool call|MCP tool call cancelled: interactive approval"
)
_BY_REVIEWER = lazy_regex(r"rejected due to unacceptable risk|[Aa]utomatic approval review")
_BY_PERSON = lazy_regex(r"rejected by user\b(?! approval settings)|\Auser ")
_FAILED = lazy_regex(
    r"apply_patch verification failed|unsupported (?:custom tool )?call|failed to parse "
    r"|failed in sandbox|execution error|unable to |(?:shell|collab \w+) failed|tool call error"
    r"|image path `|exec (?:expects|pragma) "
    r"|[a-z]+_\w+ (?:failed|is unavailable|is not allowed|handler received)"
)
_TRUNCATED = ("Warning: truncated output", "Total output lines:")

_AGENT_TOOLS = ("spawn_agent", "wait_agent", "send_input", "close_agent", "resume_agent")
# These answer in JSON or with nothing, unless they fail. Other namespaces reuse some of the names.
_JSON_NAMESPACES = ("collaboration", "multi_agent_v1", "goals")
_JSON_TOOLS = (
    *_AGENT_TOOLS,
    *("send_message", "followup_task", "interrupt_agent", "list_agents"),
    *("create_goal", "get_goal", "update_goal", QUESTION_TOOL, "request_user_input_async"),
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

_SHELL_PATCH = lazy_regex(r"\s*(?:cd\s+(\S+)\s*&&\s*)?apply_?patch\b")
_KILLED = (-1, 137)

_COMMANDS = ("CommandExecution", "exec_command_end")
_PATCHES = ("FileChange", "patch_apply_end")
_MCP_CALLS = ("McpToolCall", "mcp_tool_call_end")
_LOOKUPS = ("WebSearch", "ImageView")
TOOL_ITEMS = frozenset({*_COMMANDS, *_PATCHES, *_MCP_CALLS, *_LOOKUPS})


class _Output(NamedTuple):
    """A call's parsed output. `status` is None if the text does not state one."""

    body: str
    status: Status | None = None
    exit_code: int | None = None
    refused_by: Refuser | None = None
    process: str | None = None
    """What is still running, for a later call to poll: `session ID 7` or `cell ID 1`."""
    truncated: bool = False
    cancelled: bool = False
    ended: bool = False
    """Whether the status is that of a process or script, and not of the attempt to reach it."""


@dataclass(slots=True)
class _OpenCall:
    """A call whose output has not come yet."""

    call: Call
    answers_in_json: bool = False
    item: Result | None = None


class _Script(NamedTuple):
    turn_id: str | None
    at: datetime | None
    message_index: int


class CallTracker:
    """Tracks the open calls and running processes of one thread."""

    def __init__(self) -> None:
        self.cwd: str | None = None
        self.turn_id: str | None = None
        self._open: dict[str | None, _OpenCall] = {}
        self._unanswered: dict[str | None, None] = {}
        self._answered: dict[str | None, Status] = {}
        self._running: dict[str, tuple[str | None, list[str]]] = {}
        """By process, the call that started it and what it has printed."""
        self._scripts: list[_Script] = []
        self._interrupted_turns: set[str | None] = set()

    def interrupt(self, turn_id: str | None) -> None:
        """Note that the person stopped a turn."""
        self._interrupted_turns.add(turn_id)

    def name_of(self, call_id: str | None) -> str | None:
        """The tool of a call that still waits for its output."""
        opened = self._open.get(call_id)
        return opened.call.name if opened else None

    def note_lost_line(self) -> None:
        """Stop expecting outputs: a damaged line may have held that of any open call."""
        self._unanswered.clear()

    def end_turn(self, *, aborted: bool) -> list[Result]:
        """Return results for the turn's calls that got no output.

        In a turn that ran to its end, they come from a response that broke off and was retried.
        """
        left = [(key, self._open[key].item) for key in self._unanswered]
        self._unanswered.clear()
        return [item or Result(key, "interrupted", cancelled=not aborted) for key, item in left]

    def start_turn(self, turn_id: str | None) -> None:
        """Begin a turn. Calls still open were in a process that died, so they get no result."""
        self.turn_id = turn_id
        self._unanswered.clear()

    def call(self, payload: Payload, index: int, at: datetime | None) -> tuple[Part, ...]:
        """Parse a response item that calls a tool."""
        name, arguments = _request(payload)
        call = make_call(TOOLS, payload.call_id or payload.id, name, arguments, self.cwd)
        if payload.type in ("web_search_call", "image_generation_call"):  # these get no output
            return call, Result(call.id, "error" if payload.status == "failed" else "ok")
        if call.command and (patch := _SHELL_PATCH.match(call.command)):
            call = replace(call, edits=self._shell_edits(arguments, call.command, patch[1]))
        if call.tool_class == "script":
            self._scripts.append(_Script(self.turn_id, at, index))
        in_json = name in _JSON_TOOLS and payload.namespace in (None, *_JSON_NAMESPACES)
        self._open[call.id] = _OpenCall(call, in_json)
        self._unanswered[call.id] = None
        return (call,)

    def output(self, payload: Payload) -> tuple[Part, ...]:
        """Parse a response item that answers a call."""
        call_id, text = payload.call_id, output_text(payload.output)
        opened = self._open.pop(call_id, None) or _OpenCall(Call(call_id, ""))
        self._unanswered.pop(call_id, None)
        call, item, output = opened.call, opened.item, _parse_output(text)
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
        if call.name == QUESTION_TOOL:
            body, answers = read_answers(call.input, body)
        if text or isinstance(payload.output, str):  # not so an image, or the tools of a search
            result = replace(result, text=body, size=byte_size(text), truncated=output.truncated)
        self._answered[call_id] = result.status
        if result.status == "interrupted":
            self.interrupt(self.turn_id)
        return result, *self._follow_process(call, output), *answers

    def item(self, item: Item, event: Payload) -> tuple[Part, ...]:
        """Parse a completion item: a direct call's outcome, or a call that a script made."""
        call_id = event.call_id or item.id
        if item.source == "user_shell":  # a typed `!` line, which the model did not ask for
            return ()
        result = _item_result(item, call_id, self.cwd)
        if result.exit_code in _KILLED and event.turn_id in self._interrupted_turns:
            result = replace(result, status="interrupted")
        if opened := self._open.get(call_id):
            opened.item = result
            return ()
        if call_id in self._answered:
            is_settled = self._answered[call_id] in ("interrupted", "rejected")
            return () if is_settled else (replace(result, text=None, printed=result.text),)
        if item.type in _LOOKUPS and not (call_id or "").startswith("exec-"):
            return ()  # a direct web search's item comes before its call
        started = parse_time(event.started_at_ms)
        call = make_call(TOOLS, call_id, *_item_request(item), self.cwd)
        script = self._script_running(event.turn_id, started)
        return replace(call, nested=True, script_index=script, started_at=started), result

    def _follow_process(self, call: Call, output: _Output) -> list[Result]:
        """A process that outlives its call ends in a later poll, which gives that call's result."""
        if (kind := _POLLS.get(call.name)) is None:
            if output.process:
                self._running[output.process] = (call.id, [output.body])
            return []
        number = call.input.get(f"{kind}_id") if isinstance(call.input, dict) else None
        polled = f"{kind} ID {number}"
        if polled not in self._running or not (output.ended or output.process):
            return []
        self._running[polled][1].append(output.body)
        if not (output.ended and output.status):
            return []
        call_id, pieces = self._running.pop(polled)
        return [Result(call_id, output.status, exit_code=output.exit_code, printed="".join(pieces))]

    def _script_running(self, turn_id: str | None, started: datetime | None) -> int | None:
        """The index of an item's script. A slow item can be written as late as another turn."""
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


def output_text(output: str | list[Block] | dict[str, Any] | None) -> str:
    """Output as one text, whichever way it was written."""
    if isinstance(output, dict):
        content = output.get("content")
        return content if isinstance(content, str) else msgspec.json.encode(output).decode()
    return join_text(output, "")


def spawned_ids(item: Item) -> list[str]:
    """The threads that this item or event says were started."""
    if item.agent_thread_id:  # it also tells of messages, which may go to a parent or a sibling
        return [item.agent_thread_id] if item.kind in ("started", None) else []
    if item.tool == "spawn_agent":
        return item.receiver_thread_ids or []
    return [item.new_thread_id] if item.new_thread_id else []


def _parse_output(text: str) -> _Output:
    """Parse a call's output, in any of its formats."""
    if header := _HEADER.match(text):
        return _with_header(header["fields"], text[header.end() :])
    if text.startswith(('{"output":', '{"metadata":')) and (older := _from_json(text)):
        return older
    return _parse_notice(text)


def _parse_notice(text: str) -> _Output:
    """Classify a message that Codex writes in place of a tool's output, by its prefix."""
    if _ABORTED.match(text):
        return _Output(text, "interrupted")
    if _CANCELLED.match(text):
        return _Output(text, "interrupted", cancelled=True)
    if _REJECTED.match(text):
        return _Output(text, "rejected", refused_by=_refuser(text))
    return _Output(
        text, "error" if _FAILED.match(text) else None, truncated=text.startswith(_TRUNCATED)
    )


def _refuser(text: str) -> Refuser:
    if _BY_REVIEWER.search(text):
        return "auto_mode"
    return "person" if _BY_PERSON.search(text) else "rule"


def _with_header(header: str, body: str) -> _Output:
    if "Output:" not in header:
        return _Output(body, "interrupted")
    truncated = "Total output" in header or body.startswith(_TRUNCATED)
    if exited := _EXIT_CODE.search(header):
        code = int(exited[1])
        return _Output(body, "error" if code else "ok", code, truncated=truncated, ended=True)
    if running := _RUNNING.search(header):
        return _Output(body, process=running[1], truncated=truncated)
    if header.startswith("Script failed"):
        return _Output(body, "error", truncated=truncated, ended=True)
    return _Output(body, truncated=truncated)


def _from_json(text: str) -> _Output | None:
    document = OBJECTS.decode(text) or {}
    body, metadata = document.get("output"), document.get("metadata")
    code = metadata.get("exit_code") if isinstance(metadata, dict) else None
    if isinstance(body, str) and isinstance(code, int):
        return _Output(body, "error" if code else "ok", code)
    return None


def _request(payload: Payload) -> tuple[str, Any]:
    name = payload.name or (payload.type or "").removesuffix("_call")
    if payload.namespace and payload.namespace.startswith("mcp__"):
        name = f"{payload.namespace.removesuffix('__')}__{name}"
    if isinstance(payload.arguments, str):
        decoded = OBJECTS.decode(payload.arguments)
        return name, payload.arguments if decoded is None else decoded
    return name, payload.arguments or payload.input or payload.action


def _unstated_status(opened: _OpenCall, output: _Output) -> Status:
    """A command's or an MCP tool's output looks the same whether or not it worked."""
    if opened.answers_in_json and not output.truncated:
        return "ok" if output.body[:1] in ("", "{") else "error"
    return "unknown" if opened.call.tool_class in ("shell", "mcp") else "ok"


def _item_result(item: Item, call_id: str | None, cwd: str | None) -> Result:
    """The outcome that an item records."""
    if (error := _item_error(item)) and (notice := _parse_notice(error)).status:
        refuser, cancelled = notice.refused_by, notice.cancelled
        return Result(call_id, notice.status, error, refused_by=refuser, cancelled=cancelled)
    status = _item_status(item)
    cwd = path_from_uri(item.cwd) if item.cwd else cwd
    took = item.duration
    return Result(
        call_id,
        status,
        error or _item_output(item),
        exit_code=item.exit_code,
        duration_ms=took.secs * 1000 + took.nanos // 1_000_000 if took else None,
        refused_by="person" if status == "rejected" else None,
        reads=_reads(item.parsed_cmd, cwd) if item.parsed_cmd else (),
        edits=_edits(item.changes, cwd) if item.changes else (),
    )


def _item_request(item: Item) -> tuple[str, Any]:
    """The name and input of the tool that a script must have called to leave this item."""
    if item.type in _COMMANDS:
        return "exec_command", {"cmd": command_line(item.command)}
    if item.type in _PATCHES:
        changes = (item.changes or {}).items()
        return "apply_patch", {"changes": {path: change.diff() for path, change in changes}}
    if item.type in _MCP_CALLS:
        asked = item.invocation or item
        return f"mcp__{asked.server}__{asked.tool}", asked.arguments
    if item.type == "ImageView":
        return "view_image", {"path": path_from_uri(item.path or "")}
    return "web_search", {"query": item.query}


def _reads(commands: list[ParsedCommand], cwd: str | None) -> tuple[str, ...]:
    return tuple(absolute(part.path, cwd) for part in commands if part.type == "read" and part.path)


def _edits(changes: dict[str, Change], cwd: str | None) -> tuple[str, ...]:
    """A move changes both its source and its destination."""
    ends = (end for path, change in changes.items() for end in (path, change.move_path))
    return tuple(absolute(end, cwd) for end in ends if end)


def _item_status(item: Item) -> Status:
    if item.status == "declined":
        return "rejected"
    result = _mcp_result(item)
    failed = item.status == "failed" or item.success is False or item.exit_code
    return "error" if failed or result.get("isError") or "Err" in result else "ok"


def _item_error(item: Item) -> str | None:
    """Why an MCP call gave no result."""
    error = item.error.get("message") if isinstance(item.error, dict) else None
    error = error or _mcp_result(item).get("Err")
    return error if isinstance(error, str) else None


def _item_output(item: Item) -> str | None:
    if item.type in _COMMANDS:
        return item.aggregated_output
    if item.type in _PATCHES:
        return (item.stdout or "") + (item.stderr or "")
    blocks = _mcp_result(item).get("content")
    if not isinstance(blocks, list):
        return None
    return "\n".join(str(block.get("text", "")) for block in blocks if isinstance(block, dict))


def _mcp_result(item: Item) -> dict[str, Any]:
    """The older event wraps it as `{"Ok": …}` or `{"Err": …}`."""
    result = item.result.get("Ok", item.result) if isinstance(item.result, dict) else None
    return result if isinstance(result, dict) else {}
