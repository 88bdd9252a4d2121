"""The tools that list, search and sum up sessions."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from typing import Annotated

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from agent_session_context import api
from agent_session_context.features.handoff.api import DEFAULT_BUDGET, handoff
from agent_session_context.features.handoff.view import render_brief
from agent_session_context.features.search.values import SearchRole
from agent_session_context.integrations.mcp import caller, pages, replies
from agent_session_context.integrations.mcp.arguments import (
    Count,
    Harness,
    Offset,
    Project,
    SessionId,
    Since,
    Until,
    agent_of,
    clamped,
)
from agent_session_context.integrations.mcp.pages import Page
from agent_session_context.integrations.mcp.values import HitRecord, SessionRecord
from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.messages import OPENS_A_TURN
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import InjectedContext, Item, Prompt
from agent_session_context.sessions.listing import agents_without_sessions, list_sessions
from agent_session_context.sessions.resolve import LATEST
from agent_session_context.system.environment import Environment
from agent_session_context.text import marker
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted

_LARGEST_BUDGET = 20_000
_PROMPT_CHARS = 6000
_PROMPT_BYTES = pages.LIST_BYTES - 1000
_SNAPSHOT_PROMPT_CHARS = 1000
_LABEL_CHARS = 300

Record = dict[str, object]


def list_recent_sessions(
    ctx: Context,
    harness: Harness = "all",
    limit: Count = 5,
    project: Project = None,
    since: Since = None,
    until: Until = None,
    offset: Offset = 0,
) -> CallToolResult:
    """List the newest sessions of all coding agents. Your own is marked `current`."""
    env, agent = caller.environment(ctx), agent_of(harness)
    notes: list[str] = []
    limit = clamped("limit", limit, notes)
    listing = list_sessions(
        agents=agent,
        project=project or None,
        since=since or None,
        until=until or None,
        limit=offset + limit + 1,
        env=env,
    )
    warnings = [*_missing_stores(env, agent), *(failure.message for failure in listing.failures)]
    own = caller.calling_uid(ctx)
    sessions = pages.fill(
        SessionRecord.of(session, _turns_in(session, warnings), own)
        for session in listing.sessions[offset : offset + limit]
    )
    return replies.reply(
        {"count": len(sessions), "warnings": replies.short_warnings(warnings), "notes": notes},
        Page({"sessions": sessions}, pages.next_offset(offset, len(sessions), len(listing))),
    )


def search_sessions_history(
    ctx: Context,
    query: str,
    harness: Harness = "all",
    limit: Count = 10,
    project: Project = None,
    since: Since = None,
    until: Until = None,
    role: SearchRole | None = None,
    ranked: Annotated[
        bool, Field(description="Match words in any order and form, best first. For questions.")
    ] = False,
    offset: Offset = 0,
) -> CallToolResult:
    """Search what was said and done in all sessions: dialogue, tool arguments and tool output.

    The query is a case-insensitive substring, and the newest hits come first, unless `ranked`.
    If nothing holds it, the search is ranked instead.
    Give a hit's reference to open_reference to read it in context.
    """
    from agent_session_context.features.search.api import search_sessions

    env, agent = caller.environment(ctx), agent_of(harness)
    notes: list[str] = []
    limit = clamped("limit", limit, notes)
    search = partial(
        search_sessions,
        query,
        agents=agent,
        project=project or None,
        since=since or None,
        until=until or None,
        roles=role,
        limit=offset + limit,
        env=env,
    )
    found = search(exact=not ranked)
    if not (ranked or found.hits) and (found := search(exact=False)).hits:
        notes.append("nothing holds that exact text, so these are a ranked search's best matches")
    notes += (f'found no "{c.typed}"; searched for "{c.searched}"' for c in found.corrections)
    updated_at = cache(partial(_updated_at, env))
    hits = pages.fill(HitRecord.of(hit, updated_at(hit.session_uid)) for hit in found.hits[offset:])
    failures = (failure.message for failure in found.failures)
    warnings = [*_missing_stores(env, agent), *found.warnings, *failures]
    return replies.reply(
        {
            "query": replies.short_message(query),
            "count": len(hits),
            "mode": found.mode,
            "warnings": replies.short_warnings(warnings),
            "notes": notes,
        },
        Page({"hits": hits}, pages.next_offset(offset, len(hits), len(found.hits) + found.more)),
    )


def handoff_context(
    ctx: Context,
    source_harness: Harness = None,
    session_id: SessionId = LATEST,
    project: Project = None,
    budget: Annotated[
        int, Field(description=f"The most tokens to return, up to {_LARGEST_BUDGET}.")
    ] = DEFAULT_BUDGET,
    offset: Offset = 0,
) -> CallToolResult:
    """Get a Markdown brief from which to carry on another session's work.

    It has the user's words, the files changed, the last state, the blocker and the next steps.
    Here, `latest` passes over your own session.
    """
    try:
        session = _handoff_source(ctx, agent_of(source_harness), session_id, project)
        brief = handoff(session, min(budget, _LARGEST_BUDGET), env=caller.environment(ctx))
    except AgentContextError as error:
        excuse = f"The handoff brief is unavailable: {replies.explained(error)}"
        return replies.failed(replies.text_reply(marker.wrap(excuse)))
    return replies.text_reply(render_brief(brief), offset)


def blame_code(
    ctx: Context,
    target: Annotated[str, Field(description="FILE:LINE, a commit, or a pull request as #12.")],
    repository: Annotated[str | None, Field(description="Its folder, if not this one.")] = None,
    offset: Offset = 0,
) -> CallToolResult:
    """Find why code is as it is: the sessions behind a line, commit or pull request, best first.

    Each has the user's prompt, the agent's explanation and the evidence. None means no evidence.
    """
    from agent_session_context.features.blame import view
    from agent_session_context.features.blame.api import blame

    found = blame(target, repository=repository or None, env=caller.environment(ctx))
    text = "\n".join([marker.NOTICE, *view.markdown(found)])
    return replies.text_reply(marker.wrap(text), offset)


def work_digest(
    ctx: Context,
    since: Since = None,
    until: Until = None,
    project: Project = None,
    branch: Annotated[str | None, Field(description="All the work on this branch.")] = None,
    offset: Offset = 0,
) -> CallToolResult:
    """Get what was asked, changed, committed and left open, by day, project and branch.

    For a stand-up note or a pull request. The default is today and the last day of work before it.
    """
    from agent_session_context.features.digest.api import digest
    from agent_session_context.features.digest.view import DigestView, why_empty

    found = digest(
        since=since or None,
        until=until or None,
        project=project or None,
        branch=branch or None,
        env=caller.environment(ctx),
    )
    lines = list(DigestView(markdown=True).lines(found)) or [why_empty(found)]
    notes = replies.short_warnings([*found.warnings, *(f.message for f in found.failures)])
    text = "\n".join([marker.NOTICE, *notes, "", *lines])
    return replies.text_reply(marker.wrap(text), offset)


def session_prompts(
    ctx: Context,
    harness: Harness = None,
    session_id: SessionId = caller.CURRENT,
    project: Project = None,
    start: Annotated[int, Field(description="The index of the first prompt to give.")] = 1,
) -> CallToolResult:
    """Get exactly what the user typed in a session, in order, even from before a compaction."""
    chosen = caller.chosen_session(ctx, agent_of(harness), session_id, project)
    prompts = api.prompts(chosen.session)
    wanted = [prompt for prompt in prompts if prompt.index >= start]
    records = pages.fill(_prompt(prompt, _PROMPT_CHARS) for prompt in wanted)
    notes = _cut_prompt_notes(records)
    if rest := wanted[len(records) :]:
        notes.append(f"{counted(len(rest), 'later prompt')} left out; give start={rest[0].index}")
    return replies.reply(
        {
            "session_uid": chosen.session.uid,
            "machine": chosen.session.machine,
            "foreign": chosen.session.foreign,
            "count": len(records),
            "warnings": replies.short_warnings([*chosen.warnings, *prompts.warnings]),
            "notes": notes,
        },
        Page({"prompts": records}),
    )


def session_snapshot(
    ctx: Context,
    harness: Harness = None,
    session_id: SessionId = caller.CURRENT,
    project: Project = None,
    offset: Offset = 0,
) -> CallToolResult:
    """Get an account of a session: its prompts, injected context, files and tool use.

    The first page has the end of each list.
    """
    chosen = caller.chosen_session(ctx, agent_of(harness), session_id, project)
    snapshot = api.show(chosen.session, env=caller.environment(ctx))
    lists = {
        "prompts": [_prompt(prompt, _SNAPSHOT_PROMPT_CHARS) for prompt in snapshot.prompts],
        "injected_context": [_injected(context) for context in snapshot.injected_context],
        "files": [_item(item) for item in snapshot.files],
        "commits": [_item(item) for item in (*snapshot.commits, *snapshot.pull_requests)],
        "tool_activity": [_item(item) for item in snapshot.tool_activity],
    }
    page = Page.of(lists, offset, from_end=True)
    kept = page.lists
    notes = [
        f"{name} has {len(kept[name]):,} of {len(records):,} on this page"
        for name, records in lists.items()
        if len(kept[name]) < len(records)
    ]
    return replies.reply(
        {
            "session_uid": snapshot.session_uid,
            "machine": chosen.session.machine,
            "foreign": chosen.session.foreign,
            "project": snapshot.project_path,
            "message_count": snapshot.message_count,
            "warnings": replies.short_warnings([*chosen.warnings, *snapshot.warnings]),
            "notes": [*notes, *_cut_prompt_notes(kept["prompts"])],
        },
        page,
    )


def _missing_stores(env: Environment, agent: str | None) -> Iterator[str]:
    if missing := agents_without_sessions(env, [agent] if agent else ()):
        yield f"no sessions were found for {', '.join(missing)}"


def _turns_in(session: Session, warnings: list[str]) -> int | None:
    try:
        prompts = api.prompts(session)
    except AgentContextError as error:
        warnings.append(str(error))
        return None
    return sum(prompt.kind in OPENS_A_TURN for prompt in prompts)


def _updated_at(env: Environment, uid: str) -> datetime | None:
    try:
        return api.resolve(uid, env=env).updated_at
    except AgentContextError:
        return None


def _handoff_source(ctx: Context, agent: str | None, name: str, project: str | None) -> Session:
    """The caller is nearly always the newest session, and means the one before itself."""
    if name == LATEST and (own := caller.calling_uid(ctx)):
        env = caller.environment(ctx).only("own")
        for session in list_sessions(agents=agent, project=project or None, limit=2, env=env):
            if session.uid != own:
                return session
    return caller.chosen_session(ctx, agent, name, project).session


def _prompt(prompt: Prompt, most: int) -> Record:
    masked = mask(prompt.text)
    while pages.size_of(marker.escape(shorten(masked, most)[0])) > _PROMPT_BYTES:
        most //= 2
    text, omitted = shorten(masked, most)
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


def _cut_prompt_notes(prompts: Sequence[Record]) -> list[str]:
    return replies.cut_notes(sum(bool(prompt["omitted_chars"]) for prompt in prompts))


READING = (
    list_recent_sessions,
    search_sessions_history,
    handoff_context,
    blame_code,
    work_digest,
    session_prompts,
    session_snapshot,
)
