"""Word tables, and the quick test that keeps ordinary prose away from the grammar."""

import re
import string

_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


def words(table: str) -> frozenset[str]:
    """Return the words of a table that is separated by white space."""
    return frozenset(table.split())


def any_of(table: str) -> str:
    """Return a pattern for any one entry of a comma-separated table, as whole words.

    Entries are patterns themselves, and earlier ones win.
    """
    entries = (" ".join(entry.split()) for entry in table.split(","))
    return rf"(?<!\w)(?:{'|'.join(entry for entry in entries if entry)})(?!\w)"


def phrases(table: str) -> re.Pattern[str]:
    """Return `any_of(table)`, compiled."""
    return re.compile(any_of(table))


def ascii_words(text: str) -> list[bytes]:
    """Return the text's words in lower case, to test against a set of trigger words.

    Bytes are translated and split several times faster than a pattern can scan a string.
    """
    return text.encode("ascii", "replace").lower().translate(_PUNCTUATION_TO_SPACE).split()


def triggers(table: str) -> frozenset[bytes]:
    """Return a table of trigger words in the form that `ascii_words` gives."""
    return frozenset(ascii_words(table))
