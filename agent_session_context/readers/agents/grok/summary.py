"""What `summary.json` says about a session."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from agent_session_context.model.events import Details
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.grok.layout import AGENT, GROUP_CWD, SUMMARY
from agent_session_context.readers.agents.grok.records import SUMMARIES, Summary
from agent_session_context.readers.listing.titles import make_title
from agent_session_context.readers.storage.documents import read_bytes, read_document
from agent_session_context.readers.storage.times import parse_time


def summary_in(folder: Path) -> Summary:
    """The summary of the session in a folder; a blank one if it is missing or damaged."""
    return read_document(folder / SUMMARY, SUMMARIES) or Summary()


def details_of(summary: Summary, folder: Path) -> Details:
    """The facts that the logs do not hold."""
    return Details(
        cwd=(summary.info and summary.info.cwd) or group_cwd(folder.parent),
        title=summary.generated_title or summary.session_summary or None,
        branch=summary.head_branch or None,
        model=summary.current_model_id,
    )


def with_summary(session: Session, *, timed: bool) -> Session:
    """Complete a session read from its log. `timed` says whether that log holds times."""
    folder = session.path.parent
    summary = summary_in(folder)
    details = details_of(summary, folder)
    active = parse_time(summary.last_active_at) or parse_time(summary.updated_at)
    parent = summary.parent_session_id if summary.is_subagent else None
    return replace(
        session,
        project_path=summary.source_workspace_dir or details.cwd,
        started_at=parse_time(summary.created_at) or session.started_at,
        updated_at=session.updated_at if timed else active or session.updated_at,
        title=make_title(details.title) or session.title,
        subagent=summary.is_subagent,
        parent_uid=f"{AGENT}:{parent}" if parent else None,
    )


def group_cwd(group: Path) -> str | None:
    """The folder that a group stands for: its name decoded, or a file where that was too long."""
    if stated := read_bytes(group / GROUP_CWD):
        return stated.decode("utf-8-sig", "replace").strip() or None
    decoded = unquote(group.name)
    return decoded if "/" in decoded or "\\" in decoded else None
