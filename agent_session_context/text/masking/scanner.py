"""Finds the secrets in a text: strips its markup, runs the rules, and merges their matches.

Terminal escapes and Markdown can split a secret from its name, so the rules see the text as it
would be displayed, and their offsets are mapped back.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from agent_session_context.text.escaping import find_escapes
from agent_session_context.text.masking.assignments import find_assigned
from agent_session_context.text.masking.contexts import find_in_context
from agent_session_context.text.masking.providers import find_provider_keys
from agent_session_context.text.masking.secret import (
    MARKER,
    MARKER_START,
    Secret,
    compiled,
    replaced,
)

# Stands in for a secret already masked. Unicode reserves it for a program's own use.
_BLANK = "\uffff"
_SHORTEST_TEXT = len("pwd=abc")
# Removing a secret can uncover one that was glued to it. The cap keeps the time linear.
_MAX_PASSES = 4
_SCANNERS = (find_provider_keys, find_in_context, find_assigned)

_Span = tuple[int, int]

_BOLD = r"\*\*(?<!\*\*\*)(\*?)([^\s*][^*\n]*+)(?<! )\1\*\*(?!\*)"
_INLINE_TAG = r"</?(?:b|i|em|strong|code|kbd)>"
# No-break, thin and full-width spaces, and the full-width `:` and `=` of East Asian keyboards.
_LOOK_ALIKES = dict.fromkeys("\xa0\u2009\u202f\u3000", " ") | {"\uff1a": ":", "\uff1d": "="}


def find_secrets(text: str) -> list[Secret]:
    """Return the secrets that `mask` would replace, in order and never overlapping."""
    if len(text) < _SHORTEST_TEXT:
        return []
    markers = _find_markers(text)
    secrets: list[Secret] = []
    for _ in range(_MAX_PASSES):
        found = _find_between(text, sorted(markers + secrets))
        if not found:
            break
        secrets = sorted(secrets + found)
    return secrets


def has_secret(text: str) -> bool:
    """Return whether `mask` would change `text`."""
    return len(text) >= _SHORTEST_TEXT and bool(_scan(_blank(text, _find_markers(text))))


def _find_between(text: str, masked: list[Secret]) -> list[Secret]:
    """Return the secrets outside the `masked` spans.

    Each of those spans is scanned as one blank. A text and its masked form then look the same to
    the rules, which is what makes masking idempotent.
    """
    if not (candidates := _scan(_blank(text, masked))):
        return []
    found = _merge(candidates)
    shifts = [0, *accumulate(span.end - span.start - 1 for span in masked)]
    blanks = [span.start - shift for span, shift in zip(masked, shifts, strict=False)]
    moves = (shifts[bisect_right(blanks, secret.start)] for secret in found)
    return [
        Secret(secret.start + move, secret.end + move, secret.kind)
        for secret, move in zip(found, moves, strict=True)
    ]


def _scan(text: str) -> list[Secret]:
    """Return the candidates that hold no blank."""
    text = _with_ascii_signs(text)
    escapes: list[_Span] = []
    found: list[Secret] = []
    for escape in find_escapes(text):
        escapes.append(escape.span())
        if string := escape["string"]:  # a title or a link, which the terminal does not draw
            shift = escape.start("string")
            found += (Secret(s.start + shift, s.end + shift, s.kind) for s in _scan_plain(string))
    found += _scan_without(text, escapes, _scan_markdown) if escapes else _scan_markdown(text)
    return found and [s for s in found if text.find(_BLANK, s.start, s.end) < 0]


def _scan_markdown(text: str) -> list[Secret]:
    marks = _markdown_marks(text)
    return _scan_without(text, marks, _scan_plain) if marks else _scan_plain(text)


def _scan_without(
    text: str, spans: list[_Span], scan: Callable[[str], list[Secret]]
) -> list[Secret]:
    found = _restore_offsets(scan(_remove_spans(text, spans)), spans)
    # What was taken out may be all that separates a key from the word before it.
    return [*find_provider_keys(text, _fold(text)), *found]


def _scan_plain(text: str) -> list[Secret]:
    """Return candidates, those with the most specific kinds first."""
    folded = _fold(text)
    return [secret for scanner in _SCANNERS for secret in scanner(text, folded)]


def _merge(candidates: Iterable[Secret]) -> list[Secret]:
    """Join overlapping candidates, under the kind of the one that starts first."""
    merged: list[Secret] = []
    for secret in sorted(candidates, key=lambda secret: secret.start):
        if not merged or secret.start >= merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=secret.end)
    return merged


def _find_markers(text: str) -> list[Secret]:
    # One rare character is found many times faster than a word.
    if "[" not in text or "R" not in text or MARKER_START not in text:
        return []
    return [Secret(*match.span(), "marker") for match in compiled(MARKER).finditer(text)]


def _blank(text: str, masked: list[Secret]) -> str:
    return replaced(text, masked, lambda _: _BLANK) if masked else text


def _fold(text: str) -> bytes:
    """Return lower-case ASCII with one byte for each character, so that offsets carry over."""
    return text.encode("ascii", "replace").lower()


def _with_ascii_signs(text: str) -> str:
    """Return the text, as long as before, with ASCII for what only looks like a space or a sign."""
    if not text.isascii():
        for look_alike, plain in _LOOK_ALIKES.items():  # many times faster than `translate`
            text = text.replace(look_alike, plain)
    return text


def _markdown_marks(text: str) -> list[_Span]:
    """Return, in order, the marks of bold text, inline HTML, and the `\\` before an underscore.

    Single stars, underscores and backticks mean too much in code, so the rules allow for those.
    """
    spans: list[_Span] = []
    if "*" in text:
        for bold in compiled(_BOLD).finditer(text):
            spans += (bold.start(), bold.start(2)), (bold.end(2), bold.end())
    if "<" in text and "</" in text:
        spans += (tag.span() for tag in compiled(_INLINE_TAG).finditer(text))
    if "\\" in text:
        spans += (escape.span() for escape in compiled(r"\\(?=_)").finditer(text))
    return sorted(spans)


def _remove_spans(text: str, spans: list[_Span]) -> str:
    """Return the text less these spans, which are in order."""
    return "".join(text[start:end] for start, end in _between(spans, len(text)))


def _restore_offsets(secrets: list[Secret], spans: list[_Span]) -> Iterator[Secret]:
    """Map secrets found after `_remove_spans` to their offsets in the original text."""
    if not secrets:
        return
    shifts = [0, *accumulate(end - start for start, end in spans)]
    seams = [start - shift for (start, _), shift in zip(spans, shifts, strict=False)]
    for start, end, kind in secrets:
        before, within = bisect_right(seams, start), bisect_right(seams, end - 1)
        yield Secret(start + shifts[before], end + shifts[within], kind)


def _between(spans: list[_Span], length: int) -> Iterator[_Span]:
    position = 0
    for start, end in spans:
        yield position, start
        position = end
    yield position, length
