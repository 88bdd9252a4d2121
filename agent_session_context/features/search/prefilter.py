"""Rules a session out by its raw bytes, which is several times faster than parsing it."""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Session
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage.folders import open_file
from agent_session_context.readers.storage.lines import is_compressed
from agent_session_context.text.masking.secret import MARKER

_CHUNK = 256 << 10
_LONGEST_PROBE = 40
_RUN = re.compile(r"[a-z0-9_]+|[^\x00-\x7f\ufffd]+")


def may_hold(session: Session, needles: Iterable[str]) -> bool:
    """False only if none of these lower-case texts is in the session or its subagents."""
    reader = reader_for(session.agent)
    spellings = [_spellings(needle) for needle in needles]
    if not (reader.keeps_text_whole and session.format == "jsonl" and all(spellings)):
        return True
    probes = set().union(*spellings)
    return any(is_compressed(path) or _holds(path, probes) for path in reader.files(session))


def unmasked_substring(needle: str) -> str:
    """The longest substring of a lower-case text that masking cannot have put there."""
    return max(re.split(MARKER.lower(), needle), key=len)


def _spellings(needle: str) -> set[bytes]:
    """The ways in which JSON can hold the needle's longest plain run; none if it has none."""
    runs = _RUN.findall(unmasked_substring(needle))
    plain = [run for run in runs if run.isascii() or run == run.upper()]
    if not plain:
        return set()
    run = max(plain, key=len)[:_LONGEST_PROBE]
    escaped = json.dumps(run)[1:-1]
    forms = (run, escaped, escaped.replace("\\", "\\\\"))
    return {form.encode(errors="replace") for form in forms}


def _holds(path: Path, probes: Collection[bytes]) -> bool:
    overlap = max(map(len, probes), default=1)
    try:
        with open_file(path, 0) as file:
            end = b""
            while chunk := file.read(_CHUNK):
                window = end + chunk.lower()
                if any(probe in window for probe in probes):
                    return True
                end = window[-overlap:]
    except (SessionNotFound, UnreadableStore, OSError):
        return True  # reading it properly will say what is wrong
    return False
