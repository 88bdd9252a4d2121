"""The parts, tools and wording that Gemini CLI and its fork Qwen Code have in common."""

import re
from typing import Any, NamedTuple

from agent_session_context.model.messages import Injected, Opaque, Part, Words
from agent_session_context.readers.parsing.content import opaque
from agent_session_context.readers.parsing.tools import Tool
from agent_session_context.readers.storage.decoding import Shape

SHELL, PROPOSAL = "run_shell_command", "exit_plan_mode"
COMMON_TOOLS = {
    SHELL: Tool("shell", ("command",)),
    "read_file": Tool("file_read", ("file_path", "absolute_path")),
    "read_many_files": Tool("file_read"),
    "write_file": Tool("file_write", ("file_path",)),
    "replace": Tool("file_edit", ("file_path",)),
    "web_fetch": Tool("web_fetch", ("url",)),
    "save_memory": Tool("other"),
    **dict.fromkeys(("enter_plan_mode", PROPOSAL), Tool("other")),
    **dict.fromkeys(
        ("glob", "grep_search", "search_file_content", "list_directory"),
        Tool("file_search", ("dir_path", "path")),
    ),
}

_ATTACHMENTS = "\n--- Content from referenced files ---"
_HOOK_TAGS = ("hook_context", "qwen:user-prompt-submit-context")
_TRAILER_LENGTH = 2000
_TRAILER = re.compile(
    r"(?P<code_line>\nExit Code: (?:(?P<code>-?\d{1,10})|\(none\)))?"
    r"(?:\nSignal: (?P<signal>.*))?(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: .*)?"
    r"(?:\n</untrusted_context>)?\Z"
)
_TRAILER_START = re.compile(r"\n(?=Exit Code: |Signal: )")


class FunctionCall(Shape):
    id: str | None = None
    name: str | None = None
    args: Any = None


class FunctionResponse(Shape):
    id: str | None = None
    name: str | None = None
    response: dict[str, Any] | None = None

    @property
    def error(self) -> str:
        """The client's error message, or an empty string."""
        error = (self.response or {}).get("error")
        return str(error) if error else ""

    @property
    def text(self) -> str | None:
        """The output, then the error."""
        output = (self.response or {}).get("output")
        if not isinstance(output, str):
            return self.error or None
        return f"{output}\n{self.error}" if self.error else output


class Media(Shape, rename="camel"):
    mime_type: str | None = None


class Block(Shape, rename="camel"):
    text: str | None = None
    thought: bool | None = None
    function_call: FunctionCall | None = None
    function_response: FunctionResponse | None = None
    inline_data: Media | None = None


class Display(Shape, rename="camel"):
    """`resultDisplay`, where it is an object."""

    file_path: str | None = None
    exit_code: int | None = None
    truncated: bool | None = None
    new_content: str | None = None
    text: str | None = None


class Exit(NamedTuple):
    """How a command ended, as far as its output says."""

    code: int | None = None
    failed: bool = False


def exit_in(output: str | None, shown: object = None) -> Exit:
    """Read the lines that the client puts after a command's output.

    `shown` is the output alone, where it is kept. It tells a command that itself printed
    `Exit Code: 1` last from one that failed.
    """
    text = without_hook_output(output or "").rstrip()
    for start in _TRAILER_START.finditer(text, max(0, len(text) - _TRAILER_LENGTH)):
        trailer = _TRAILER.match(text, start.start())
        if trailer is None:
            continue
        own = shown.rstrip() if isinstance(shown, str) else ""
        if own and text.endswith(f"Output: {own}", 0, trailer.end("code_line")):
            break
        code = None if trailer["code"] is None else int(trailer["code"])
        return Exit(code, bool(code) or trailer["signal"] not in (None, "0", "(none)"))
    return Exit()


def without_hook_output(text: str) -> str:
    """Strip the blocks that hooks put before and after a text. They never nest."""
    for tag in _HOOK_TAGS:
        opening, closing = f"<{tag}>", f"</{tag}>"
        if text.startswith(opening) and closing in text:
            text = text.partition(closing)[2].removeprefix("\n\n")
        if text.endswith(closing) and opening in text:
            text = text.rpartition(opening)[0].removesuffix("\n\n")
    return text


def text_in(blocks: list[Block]) -> str:
    """The text of some blocks, as the model is sent it."""
    return "".join(block.text for block in blocks if block.text and not block.thought)


def prompt_parts(blocks: list[Block], displayed: str | None) -> list[Part]:
    """The person's words, then what the client added to them or put in their place."""
    sent, marker, attached = text_in(blocks).partition(_ATTACHMENTS)
    typed = without_hook_output(displayed or sent)
    parts: list[Part] = [Words(typed)] if typed.strip() else []
    if added := _without_words(sent, typed).strip():
        is_from_hook = not without_hook_output(added).strip()
        parts.append(Injected("hook_output" if is_from_hook else "expansion", added))
    if marker:
        parts.append(Injected("attached_file", marker + attached))
    return parts + [media_part(block) for block in blocks if block.text is None]


def _without_words(sent: str, typed: str) -> str:
    """A hook's output may repeat the words, so they are looked for after any that comes first."""
    start = max(sent.find(f"\n\n{typed}"), 0) if sent.startswith(f"<{_HOOK_TAGS[0]}>") else 0
    return sent[:start] + sent[start:].replace(typed, "", 1)


def media_part(block: Block) -> Opaque:
    """A block that is neither text nor a call."""
    return opaque(block.inline_data.mime_type if block.inline_data else None)
