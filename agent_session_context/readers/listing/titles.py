"""The one-line title that a listing shows."""

import re

from agent_session_context.text import marker
from agent_session_context.text.lengths import bounded
from agent_session_context.text.masking import mask_start

TITLE_LENGTH = 120
_MOST_MASKED = 20_000
_BRIEF_TITLE = re.compile(r'^(?:Title: (.+)|- Title: `+ ?(.+?) ?`+$| *"title": "(.+)",$)', re.M)
_FEW_WORDS = 4  # such as "carry on with this"
_PLEASANTRY = re.compile(
    r"\W*(?:(?:hi|hello|hey|there|good|morning|thanks|yes|ok|okay|and|please|continue|go|on|ahead"
    r"|claude|codex|gemini|copilot)\b\W*){0,6}",
    re.IGNORECASE,
)


def make_title(text: str | None) -> str | None:
    """One short line. Secrets are masked before the cut, which could otherwise hide their shape."""
    if text and marker.is_marked(text):
        text = _task_beside_brief(text)
    start = mask_start(text.lstrip(), _MOST_MASKED) if text else ""
    line = " ".join(start.split(maxsplit=TITLE_LENGTH)[:TITLE_LENGTH])
    return bounded(line, TITLE_LENGTH) or None


def names_a_task(text: str) -> bool:
    """False for a bare greeting or assent, which says nothing of what a session is for."""
    return len(text) > TITLE_LENGTH or not _PLEASANTRY.fullmatch(text)


def _task_beside_brief(text: str) -> str:
    """What the person asked along with our brief, or else the title of the session in it."""
    asked, titled = marker.strip(text), _BRIEF_TITLE.search("\n".join(marker.blocks(text)))
    if titled is None or len(asked.split(maxsplit=_FEW_WORDS)) > _FEW_WORDS:
        return asked
    return next(filter(None, titled.groups()))
