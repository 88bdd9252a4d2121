"""Just enough of protobuf's wire format to read fields by number, with no schema."""

from datetime import datetime

from agent_session_context.readers.storage.times import parse_time

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_VARINT = 10


class Fields:
    """One message. A field that is absent, or of another type, reads as None."""

    def __init__(self, data: bytes = b"") -> None:
        self._values: dict[int, list[int | bytes]] = {}
        self.damaged = False
        """Whether the bytes stopped making sense. The fields before that point are kept."""
        try:
            self._parse(data)
        except ValueError:
            self.damaged = True

    def references(self, number: int) -> list[str]:
        """The blob ids in a repeated field."""
        return [value.hex() for value in self._values.get(number, ()) if isinstance(value, bytes)]

    def inner(self, number: int) -> "Fields | None":
        """An inline message."""
        value = self._last(number)
        return Fields(value) if isinstance(value, bytes) else None

    def text(self, number: int) -> str | None:
        """A string."""
        value = self._last(number)
        return value.decode("utf-8", "replace") if isinstance(value, bytes) else None

    def time(self, number: int) -> datetime | None:
        """A time in epoch milliseconds."""
        return parse_time(self._last(number))

    def _last(self, number: int) -> int | bytes | None:
        return self._values[number][-1] if number in self._values else None

    def _parse(self, data: bytes) -> None:
        position = 0
        while position < len(data):
            key, position = _varint(data, position)
            number, wire_type = key >> 3, key & 7
            if wire_type == _VARINT:
                value, position = _varint(data, position)
                self._values.setdefault(number, []).append(value)
                continue
            size = _FIXED_SIZES.get(wire_type)
            if wire_type == _DELIMITED:
                size, position = _varint(data, position)
            if size is None or position + size > len(data):
                raise ValueError
            if wire_type == _DELIMITED:
                self._values.setdefault(number, []).append(data[position : position + size])
            position += size


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError
