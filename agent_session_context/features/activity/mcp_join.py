"""Joins an MCP log to the accounts of a session and its subagents, where the match is certain."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agent_session_context.extract.redaction import safe_name
from agent_session_context.model.activity import ActivityCall, Extras, SessionActivity
from agent_session_context.model.mcp import LoggedCall, McpConnection, McpLog, McpLogState
from agent_session_context.text.masking import mask

_PUNCTUATION = re.compile(r"[^A-Za-z0-9]")

_Tool = tuple[str, str]


def join_log(
    family: Sequence[SessionActivity], log: McpLog, extras: Extras
) -> list[SessionActivity]:
    """The accounts with what the log adds. The first is the main session's, and gets the servers.

    Subagents are logged under the main session's id, so their calls count on the transcript's side.
    """
    join = _LogJoin(log.state)
    if log.state == "applied" and log.calls is not None:
        join.match(family, log.calls)
    joined = [join.applied_to(account) for account in family]
    if log.connections:
        servers = {call.mcp_server for account in family for call in account.calls}
        names = {_plain(server): server for server in servers if server}
        connections = tuple(_shareable(each, names, extras) for each in log.connections)
        joined[0] = replace(joined[0], mcp_connections=connections)
    return joined


class _LogJoin:
    """Logs carry no call id, so calls are matched by their order for each server and tool."""

    def __init__(self, state: McpLogState) -> None:
        self._state = state
        self._by_span: dict[str, LoggedCall] = {}
        self._withheld: Counter[str] = Counter()

    def match(self, family: Sequence[SessionActivity], log: Sequence[LoggedCall]) -> None:
        logged: defaultdict[_Tool, list[LoggedCall]] = defaultdict(list)
        for entry in log:
            logged[_plain(entry.server), _plain(entry.tool)].append(entry)
        for tool, asked in _sent_calls(family).items():
            uids = [uid for uid, _ in asked]
            if len(asked) != len(logged[tool]):
                self._state = "count_mismatch"
            elif any(entry.overlapped for entry in logged[tool]):
                self._withheld.update(uids)
            elif len(set(uids)) == 1:
                self._by_span.update(zip((span for _, span in asked), logged[tool], strict=True))
            elif self._state == "applied":
                self._state = "placement_ambiguous"

    def applied_to(self, account: SessionActivity) -> SessionActivity:
        return replace(
            account,
            calls=tuple(map(self._completed, account.calls)) if self._by_span else account.calls,
            mcp_log_state=self._state,
            mcp_overlap_withheld=self._withheld[account.uid],
        )

    def _completed(self, call: ActivityCall) -> ActivityCall:
        """A log fills gaps, and never overrides the transcript."""
        if (logged := self._by_span.get(call.span)) is None:
            return call
        if call.status == "unknown" and logged.succeeded is not None:
            call = replace(call, status="ok" if logged.succeeded else "error")
        return replace(call, duration_ms=logged.duration_ms) if call.duration_ms is None else call


def _sent_calls(family: Sequence[SessionActivity]) -> dict[_Tool, list[tuple[str, str]]]:
    """The uid and span of each MCP call that can have reached its server."""
    sent: defaultdict[_Tool, list[tuple[str, str]]] = defaultdict(list)
    for account in family:
        for call in account.calls:
            has_run = call.status != "rejected" and not call.cancelled
            if call.mcp_server and call.mcp_tool and has_run:
                sent[_plain(call.mcp_server), _plain(call.mcp_tool)].append(
                    (account.uid, call.span)
                )
    return sent


def _plain(name: str) -> str:
    """Logs and transcripts replace a name's punctuation each in their own way."""
    return _PUNCTUATION.sub("_", name)


def _shareable(connection: McpConnection, names: dict[str, str], extras: Extras) -> McpConnection:
    return McpConnection(
        names.get(_plain(connection.server)) or safe_name(connection.server),
        safe_name(connection.transport),
        mask(connection.endpoint) if extras.local and connection.endpoint else None,
        safe_name(connection.advertised_name),
        safe_name(connection.advertised_version),
        connection.connected,
        connection.connect_ms,
        connection.failure,
    )
