"""What a fact's evidence earns it: its state, and for what is observed, its wording.

What recurs is believed, and so is what the person says is lasting. The rest is only suggested.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Container, Sequence
from itertools import groupby

from agent_session_context.features.memory.storage.schema import HIDDEN, key_of
from agent_session_context.features.memory.values import Origin

_RECURS = 2
_IS_A_HABIT = 3
_TEMPLATE_WORDS = 8
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+(?=[.,:]?(?:\s|$))")


def state_of(row: sqlite3.Row, origin: Origin, sessions: int, events: Sequence[sqlite3.Row]) -> str:
    """The stored state for a row of `facts`, given the first row of each piece of evidence."""
    if row["standing"] != "active":
        return str(row["standing"])
    if origin in ("summary", "model"):
        return "pending"
    bases = {event["basis"] for event in events}
    is_added = any(event["digest"] is None for event in events)  # not learned from a transcript
    if row["edited_as"] or is_added or "lasting" in bases:
        return "active"
    if "lesson" in bases or (row["kind"] == "command" and origin == "observed"):
        return "active" if sessions >= _RECURS else HIDDEN
    if bases == {"request"}:
        return "pending" if sessions >= _IS_A_HABIT else HIDDEN
    likely = (event for event in events if event["basis"] == "likely")
    occasions = {_template(event["opening_task"]) or event["event"] for event in likely}
    return "active" if min(sessions, len(occasions)) >= _IS_A_HABIT else "pending"


def _template(task: str) -> str:
    """Its first words less ids and paths. Sessions that share them are a script's, or retries."""
    return " ".join(_PLAIN_WORD.findall(task)[:_TEMPLATE_WORDS])


def wording_of(row: sqlite3.Row, events: Sequence[sqlite3.Row], keys: Container[str]) -> str:
    """A command, a lesson or a request has many wordings, of which this is the most typical.

    That is a command's plainest form if it was ever run so, else the one with the most usual words.
    A command's arguments that were only one task's are left blank.
    """
    varied = (e for e in events if row["kind"] == "command" or e["basis"] in ("lesson", "request"))
    counts = Counter(event["quote"] for event in varied if event["digest"] is not None)
    if not counts or row["edited_as"] or row["standing"] != "active":
        return str(row["text"])

    uses = Counter(word for quote in counts.elements() for word in set(quote.split()))

    def rank(quote: str) -> tuple[bool, float, int, str]:
        is_plainest = key_of(row["project"], row["kind"], quote) in keys
        shares = [uses[word] for word in quote.split()]
        return not is_plainest, -sum(shares) / max(1, len(shares)), len(quote), quote

    text = str(min(counts, key=rank))
    if row["kind"] != "command" or key_of(row["project"], row["kind"], text) in keys:
        return text
    least = min(counts.total(), max(_RECURS, counts.total() / 3))
    runs = groupby(text.split(), lambda word: uses[word] >= least)
    return " ".join(" ".join(words) if is_usual else "…" for is_usual, words in runs)
