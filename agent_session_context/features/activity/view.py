"""Activity as JSON, as a line for each call, or as a report of the totals.

Each is a stream of lines, so that only a few accounts are in memory at once.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from math import floor, log10

import msgspec

from agent_session_context.extract.activity import tokens_of
from agent_session_context.features.activity.api import ActivityScan
from agent_session_context.model.activity import (
    ActivityCall,
    ActivityTotals,
    CallUpdate,
    Cost,
    Costs,
    ServerTotal,
    SessionActivity,
    SessionCost,
)
from agent_session_context.model.events import Usage
from agent_session_context.model.mcp import McpConnection
from agent_session_context.model.progress import Progress
from agent_session_context.model.session import Failure
from agent_session_context.render import json
from agent_session_context.render.labels import short_uid
from agent_session_context.render.page import STATUS_STYLES, Page, clip, pad
from agent_session_context.sessions.selection import Selection
from agent_session_context.text.escaping import one_line
from agent_session_context.text.wording import (
    counted,
    duration,
    outcome,
    partial_counts,
    size,
    timestamp,
)

_MOST_TOOLS = 12
_MOST_SERVERS = 8
_MOST_MODELS = 8
_MOST_COSTS = 10
_WIDEST_NAME = 40
_WIDEST_MODEL_WHEN_NARROW = 17
_WIDEST_MODEL = 28
_BAR_WIDTH = 24
_TOKEN_HEADINGS = ("input", "output", "cache read", "cache write")
_MAGNITUDES = (("B", 10**9), ("M", 10**6), ("k", 10**3))
_REFUSERS = {"person": "a person", "rule": "a rule", "auto_mode": "auto mode"}


_STATUS_WIDTH = len("interrupted")
_NUMBER_WIDTH = 7
_COST_COLUMNS_WIDTH = 26


def as_json(activity: ActivityScan, selection: Selection, progress: Progress) -> Iterator[str]:
    """The JSON form of `Activity`."""
    return json.document(
        {
            "since": selection.since,
            "sessions": map(msgspec.Raw, activity.accounts(json.encode, progress)),
            "totals": activity.totals.build,
            "warnings": lambda: activity.warnings,
            "failures": lambda: activity.failures,
            "until": selection.until,
            "cost": activity.costs,
        }
    )


def as_json_lines(activity: ActivityScan, progress: Progress) -> Iterator[str]:
    """One `SessionActivity` a line."""
    return activity.accounts(_versioned_line, progress)


def as_call_lines(activity: ActivityScan, page: Page, progress: Progress) -> Iterator[str]:
    """Each session with its calls."""
    return map("\n".join, activity.accounts(partial(_session_lines, page), progress))


def only_count(activity: ActivityScan, progress: Progress) -> Iterator[str]:
    """No lines: the sessions are read for their totals alone."""
    return filter(None, activity.accounts(_nothing, progress))


def as_report(activity: ActivityScan, selection: Selection, page: Page) -> Iterator[str]:
    """The totals of a finished scan, as a report to paste to a colleague."""
    return _report(activity.totals.build(), activity.costs(), selection, activity.failures, page)


def update_line(update: CallUpdate, page: Page) -> str:
    """For `--follow`: when a call began, in which session, and its status."""
    agent, main, *child = short_uid(update.uid).split(":")
    name = f"{agent}:{main}"
    clock = f"{update.started_at:%H:%M:%S}" if update.started_at else "--:--:--"
    mark = page.paint(f"  subagent {one_line(child[-1])}", "dim") if child else ""
    return (
        f"{page.paint(clock, 'dim')}  {page.title(name, 'cyan')}  {_call_line(update, page)}{mark}"
    )


def _versioned_line(account: SessionActivity) -> str:
    return json.encode(json.versioned(account))


def _nothing(account: SessionActivity) -> None:
    return None


def _report(
    totals: ActivityTotals,
    costs: Costs | None,
    selection: Selection,
    failures: Sequence[Failure],
    page: Page,
) -> Iterator[str]:
    """The whole report. Costs take the place of the tables about calls."""
    since, until = selection.since, selection.until
    ends = [f"{word} {_minute(at)}" for word, at in (("since", since), ("until", until)) if at]
    yield page.title(f"Agent activity {' '.join(ends)} UTC" if ends else "Agent activity")
    if totals.agents:
        yield from page.wrap(_headline(totals))
        if totals.started_at and totals.updated_at:
            span = f"From {_minute(totals.started_at)} to {_minute(totals.updated_at)} UTC"
            yield page.paint(span, "dim")
        if totals.machines:
            pulled = (f"{counted(n, 'session')} from {name}" for name, n in totals.machines.items())
            yield from page.wrap(f"With {', '.join(pulled)}.", 0, "dim")
        if totals.copied_calls:
            copies = counted(totals.copied_calls, "call")
            yield from page.wrap(f"Forks' copies, with {copies}, are not counted again.", 0, "dim")
        for section in (_tokens,) if costs else (_agents, _outcomes, _tools, _servers, _tokens):
            yield from section(totals, page)
        if costs:
            yield from _costs(costs, page)
    else:
        yield "No sessions match" + ("; --since all looks further back." if since else ".")
    if failures:
        yield from page.heading("Not read", "the figures above leave this out")
        for failure in failures:
            yield from page.wrap(failure.message, 4, first="  -")


def _headline(totals: ActivityTotals) -> str:
    counts = {
        "session": totals.sessions,
        "subagent": totals.subagents,
        "prompt": totals.prompts,
        "call": totals.calls,
        "compaction": totals.compactions,
    }
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def _agents(totals: ActivityTotals, page: Page) -> Iterator[str]:
    rows = [
        [each.agent, *_numbers(each.sessions, each.subagents, each.prompts, each.calls)]
        for each in totals.agents
    ]
    yield from _table(page, ["Agents", "sessions", "subagents", "prompts", "calls"], rows)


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


def _costs(costs: Costs, page: Page) -> Iterator[str]:
    """Every model, so that none without a price is hidden, and the dearest of the rest."""
    widest = max(_WIDEST_MODEL_WHEN_NARROW, page.width - _COST_COLUMNS_WIDTH)
    models = [_cost_row(each.model, each.cost, widest) for each in costs.models]
    models.append(_cost_row("total", costs.total, widest))
    yield from _table(page, ["Cost by model", "responses", "USD"], models)
    projects = [_cost_row(each.path or each.project, each.cost, widest) for each in costs.projects]
    sessions = [_cost_row(_session_name(each), each.cost, widest) for each in costs.sessions]
    for name, rows in (("project", projects), ("session", sessions)):
        yield from _table(page, [f"Cost by {name}", "responses", "USD"], rows[:_MOST_COSTS])
        yield from _more(page, len(rows) - _MOST_COSTS)
    yield ""
    source = f"An estimate at the list prices in {costs.source}, not what a subscription charges."
    for note in (source, *_cost_gaps(costs.total)):
        yield from page.wrap(note, 0, "dim")


def _session_name(session: SessionCost) -> str:
    day = f"{session.updated_at:%Y-%m-%d}" if session.updated_at else None
    return " ".join(filter(None, (short_uid(session.uid), day, session.project)))


def _cost_row(name: str | None, cost: Cost, widest: int) -> list[str]:
    responses = f"{cost.responses:,}" if cost.responses else "-"
    return [clip(name or "unknown", widest), responses, _dollars(cost)]


def _dollars(cost: Cost) -> str:
    """A small sum gets more digits, so that it never reads as zero."""
    if cost.usd is None:
        return "unknown"
    digits = max(2, -floor(log10(cost.usd)))
    return f"{'' if cost.complete else '≥'}{cost.usd:,.{digits}f}"


def _cost_gaps(total: Cost) -> Iterator[str]:
    gaps = (
        (total.partial_responses, "response", "with unfinished counts"),
        (total.unpriced_responses, "response", "of a model that has no price there"),
        (total.uncounted_responses, "response", "with no token counts"),
        (total.uncounted_sessions, "session", "with no token counts"),
    )
    if named := [f"{counted(count, noun)} {why}" for count, noun, why in gaps if count]:
        yield f"Not priced in full (≥ or unknown): {'; '.join(named)}."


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


def _session_lines(page: Page, account: SessionActivity) -> list[str]:
    """A header, then the calls."""
    role = page.paint("  subagent", "dim") if account.subagent else ""
    lines = [page.title(account.uid) + role]
    for fact in _facts(account):
        lines += page.wrap(fact, 2, "dim")
    lines += (f"  {_call_line(call, page)}" for call in account.calls)
    return [*lines, ""]


def _facts(account: SessionActivity) -> Iterator[str]:
    counts = f"{counted(account.prompt_count, 'prompt')}, {counted(len(account.calls), 'call')}"
    yield ", ".join(filter(None, (timestamp(account.updated_at), account.model, counts)))
    if account.machine:
        yield f"on {account.machine}"
    if account.project_path:
        yield account.project_path + (f" on {account.branch}" if account.branch else "")
    yield from map(_connection, account.mcp_connections)
    yield from account.warnings


def _connection(connection: McpConnection) -> str:
    state = "connected" if connection.connected else "not known to have connected"
    if connection.failure:
        state = f"failed ({connection.failure})"
    facts = filter(None, (state, connection.transport, connection.endpoint))
    return f"MCP {connection.server}: {', '.join(facts)}"


def _call_line(call: ActivityCall, page: Page) -> str:
    result = "-" if call.result_bytes is None else size(call.result_bytes)
    took = "-" if call.duration_ms is None else duration(call.duration_ms / 1000)
    marks = {
        f"exit {call.exit_code}": call.exit_code,
        f"by {call.refused_by}": call.refused_by,
        "truncated": call.truncated,
        "nested": call.nested,
        "undone": call.undone,
    }
    status = outcome(call.status, call.cancelled)
    cells = (
        pad(page.paint(status, STATUS_STYLES[status]), _STATUS_WIDTH),
        result.rjust(_NUMBER_WIDTH),
        took.rjust(_NUMBER_WIDTH),
        one_line(call.label),
        page.paint(", ".join(mark for mark, applies in marks.items() if applies), "dim"),
    )
    return "  ".join(cells).rstrip()
