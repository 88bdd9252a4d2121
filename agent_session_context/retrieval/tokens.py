"""Prepares text for FTS5, whose tokenizer splits neither camelCase nor Chinese."""

import re
import sqlite3
import string
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from functools import cache, lru_cache

TOKENIZER = "porter unicode61 remove_diacritics 2"
WORD = re.compile(r"[^\W_]+")
CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+")

_LONGEST_NAME = 64  # anything longer is a hash or base64
# Kana, Han and Hangul.
_CJK = (
    "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0003134a"
)
_ASCII = bytes(range(128))
_KINDS = dict.fromkeys(string.ascii_lowercase + string.digits, "a")
_KINDS |= dict.fromkeys(string.ascii_uppercase, "A")
_SHAPES = "".join(_KINDS.get(chr(byte), " ") for byte in range(256)).encode()
_HUMP = re.compile(rb"A(?:(?<=aA)|(?<=AA)(?=a))")


def indexable(text: str) -> str:
    """The text with CJK runs as pairs of characters, then the parts of its camelCase names."""
    names = dict.fromkeys(_camel_names(text))
    if holds_cjk(text):
        text = cjk_runs().sub(lambda run: f" {' '.join(pairs_in(run[0]))} {run[0][-1]} ", text)
    return "\n".join([text, *map(_split_name, names)])


def pairs_in(run: str) -> list[str]:
    """Each two neighbouring characters."""
    return [run[start : start + 2] for start in range(len(run) - 1)]


def holds_cjk(text: str) -> bool:
    """Whether `cjk_runs` would match. It looks only at the few characters beyond ASCII."""
    if text.isascii():
        return False
    beyond_ascii = text.encode(errors="ignore").translate(None, _ASCII).decode()
    return cjk_runs().search(beyond_ascii) is not None


@cache
def cjk_runs() -> re.Pattern[str]:
    """Matches, as one group, a run of a script that is written without spaces."""
    return re.compile(f"([{_CJK}]+)")


@lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    """The tokens that the index makes of a short text. Only SQLite knows its own stemmer."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE VIRTUAL TABLE text USING fts5(words, tokenize='{TOKENIZER}')")
        connection.execute("CREATE VIRTUAL TABLE tokens USING fts5vocab(text, instance)")
        connection.execute("INSERT INTO text VALUES (?)", (text,))
        rows = connection.execute("SELECT CAST(term AS BLOB) FROM tokens ORDER BY offset")
        return tuple(term.decode(errors="ignore") for (term,) in rows)


def lowered(text: str) -> str:
    """Lower case that keeps every character's offset, and does not depend on its neighbours."""
    return text.replace("İ", "ı").lower().replace("ς", "σ")


def folded(text: str) -> str:
    """Like `lowered`, and without the accents that the index ignores."""
    if not text.isascii():
        for accented in _accents().keys() & set(text):
            text = text.replace(accented, _accents()[accented])
    return lowered(text)


@cache
def _accents() -> dict[str, str]:
    latin = map(chr, [*range(0xC0, 0x250), *range(0x1E00, 0x1F00)])
    bases = {letter: unicodedata.normalize("NFD", letter)[0] for letter in latin}
    return {letter: base for letter, base in bases.items() if base.isascii()}


@lru_cache(maxsize=16_384)
def _split_name(name: str) -> str:
    return " ".join(CAMEL_PART.findall(name))


def _camel_names(text: str) -> Iterator[str]:
    """Looks at the text's shape as bytes, which is many times faster than a pattern on it."""
    shape = text.encode("ascii", "replace").translate(_SHAPES) + b" "
    end = 0
    while hump := _HUMP.search(shape, end):
        start, end = shape.rfind(b" ", 0, hump.start()) + 1, shape.find(b" ", hump.start())
        if end - start <= _LONGEST_NAME:
            yield text[start:end]
