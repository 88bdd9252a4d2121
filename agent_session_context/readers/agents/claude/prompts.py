"""Separates typed prompts from the other text that Claude Code records under the role `user`.

Fields are trusted before text, because people type and paste the CLI's own tags.
"""

import re
from collections import Counter
from typing import Any

import msgspec

from agent_session_context.model.messages import Injected, Message, Opaque, Part, Plan, Stop, Words
from agent_session_context.readers.agents.claude.records import BLOCKS, Block, Record, blocks_of
from agent_session_context.readers.parsing.content import join_text, lookup_prefix
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.text.lazy_regex import lazy_regex

_TERMINAL_SOURCES = ("typed", "queued")
_INTERRUPTED = "[Request interrupted by user"
_MARKERS = {
    "<command-": "local_command",
    "<local-command-": "local_command",
    "<user-memory-input>": "local_command",
    "<bash-input>": "shell_command",
    "<bash-stdout>": "shell_command",
    "<bash-stderr>": "shell_command",
    "<user-prompt-submit-hook>": "hook_output",
    "Operation stopped by hook:": "hook_output",
    '{"task_id":': "task_notification",
}
_BARE_NOTICES = {
    "local_command": lazy_regex(
        r"Unknown (?:skill|slash command): [\w:-]+|Commands are in the form `/command \[args\]`"
        r"|This skill can only be invoked by Claude, .* skill for you\."
    ),
    "hook_output": lazy_regex(r"Operation stopped by hook"),
    "task_notification": lazy_regex(
        r'Background agent ".*" was stopped by the user\.'
        r'|\d+ background agents were stopped by the user: ".*"\.'
    ),
}
"""Whole texts that the CLI writes with no tag and no field."""
_META_OPENINGS = {
    **_MARKERS,
    "Stop hook feedback:": "hook_output",
    "Base directory for this skill:": "skill",
    "Caveat: The messages below": "local_command",
}
_ELEMENTS = {
    "system-reminder": "system_reminder",
    "system_instruction": "instructions",
    "ide_opened_file": "ide_context",
    "ide_selection": "ide_context",
    "task-notification": "task_notification",
    "agent-notification": "task_notification",
    "bash-notification": "task_notification",
    "teammate-message": "teammate_message",
    "ci-monitor-event": "provider_meta",
}
_ELEMENT_START = lazy_regex(
    rf"\s*(?:Another Claude session sent a message:\s*)?<({'|'.join(_ELEMENTS)})[ >]"
)
_NOTICE_TRAILER = lazy_regex(r"\s*(?:Read the output file to|Full transcript available at:) .*")
_PASTE_START = lazy_regex(r'(?:\n\n)?<pasted_content id="([^"\n]*)">\n')
_PASTE_END = lazy_regex(r'\n</pasted_content id="([^"\n]*)">')
_ATTACHMENT_KINDS = {"hook_success": "hook_output", "hook_additional_context": "hook_output"}
_KIND_NAME = lazy_regex(r"[a-z][a-z0-9_]{0,39}")
_BARE_COMMAND = lazy_regex(r"/[\w:-]+\s*")
_ENDS_A_GOAL = ("", "clear", "stop", "off", "reset", "none", "cancel")
_PLAN_OPENING = "Implement the following plan:\n\n"
_PLAN_TRAILER = "\n\nIf you need specific details from before exiting plan mode"
_PLANNING_TRANSCRIPT = lazy_regex(r"read the full transcript at: .*[\\/]([\w-]+)\.jsonl")

_FIRST_WITH_ATTACHMENTS = (2, 1, 96)  # the earliest that was seen to write them
_COMMAND = lazy_regex(r"/[\w:-]+\s")


class PromptQueue:
    """Recovers prompts typed while a tool ran, in versions that record only queue operations.

    Text goes from its `enqueue` to the `remove` by which it joins the running turn. A `remove`
    seldom says what it took, and notices stay in the queue or leave it out of order. So any
    `remove` delivers all waiting typed text, unless the text then opens a turn itself.
    """

    def __init__(self) -> None:
        self.removed: list[Message] = []
        """Prompts that have left the queue, and count once the conversation goes on."""
        self._waiting: list[Message] = []
        self._delivered: Counter[str] = Counter()

    def operate(self, record: Record, index: int, version: str | None) -> list[Message]:
        """Apply one operation, and return the prompts that it removed."""
        if _writes_attachments(version):
            return []
        if record.operation == "enqueue" and (said := _queued_words(join_text(record.content))):
            self._waiting.append(Message(index, "user", (said,), parse_time(record.timestamp)))
        elif record.operation == "popAll":  # taken back, to be edited
            self._waiting.clear()
        elif record.operation == "dequeue":  # the turn is over, so a command is run as one
            self._waiting = [each for each in self._waiting if not _COMMAND.match(_text(each))]
        elif record.operation == "remove":
            leaving, self._waiting = self._waiting, []
            self.removed += leaving
            self._delivered.update(map(_text, leaving))
            return leaving
        return []

    def deliver(self) -> list[Message]:
        """Return the removed prompts, and clear them."""
        removed, self.removed = self.removed, []
        return removed

    def opened_turn(self, prompt: Message) -> None:
        """Forget the queued text that this `user` record holds."""
        text = _text(prompt) or _shell_line(prompt)
        for queued in (self.removed, self._waiting):
            if same := next((message for message in queued if _text(message) == text), None):
                queued.remove(same)
                return

    def repeats(self, attachment: Message) -> bool:
        """Whether an attachment only repeats a prompt that the queue has delivered."""
        if not self._delivered[text := _text(attachment)]:
            self.opened_turn(attachment)
            return False
        self._delivered[text] -= 1
        return True


def user_parts(record: Record, blocks: list[Block]) -> list[Part]:
    """A part for each block of a `user` record with no result, then those derived from them."""
    parts: list[Part] = []
    derived: list[Part] = []
    for block in blocks:
        own, *more = _user_text(record, block, alone=len(blocks) == 1)
        parts.append(own)
        derived += more
    return parts + derived


def beside_result(record: Record, block: Block) -> Part:
    """A block beside a tool's result. Text there was typed while approving the call."""
    if not block.text:
        return other_block(block)
    decision = record.permission_decision
    saw_no_dialog = decision is not None and decision.source == "config"
    is_from_cli = block.text.strip() == "Tool loaded." or _is_machine_text(block.text)
    if is_from_cli or saw_no_dialog or _is_marked_as_machine(record):
        return _machine_text(block.text)
    return _typed_words(block.text)


def attachment_parts(record: Record, attachment: dict[str, Any]) -> tuple[Part, ...]:
    """An attachment is injected, unless it delivers what a person typed while a tool ran."""
    kind = str(attachment.get("type"))
    if kind == "queued_command":
        return tuple(_queued(record, attachment))
    if kind == "prompt_snapshot":  # a copy of the system prompt, written again and again
        return ()
    text = "\n".join(join_text(block.content) for block in record.rendered or ())
    if not text:
        content = attachment.get("content") or attachment.get("text") or attachment
        text = content if isinstance(content, str) else msgspec.json.encode(content).decode()
    name = _ATTACHMENT_KINDS.get(kind, kind) if _KIND_NAME.fullmatch(kind) else "provider_meta"
    return (Injected(name, text),)


def other_block(block: Block) -> Opaque:
    """The placeholder for a block that holds no text."""
    return Opaque("image" if block.type == "image" else "other")


def _queued_words(text: str) -> Words | None:
    """The words in a text that waits in the queue. A bare command there is one of the CLI's."""
    text = _split_elements(text)[1]
    is_typed = text.strip() and not (_is_machine_text(text) or _BARE_COMMAND.fullmatch(text))
    return _typed_words(text) if is_typed else None


def _user_text(record: Record, block: Block, *, alone: bool) -> list[Part]:
    """The block's part, then any parts split off it. `alone`: the record has no other block."""
    if not (text := block.text):
        return [other_block(block)]
    if record.is_compact_summary:
        return [Injected("compaction_summary", text)]
    if record.plan_content and (alone or record.plan_content in text):
        return _handed_plan(record, record.plan_content, text)
    if _is_marked_as_machine(record):
        is_task = record.is_sidechain and not record.is_meta and not record.origin
        return [_machine_text(text, "delegated_task" if is_task else "provider_meta")]
    if record.prompt_source in _TERMINAL_SOURCES and alone:
        return [_typed_words(text)]
    if text.startswith(_PLAN_OPENING) and _PLAN_TRAILER in text:  # up to 2.1.17, with no field
        plan = text.removeprefix(_PLAN_OPENING).rpartition(_PLAN_TRAILER)[0]
        return _handed_plan(record, plan, text)
    # Editors and apps send their own text as the person's, alone or in front of the words.
    kind, rest = _split_elements(text)
    if kind and not rest:
        return [Injected(kind, text)]
    joined = [Injected(kind, text.removesuffix(rest))] if kind else []
    if record.prompt_source:
        return [_typed_words(rest), *joined]
    if command := _command(rest, has_origin=record.origin is not None):
        return [command, *joined]
    looks_injected = record.row_source in ("harness", "local") or _is_machine_text(rest)
    if rest.startswith("<command-name>/goal<") or (looks_injected and not record.origin):
        return [_machine_text(rest), *joined]
    return [_typed_words(rest), *joined]


def _is_marked_as_machine(record: Record) -> bool:
    return bool(
        record.is_sidechain
        or record.is_meta
        or record.is_visible_in_transcript_only
        or (record.origin and record.origin.kind not in (None, "human"))
        or record.prompt_source == "system"
    )


def _handed_plan(record: Record, plan: str, text: str) -> list[Part]:
    """A plan that was approved with "clear context", and the note that the person added."""
    trailer = text.rpartition(plan)[2] if plan else text
    source = _PLANNING_TRANSCRIPT.search(trailer)
    handed = Plan(plan, handed_over=True, planned_in=f"claude:{source[1]}" if source else None)
    note = record.plan_feedback or trailer.partition("\n\nUser feedback on this plan: ")[2]
    return [handed, Words(note, "feedback")] if note.strip() else [handed]


def _typed_words(text: str) -> Words:
    """A person's words, without the wrapper around a long paste."""
    if "<pasted_content " not in text:
        return Words(text)
    # Knowing the last end of each id spares a search to the end for every tag that has none.
    last_ends = {found[1]: found.start() for found in _PASTE_END.finditer(text)}
    pieces, pasted, done = [], [], 0
    for start in _PASTE_START.finditer(text):
        if start.end() > done and last_ends.get(start[1], -1) >= start.end():
            closing = f'\n</pasted_content id="{start[1]}">'
            end = text.index(closing, start.end())
            pasted.append(text[start.end() : end])
            pieces += [text[done : start.start()], pasted[-1]]
            done = end + len(closing)
            done += text.startswith("\n", done)
    return Words("".join([*pieces, text[done:]]), pasted=tuple(pasted))


def _machine_text(text: str, default: str = "provider_meta") -> Part:
    """Classify text that nobody typed."""
    if text.startswith(_INTERRUPTED):
        return Stop("interrupted", text)
    return Injected(_whole_kind(text) or lookup_prefix(_META_OPENINGS, text) or default, text)


def _queued(record: Record, attachment: dict[str, Any]) -> list[Part]:
    origin = attachment.get("origin")
    by_person = (
        attachment.get("commandMode") in ("prompt", None)
        and not (record.is_sidechain or attachment.get("isMeta"))
        and (not isinstance(origin, dict) or origin.get("kind") == "human")
    )
    prompt = attachment.get("prompt")
    blocks = blocks_of(prompt if isinstance(prompt, str) else BLOCKS.convert(prompt))
    has_origin = origin is not None and len(blocks) == 1
    parts: list[Part] = []
    for block in blocks:
        if not block.text:
            parts.append(other_block(block))
        elif by_person and (has_origin or not _whole_kind(block.text)):
            parts.append(_typed_words(block.text))
        else:
            parts.append(_machine_text(block.text))
    return parts


def _is_machine_text(text: str) -> bool:
    """Whether text has the form of the CLI's own. For records with no field for their origin."""
    return text.startswith((*_MARKERS, _INTERRUPTED)) or _whole_kind(text) is not None


def _whole_kind(text: str) -> str | None:
    """The kind of text that is nothing but the CLI's own elements or notice, else None."""
    kind, rest = _split_elements(text)
    if rest:
        return next((name for name, form in _BARE_NOTICES.items() if form.fullmatch(text)), None)
    return kind


def _split_elements(text: str) -> tuple[str | None, str]:
    """The kind of the CLI's own elements that open a text, and what follows on a later line."""
    kind, position = None, 0
    while start := _ELEMENT_START.match(text, position):
        closing, is_notice = f"</{start[1]}>", start[1].endswith("-notification")
        # A notice holds a subagent's report, which may hold any tag.
        end = text.rfind(closing, start.end()) if is_notice else text.find(closing, start.end())
        if end < 0:
            break
        kind, position = kind or _ELEMENTS[start[1]], end + len(closing)
        if is_notice and (trailer := _NOTICE_TRAILER.match(text, position)):
            position = trailer.end()
    rest = text[position:]
    if not kind or (rest.strip() and (kind == "task_notification" or rest[0] not in "\r\n")):
        return None, text  # a person has pasted it, and goes on to write about it
    return kind, rest.lstrip()


def _command(text: str, *, has_origin: bool) -> Words | None:
    """A slash command that reaches the model, rebuilt as it was typed.

    One that expands to a prompt has its message tag first, and a built-in its name tag.
    """
    name = _between(text, "command-name") if text.lstrip().startswith("<command-") else None
    if not name:
        return None
    arguments = (_between(text, "command-args") or "").strip()
    if name == "/goal":
        return None if arguments.lower() in _ENDS_A_GOAL else Words(arguments, "goal")
    expands = text.startswith("<command-message>") and name.startswith("/")
    asks_for_a_plan = name == "/plan" and arguments not in ("", "open")
    is_prompt = has_origin or expands or asks_for_a_plan
    return _typed_words(f"{name} {arguments}".rstrip()) if is_prompt else None


def _between(text: str, tag: str) -> str | None:
    _, opened, rest = text.partition(f"<{tag}>")
    return rest.rpartition(f"</{tag}>")[0] if opened else None


def _text(message: Message) -> str:
    return "\n".join(part.text.strip() for part in message.parts if type(part) is Words)


def _shell_line(message: Message) -> str:
    """What was typed after `!`, which waits in the queue like any text."""
    text = "".join(part.text for part in message.parts if type(part) is Injected)
    return text.partition("<bash-input>")[2].rpartition("</bash-input>")[0].strip()


def _writes_attachments(version: str | None) -> bool:
    numbers = tuple(int(number) for number in re.findall(r"\d{1,9}", version or "")[:3])
    return numbers >= _FIRST_WITH_ATTACHMENTS
