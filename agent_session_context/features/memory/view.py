"""Facts as text for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

from agent_session_context.features.memory.values import (
    Evidence,
    Explanation,
    Fact,
    LearnReport,
    Origin,
)
from agent_session_context.render.page import Page, Style
from agent_session_context.text.wording import counted

_HEADINGS = {"fix": "Fixes"}
_ORIGINS: dict[Origin, str] = {
    "user": "you said",
    "manual": "typed by hand",
    "agent": "an agent said",
    "observed": "observed",
    "summary": "from a summary",
}
_SOURCE_STYLES: dict[str, Style] = {"intact": "green", "changed": "yellow", "gone": "red"}
_MOST_EVIDENCE_SHOWN = 20
_INDENT = 4


def listing(facts: Sequence[Fact], project: str | None, page: Page) -> Iterator[str]:
    """Facts under a heading for each kind. With no project, each names its own."""
    yield page.title(project or "All projects")
    yield counted(len(facts), "fact")
    for kind, group in groupby(facts, lambda fact: fact.kind):
        yield from page.heading(_HEADINGS.get(kind, f"{kind.capitalize()}s"))
        for fact in group:
            yield from entry(fact, page, with_kind=False, with_project=project is None)


def entries(facts: Sequence[Fact], page: Page, *, with_project: bool = False) -> Iterator[str]:
    """Facts in the order given."""
    for fact in facts:
        yield from entry(fact, page, with_project=with_project)


def entry(
    fact: Fact, page: Page, *, with_kind: bool = True, with_project: bool = False
) -> Iterator[str]:
    """A fact's id and text, then where it comes from and anything that is amiss."""
    indent = len(fact.id) + 2
    yield from page.wrap(fact.text, indent, first=page.paint(fact.id, "cyan"))
    notes: list[str] = [fact.kind] if with_kind else []
    notes.append(f"{_ORIGINS[fact.origin]} {_day(fact.last_at)}".rstrip())
    notes += [_corroboration(fact)] if fact.sessions > 1 else []
    notes += ["confirmed"] if fact.state == "confirmed" else []
    notes += [fact.project or "global"] if with_project or not fact.project else []
    yield from page.wrap(" · ".join(notes), indent, "dim")
    for doubt in _doubts(fact):
        yield from page.wrap(doubt, indent, "yellow")


def explanation(found: Explanation, page: Page) -> Iterator[str]:
    """A fact, each place that it comes from, and its verdicts."""
    fact = found.fact
    yield from entry(fact, page, with_project=True)
    shown = fact.evidence[-_MOST_EVIDENCE_SHOWN:]
    is_cut = len(shown) < len(fact.evidence)
    yield from page.heading("Evidence", f"the latest of {len(fact.evidence):,}" if is_cut else "")
    for piece in shown:
        yield from evidence(piece, page)
    if found.verdicts:
        yield from page.heading("Verdicts")
    for verdict in found.verdicts:
        undone = " (undone)" if verdict.undone else ""
        yield from page.wrap(f"{_day(verdict.at)}  {verdict.verb} by {verdict.actor}{undone}", 2)


def evidence(piece: Evidence, page: Page) -> Iterator[str]:
    """When and where, the quote, and the reference, unwrapped so that it can be copied."""
    words = (_day(piece.at) or "undated", piece.agent, _ORIGINS[piece.origin])
    source = piece.source and page.paint(f"source {piece.source}", _SOURCE_STYLES[piece.source])
    yield f"  {page.title(' · '.join(filter(None, words)), 'plain')}  {source or ''}".rstrip()
    yield from page.wrap(piece.quote, _INDENT)
    if place := piece.source_ref or piece.session_uid:
        yield " " * _INDENT + page.title(str(place), "dim")


def learned(report: LearnReport) -> Iterator[str]:
    """One line on what a run of learning did."""
    if not (report.sessions or report.evidence_withdrawn):
        yield "No session has changed, so there is nothing new to learn."
        return
    news = [
        counted(report.facts_added, "new fact"),
        counted(report.evidence_added, "new piece", "new pieces") + " of evidence",
    ]
    news += [f"{report.evidence_withdrawn:,} withdrawn"] if report.evidence_withdrawn else []
    yield f"Read {counted(report.sessions, 'session')}: {', '.join(news)}."


def _doubts(fact: Fact) -> Iterator[str]:
    if fact.state == "superseded":
        yield f"superseded by {fact.successor} on {_day(fact.ended_at)}"
    elif fact.state == "stale":
        yield f"stale: {fact.stale_reason}"
    elif fact.state in ("pending", "rejected"):
        yield fact.state
    if fact.conflicts:
        yield f"conflicts with {', '.join(fact.conflicts)}"
    if fact.flag:
        yield f"flagged: {fact.flag}"


def _corroboration(fact: Fact) -> str:
    return f"{counted(fact.sessions, 'session')}, {counted(fact.agents, 'agent')}"


def _day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""
