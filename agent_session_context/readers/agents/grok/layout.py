"""How Grok names its files: `sessions/<group>/<id>/`, where a group stands for a project."""

from pathlib import Path

from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import stat_file

AGENT = "grok"
UPDATES = "updates.jsonl"
CHAT = "chat_history.jsonl"
SUMMARY = "summary.json"
PROMPT_HISTORY = "prompt_history.jsonl"
GROUP_CWD = ".cwd"
SEARCH_CACHE = "session_search.sqlite"


def entry_in(folder: Path) -> Entry | None:
    """The session in a folder, read from the better of its two logs."""
    path, log = folder / UPDATES, stat_file(folder / UPDATES)
    if not (log and log.st_size) and (chat := stat_file(folder / CHAT)):
        path, log = folder / CHAT, chat
    if log is None:
        return None
    summary = stat_file(folder / SUMMARY)
    modified = max(log.st_mtime, summary.st_mtime) if summary else log.st_mtime
    return Entry(AGENT, folder.name, path, modified, log.st_size)
