"""The blocks that views are made of, with one writer for text and one for Markdown.

A view that differs only in markup takes a `Writer`, and is written once. Each method escapes the
recorded text that it is given, unless it says otherwise.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from agent_session_context.render.page import Page, Style
from agent_session_context.text.escaping import (
    markdown_block,
    markdown_code,
    markdown_text,
    printable,
)


@dataclass(frozen=True, slots=True)
class TextWriter:
    """Writes blocks for a terminal or a pipe."""

    page: Page

    def title(self, subject: str, uid: str) -> Iterator[str]:
        """The uid alone, since the command that was typed already names the subject."""
        yield self.page.title(uid)

    def heading(self, text: str, note: str = "") -> Iterator[str]:
        """A section's name, with a note beside it. Neither may be recorded text."""
        return self.page.heading(text, note)

    def remark(self, text: str, indent: int = 0) -> Iterator[str]:
        """A line of our own, such as a count."""
        yield self.page.paint(" " * indent + text, "dim")

    def facts(self, facts: Iterable[tuple[str, str]]) -> Iterator[str]:
        """Names with their values."""
        return self.page.facts(facts)

    def quote(self, text: str, indent: int = 0, style: Style = "plain") -> Iterator[str]:
        """Recorded text, with its line breaks."""
        yield from self.page.wrap(text, indent, style)

    def notes(self, notes: Iterable[str]) -> Iterator[str]:
        """Notes of the form `remark: command`."""
        for note in notes:
            yield from ("", *self.note(note))

    def note(self, note: str, indent: int = 0) -> Iterator[str]:
        """One note. Its command is never wrapped, so that it can be copied."""
        remark, _, command = note.partition(": ")
        yield from self.remark(f"{remark}:", indent)
        yield " " * (indent + 2) + printable(command).replace("\n", "\\n")


class MarkdownWriter:
    """Writes the same blocks as Markdown, which has no use for indents and styles."""

    def title(self, subject: str, uid: str) -> Iterator[str]:
        """Such as `# Prompts of UID`."""
        yield f"# {subject} {markdown_code(uid)}"

    def heading(self, text: str, note: str = "", level: int = 2) -> Iterator[str]:
        """A section's name, with a note beside it. The caller escapes both."""
        yield from ("", f"{'#' * level} {text}" + (f" · {note}" if note else ""))

    def remark(self, text: str, indent: int = 0) -> Iterator[str]:
        """A paragraph. The caller escapes it."""
        yield from ("", text)

    def facts(self, facts: Iterable[tuple[str, str]]) -> Iterator[str]:
        """Names with their values."""
        yield ""
        yield from (f"- **{name}:** {markdown_text(value)}" for name, value in facts)

    def quote(self, text: str, indent: int = 0, style: Style = "plain") -> Iterator[str]:
        """Recorded text, in a fence."""
        yield from ("", markdown_block(text))

    def notes(self, notes: Iterable[str]) -> Iterator[str]:
        """Notes of the form `remark: command`."""
        for remark, _, command in (note.partition(": ") for note in notes):
            yield from self.remark(f"{remark}: {markdown_code(command)}")

    def section(self, heading: str, lines: Iterable[str]) -> Iterator[str]:
        """Escaped lines under a heading; nothing if there are none."""
        if body := list(lines):
            yield from (*self.heading(heading), "", *body)

    def table(
        self, heading: str, columns: Sequence[str], rows: Sequence[Sequence[str]]
    ) -> Iterator[str]:
        """Escaped cells under a heading; nothing if there are no rows."""
        every = (columns, ["---"] * len(columns), *rows) if rows else ()
        return self.section(heading, (f"| {' | '.join(row)} |" for row in every))

    def warnings(self, warnings: Iterable[str]) -> Iterator[str]:
        """A section of warnings, since a document is read without the command's stderr."""
        return self.section("Warnings", (f"- {markdown_text(line)}" for line in warnings))


Writer = TextWriter | MarkdownWriter

MARKDOWN = MarkdownWriter()


def writer_for(format: str, page: Page) -> Writer:
    """The writer for `markdown` or `text`."""
    return MARKDOWN if format == "markdown" else TextWriter(page)
