"""Masks the secrets in recorded names, prompts, plans and snapshots, for output that is shared."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, overload

from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import Item, Prompts, SessionPlan, Snapshot
from agent_session_context.text.masking import mask, mask_identifier

_S = TypeVar("_S", bound=Session)

_LONGEST_NAME = 200


@overload
def safe_name(name: str) -> str: ...
@overload
def safe_name(name: None) -> None: ...
def safe_name(name: str | None) -> str | None:
    """A recorded name, masked and bounded: a model can call a tool by any name it likes."""
    return name and _masked_name(name)


def safe_id(recorded: str | None) -> str | None:
    """A recorded id, masked so that it still differs from the others."""
    return recorded and mask_identifier(recorded)


def safe_path(path: str | None) -> str | None:
    """A recorded path, masked and whole."""
    return path and mask(path)


def safe_session(session: _S) -> _S:
    """A session to be shown and no longer read, since its masked path may lead nowhere."""
    return replace(
        session,
        path=Path(mask(str(session.path))),
        project_path=safe_path(session.project_path),
        parent_uid=safe_id(session.parent_uid),
    )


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


@lru_cache(maxsize=1024)
def _masked_name(name: str) -> str:
    return mask(name)[:_LONGEST_NAME]
