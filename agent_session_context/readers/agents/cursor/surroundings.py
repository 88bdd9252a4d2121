"""The files under `projects/<slug>` that name a project's MCP servers."""

from pathlib import Path

from agent_session_context.model.session import Session
from agent_session_context.readers.agents.cursor.layout import (
    PROJECTS,
    has_slug,
    project_folder,
    stores_named,
)
from agent_session_context.readers.agents.cursor.records import SERVERS
from agent_session_context.readers.storage.documents import read_document
from agent_session_context.readers.storage.folder_cache import folders_in
from agent_session_context.readers.storage.folders import files_under
from agent_session_context.system.environment import Home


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
