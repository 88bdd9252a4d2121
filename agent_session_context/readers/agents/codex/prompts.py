"""Separates typed prompts and answers from the other user messages in a Codex thread.

Buttons, commands, schedulers and other threads send user messages too. Codex records them as it
records typed text, so only their fixed wording tells them apart.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from agent_session_context.model.messages import Injected, Message, Opaque, Part, Plan, Reply, Words
from agent_session_context.readers.agents.codex import attachments
from agent_session_context.readers.agents.codex.records import Block, Payload
from agent_session_context.readers.parsing.content import lookup_prefix, unwrap
from agent_session_context.readers.storage.decoding import Decoder, Shape
from agent_session_context.text.lazy_regex import lazy_regex

MISSING_ATTACHMENT = "missing_attachment"
"""The kind of the injected part that stands for a text whose file has gone."""

_REQUEST_HEADING = lazy_regex(r"^## My request( for Codex)?:[ \t]*\r?\n?", re.MULTILINE)
_ANY_SECTION = lazy_regex(r"\s*(?:##? |<[a-z])")
# Clients trim typed text, but put a newline before nearly all of their own sections.
_CLIENT_SECTION = lazy_regex(
    r"\s*\n(?:##? |<[a-z])|\s*(?:<[a-z]+-[a-z]|The attached pasted text|##? (?:Context from my IDE"
    r"|(?:Files|Applications) (?:mentioned|pasted)|(?:Diff|Browser) comments|Selected text"
    r"|In app browser|Chrome tabs|Response annotations|Review findings|Worktree instructions"
    r"|Code review guidelines|Pull request (?:fix|merge|repair)|Auto resolve merge|My request))"
)
_COMMENTS = lazy_regex(r"^# (?:Diff|Browser) comments:$", re.MULTILINE)
_SECTION_START = lazy_regex(r"\n\n(?=##? |<[a-z]+-[a-z])|\n(?=</page-comment-context>)")
_PASTE_IS_REQUEST = lazy_regex(
    r"^(?:The attached pasted text file\(s\) contain|Pasted text contains) the user's request\.",
    re.MULTILINE,
)
_IMAGE_CAPTION = lazy_regex(r"^The next image (?:shows|is|was) ", re.MULTILINE)

_SENDERS = {
    "scheduled_task": lazy_regex(
        r"(?s:\s*<heartbeat>\s*<automation_id>.*</heartbeat>\s*\Z)"
        r"|Automation: .*\nAutomation ID: .*\nAutomation memory: "
    ),
    "delegated_task": lazy_regex(r"(?s)\s*<((?:codex|realtime)_delegation)>.*</\1>\s*\Z"),
}
_TEMPLATES = {
    "/init": lazy_regex(
        r"Generate a file named AGENTS\.md that serves as a contributor guide for this repository\."
        r"\r?\n(?!(?s:.*)Agent-Specific Instructions\.\s*\S)"
    ),
    "/review": lazy_regex(
        r"Review the current code changes \(staged, unstaged, and untracked files\) and provide "
        r"prioritized findings\.\Z|Review the code changes (?:against the base branch '"
        r"|introduced by commit ).*\. Provide prioritized, actionable findings\.\Z"
    ),
}

_TERMINAL_APPROVAL = "Implement the plan."
_DESKTOP_APPROVAL = "PLEASE IMPLEMENT THIS PLAN:\n"
_PLAN_BELOW = lazy_regex(r"A previous agent produced the plan below[^\n]*\n\n")
_PLAN_FILE = lazy_regex(
    rf"Read the approved plan at .*[\\/]{attachments.PATH} and implement it\.\s*\Z"
)
_GOAL_FILE = lazy_regex(
    rf"(?:Read the )?Codex goal objective file(?: at|:) .*[\\/]{attachments.PATH}"
    r"(?:\nRead that file)? before continuing\.\Z"
)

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
_CITATION = lazy_regex(r"<oai-mem-citation>.*?(?:</oai-mem-citation>|\Z)", re.DOTALL)
_PLAN_BLOCK = lazy_regex(
    r"^[ \t]*<proposed_plan>[ \t\r]*\n(.*?)(?:^[ \t]*</proposed_plan>[ \t\r]*$\n?|\Z)",
    re.DOTALL | re.MULTILINE,
)

QUESTION_TOOL = "request_user_input"
"""The question tool that blocks, and gets its answers as the call's output."""

_NOTE = "user_note: "
_OTHER = "None of the above"
_WITHHELD = "[REDACTED:secret-answer]"
_REPLY_TAG = "send_user_message_question_reply"


class PromptParser:
    """Splits each user message of one thread into typed and injected parts."""

    def __init__(self, read_attachment: Callable[[str], str | None]) -> None:
        self.in_plan_mode = False
        self._read_attachment = read_attachment
        self._has_plan = self._offers_plan = False

    def note_plan(self) -> None:
        """The model has proposed a plan, so the client now offers to implement it."""
        self._has_plan = self._offers_plan = True

    def parts(self, text: str) -> tuple[Part, ...]:
        """The parts of one message, with the typed text first."""
        context, request = _split_context(text)
        parts = self._request_parts(request) if request else self._pasted_request(context)
        self._offers_plan = False
        if context:
            return (*parts, Injected("ide_context", context))
        return parts or (Opaque("image"),)

    def goal(self, objective: str) -> Part:
        """A goal that the person set. A long one is in a file."""
        text = self._read_attachment(objective) if _GOAL_FILE.match(objective) else objective
        return Words(text, "goal") if text else Injected(MISSING_ATTACHMENT, objective)

    def _pasted_request(self, context: str) -> tuple[Part, ...]:
        """The desktop app turns a long paste into a file, and says so if nothing else was typed."""
        if not (notice := _PASTE_IS_REQUEST.search(context)):
            return ()
        text = self._read_attachment(context[: notice.start()])
        return (Words(text, pasted=(text,)) if text else Injected(MISSING_ATTACHMENT, notice[0]),)

    def _request_parts(self, text: str) -> tuple[Part, ...]:
        for kind, envelope in _SENDERS.items():
            if envelope.match(text):
                return (Injected(kind, text),)
        for command, template in _TEMPLATES.items():
            if template.match(text):
                return Words(command), Injected("expansion", text)
        return _async_answers(text) or (self._plan_part(text) or Words(text),)

    def _plan_part(self, text: str) -> Part | None:
        """What a button sent. The terminal's is shown only once, and leaves plan mode."""
        if text.strip() == _TERMINAL_APPROVAL and self._offers_plan and not self.in_plan_mode:
            return Injected("plan_approval", text)
        if text.startswith(_DESKTOP_APPROVAL):
            if self._has_plan:
                return Injected("plan_approval", text)
            return _handed_over(text.removeprefix(_DESKTOP_APPROVAL))
        if opening := _PLAN_BELOW.match(text):
            return _handed_over(text[opening.end() :])
        if _PLAN_FILE.match(text):
            plan = _handed_over(self._read_attachment(text) or "")
            return plan or Injected(MISSING_ATTACHMENT, text)
        return None


class MessagePairer:
    """Deduplicates prompts and replies, which Codex writes as an event and as a response item.

    Only the event proves that a person typed something, and only the lack of one shows that a reply
    is really a compaction summary. So response items are held until it is known what follows them.
    """

    def __init__(self) -> None:
        self.held: list[Message] = []
        self._unpaired: str | None = None
        self.plan: Message | None = None
        """A plan's event, emitted only if the response item that holds the plan never comes."""

    def release(self) -> list[Message]:
        """Return the held messages, which have no matching event, and clear them."""
        held, self.held = self.held, []
        return held

    def end_turn(self) -> list[Message]:
        """Return all waiting messages, and clear them."""
        waiting = self.waiting()
        self.held, self.plan = [], None
        return waiting

    def waiting(self) -> list[Message]:
        """The held messages, then any plan that is not yet matched."""
        return [*self.held, self.plan] if self.plan else list(self.held)

    def hold_reply(self, message: Message, reply: Reply) -> bool:
        """Hold a reply's response item, and return whether it proposes a plan.

        Unlike its event, the item still has its plans and its citations of memories in it.
        """
        if reply.text == self._unpaired:
            self._unpaired = None
            return False
        shown, plans = _split_reply(reply.text)
        parts: tuple[Part, ...] = plans
        if self._unpaired is not None and shown.strip() == self._unpaired.strip():
            self._unpaired = None
        elif shown.strip() or not plans:
            parts = (Reply(shown, reply.interim), *plans)
        if plans:
            self.plan, message = None, without_offset(message)
        if parts:
            self.held.append(replace(message, parts=parts))
        return bool(plans)

    def hold(self, message: Message) -> None:
        """Hold a response item, unless its event has already been emitted."""
        if self._unpaired is not None and _own_text(message) == self._unpaired:
            self._unpaired = None
        else:
            self.held.append(message)

    def prompt(self, message: Message, text: str) -> list[Message]:
        """Take a prompt's event, which replaces its held response item."""
        duplicate = self._find_duplicate("user", text)
        if duplicate is not None:
            parts = self.held.pop(duplicate).parts
            if any(type(part) is Injected and part.kind == "scheduled_task" for part in parts):
                message = without_offset(replace(message, parts=parts))  # its label says so
        return [*self.release(), message]

    def reply(self, message: Message, text: str) -> list[Message]:
        """Take a reply's event. The first of the pair is kept, so its reference is stable."""
        duplicate = self._find_duplicate("assistant", text)
        return self.release() if duplicate is not None else [*self.release(), message]

    def drop_summary(self) -> None:
        """Drop the reply held just before a compaction: it was the summary."""
        if self.held and self.held[-1].role == "assistant":
            self.held.pop()

    def _find_duplicate(self, role: str, text: str) -> int | None:
        for position in reversed(range(len(self.held))):
            if self.held[position].role == role and _own_text(self.held[position]) == text:
                self._unpaired = None
                return position
        self._unpaired = text
        return None


class _Question(Shape):
    id: str | None = None
    is_secret: bool | None = msgspec.field(default=None, name="isSecret")


class _Questions(Shape):
    questions: list[_Question] | None = None


class _Answer(Shape):
    answers: list[str] | None = None


class _Answers(Shape):
    answers: dict[str, _Answer] | None = None


class _AsyncAnswer(Shape):
    answer: str | None = None


_QUESTIONS = Decoder(_Questions)
_ANSWERS = Decoder(_Answers)
_ASYNC_ANSWERS: Decoder[Any] = Decoder(list[_AsyncAnswer] | _AsyncAnswer)  # type: ignore[arg-type]


def without_offset(message: Message) -> Message:
    """Clear the offset of a message that cannot be parsed from its own line alone."""
    return replace(message, offset=None)


def is_labelled_as_typed(payload: Payload) -> bool:
    """Whether labels, which only recent versions write, mark this response item as typed."""
    labels = payload.labels.content_item_kinds if payload.labels else None
    return bool(labels) and all(label in _TYPED_LABELS for label in labels or ())


def injected_parts(payload: Payload, default: str = "provider_meta") -> tuple[Part, ...]:
    """The parts of a response item that has no matching event."""
    labels = (payload.labels.content_item_kinds if payload.labels else None) or []
    parts: list[Part] = []
    for position, block in enumerate(_blocks(payload)):
        label = labels[position] if position < len(labels) else None
        if block.text is None:
            parts.append(Opaque("image" if block.type == "input_image" else "other"))
        else:
            start = block.text[:40].lstrip()
            kind = _LABELS.get(label or "") or lookup_prefix(_OPENINGS, start) or default
            parts.append(Injected(kind, block.text))
    return tuple(parts)


def read_answers(arguments: object, output: str) -> tuple[str, list[Words]]:
    """The call's output without its secrets, and the other answers in the order of the questions.

    The label that was picked and a note that was typed beside it are each an answer.
    """
    request, response = _QUESTIONS.convert(arguments), _ANSWERS.decode(output)
    asked = (request.questions if request else None) or []
    secret = {question.id for question in asked if question.is_secret}
    if not (response and response.answers):
        return output, []
    given = response.answers
    order = dict.fromkeys([*(question.id for question in asked), *given])
    texts = [
        text.removeprefix(_NOTE)
        for key in order
        if key in given and key not in secret
        for text in given[key].answers or ()
        if text != _OTHER
    ]
    if secret:
        withheld = {key: _Answer([_WITHHELD]) for key in given if key in secret}
        output = msgspec.json.encode(_Answers(given | withheld)).decode()
    return output, [Words(text, "answer") for text in texts if text]


def _handed_over(plan: str) -> Plan | None:
    return Plan(plan.strip(), handed_over=True) if plan.strip() else None


def _split_context(text: str) -> tuple[str, str]:
    """What an editor or the desktop app put before the request, and the request.

    As in Codex, the last heading counts: a selection above it can hold the same line.
    """
    headings = list(_REQUEST_HEADING.finditer(text)) if "## My request" in text else []
    if not headings:
        return "", text
    heading = headings[-1]
    if not (_CLIENT_SECTION.match(text) or (heading[1] and _ANY_SECTION.match(text))):
        return "", text
    context, request = text[: heading.start()], text[heading.end() :]
    if comments := _COMMENTS.search(context):
        request = _IMAGE_CAPTION.split(request, 1)[0]
        if not request.strip():
            request = _comments_in(context[comments.end() :])
    return context, request if request.strip() else ""


def _comments_in(context: str) -> str:
    """The person's comments on a diff or a page, which are the request if there is no other."""
    sections = _SECTION_START.split(context)
    own = (section for section in sections if section.startswith("## User Comment "))
    typed = (section for section in own if "\nPull request" not in section)  # a reviewer's
    return "\n".join(filter(None, (s.partition("\nComment:\n")[2].strip() for s in typed)))


def _split_reply(text: str) -> tuple[str, tuple[Plan, ...]]:
    """Split a reply into its visible text and its plans."""
    if "<" not in text:
        return text, ()
    pieces = _PLAN_BLOCK.split(_CITATION.sub("", text))
    return "".join(pieces[::2]), tuple(Plan(plan.strip()) for plan in pieces[1::2] if plan.strip())


def _blocks(payload: Payload) -> list[Block]:
    content = payload.content
    return [Block("input_text", content)] if isinstance(content, str) else content or []


def _own_text(message: Message) -> str:
    """The text that its event would hold: without the tags that wrap an image."""
    texts = [part.text for part in message.parts if isinstance(part, Injected | Reply)]
    return "".join(text for text in texts if len(texts) == 1 or not text.startswith(_IMAGE_TAGS))


def _async_answers(message: str) -> tuple[Part, ...]:
    """The answers in a reply to `request_user_input_async`; none in any other message."""
    tagged = unwrap(message, _REPLY_TAG)
    found = _ASYNC_ANSWERS.decode(tagged.inside) if tagged and not tagged.outside else None
    replies = found if isinstance(found, list) else [found] if found else []
    if not replies or any(reply.answer is None for reply in replies):
        return ()
    answers = tuple(Words(reply.answer, "answer") for reply in replies if reply.answer)
    return answers or (Injected("provider_meta", message),)
