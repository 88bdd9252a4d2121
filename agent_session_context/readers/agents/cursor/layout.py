"""Where Cursor keeps its three kinds of store, and the files that name a project's MCP servers."""

import re
from pathlib import Path

from agent_session_context.model.session import Session
from agent_session_context.readers.agents.cursor.records import SERVERS
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.documents import read_document
from agent_session_context.readers.storage.folders import files_under, folders_in, stat_file
from agent_session_context.readers.storage.sqlite import database_stamp
from agent_session_context.system.agents import CURSOR
from agent_session_context.system.environment import Home

AGENT = "cursor"
CHATS, PROJECTS, DESKTOP = "chats", "projects", "globalStorage"
CHAT_STORE = "store.db"
CHAT_META = "meta.json"
DESKTOP_STORE = "state.vscdb"
TRANSCRIPTS = "agent-transcripts"
SUBAGENTS = "subagents"
TRANSCRIPT_SUFFIXES = (".jsonl", ".txt")

_SHORTEST_CUT_SLUG = 30


def stores_named(name: str, home: Home) -> list[Path]:
    """The home's stores of one kind: CHATS, PROJECTS or DESKTOP."""
    return [store for store in CURSOR.stores_in(home) if store.name == name]


def chat_entry(store: Path) -> Entry | None:
    """The CLI conversation in a `store.db`."""
    if (stamp := database_stamp(store)) is None:
        return None
    meta = stat_file(store.with_name(CHAT_META))
    return Entry(
        AGENT, store.parent.name, store, max(stamp[0], meta.st_mtime if meta else 0), stamp[1]
    )


def project_folder(transcript: Path) -> Path | None:
    """The `projects/<slug>` folder that a transcript lies in, if it lies in one."""
    return next((up.parent for up in transcript.parents[:3] if up.name == TRANSCRIPTS), None)


def has_slug(folder: str, slug: str) -> bool:
    """Whether Cursor would give this folder this slug. A long one is cut, and ends in a hash."""
    whole = re.sub("[^a-z0-9]+", "-", folder.lower()).strip("-")
    if whole == slug.lower():
        return bool(whole)
    cut = re.fullmatch("(.+)-[0-9a-f]{7,}", slug.lower())
    if cut is None or len(cut[1]) < _SHORTEST_CUT_SLUG:
        return False
    return len(whole) > len(slug) and whole.startswith(cut[1])


def project_folders(session: Session, home: Home | None) -> list[Path]:
    """The folders under `projects` that stand for the session's project."""
    if own := project_folder(session.path):
        return [own]
    if not (home and (cwd := session.project_path)):
        return []
    stores = map(folders_in, stores_named(PROJECTS, home))
    return [folder for store in stores for slug, folder in store.items() if has_slug(cwd, slug)]


def server_files(session: Session, home: Home | None) -> list[Path]:
    """The files that give the project's MCP servers their names. They hold no settings."""
    folders = (project / "mcps" for project in project_folders(session, home))
    return [
        path for mcps in folders for path in files_under(mcps, 1, "SERVER_METADATA.json".__eq__)
    ]


def server_names(session: Session, home: Home | None) -> dict[str, str]:
    """The names of the project's MCP servers, by the identifiers that the desktop records."""
    return {
        server.server_identifier or path.parent.name: server.server_name
        for path in server_files(session, home)
        if (server := read_document(path, SERVERS)) and server.server_name
    }
