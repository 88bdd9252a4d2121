"""A simple command, and its arguments split into options and operands as getopt would."""

from collections.abc import Container, Sequence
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


class Options(NamedTuple):
    """Options by name (`-f`, `--force`, and `--` itself) with their values, and the other words."""

    values: dict[str, str]
    operands: list[str]

    def first_of(self, *names: str) -> str | None:
        """Return the value of the first of these options that was given."""
        return next((self.values[name] for name in names if name in self.values), None)


def program_name(word: str) -> str:
    """Reduce `/usr/bin/Git.exe` or `prisma@5` to the name that rules use."""
    return word.rpartition("/")[2].lower().partition("@")[0].removesuffix(".exe")


def is_option(word: str) -> bool:
    """Tell whether a word looks like an option. A lone dash does not."""
    return word.startswith("-") and word != "-"


def leading_options(args: Sequence[str], valued: Container[str]) -> Options:
    """Read options up to the first operand. Those in `valued` take a value."""
    values: dict[str, str] = {}
    index = 0
    while index < len(args) and is_option(args[index]) and "--" not in values:
        index = _read_option(args, index, valued, values)
    return Options(values, list(args[index:]))


def all_options(args: Sequence[str], valued: Container[str]) -> Options:
    """Read options wherever they stand before `--`. Those in `valued` take a value."""
    options = Options({}, [])
    index = 0
    while index < len(args):
        if is_option(args[index]) and "--" not in options.values:
            index = _read_option(args, index, valued, options.values)
        else:
            options.operands.append(args[index])
            index += 1
    return options


def _read_option(
    args: Sequence[str], index: int, valued: Container[str], values: dict[str, str]
) -> int:
    """Add the option or bundle at `index` to `values`, and return the index after it."""
    word = args[index]
    following = args[index + 1] if index + 1 < len(args) else ""
    name, equals, attached = word.partition("=")
    if word in valued:
        values[word] = following
        return index + 2
    # With one dash, this may be a long option (`-destroy`) or a bundle (`-uf`), so both are kept.
    values[name] = attached
    if word.startswith("--") or (equals and name in valued):
        return index + 1
    for end, letter in enumerate(name[1:], start=2):
        if "-" + letter in valued:
            values["-" + letter] = word[end:] or following
            return index + (1 if word[end:] else 2)
        if letter == "-":  # `-auto-approve` is no bundle, and holds no `--`
            break
        values.setdefault("-" + letter, "")
    return index + 1
