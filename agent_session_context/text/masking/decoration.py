"""A text as it reads once a terminal or a Markdown viewer has drawn it."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from agent_session_context.text.masking.patterns import compiled
from agent_session_context.text.masking.secret import Secret

Span = tuple[int, int]

_BOLD = r"\*\*(?<!\*\*\*)(\*?)([^\s*][^*\n]*+)(?<! )\1\*\*(?!\*)"
_INLINE_TAG = r"</?(?:b|i|em|strong|code|kbd)>"
# No-break, thin and full-width spaces, and the full-width `:` and `=` of East Asian keyboards.
_LOOK_ALIKES = dict.fromkeys("\xa0\u2009\u202f\u3000", " ") | {"\uff1a": ":", "\uff1d": "="}


def with_ascii_signs(text: str) -> str:
    """Return the text, as long as before, with ASCII for what only looks like a space or a sign."""
    if not text.isascii():
        for look_alike, plain in _LOOK_ALIKES.items():  # many times faster than `translate`
            text = text.replace(look_alike, plain)
    return text


def markdown_marks(text: str) -> list[Span]:
    """Return, in order, the marks of bold text, inline HTML, and the `\\` before an underscore.

    Single stars, underscores and backticks mean too much in code, so the rules allow for those.
    """
    spans: list[Span] = []
    if "*" in text:
        for bold in compiled(_BOLD).finditer(text):
            spans += (bold.start(), bold.start(2)), (bold.end(2), bold.end())
    if "<" in text and "</" in text:
        spans += (tag.span() for tag in compiled(_INLINE_TAG).finditer(text))
    if "\\" in text:
        spans += (escape.span() for escape in compiled(r"\\(?=_)").finditer(text))
    return sorted(spans)


def without(text: str, spans: list[Span]) -> str:
    """Return the text less these spans, which are in order."""
    return "".join(text[start:end] for start, end in _between(spans, len(text)))


def restored(secrets: list[Secret], spans: list[Span]) -> Iterator[Secret]:
    """Move secrets found `without` the spans to their places in the whole text."""
    if not secrets:
        return
    shifts = [0, *accumulate(end - start for start, end in spans)]
    seams = [start - shift for (start, _), shift in zip(spans, shifts, strict=False)]
    for start, end, kind in secrets:
        before, within = bisect_right(seams, start), bisect_right(seams, end - 1)
        yield Secret(start + shifts[before], end + shifts[within], kind)


def _between(spans: list[Span], length: int) -> Iterator[Span]:
    position = 0
    for start, end in spans:
        yield position, start
        position = end
    yield position, length
