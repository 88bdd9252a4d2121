"""The record that lets `uninstall` restore the exact bytes and folders that `install` found.

Removing our entries also removes what they leave empty: `"hooks": {}`, a file, a folder. Only a
record can tell whether that was the person's own. Most installs need none. It is kept in our data
folder or, if that cannot be written, beside the agent's settings.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from agent_session_context.integrations.install import files
from agent_session_context.system.files import replace_file

_VERSION = 1
FALLBACK_NAME = ".agent-session-context-receipt.json"


class _Patch(msgspec.Struct, frozen=True):
    """Turns one text, known by its digest, into another. It holds only what differs."""

    digest: str
    start: int
    end: int
    text: bytes


class Receipt(msgspec.Struct):
    """What to put back or leave alone, for one agent in one home."""

    version: int = _VERSION
    patches: dict[str, _Patch] = {}
    folders: set[str] = set()

    @classmethod
    def load(cls, path: Path) -> "Receipt | None":
        """The receipt at `path`, or a blank one. None if it is unreadable, damaged or newer."""
        try:
            receipt = msgspec.json.decode(path.read_bytes(), type=cls)
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (OSError, ValueError):
            return None
        return receipt if receipt.version == _VERSION else None

    def save(self, path: Path) -> None:
        """Raises DataUnwritable."""
        replace_file(path, msgspec.json.encode(self))

    def note_folder(self, file: Path) -> None:
        """Remember the folder that `file` will be made under, if that is now empty."""
        folder = files.nearest_folder(file)
        with suppress(OSError):
            if not any(folder.iterdir()):
                self.folders.add(str(folder))

    def note_text(self, file: Path, original: str | None, undone: str | None) -> None:
        """Remember how a file's original text differs from what removing our entry leaves."""
        self.patches.pop(str(file), None)
        if original is None or original == undone:
            return
        left, wanted = _encoded(undone), _encoded(original)
        start = _shared_length(left, wanted)
        tail = _shared_length(left[start:][::-1], wanted[start:][::-1])
        middle = wanted[start : len(wanted) - tail]
        self.patches[str(file)] = _Patch(_digest(left), start, len(left) - tail, middle)

    def restored(self, file: Path, undone: str | None) -> str | None:
        """The file's original text, unless the person has changed the file since."""
        patch, left = self.patches.get(str(file)), _encoded(undone)
        if patch is None or patch.digest != _digest(left):
            return undone
        return (left[: patch.start] + patch.text + left[patch.end :]).decode(
            errors="surrogateescape"
        )


def receipt_path(data_dir: Path, agent: str, first_file: Path) -> Path:
    """Where the receipt is kept. One agent can be set up in several homes."""
    return data_dir / "installs" / f"{agent}-{_digest(os.fsencode(first_file))[:12]}.json"


def _shared_length(first: bytes, second: bytes) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(first), len(second)))


def _encoded(text: str | None) -> bytes:
    return (text or "").encode(errors="surrogateescape")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
