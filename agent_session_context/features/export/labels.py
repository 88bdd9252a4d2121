"""The labels, facts and totals that every document format shares."""

from collections.abc import Iterator
from datetime import datetime

from agent_session_context.features.export.transcript import (
    Transcript,
    TranscriptCall,
    TranscriptEntry,
)
from agent_session_context.model.events import Usage
from agent_session_context.render.labels import REFUSED_BY
from agent_session_context.system.agents import agent_named
from agent_session_context.text import wording
from agent_session_context.text.escaping import printable
from agent_session_context.text.lengths import bounded

_LABELS = {
    "prompt": "Person",
    "reply": "Agent",
    "plan": "Agent's plan",
    "thinking": "Thinking",
    "injected": "Injected",
    "result": "Result with no call",
    "stop": "Stopped",
    "compaction": "Context compacted",
    "attachment": "Attachment left out",
}


def label(entry: TranscriptEntry) -> str:
    """What an entry is, such as `Person (feedback)`."""
    name = _LABELS[entry.kind]
    detail = entry.detail if entry.kind == "plan" else (entry.detail or "").replace("_", " ")
    return f"{name} ({detail})" if detail else name


def facts(transcript: Transcript) -> list[tuple[str, str]]:
    """Where and when the session ran, as far as that is recorded."""
    agent = [agent_named(transcript.agent).title, transcript.agent_version]
    stated = {
        "Agent": " ".join(filter(None, agent)),
        "Model": transcript.model,
        "Project": transcript.project,
        "Branch": transcript.branch,
        "Machine": transcript.machine,
        "Started": transcript.started_at and day_and_time(transcript.started_at),
        "Session": transcript.uid,
        "Turns": transcript.turns and str(transcript.turns),
    }
    return [(name, value) for name, value in stated.items() if value]


def totals(transcript: Transcript) -> Iterator[tuple[str, str]]:
    """Amounts, each with what it is of, such as `12` and `calls`."""
    yield _amount(len(transcript.prompts), "prompt")
    yield _amount(transcript.call_count, "call")
    if failed := transcript.failed_calls:
        yield f"{failed:,}", "failed"
    if changed := transcript.changed_files:
        yield _amount(len(changed), "file changed", "files changed")
    start, end = transcript.started_at, transcript.updated_at
    if start and end and end > start:
        yield wording.duration((end - start).total_seconds()), "elapsed"
    if usage := transcript.usage:
        for count, name in ((prompt_tokens(usage), "tokens in"), (usage.output, "tokens out")):
            if count is not None:
                is_low = name == "tokens out" and transcript.partial_responses
                yield (f"≥{count:,}", f"{name} (partial)") if is_low else (f"{count:,}", name)


def prompt_tokens(usage: Usage) -> int | None:
    """All the tokens that the model read, cached or not."""
    counts = [n for n in (usage.input, usage.cache_read, usage.cache_creation) if n is not None]
    return sum(counts) if counts else None


def outcome(call: TranscriptCall) -> str:
    """How a call ended, such as `error, exit 2`."""
    ended = call.paired
    status = f"{call.status} {REFUSED_BY[ended.refused_by]}" if ended.refused_by else call.status
    return f"{status}, exit {ended.exit_code}" if ended.exit_code else status


def took(call: TranscriptCall) -> str:
    """How long a call took; empty if that is not recorded."""
    milliseconds = call.paired.duration_ms
    return "" if milliseconds is None else wording.duration(milliseconds / 1000)


def day_and_time(moment: datetime) -> str:
    """Such as `2026-12-02 09:30 UTC`."""
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def excerpt_line(text: str, most: int) -> str:
    """The start of a text on one line, with `…` if there is more."""
    start = " ".join(text.split(maxsplit=most)[:most])
    return bounded(printable(start[: most + 1]), most)


def masking(count: int | None) -> str:
    """What was done about secrets."""
    if count is None:
        return "secrets were not masked"
    return f"masked {wording.counted(count, 'secret')}; masking goes by shape, and can miss one"


def remarks(transcript: Transcript) -> list[str]:
    """Sentences on how the document differs from the record."""
    lines = [masking(transcript.masked_secrets), *transcript.notes]
    if transcript.partial_responses:
        why = wording.partial_counts(transcript.partial_responses, transcript.responses)
        lines.append(f"the tokens are too low: {why}")
    lines += [f"warning: {warning}" for warning in transcript.warnings]
    return [f"{line[0].upper()}{line[1:]}." for line in lines]


def _amount(count: int, noun: str, plural: str | None = None) -> tuple[str, str]:
    amount, _, name = wording.counted(count, noun, plural).partition(" ")
    return amount, name
