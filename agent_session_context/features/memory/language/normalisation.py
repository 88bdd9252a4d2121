"""The form of a statement under which exact repeats meet."""

import re
import unicodedata

from agent_session_context.features.memory.language.wording import respelled

_QUOTE_MARKS = "`\"'“”‘’"
_CLOSING_MARKS = ",;:!?.。！，"
_EMPHASISED = re.compile(r"(?<!\S)(\*{1,2})(\w[^*]*)\1(?![\w/])")
_KEEPS_CASE = re.compile(r"^-|^[.$~]|[/\\_=]|\w\.\w")
_COURTESIES = frozenset({"please", "-", "—", "–"})


def normalise(text: str) -> str:
    """Return the key under which two wordings of one statement are the same fact.

    Case, spacing, quotes, closing punctuation, contractions and "please" are evened out. Word
    order, numbers and negation stay, as does every character of a path, flag or identifier.
    Keys are stored, so a change here needs a migration.
    """
    text = _EMPHASISED.sub(r"\2", unicodedata.normalize("NFKC", text.removeprefix("\ufeff")))
    evened = (_even(_bare(token)) for token in text.split())
    return " ".join(token for token in evened if token and token not in _COURTESIES)


def _bare(token: str) -> str:
    bare = token.lstrip(_QUOTE_MARKS).rstrip(_QUOTE_MARKS + _CLOSING_MARKS)
    if not bare or bare.endswith("/"):
        # In "git add ." and "./...", the dots are the argument.
        dots = token.lstrip(_QUOTE_MARKS)[len(bare) :]
        dots = dots[: len(dots) - len(dots.lstrip("."))]
        return bare if bare and dots == "." else bare + dots
    return bare


def _even(token: str) -> str:
    return token if _KEEPS_CASE.search(token) or "*" in token else respelled(token)
