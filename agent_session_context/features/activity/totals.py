"""Sums accounts. A worker counts each family, and the caller merges those small results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple, get_args

from agent_session_context.extract.activity import (
    Tokens,
    is_partial,
    sum_tokens,
    tokens_of,
    total_usage,
)
from agent_session_context.extract.forks import identity, is_random
from agent_session_context.extract.redaction import safe_name
from agent_session_context.model.activity import (
    ActivityCall,
    ActivityTotals,
    AgentTotal,
    ModelTotal,
    ServerTotal,
    SessionActivity,
    ToolTotal,
)
from agent_session_context.model.events import Response, Usage
from agent_session_context.model.messages import Status

Counts = defaultdict[str, Counter[str]]
"""Each count under a measure and the name that it is counted by."""

_UNSETTLED = ("pending", "unknown")


class _CallKind(NamedTuple):
    """All that the totals need of a call, except its duration. Many calls share one."""

    agent: str
    label: str
    status: Status
    cancelled: bool
    tool_class: str | None
    refused_by: str | None
    bypassed: bool
    server: str | None


class FamilyCounts:
    """The counts of one family. What a fork may have copied is listed with its identity."""

    def __init__(self) -> None:
        self.counts: Counts = defaultdict(Counter)
        self.times: list[datetime] = []
        self.identities: list[tuple[str, str, list[int]]] = []
        """For each session and measure: the measure, the agent, and an identity for each thing."""
        self.calls: defaultdict[_CallKind, list[tuple[int, int | None]]] = defaultdict(list)
        """The identity and duration of each."""
        self.responses: list[list[tuple[int, str | None, Tokens | None, bool]]] = []
        """By session, each response's identity, model, tokens, and whether those are partial."""

    def add(
        self,
        account: SessionActivity,
        responses: Iterable[Response],
        identities: Mapping[str, list[int]],
    ) -> None:
        """Count one account, with the `identities` of its prompts, turns, compactions and calls."""
        counts, agent = self.counts, account.agent
        counts["subagents" if account.subagent else "sessions"][agent] += 1
        counts["calls"][agent] += 0
        if not account.subagent:
            counts["log_states"][account.mcp_log_state] += 1
            counts["machines"].update(filter(None, [account.machine]))
        for connection in account.mcp_connections:
            outcome = "connected" if connection.connected else connection.failure or "unknown"
            counts[f"connections:{connection.server}"][outcome] += 1
            counts["server_calls"][connection.server] += 0
        self.times += filter(None, (account.started_at, account.updated_at))
        self.identities += ((m, agent, identities[m]) for m in ("prompts", "turns", "compactions"))
        for call, key in zip(account.calls, identities["calls"], strict=True):
            self.calls[_kind_of(agent, call)].append((key, call.duration_ms))
        self.responses.append([_row(response, account) for response in responses])


class TotalsBuilder:
    """Merges the families' counts. Each thing counts once, however many sessions hold a copy."""

    def __init__(self) -> None:
        self._counts: Counts = defaultdict(Counter)
        self._times: list[datetime] = []
        self._seen: set[int] = set()
        self._kinds: dict[_CallKind, _CallKind] = {}
        self._calls: dict[int, tuple[_CallKind, int | None]] = {}
        self._rows: dict[tuple[_CallKind, int | None], tuple[_CallKind, int | None]] = {}
        """Each distinct row once, since there is an entry in `_calls` for every call."""
        self._copied_calls = 0
        self._responses: Counter[str | None] = Counter()
        self._partial: Counter[str | None] = Counter()
        self._usage: dict[str | None, Usage | None] = {}

    @property
    def is_empty(self) -> bool:
        """Whether no session has been counted."""
        return not self._counts

    def merge(self, family: FamilyCounts) -> None:
        """Add one family's counts."""
        for measure, counts in family.counts.items():
            self._counts[measure].update(counts)
        self._times += family.times
        for measure, agent, identities in family.identities:
            known = len(self._seen)
            self._seen.update(identities)
            self._counts[measure][agent] += len(self._seen) - known
        for kind, calls in family.calls.items():
            self._merge_calls(self._kinds.setdefault(kind, kind), calls)
        for rows in family.responses:
            by_model: defaultdict[str | None, list[Tokens | None]] = defaultdict(list)
            for key, model, tokens, partial in rows:
                if key not in self._seen:
                    by_model[model].append(tokens)
                    self._partial[model] += partial
            self._seen.update(key for key, *_ in rows)
            for model, unseen in by_model.items():
                self._responses[model] += len(unseen)
                added = sum_tokens(list(filter(None, unseen)))
                self._usage[model] = total_usage([self._usage.get(model), added])

    def _merge_calls(self, kind: _CallKind, calls: list[tuple[int, int | None]]) -> None:
        """Of a call's copies, the fullest counts: a fork may lack its result or its true times."""
        for key, duration in calls:
            row = (kind, duration)
            if known := self._calls.get(key):
                self._copied_calls += 1
                row = max(known, row, key=lambda r: (r[0].status not in _UNSETTLED, r[1] or 0))
            self._calls[key] = self._rows.setdefault(row, row)

    def build(self) -> ActivityTotals:
        """The totals so far."""
        counts: Counts = defaultdict(Counter, {m: c.copy() for m, c in self._counts.items()})
        _add_calls(counts, self._calls.values())
        models = sorted(self._responses.items(), key=lambda item: (-item[1], item[0] or ""))
        return ActivityTotals(
            started_at=min(self._times, default=None),
            updated_at=max(self._times, default=None),
            sessions=counts["sessions"].total(),
            subagents=counts["subagents"].total(),
            prompts=counts["prompts"].total(),
            turns=counts["turns"].total(),
            calls=counts["calls"].total(),
            calls_with_permissions_bypassed=counts["bypassed"].total(),
            compactions=counts["compactions"].total(),
            responses=self._responses.total(),
            usage=total_usage(self._usage.values()),
            partial_responses=self._partial.total(),
            copied_calls=self._copied_calls,
            cancelled_calls=counts["cancelled"].total(),
            statuses={status: counts["statuses"][status] for status in get_args(Status)},
            refusers=_ranked(counts["refusers"]),
            tool_classes=_ranked(counts["classes"]),
            mcp_log_states=_ranked(counts["log_states"]),
            agents=tuple(_agent(counts, name) for name in _ranked(counts["calls"])),
            tools=tuple(_tool(counts, name) for name in _ranked(counts["tool_calls"])),
            mcp_servers=tuple(_server(counts, name) for name in _ranked(counts["server_calls"])),
            models=tuple(
                ModelTotal(model, count, self._usage[model], self._partial[model])
                for model, count in models
            ),
            machines=_ranked(counts["machines"]),
        )


def _kind_of(agent: str, call: ActivityCall) -> _CallKind:
    return _CallKind(
        agent,
        call.label,
        call.status,
        call.cancelled,
        call.tool_class,
        call.refused_by,
        bool(call.permissions_bypassed),
        call.mcp_server,
    )


def _add_calls(counts: Counts, calls: Iterable[tuple[_CallKind, int | None]]) -> None:
    kinds: Counter[_CallKind] = Counter()
    for kind, duration in calls:
        kinds[kind] += 1
        if duration is not None:
            counts["tool_ms"][kind.label] += duration
    for kind, count in kinds.items():
        failed = count * (kind.status == "error")
        counts["calls"][kind.agent] += count
        counts["statuses"][kind.status] += count
        counts["tool_calls"][kind.label] += count
        counts["tool_errors"][kind.label] += failed
        counts["cancelled"][kind.agent] += count * kind.cancelled
        counts["bypassed"][kind.agent] += count * kind.bypassed
        if kind.tool_class:
            counts["classes"][kind.tool_class] += count
        if kind.refused_by:
            counts["refusers"][kind.refused_by] += count
        if kind.server:
            counts["server_calls"][kind.server] += count
            counts["server_errors"][kind.server] += failed


def _ranked(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _agent(counts: Counts, agent: str) -> AgentTotal:
    measures = ("sessions", "subagents", "prompts", "turns", "calls")
    return AgentTotal(agent, *(counts[measure][agent] for measure in measures))


def _tool(counts: Counts, name: str) -> ToolTotal:
    calls, errors = counts["tool_calls"][name], counts["tool_errors"][name]
    return ToolTotal(name, calls, errors, counts["tool_ms"].get(name))


def _server(counts: Counts, name: str) -> ServerTotal:
    calls, errors = counts["server_calls"][name], counts["server_errors"][name]
    return ServerTotal(name, calls, errors, _ranked(counts[f"connections:{name}"]))


def _row(
    response: Response, account: SessionActivity
) -> tuple[int, str | None, Tokens | None, bool]:
    tokens = tokens_of(response.usage) if response.usage else None
    key = response_identity(response, account)
    return key, safe_name(response.model), tokens, is_partial(response)


def response_identity(response: Response, account: SessionActivity) -> int:
    """What a response's copy in a fork shares. The exported tables store a digest of it."""
    tokens = tokens_of(response.usage) if response.usage else None
    setting = None if is_random(response.id) else response.at or ascii(account.uid)
    return identity(account.agent, response.id, response.request_id, tokens, setting)
