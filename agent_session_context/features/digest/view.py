"""A digest for a terminal, as a stand-up note in Markdown, or as a pull request's text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from agent_session_context.extract.files import is_document
from agent_session_context.features.digest.values import Digest, DigestBranch, DigestItem
from agent_session_context.model.references import SourceRef
from agent_session_context.render.labels import machine_label, short_uid
from agent_session_context.render.page import Page, width_of
from agent_session_context.summary.headlines import BARE_COMMAND, CUT
from agent_session_context.text.escaping import markdown_code, markdown_text, one_line

_LABEL_WIDTH = 15
_MOST_ASKED = 5
_MOST_ASKED_BESIDE_COMMITS = 2
_MOST_COMMITS = 8
_MOST_OPEN = 3
_MOST_NAMES = 3
_MOST_FOR_A_BRANCH = 20
_PULL_REQUEST = re.compile(r"https?://[\w.:/-]+/(\d+)")
_CODE = re.compile(r"(`[^`]+`|(?<![^\s(])(?:@|https?://)[^\s`]*[\w/])")


class _Line(NamedTuple):
    """Escaped for Markdown, if that is what is being written."""

    text: str
    ref: SourceRef | None = None


@dataclass(frozen=True, slots=True)
class DigestView:
    """With `detail`, nothing is left out. Markdown has its references in comments."""

    markdown: bool = False
    detail: bool = False
    references: bool = True
    page: Page = field(default_factory=Page)

    def lines(self, digest: Digest) -> Iterator[str]:
        """Nothing for a digest with no days."""
        if not self.markdown:
            blocks = self._terminal(digest)
        else:
            blocks = self._pull_request(digest) if digest.branch else self._note(digest)
        next(blocks, None)  # each block begins with a blank line
        return blocks

    def _terminal(self, digest: Digest) -> Iterator[str]:
        for day in digest.days:
            yield from ("", self.page.title(_day_name(day.date)))
            for project in day.projects:
                for branch in project.branches:
                    place = " · ".join(filter(None, (project.name, branch.name, _machine(branch))))
                    yield from ("", f"  {self.page.title(place, 'cyan')}")
                    for label, lines in self._sections(branch):
                        for number, line in enumerate(lines):
                            yield from self._terminal_lines("" if number else label, line)

    def _terminal_lines(self, label: str, line: _Line) -> list[str]:
        lines = self.page.wrap(
            line.text, _LABEL_WIDTH, first=f"    {self.page.paint(label, 'dim')}"
        )
        if line.ref and self.references:
            cited = self.page.title(_cited(line.ref), "dim")
            fits = width_of(lines[-1]) + width_of(cited) + 2 <= self.page.width
            lines.append(f"{lines.pop()}  {cited}" if fits else " " * _LABEL_WIDTH + cited)
        return lines

    def _note(self, digest: Digest) -> Iterator[str]:
        for day in digest.days:
            yield from ("", f"## {_day_name(day.date)}")
            for project in day.projects:
                for branch in project.branches:
                    on = f" · {markdown_code(branch.name)}" if branch.name else ""
                    on += f" · {markdown_text(where)}" if (where := _machine(branch)) else ""
                    yield from ("", f"**{markdown_text(project.name)}**{on}", "")
                    for label, lines in self._sections(branch):
                        if len(lines) == 1:
                            yield self._bullet(lines[0], f"- {label}: ")
                        else:
                            yield f"- {label}:"
                            yield from (self._bullet(line, "  - ") for line in lines)

    def _pull_request(self, digest: Digest) -> Iterator[str]:
        by_project: dict[str, list[DigestBranch]] = {}
        for project in (project for day in digest.days for project in day.projects):
            by_project.setdefault(project.name, []).extend(project.branches)
        for name, days in by_project.items():
            if len(by_project) > 1:
                yield from ("", f"# {markdown_text(name)}")
            sections = {
                "What was asked": self._leading([item for day in days for item in day.asked]),
                "Commits": sorted(
                    (item for day in days for item in day.commits), key=lambda item: item.at
                ),
                "Files changed": sorted(
                    {item.text: item for day in days for item in day.changed}.values(),
                    key=lambda item: (is_document(item.text), item.text),
                ),
                "Left open": [item for day in days for item in day.left_open],
            }
            for heading, items in sections.items():
                if lines := self._listed(items, _MOST_FOR_A_BRANCH):
                    yield from ("", f"## {heading}", "")
                    yield from (self._bullet(line, "- ") for line in lines)

    def _bullet(self, line: _Line, start: str) -> str:
        if not (line.ref and self.references):
            return start + line.text
        return f"{start}{line.text} <!-- {_cited(line.ref).replace('>', '%3E')} -->"

    def _sections(self, branch: DigestBranch) -> list[tuple[str, list[_Line]]]:
        requests = branch.pull_requests
        most_asked = _MOST_ASKED_BESIDE_COMMITS if branch.commits else _MOST_ASKED
        sections = {
            "Asked": self._listed(self._leading(branch.asked), most_asked),
            "Changed": self._files(branch.changed),
            "Committed": self._listed(branch.commits, _MOST_COMMITS),
            "Opened": self._listed([i for i in requests if i.kind != "merge"], _MOST_COMMITS),
            "Merged": self._listed([i for i in requests if i.kind == "merge"], _MOST_COMMITS),
            "Left open": self._listed(branch.left_open, _MOST_OPEN),
        }
        return [(label, lines) for label, lines in sections.items() if lines]

    def _listed(self, items: Sequence[DigestItem], most: int) -> list[_Line]:
        shown = items if self.detail or len(items) <= most + 1 else items[:most]
        lines = [_Line(self._text(item), item.source_refs[0]) for item in shown]
        return (
            [*lines, _Line(f"and {more:,} more")] if (more := len(items[len(shown) :])) else lines
        )

    def _leading(self, asked: Sequence[DigestItem]) -> Sequence[DigestItem]:
        """The requests that began a task, or the first if none of those says what it was."""
        if self.detail:
            return asked
        telling = (i for i in asked if not (i.follow_up or BARE_COMMAND.fullmatch(i.text)))
        return list({item.text: item for item in telling}.values()) or asked[:1]

    def _files(self, edits: Sequence[DigestItem]) -> list[_Line]:
        """One line with a few names, those of code first."""
        if self.detail or len(edits) <= 1:
            return self._listed(edits, 1)
        paths = sorted((edit.text for edit in edits), key=is_document)
        names = list(dict.fromkeys(re.split(r"[/\\]", path)[-1] for path in paths))[:_MOST_NAMES]
        more = f" and {len(edits) - len(names):,} more" if len(edits) > len(names) else ""
        return [_Line(", ".join(map(self._code, names)) + more, edits[-1].source_refs[0])]

    def _text(self, item: DigestItem) -> str:
        match item.kind:
            case "edit":
                return self._code(item.text)
            case "failing_check":
                return f"{self._code(item.text)} fails"
            case "commit":
                subject = self._prose(item.text or "(no subject was recorded)")
                return f"{subject} ({self._code(item.name[:7])})" if item.name else subject
            case "pull_request" | "merge":
                return " ".join(filter(None, (self._prose(item.text), self._link(item.name))))
            case "request" if item.name and item.text.endswith(CUT):
                return self._prose(item.name)
        return self._prose(item.text)

    def _link(self, name: str | None) -> str:
        """A pull request is known by its address, its number or its branch, or not at all."""
        if name is None:
            return "the branch's pull request"
        if self.markdown and (address := _PULL_REQUEST.fullmatch(name)):
            return f"[#{address[1]}]({name})"
        return f"#{name}" if name.isdigit() else self._code(name)

    def _code(self, text: str) -> str:
        return markdown_code(text) if self.markdown else one_line(text)

    def _prose(self, text: str) -> str:
        """Backticks stay code, and nothing else is markup. As code, an `@name` notifies nobody."""
        if not self.markdown:
            return one_line(text)
        pieces = _CODE.split(one_line(text).replace("``", "` `"))  # spans must not touch
        return "".join(
            markdown_code(piece.strip("`")) if number % 2 else _escaped(piece)
            for number, piece in enumerate(pieces)
        )


def why_empty(digest: Digest) -> str:
    """A plain answer for a digest with no days."""
    if digest.branch:
        period = " in this period" if digest.since or digest.until else ""
        return (
            f"no work is recorded on the branch {digest.branch}{period}; `digest 2w` names others"
        )
    return "no work is recorded in this period; `list` shows when the latest sessions were"


def _machine(branch: DigestBranch) -> str | None:
    return branch.machine and f"on {machine_label(branch.machine, branch.foreign)}"


def _escaped(piece: str) -> str:
    """`markdown_text` drops the spaces at the ends."""
    text = markdown_text(piece)
    return " " * piece.startswith(" ") + text + " " * (bool(text) and piece.endswith(" "))


def _day_name(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def _cited(ref: SourceRef) -> str:
    """A short form that `inspect` opens."""
    part = f"/part:{ref.part_index}" if ref.part_index > 1 else ""
    return one_line(f"{short_uid(ref.session_uid)}/message:{ref.message_index}{part}")
