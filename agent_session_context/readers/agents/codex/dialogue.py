"""Who said what. Codex writes each prompt and reply twice: as an event and as a response item.

Only the event proves that a person typed something, and only the lack of one shows that a reply
is really a compaction summary. So response items are held until it is known what follows them.
"""

import re

from msgspec.structs import replace

from agent_session_context.model.messages import Injected, Message, Opaque, Part, Plan, Reply
from agent_session_context.readers.agents.codex.records import Block, Payload

_OPENINGS = {
    "# AGENTS.md instructions": "instructions",
    "<user_instructions>": "instructions",
    "<environment_context>": "environment",
    "<permissions instructions>": "permissions",
    "<skills_instructions>": "skill_listing",
    "<skill>": "skill",
    "<turn_aborted>": "turn_aborted",
    "<user_shell_command>": "shell_command",
    "<hook_prompt": "hook_output",
    "<user_action>": "review_result",
    "<subagent_notification>": "subagent_report",
    "<codex_internal_context": "goal_context",
}
_LABELS = {"hooks.additional_context": "hook_output", "user.heartbeat": "scheduled_task"}
_TYPED_LABELS = ("user.text", "user.image")
_IMAGE_TAGS = ("<image", "</image>")
# As in Codex, a block that is never closed runs to the end, and a plan's tags have their own lines.
_CITATION = re.compile(r"<oai-mem-citation>.*?(?:</oai-mem-citation>|\Z)", re.DOTALL)
_PLAN_BLOCK = re.compile(
    r"^[ \t]*<proposed_plan>[ \t\r]*\n(.*?)(?:^[ \t]*</proposed_plan>[ \t\r]*$\n?|\Z)",
    re.DOTALL | re.MULTILINE,
)


class Dialogue:
    """Pairs each prompt and reply with its twin, so that it is given once."""

    def __init__(self) -> None:
        self.held: list[Message] = []
        self._unpaired: str | None = None
        self.plan: Message | None = None
        """A plan's event. It stands only if the response item that holds the plan never comes."""

    def release(self) -> list[Message]:
        """Give up waiting: what is held has no twin."""
        held, self.held = self.held, []
        return held

    def end_turn(self) -> list[Message]:
        """All that still waits for a twin."""
        waiting = self.waiting()
        self.held, self.plan = [], None
        return waiting

    def waiting(self) -> list[Message]:
        """What `end_turn` would give."""
        return [*self.held, self.plan] if self.plan else list(self.held)

    def hold_reply(self, message: Message, text: str) -> bool:
        """Keep a reply's response item back, and say whether it proposes a plan.

        Unlike its event, the item still has its plans and its citations of memories in it.
        """
        if text == self._unpaired:
            self._unpaired = None
            return False
        shown, plans = _split_reply(text)
        parts: tuple[Part, ...] = plans
        if self._unpaired is not None and shown.strip() == self._unpaired.strip():
            self._unpaired = None
        elif shown.strip() or not plans:
            parts = (Reply(shown), *plans)
        if plans:
            self.plan, message = None, without_offset(message)
        if parts:
            self.held.append(replace(message, parts=parts))
        return bool(plans)

    def hold(self, message: Message) -> None:
        """Keep a response item back, unless its event has already been given."""
        if self._unpaired is not None and _own_text(message) == self._unpaired:
            self._unpaired = None
        else:
            self.held.append(message)

    def prompt(self, message: Message, text: str) -> list[Message]:
        """A prompt's event, which replaces its held twin."""
        twin = self._twin("user", text)
        if twin is not None:
            parts = self.held.pop(twin).parts
            if any(type(part) is Injected and part.kind == "scheduled_task" for part in parts):
                message = without_offset(replace(message, parts=parts))  # its label says so
        return [*self.release(), message]

    def reply(self, message: Message, text: str) -> list[Message]:
        """A reply's event. Whichever twin came first stands, so that its reference never moves."""
        twin = self._twin("assistant", text)
        return self.release() if twin is not None else [*self.release(), message]

    def drop_summary(self) -> None:
        """A compaction has come, so the reply held just before it was its summary."""
        if self.held and self.held[-1].role == "assistant":
            self.held.pop()

    def _twin(self, role: str, text: str) -> int | None:
        for position in reversed(range(len(self.held))):
            if self.held[position].role == role and _own_text(self.held[position]) == text:
                self._unpaired = None
                return position
        self._unpaired = text
        return None


def without_offset(message: Message) -> Message:
    """For a message that its line alone would give wrongly, so that no reading starts there."""
    return replace(message, offset=None)


def is_labelled_as_typed(payload: Payload) -> bool:
    """Whether the newest era's labels say that this response item is a prompt's twin."""
    labels = payload.labels.content_item_kinds if payload.labels else None
    return bool(labels) and all(label in _TYPED_LABELS for label in labels or ())


def injected_parts(payload: Payload, default: str = "provider_meta") -> tuple[Part, ...]:
    """The blocks of a response item that no event vouches for."""
    labels = (payload.labels.content_item_kinds if payload.labels else None) or []
    parts: list[Part] = []
    for position, block in enumerate(_blocks(payload)):
        label = labels[position] if position < len(labels) else None
        if block.text is None:
            parts.append(Opaque("image" if block.type == "input_image" else "other"))
        else:
            kind = _LABELS.get(label or "") or _opening_kind(block.text) or default
            parts.append(Injected(kind, block.text))
    return tuple(parts)


def _split_reply(text: str) -> tuple[str, tuple[Plan, ...]]:
    """What the person is shown of a reply, and the plans in it."""
    if "<" not in text:
        return text, ()
    pieces = _PLAN_BLOCK.split(_CITATION.sub("", text))
    return "".join(pieces[::2]), tuple(Plan(plan.strip()) for plan in pieces[1::2] if plan.strip())


def _blocks(payload: Payload) -> list[Block]:
    content = payload.content
    return [Block("input_text", content)] if isinstance(content, str) else content or []


def _opening_kind(text: str) -> str | None:
    start = text[:40].lstrip()
    return next((kind for opening, kind in _OPENINGS.items() if start.startswith(opening)), None)


def _own_text(message: Message) -> str:
    """The text that its event would hold: without the tags that wrap an image."""
    texts = [part.text for part in message.parts if isinstance(part, Injected | Reply)]
    return "".join(text for text in texts if len(texts) == 1 or not text.startswith(_IMAGE_TAGS))
