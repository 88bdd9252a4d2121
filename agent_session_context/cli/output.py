"""Results go to stdout, and everything else to stderr."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import typer

from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Failure
from agent_session_context.render import json
from agent_session_context.render.page import Page, Style
from agent_session_context.text.escaping import printable
from agent_session_context.text.masking import mask

FAILED = 1
PARTIAL = 3
FORMAT_KEY = "format"
_WIDTHS = (40, 120)
_LINES_AT_ONCE = 512


@dataclass(frozen=True, slots=True)
class Fault:
    """An error: the name of its class, and its message."""

    type: str
    message: str


@dataclass(frozen=True, slots=True)
class ErrorReport:
    """What a failed command prints with `--format json`."""

    error: Fault


def page(stream: TextIO | None = None) -> Page:
    """The terminal's width and colour; in a pipe, always 80 columns and plain."""
    if not (stream or sys.stdout).isatty():
        return Page()
    narrowest, widest = _WIDTHS
    width = max(narrowest, min(widest, shutil.get_terminal_size().columns))
    return Page(width, colour=not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb")


def write(lines: Iterable[str]) -> None:
    """Print a view's lines."""
    remaining = iter(lines)
    while batch := list(islice(remaining, _LINES_AT_ONCE)):
        sys.stdout.write("\n".join(batch) + "\n")
    sys.stdout.flush()


def show(value: object, lines: Iterable[str], output_format: str) -> None:
    """Print a value as JSON, or else the lines of its view."""
    write(json.document(value) if output_format == "json" else lines)


def note(message: str) -> None:
    """Tell the caller something that is not part of the result."""
    _say("note", "dim", message)


def warn(warnings: Iterable[str]) -> None:
    """Print warnings."""
    for warning in warnings:
        _say("warning", "yellow", warning)


def finish(warnings: Iterable[str], *, partial: bool) -> None:
    """Print warnings, and exit 3 if something recorded could not be read."""
    warn(warnings)
    if partial:
        raise typer.Exit(PARTIAL)


def finish_with_failures(failures: Sequence[Failure], warnings: Iterable[str] = ()) -> None:
    """Print warnings and then what could not be read, and exit 3 if there is any of that."""
    finish([*warnings, *(failure.message for failure in failures)], partial=bool(failures))


def report(error: AgentContextError, output_format: str | None) -> None:
    """Print an error; for a program that asked for JSON, on stdout as well."""
    _say("error", "red", str(error))
    if output_format == "json":
        write(json.document(ErrorReport(Fault(type(error).__name__, mask(str(error))))))


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """A function to call with the work done and the total. It draws a bar only on a terminal."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def discard(stream: TextIO) -> None:
    """Redirect a failed stream to the null device, or Python's flush at exit would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _say(level: str, style: Style, message: str) -> None:
    label = page(sys.stderr).paint(f"{level}:", style)
    try:
        print(label, printable(mask(message)), file=sys.stderr, flush=True)
    except OSError:  # a remark is not worth losing the result for
        discard(sys.stderr)
