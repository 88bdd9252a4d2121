"""Where Cursor keeps its three kinds of store, and how it names them."""

import re
from pathlib import Path

from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import stat_file
from agent_session_context.system.environment import Home

AGENT = "cursor"
CHAT_STORE = "store.db"
CHAT_META = "meta.json"
DESKTOP_STORE = "state.vscdb"
TRANSCRIPTS = "agent-transcripts"
SUBAGENTS = "subagents"
TRANSCRIPT_SUFFIXES = (".jsonl", ".txt")

_SHORTEST_CUT_SLUG = 30


def config_roots(home: Home) -> list[Path]:
    """The folders that may hold `chats`."""
    xdg = home.folder("XDG_CONFIG_HOME", ".config") / "cursor"
    return _distinct(home.moved("CURSOR_CONFIG_DIR"), xdg, home.path / ".cursor")


def data_roots(home: Home) -> list[Path]:
    """The folders that may hold `projects`."""
    return _distinct(home.moved("CURSOR_DATA_DIR"), *config_roots(home))


def desktop_folders(home: Home) -> list[Path]:
    """The folders that may hold the desktop's database, on any system, since homes get copied."""
    portable, app_data = home.moved("VSCODE_PORTABLE"), home.moved("VSCODE_APPDATA")
    user_data = _distinct(
        portable and portable / "user-data",
        app_data and app_data / "Cursor",
        home.folder("XDG_CONFIG_HOME", ".config") / "Cursor",
        home.path / "Library/Application Support/Cursor",
        home.folder("APPDATA", "AppData/Roaming") / "Cursor",
    )
    return [folder / "User/globalStorage" for folder in user_data]


def chat_entry(store: Path) -> Entry | None:
    """The CLI conversation in a `store.db`."""
    from agent_session_context.readers.storage.sqlite import database_stamp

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


def _distinct(*folders: Path | None) -> list[Path]:
    return list(dict.fromkeys(filter(None, folders)))
