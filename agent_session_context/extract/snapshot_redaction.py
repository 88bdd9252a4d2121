"""Masks the secrets in prompts, plans and snapshots, for output that is shared."""

from collections.abc import Iterator
from dataclasses import replace

from agent_session_context.extract.redaction import safe_name, safe_path, safe_session
from agent_session_context.model.snapshot import Item, Prompts, SessionPlan, Snapshot
from agent_session_context.text.masking import mask


def redact_prompts(prompts: Prompts) -> Prompts:
    """The same prompts with their secrets masked."""
    masked = (replace(prompt, text=mask(prompt.text)) for prompt in prompts)
    return Prompts(masked, prompts.warnings, prompts.partial)


def redact_plan(plan: SessionPlan) -> SessionPlan:
    """The same plan with its secrets masked."""
    path, planned_in = plan.path and mask(plan.path), plan.planned_in and mask(plan.planned_in)
    return replace(plan, text=mask(plan.text), path=path, planned_in=planned_in)


def redact_snapshot(snapshot: Snapshot) -> Snapshot:
    """The same snapshot with the secrets in its recorded text masked."""
    return replace(
        snapshot,
        project_path=safe_path(snapshot.project_path),
        session=safe_session(snapshot.session),
        tool_activity=tuple(map(_masked_keys, snapshot.tool_activity)),
        prompts=tuple(redact_prompts(Prompts(snapshot.prompts))),
        plans=tuple(map(redact_plan, snapshot.plans)),
        injected_context=tuple(
            replace(context, kind=safe_name(context.kind), text=context.text and mask(context.text))
            for context in snapshot.injected_context
        ),
        files=tuple(_masked_labels(snapshot.files)),
        documents=tuple(_masked_labels(snapshot.documents)),
    )


def _masked_keys(tool: Item) -> Item:
    keys = [safe_name(key) for key in tool.attributes["input_keys"]]
    return replace(tool, attributes={**tool.attributes, "input_keys": keys})


def _masked_labels(items: tuple[Item, ...]) -> Iterator[Item]:
    return (replace(item, label=mask(item.label)) for item in items)
