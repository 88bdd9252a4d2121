"""A transcript in the Agent Trajectory Interchange Format, version 1.8."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from agent_session_context.extract.activity import is_partial, total_usage
from agent_session_context.extract.redaction import safe_name
from agent_session_context.features.export import labels
from agent_session_context.features.export.transcript import Entry, ToolUse, Transcript
from agent_session_context.model.events import Usage
from agent_session_context.model.steps import Move
from agent_session_context.render.json import encode

Fields = dict[str, Any]

_SCHEMA_VERSION = "ATIF-v1.8"


def render(transcript: Transcript) -> str:
    """The trajectory, as indented JSON."""
    steps = [
        _stated(step_id=number, **_step(entries, transcript.moves))
        for number, entries in enumerate(_grouped(transcript.entries), 1)
    ]
    totals = {f"total_{name}": count for name, count in _tokens(transcript.usage).items()}
    if transcript.partial_responses:
        totals["extra"] = {"partial_responses": transcript.partial_responses}
    trajectory = _stated(
        schema_version=_SCHEMA_VERSION,
        session_id=transcript.uid,
        agent=_stated(
            name=transcript.agent,
            version=transcript.agent_version or "unknown",
            model_name=transcript.model,
        ),
        steps=steps,
        notes=" ".join(labels.remarks(transcript)),
        final_metrics=_stated(**totals, total_steps=len(steps)),
        extra=_stated(
            title=transcript.title,
            project_path=transcript.project,
            branch=transcript.branch,
            masked_secrets=transcript.masked_secrets,
            partial=transcript.partial,
        ),
    )
    return msgspec.json.format(encode(trajectory)) + "\n"


def _grouped(entries: list[Entry]) -> Iterator[list[Entry]]:
    """The entries of each step: all of one move of the model's, or any other alone."""
    steps: dict[object, list[Entry]] = {}
    for entry in entries:
        steps.setdefault(entry.ref if entry.move is None else entry.move, []).append(entry)
    return iter(steps.values())


def _step(entries: list[Entry], moves: list[Move]) -> Fields:
    first = entries[0]
    extra = _stated(
        source_refs=[str(entry.ref) for entry in entries],
        undone=any(entry.undone for entry in entries) or None,
    )
    if first.move is not None:
        fields = _agent_step(entries, moves[first.move - 1])
        plans = [
            _stated(source_ref=str(e.ref), detail=e.detail) for e in entries if e.kind == "plan"
        ]
        extra |= _stated(plans=plans or None)
    else:
        source = {"prompt": "user", "plan": "agent"}.get(first.kind, "system")
        fields = {"source": source, "message": first.text or labels.label(first)}
        extra |= _stated(kind=first.kind, detail=first.detail)
    return {"timestamp": _time(first.at), **fields, "extra": extra}


def _agent_step(entries: list[Entry], move: Move) -> Fields:
    uses = [entry for entry in entries if isinstance(entry, ToolUse)]
    results = [_result(use) for use in uses if use.outputs]
    in_arguments = {use.plan_ref for use in uses}
    said = [entry for entry in entries if entry.ref not in in_arguments]
    return _stated(
        source="agent",
        model_name=safe_name(move.model),
        message=_joined(said, "reply", "plan"),
        reasoning_content=_joined(entries, "thinking") or None,
        tool_calls=[_tool_call(use) for use in uses] or None,
        observation={"results": results} if results else None,
        metrics=_metrics(move),
    )


def _tool_call(use: ToolUse) -> Fields:
    outcome, arguments = use.outcome, use.arguments
    if not isinstance(arguments, dict):
        given = use.text if arguments is None else arguments
        arguments = {"input": given} if given != "" else {}
    return {
        "tool_call_id": _call_id(use),
        "function_name": use.name,
        "arguments": arguments,
        "extra": _stated(
            span=outcome.span,
            status=outcome.status,
            exit_code=outcome.exit_code,
            refused_by=outcome.refused_by,
            duration_ms=outcome.duration_ms,
            nested=outcome.nested or None,
            cancelled=outcome.cancelled or None,
            plan=use.plan_ref and str(use.plan_ref),
        ),
    }


def _result(use: ToolUse) -> Fields:
    details = [output.detail for output in use.outputs if output.detail]
    return {
        "source_call_id": _call_id(use),
        "content": "\n\n".join(output.text for output in use.outputs if output.text),
        "extra": _stated(
            source_refs=[str(output.ref) for output in use.outputs],
            detail=details[0] if details else None,
        ),
    }


def _call_id(use: ToolUse) -> str:
    """The end of its span: the agent's own id, made unique where it is missing or repeated."""
    return use.outcome.span.removeprefix(f"{use.ref.session_uid}/call:")


def _metrics(move: Move) -> Fields | None:
    if (usage := total_usage(move.usages)) is None:
        return None
    extra = _stated(
        cache_creation_tokens=usage.cache_creation,
        reasoning_tokens=usage.reasoning,
        partial=any(map(is_partial, move.responses)) or None,
    )
    return _stated(**_tokens(usage), extra=extra or None)


def _tokens(usage: Usage | None) -> Fields:
    if usage is None:
        return {}
    return _stated(
        prompt_tokens=labels.prompt_tokens(usage),
        completion_tokens=usage.output,
        cached_tokens=usage.cache_read,
    )


def _joined(entries: list[Entry], *kinds: str) -> str:
    return "\n\n".join(entry.text for entry in entries if entry.kind in kinds)


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None


def _stated(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}
