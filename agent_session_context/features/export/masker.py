"""Masks all the text that an export holds, and keeps count."""

from typing import Any

from agent_session_context.model.messages import Call
from agent_session_context.readers.parsing.tools import command_line
from agent_session_context.text.escaping import strip_escapes
from agent_session_context.text.masking import mask, mask_data
from agent_session_context.text.masking.secret import MARKER_START


class CountingMasker:
    """`count` is how many secrets it has masked. One that is not `enabled` masks nothing."""

    def __init__(self, enabled: bool = True) -> None:
        self.count = 0
        self._enabled = enabled

    def text(self, text: str) -> str:
        """Masked text."""
        masked = self._uncounted(text)
        if masked != text:
            self.count += max(0, masked.count(MARKER_START) - text.count(MARKER_START))
        return masked

    def output(self, text: str) -> str:
        """Masked tool output, without its colours and other terminal escapes."""
        return strip_escapes(self.text(text))

    def data(self, value: Any) -> Any:
        """Masked JSON-like data."""
        if not self._enabled:
            return value
        masked = mask_data(value)
        self.count += max(0, _markers(masked) - _markers(value))
        return masked

    def call(self, call: Call) -> Call:
        """A masked call, with only the fields that a document shows."""
        arguments = self.data(call.input)
        # The other fields repeat the input, so their secrets have been counted.
        masked = self.text if call.input is None else self._uncounted
        command = _command_in(arguments, call)
        return Call(
            call.id,
            self.text(call.name),
            arguments,
            call.tool_class,
            command=command and masked(command),
            url=call.url and masked(call.url),
            paths=tuple(map(masked, call.paths)),
            edits=tuple(map(masked, call.edits)),
        )

    def _uncounted(self, text: str) -> str:
        return mask(text) if self._enabled else text


def _command_in(masked: Any, call: Call) -> str | None:
    """The command, made again from masked input: quoting a list of words can disguise a secret."""
    pairs = [(call.input, masked)]
    if isinstance(call.input, dict):
        pairs = list(zip(call.input.values(), masked.values(), strict=True))
    for recorded, safe in pairs:
        if call.command and command_line(recorded) == call.command:
            return command_line(safe)
    return call.command


def _markers(value: Any) -> int:
    count, waiting = 0, [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            count += item.count(MARKER_START)
        elif isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            waiting += item
    return count
