"""The tools that give one session's prompts and its snapshot."""

from collections.abc import Sequence
from typing import Annotated

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from agent_session_context.integrations.mcp import caller, replies
from agent_session_context.integrations.mcp.arguments import Harness, Project, SessionId, agent_of
from agent_session_context.model.snapshot import InjectedContext, Item, Prompt
from agent_session_context.render.wording import counted
from agent_session_context.snapshot import take_prompts, take_snapshot
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.masking import mask

_PROMPT_CHARS = 6000
_SNAPSHOT_PROMPT_CHARS = 1000
_LABEL_CHARS = 300

Record = dict[str, object]


def session_prompts(
    ctx: Context,
    harness: Harness = None,
    session_id: SessionId = caller.CURRENT,
    project: Project = None,
    start: Annotated[int, Field(description="The index of the first prompt to give.")] = 1,
) -> CallToolResult:
    """Get exactly what the user typed in a session, in order, even from before a compaction."""
    chosen = caller.chosen_session(ctx, agent_of(harness), session_id, project)
    prompts = take_prompts(chosen.session)
    wanted = [prompt for prompt in prompts if prompt.index >= start]
    records = replies.fitting(_prompt(prompt, _PROMPT_CHARS) for prompt in wanted)
    notes = _cut_notes(records)
    if rest := wanted[len(records) :]:
        notes.append(f"{counted(len(rest), 'later prompt')} left out; give start={rest[0].index}")
    return replies.reply(
        {
            "session_uid": chosen.session.uid,
            "count": len(records),
            "prompts": records,
            "warnings": replies.brief_warnings([*chosen.warnings, *prompts.warnings]),
            "notes": notes,
        }
    )


def session_snapshot(
    ctx: Context,
    harness: Harness = None,
    session_id: SessionId = caller.CURRENT,
    project: Project = None,
) -> CallToolResult:
    """Get an account of a session: its prompts, injected context, files and tool use."""
    chosen = caller.chosen_session(ctx, agent_of(harness), session_id, project)
    snapshot = take_snapshot(chosen.session, caller.environment(ctx).now())
    lists = {
        "prompts": [_prompt(prompt, _SNAPSHOT_PROMPT_CHARS) for prompt in snapshot.prompts],
        "injected_context": [_injected(context) for context in snapshot.injected_context],
        "files": [_item(item) for item in snapshot.files],
        "tool_activity": [_item(item) for item in snapshot.tool_activity],
    }
    kept = {
        name: replies.fitting(reversed(records), replies.ROOM // len(lists))[::-1]
        for name, records in lists.items()
    }
    notes = [
        f"{name} has only the last {len(kept[name]):,} of {len(records):,}"
        for name, records in lists.items()
        if len(kept[name]) < len(records)
    ]
    return replies.reply(
        {
            "session_uid": snapshot.session_uid,
            "project": snapshot.project_path,
            "message_count": snapshot.message_count,
            **kept,
            "warnings": replies.brief_warnings([*chosen.warnings, *snapshot.warnings]),
            "notes": [*notes, *_cut_notes(kept["prompts"])],
        }
    )


def _prompt(prompt: Prompt, most: int) -> Record:
    text, omitted = shorten(mask(prompt.text), most)
    return {
        "index": prompt.index,
        "text": text,
        "omitted_chars": omitted,
        "kind": prompt.kind,
        "timestamp": prompt.at,
        "undone": prompt.undone,
        "reference": str(prompt.source_refs[0]),
    }


def _injected(context: InjectedContext) -> Record:
    return {
        "kind": context.kind,
        "bytes": context.bytes,
        "occurrences": context.occurrences,
        "reference": str(context.source_refs[-1]),
    }


def _item(item: Item) -> Record:
    return {
        "label": shorten(mask(item.label), _LABEL_CHARS)[0],
        "detail": item.detail,
        "attributes": item.attributes,
        "reference": str(item.source_refs[-1]),
    }


def _cut_notes(prompts: Sequence[Record]) -> list[str]:
    return replies.cut_notes(sum(bool(prompt["omitted_chars"]) for prompt in prompts))


READING = (session_prompts, session_snapshot)
