"""The text view of the totals: a report to paste to a colleague."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from agent_session_context.extract.activity import tokens_of
from agent_session_context.model.activity import ActivityTotals, ServerTotal
from agent_session_context.model.events import Usage
from agent_session_context.model.session import Failure
from agent_session_context.render.page import STATUS_STYLES, Page, clip
from agent_session_context.text.wording import counted, duration, partial_counts

_MOST_TOOLS = 12
_MOST_SERVERS = 8
_MOST_MODELS = 8
_WIDEST_NAME = 40
_WIDEST_MODEL_WHEN_NARROW = 17
_WIDEST_MODEL = 28
_BAR_WIDTH = 24
_TOKEN_HEADINGS = ("input", "output", "cache read", "cache write")
_MAGNITUDES = (("B", 10**9), ("M", 10**6), ("k", 10**3))
_REFUSERS = {"person": "a person", "rule": "a rule", "auto_mode": "auto mode"}


def view(
    totals: ActivityTotals, since: datetime | None, failures: Sequence[Failure], page: Page
) -> Iterator[str]:
    """The whole report."""
    yield page.title(f"Agent activity since {_minute(since)} UTC" if since else "Agent activity")
    if totals.agents:
        yield from page.wrap(_headline(totals))
        if totals.started_at and totals.updated_at:
            span = f"From {_minute(totals.started_at)} to {_minute(totals.updated_at)} UTC"
            yield page.paint(span, "dim")
        if totals.copied_calls:
            copies = counted(totals.copied_calls, "call")
            yield from page.wrap(f"Forks' copies, with {copies}, are not counted again.", 0, "dim")
        for section in (_agents, _outcomes, _tools, _servers, _tokens):
            yield from section(totals, page)
    else:
        yield "No sessions in this window; --since all lifts it." if since else "No sessions."
    if failures:
        yield from page.heading("Not read", "the figures above leave this out")
        for failure in failures:
            yield from page.wrap(failure.message, 4, first="  -")


def _headline(totals: ActivityTotals) -> str:
    counts = {
        "session": totals.sessions,
        "subagent": totals.subagents,
        "prompt": totals.prompts,
        "turn": totals.turns,
        "call": totals.calls,
        "compaction": totals.compactions,
    }
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def _agents(totals: ActivityTotals, page: Page) -> Iterator[str]:
    rows = [
        [each.agent, *_numbers(each.sessions, each.subagents, each.prompts, each.turns, each.calls)]
        for each in totals.agents
    ]
    yield from _table(page, ["Agents", "sessions", "subagents", "prompts", "turns", "calls"], rows)


def _outcomes(totals: ActivityTotals, page: Page) -> Iterator[str]:
    if not totals.calls:
        return
    rows = []
    outcomes = dict(totals.statuses)
    if totals.cancelled_calls:
        outcomes["interrupted"] -= totals.cancelled_calls
        outcomes["cancelled"] = totals.cancelled_calls
    for status, count in outcomes.items():
        share = count / totals.calls
        bar = page.paint("█" * round(share * _BAR_WIDTH), STATUS_STYLES[status])
        rows.append([status, f"{count:,}", f"{share:.1%}", bar])
    yield from _table(page, ["Outcomes", "calls", "share", ""], rows, "<>><")
    if totals.refusers:
        who = ", ".join(f"{n:,} by {_REFUSERS[name]}" for name, n in totals.refusers.items())
        yield from page.wrap(f"Rejected: {who}.", 2, "dim")
    if bypassed := totals.calls_with_permissions_bypassed:
        note = f"{counted(bypassed, 'call')} ran with permission checks bypassed."
        yield from page.wrap(note, 2, "dim")


def _tools(totals: ActivityTotals, page: Page) -> Iterator[str]:
    rows = [
        [
            clip(tool.name, _WIDEST_NAME),
            *_numbers(tool.calls, tool.errors),
            "-" if tool.duration_ms is None else duration(tool.duration_ms / 1000),
        ]
        for tool in totals.tools[:_MOST_TOOLS]
    ]
    yield from _table(page, ["Tools", "calls", "errors", "time"], rows)
    yield from _more(page, len(totals.tools) - _MOST_TOOLS)


def _servers(totals: ActivityTotals, page: Page) -> Iterator[str]:
    if not totals.mcp_servers:
        return
    rows = [
        [clip(each.server, _WIDEST_MODEL), *_numbers(each.calls, each.errors), _connections(each)]
        for each in totals.mcp_servers[:_MOST_SERVERS]
    ]
    yield from _table(page, ["MCP servers", "calls", "errors", "connections"], rows, "<>><")
    yield from _more(page, len(totals.mcp_servers) - _MOST_SERVERS)
    yield from page.wrap(f"Logs by session: {_listed(totals.mcp_log_states)}.", 2, "dim")


def _connections(server: ServerTotal) -> str:
    outcomes = (
        f"{count:,} ok" if outcome == "connected" else f"{count:,} failed ({outcome})"
        for outcome, count in server.connections.items()
    )
    return ", ".join(outcomes) or "-"


def _tokens(totals: ActivityTotals, page: Page) -> Iterator[str]:
    is_narrow = page.width < Page().width
    widest = _WIDEST_MODEL_WHEN_NARROW if is_narrow else _WIDEST_MODEL
    headings = ["Tokens", "responses", *_TOKEN_HEADINGS]
    rows = [
        [
            clip(each.model or "unknown", widest),
            f"{each.responses:,}",
            *_usage(each.usage, each.partial_responses),
        ]
        for each in totals.models[:_MOST_MODELS]
    ]
    if len(rows) > 1:
        label = f"all {len(totals.models):,} models"
        rows.append(
            [label, f"{totals.responses:,}", *_usage(totals.usage, totals.partial_responses)]
        )
    if is_narrow:
        for row in (headings, *rows):
            del row[1]
    yield from _table(page, headings, rows)
    if totals.partial_responses:
        note = partial_counts(totals.partial_responses, totals.responses)
        yield from page.wrap(f"≥ marks {note}.", 2, "dim")


def _usage(usage: Usage | None, partial_responses: int) -> list[str]:
    """Output is the count that grows while a response is written."""
    read, output, *cached = tokens_of(usage or Usage())[: len(_TOKEN_HEADINGS)]
    written = _at_least(output) if partial_responses and output is not None else _rounded(output)
    return [_rounded(read), written, *map(_rounded, cached)]


def _at_least(count: int) -> str:
    """Rounded down, and no wider than `_rounded` would be."""
    for suffix, magnitude in _MAGNITUDES:
        if count >= magnitude:
            return f"≥{str(count / magnitude)[:3].rstrip('.')}{suffix}"
    return f"≥{count}"


def _rounded(count: int | None) -> str:
    if count is None:
        return "-"
    for suffix, magnitude in _MAGNITUDES:
        if count >= magnitude:
            return f"{count / magnitude:.1f}{suffix}"
    return str(count)


def _table(
    page: Page, headings: list[str], rows: list[list[str]], align: str = ""
) -> Iterator[str]:
    """A section whose name heads its first column. Numbers are on the right unless told."""
    if rows:
        name, *others = headings
        head = [page.paint(name, "bold"), *(page.paint(other, "dim") for other in others)]
        body = [[f"  {first}", *rest] for first, *rest in rows]
        yield ""
        yield from page.table([head, *body], align or "<" + ">" * len(others), indent=0)


def _more(page: Page, count: int) -> Iterator[str]:
    if count > 0:
        yield page.paint(f"  and {count:,} more", "dim")


def _numbers(*counts: int) -> list[str]:
    return [f"{count:,}" for count in counts]


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())


def _minute(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(" ", "minutes")
