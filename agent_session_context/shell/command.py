"""The values that reading shell text produces."""

from typing import NamedTuple

MAX_NESTING = 24
MAX_BYTES = 1 << 20
STANDARD_INPUT = "/dev/stdin"


class Unparsable(Exception):
    """The text is not valid shell, or is too large or too deeply nested to follow."""


class Command(NamedTuple):
    """A program with its arguments, quotes removed.

    `stdin` is its input as far as the text shows it, and `outputs` are its redirection targets,
    of which those that it does not append to are `emptied`.
    Commands of one `chain` are joined by `&&`, so each runs only if those before it succeeded.
    """

    program: str
    args: tuple[str, ...]
    cwd: str
    stdin: str = ""
    outputs: tuple[str, ...] = ()
    emptied: tuple[str, ...] = ()
    chain: int = 0


class Script(NamedTuple):
    """Shell text that is to be run in a folder."""

    text: str
    cwd: str
    stdin: str = ""


def program_name(word: str) -> str:
    """Reduce `/usr/bin/Git.exe` or `prisma@5` to the name that rules use."""
    return word.rpartition("/")[2].lower().partition("@")[0].removesuffix(".exe")
