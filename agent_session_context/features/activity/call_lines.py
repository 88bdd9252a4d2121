"""The text views with a line for each call: `--detail` and `--follow`."""

from collections.abc import Iterator

from agent_session_context.model.activity import ActivityCall, CallUpdate, SessionActivity
from agent_session_context.model.mcp import McpConnection
from agent_session_context.model.session import split_uid
from agent_session_context.render.page import STATUS_STYLES, Page, pad
from agent_session_context.text.escaping import one_line
from agent_session_context.text.wording import counted, duration, outcome, size, timestamp

_STATUS_WIDTH = len("interrupted")
_NUMBER_WIDTH = 7
_ID_WIDTH = 13  # enough of a UUIDv7 to reach the millisecond at which its session began


def session_view(page: Page, account: SessionActivity) -> list[str]:
    """A header, then the calls."""
    role = page.paint("  subagent", "dim") if account.subagent else ""
    lines = [page.title(account.uid) + role]
    for fact in _facts(account):
        lines += page.wrap(fact, 2, "dim")
    lines += (f"  {_call_line(call, page)}" for call in account.calls)
    return [*lines, ""]


def update_line(update: CallUpdate, page: Page) -> str:
    """When a call began, in which session, and how it stands."""
    agent, whole_id = split_uid(update.uid)
    session_id, *child = whole_id.split(":")
    name = f"{agent}:{session_id[:_ID_WIDTH]}"
    clock = f"{update.started_at:%H:%M:%S}" if update.started_at else "--:--:--"
    mark = page.paint(f"  subagent {one_line(child[-1][:_ID_WIDTH])}", "dim") if child else ""
    return (
        f"{page.paint(clock, 'dim')}  {page.title(name, 'cyan')}  {_call_line(update, page)}{mark}"
    )


def _facts(account: SessionActivity) -> Iterator[str]:
    counts = f"{counted(account.turn_count, 'turn')}, {counted(len(account.calls), 'call')}"
    yield ", ".join(filter(None, (timestamp(account.updated_at), account.model, counts)))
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
