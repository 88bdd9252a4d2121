"""Prompts typed while a tool ran, in versions that record them only as queue operations."""

import re
from collections import Counter

from agent_session_context.model.messages import Injected, Message, Words
from agent_session_context.readers.agents.claude.records import Record, text_in
from agent_session_context.readers.agents.claude.words import queued_words
from agent_session_context.readers.storage.times import parse_time

_FIRST_WITH_ATTACHMENTS = (2, 1, 96)  # the earliest that was seen to write them
_COMMAND = re.compile(r"/[\w:-]+\s")


class Queue:
    """Follows typed text from its `enqueue` to the `remove` by which it joins the running turn.

    A `remove` seldom says what it took, and notices stay in the queue or leave it out of order.
    So any `remove` delivers all typed text that waits, unless the text then opens a turn itself.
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
        if record.operation == "enqueue" and (said := queued_words(text_in(record.content))):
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
        """Hand over the removed prompts."""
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


def _text(message: Message) -> str:
    return "\n".join(part.text.strip() for part in message.parts if type(part) is Words)


def _shell_line(message: Message) -> str:
    """What was typed after `!`, which waits in the queue like any text."""
    text = "".join(part.text for part in message.parts if type(part) is Injected)
    return text.partition("<bash-input>")[2].rpartition("</bash-input>")[0].strip()


def _writes_attachments(version: str | None) -> bool:
    numbers = tuple(int(number) for number in re.findall(r"\d{1,9}", version or "")[:3])
    return numbers >= _FIRST_WITH_ATTACHMENTS
