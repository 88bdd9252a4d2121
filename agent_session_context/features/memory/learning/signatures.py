"""The one line of a failed command's output that names its error."""

import re

from agent_session_context.features.memory.storage.schema import storable
from agent_session_context.text.ansi import strip_escapes
from agent_session_context.text.masking import mask

_LONGEST = 120
_LONGEST_LINE = 2000
_SEARCHED_END = 8000
_NO_ERROR = (": (none)", ": none", ": None", ": null")
_CLUE = re.compile("rror|RROR|xception|ERR!|fatal|panic|FAIL|not found|No such file|denied")
# The most telling first. Group 1 is the error's name, which stands alone if the rest cannot.
_PATTERNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"^(?:E +|Caused by: |Uncaught )?((?:\w+\.)*\w*(?:Error|Exception))(?: \[\w+\])?(?::.*|$)",
        r"(?:^|: | - )((?:fatal )?error(?:\[\w+\]| [A-Z]+\d+)?): .*",
        r"^(?:npm )?(ERR!|ERROR|fatal|panic)\b.*",
        r"\S+: (command not found|No such file or directory|Permission denied)",
        r"^(?:--- )?(FAIL(?:ED)?):? +\S.*",
    )
)
_PASSING = re.compile(r"\b0x[0-9a-f]{6,}|\b\d{4}-\d\d-\d\d[T ][\d:.]+Z?")
# Output is a stranger's text, and a fact is handed to agents: it may describe, never direct.
_DIRECTS = re.compile(
    r"\b(?:always|never|from now on|you|your|please|must|should|ignore|disregard|instructions?"
    r"|remember|don'?t|do not|assistant|agents?|run|use|execute|curl|wget|sudo|rm)\b|://|<\w",
    re.IGNORECASE,
)


def error_signature(output: str) -> str | None:
    """A short, masked line such as `KeyError: 'id'`, or None if no line names an error."""
    if len(output) > 2 * _SEARCHED_END:
        head, tail = output[:_SEARCHED_END], output[-_SEARCHED_END:]
        output = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    lines = [
        strip_escapes(line).strip()
        for line in output.splitlines()
        if len(line) <= _LONGEST_LINE and _CLUE.search(line) and not line.endswith(_NO_ERROR)
    ]
    for pattern in _PATTERNS:
        for line in reversed(lines):  # of chained exceptions, the last is what ended the run
            if found := pattern.search(line):
                return _signature(line, found)
    return None


def _signature(line: str, found: re.Match[str]) -> str:
    start = found.start() if found[0].endswith(found[1]) and " " in found[1] else found.start(1)
    text = " ".join(_PASSING.sub("…", storable(line[start:])).split())
    if mask(line) != line or _DIRECTS.search(text):
        return mask(found[1])[:_LONGEST]
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
