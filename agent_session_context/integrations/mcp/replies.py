"""What every tool's answer goes through: masking, our marker, and the cap on its size."""

from collections.abc import Iterable, Mapping

from mcp.types import CallToolResult, TextContent

from agent_session_context.integrations.mcp.pages import (
    MAX_BYTES,
    Page,
    cleaned,
    cut_to_fit,
    leading_text,
    size_of,
)
from agent_session_context.model.errors import AgentContextError
from agent_session_context.render import json
from agent_session_context.text import marker
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted

TEXT_BYTES = MAX_BYTES - 400
"""What is left beside the marker, the notice and the note on the next page."""
_LONGEST_MESSAGE = 1000
_MOST_WARNINGS = 8


def reply(fields: Mapping[str, object], page: Page | None = None) -> CallToolResult:
    """A JSON object, as text and as structured content. A list that can grow goes in `page`."""
    lists = page.lists if page else {}
    body = cut_to_fit(cleaned(fields), TEXT_BYTES - size_of(lists)) | lists
    if page and page.next_offset:
        body["next_offset"] = page.next_offset
        body["notes"] = [*body.pop("notes", ()), _more(page.next_offset)]
    notice = f"{marker.OPENING}\n{marker.NOTICE}"
    content = json.versioned({"notice": notice, **body, "end": marker.CLOSING})
    text = json.encode(content)
    return CallToolResult(content=[TextContent(text=text)], structured_content=content)


def text_reply(text: str, offset: int = 0) -> CallToolResult:
    """Text that is already masked and marked. If it is long, its page from `offset` on."""
    if offset or size_of(text) > MAX_BYTES:
        rest = (
            text.removeprefix(marker.OPENING).rstrip().removesuffix(marker.CLOSING).strip()[offset:]
        )
        part = leading_text(rest, TEXT_BYTES)
        if part != rest:
            part = part[: part.rfind("\n") + 1] or part
            part += f"\n[{_more(offset + len(part))}]"
        text = marker.wrap(f"{marker.NOTICE}\n{part}" if offset else part)
    return CallToolResult(content=[TextContent(text=text)])


def failure(error: AgentContextError) -> CallToolResult:
    """An answer that says what went wrong, in its field `error`."""
    return failed(reply({"error": explained(error)}))


def failed(result: CallToolResult) -> CallToolResult:
    """The same answer, marked as a failure."""
    return result.model_copy(update={"is_error": True})


def explained(error: AgentContextError) -> str:
    """An error's message, pointing to a tool where it would point to a command."""
    message = str(error).replace("run `agent-session-context list`", "call list_recent_sessions")
    return short_message(message)


def short_message(text: str) -> str:
    """A message, masked and kept short, since it may repeat an argument of any size."""
    return shorten(mask(text), _LONGEST_MESSAGE)[0]


def short_warnings(warnings: Iterable[str]) -> list[str]:
    """The first few warnings, and a count of the rest."""
    listed = list(dict.fromkeys(warnings))
    more = len(listed) - _MOST_WARNINGS
    shown = [short_message(warning) for warning in listed[:_MOST_WARNINGS]]
    return [*shown, f"and {more:,} more warnings"] if more > 0 else shown


def cut_notes(count: int) -> list[str]:
    """The note, if any, for this many shortened texts."""
    return [f"{counted(count, 'text')} cut; open_reference gives one whole"] if count else []


def _more(offset: int) -> str:
    return f"there is more: call again with offset={offset}"
