"""Separates what a person typed into Antigravity from the context that the client added."""

import re
from typing import NamedTuple

from agent_session_context.readers.parsing.content import take_blocks, unwrap

_REQUEST = "USER_REQUEST"
_BLOCKS = ("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
_PLAN_REVIEW = "Comments on artifact URI:"
PLAN_FILE = "implementation_plan.md"
_PLAN_APPROVAL = re.compile(
    rf"{_PLAN_REVIEW} .*{re.escape(PLAN_FILE)}\s+The user has approved this document\."
)
_CUT = re.compile(r"<truncated \d+ bytes>")
# A label holds dots, as in "Gemini 3.5 Flash", but none before a space.
_MODEL = re.compile(r"`Model Selection` from .{1,200}? to (.{1,200}?)\.(?:\s|</|$)")


class UserInput(NamedTuple):
    """A parsed `USER_INPUT` step. `typed` is blank if the person only pressed a button."""

    typed: str
    injected: list[str]
    model: str | None


def read_input(content: str, *, shortened: bool) -> UserInput:
    """Parse the content of a `USER_INPUT` step."""
    rest, blocks = take_blocks(content, _BLOCKS)
    if wrapped := unwrap(rest, _REQUEST):
        typed, outside = wrapped
    elif shortened and f"<{_REQUEST}>" in content:
        typed, outside = _cut_request(content)
    elif rest.startswith(_PLAN_REVIEW):
        typed, outside = "", rest
    else:
        typed, outside = rest, ""
    injected = [text for text in (outside, *blocks) if text]
    change = _MODEL.search("\n".join(injected))
    return UserInput(typed, injected, change[1] if change else None)


def injected_kind(text: str) -> str:
    """The kind of one of an input's `injected` texts."""
    return "plan_approval" if _PLAN_APPROVAL.search(text) else "provider_meta"


def _cut_request(content: str) -> tuple[str, str]:
    """Truncation removed the closing tag, so all text after the cut is the client's."""
    before, _, request = content.partition(f"<{_REQUEST}>")
    cut = _CUT.search(request)
    end = cut.end() if cut else len(request)
    return request[:end].strip(), take_blocks(before + request[end:], _BLOCKS)[0].strip()
