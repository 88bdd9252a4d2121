"""Groups and totals that the text and Markdown views share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from agent_session_context.model.snapshot import InjectedContext, Item, Prompt, Snapshot, action_of
from agent_session_context.render import wording

if TYPE_CHECKING:
    from agent_session_context.model.loop import Loop

_REASONS = {
    "interrupted": "The person interrupted it.",
    "rate_limit": "It hit a rate limit.",
    "auth_error": "The provider refused the login.",
    "api_error": "The request to the provider failed.",
}


class ToolUse(NamedTuple):
    """All the calls of one tool."""

    name: str
    calls: int
    not_ok: str


class Injection(NamedTuple):
    """All the injected texts of one kind."""

    kind: str
    contexts: list[InjectedContext]

    @property
    def occurrences(self) -> int:
        return sum(context.occurrences for context in self.contexts)

    @property
    def bytes(self) -> int:
        return sum(context.bytes * context.occurrences for context in self.contexts)


def tool_uses(calls: Iterable[tuple[str, str]]) -> list[ToolUse]:
    """Group pairs of name and status by name, commonest first."""
    statuses: defaultdict[str, list[str]] = defaultdict(list)
    for name, status in calls:
        statuses[name].append(status)
    uses = (
        ToolUse(name, len(found), ", ".join(wording.tally(s for s in found if s != "ok")))
        for name, found in statuses.items()
    )
    return sorted(uses, key=lambda use: -use.calls)


def snapshot_tool_uses(snapshot: Snapshot) -> list[ToolUse]:
    """The tools of a snapshot, commonest first."""
    return tool_uses((item.label, item.attributes["status"]) for item in snapshot.tool_activity)


def injections(contexts: Iterable[InjectedContext]) -> list[Injection]:
    """Group injected texts by kind, largest first."""
    kinds: defaultdict[str, list[InjectedContext]] = defaultdict(list)
    for context in contexts:
        kinds[context.kind].append(context)
    return sorted((Injection(*kind) for kind in kinds.items()), key=lambda kind: -kind.bytes)


def files_by_action(files: Sequence[Item]) -> dict[str, list[Item]]:
    """Modified files, then those read, then those only referenced. Empty groups are left out."""
    groups = {
        action: [file for file in files if action_of(file) == action]
        for action in ("modified", "read", "referenced")
    }
    return {action: group for action, group in groups.items() if group}


def file_marks(file: Item) -> list[str]:
    """What sets a file apart from the usual."""
    marks = {
        "inferred from a command": file.evidence == "inferred",
        "by a subagent": file.attributes.get("subagent"),
        "undone": file.attributes["undone"],
    }
    return [mark for mark, holds in marks.items() if holds]


def prompt_marks(prompt: Prompt) -> list[str]:
    """What sets a prompt apart from the usual."""
    marks = {
        prompt.kind: prompt.kind != "message",
        "undone": prompt.undone,
        "cut": prompt.omitted_chars,
    }
    return [mark for mark, holds in marks.items() if holds]


def snapshot_totals(snapshot: Snapshot) -> list[str]:
    """The counts that lead a snapshot. A summary has no prompts to count."""
    modified = {file.label for file in files_by_action(snapshot.files).get("modified", ())}
    prompts = (
        [] if snapshot.summary_metadata else [wording.counted(len(snapshot.prompts), "prompt")]
    )
    calls = wording.counted(len(snapshot.tool_activity), "call")
    return [*prompts, calls, f"{wording.counted(len(modified), 'file')} modified"]


def loop_facts(loop: "Loop") -> list[tuple[str, str]]:
    """The totals that lead a loop, and how it ends."""
    statuses = ", ".join(
        wording.tally(wording.outcome(c.status, c.cancelled) for c in loop.tool_calls)
    )
    usages = [trip.usage for trip in loop.round_trips if trip.usage]
    tokens = {
        "in": [usage.input for usage in usages],
        "out": [usage.output for usage in usages],
        "cache read": [usage.cache_read for usage in usages],
        "cache write": [usage.cache_creation for usage in usages],
    }
    totals = {name: sum(filter(None, counts)) for name, counts in tokens.items()}
    partial = sum(trip.final is False for trip in loop.round_trips)
    amounts = ", ".join(
        f"{'at least ' if partial and name == 'out' else ''}{total:,} {name}"
        for name, total in totals.items()
        if total
    )
    if amounts and partial:
        amounts += f" ({wording.partial_counts(partial, len(usages))})"
    speakers = ", ".join(wording.tally(trip.speaker for trip in loop.round_trips))
    ending = loop.ending
    facts = {
        "Round trips": f"{len(loop.round_trips):,}" + (f" ({speakers})" if speakers else ""),
        "Calls": f"{len(loop.tool_calls):,}" + (f" ({statuses})" if statuses else ""),
        "Models": ", ".join(dict.fromkeys(trip.model for trip in loop.round_trips if trip.model)),
        "Tokens": amounts,
        "Ending": f"{ending.name}. {_REASONS.get(ending.recorded_reason or '', ending.detail)}",
    }
    return [(name, value) for name, value in facts.items() if value]


def heading_of(section: str) -> str:
    """A summary section's name as a heading, such as `Open questions`."""
    return section.replace("_", " ").capitalize()
