"""How Antigravity names its files: `<root>/brain/<id>/.system_generated/logs/`."""

from pathlib import Path

from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import stat_file

AGENT = "antigravity"
BRAIN = "brain"
LOGS = ".system_generated/logs"
SUBAGENT_LINKS = ".system_generated/subagents"
FULL_LOG = "transcript_full.jsonl"
SHORT_LOG = "transcript.jsonl"
SUMMARIES = "conversation_summaries.db"


def entry_in(folder: Path) -> Entry | None:
    """The conversation in a folder under `brain`, read from the fuller of its logs."""
    path = folder / LOGS / FULL_LOG
    log = stat_file(path)
    if not (log and log.st_size) and (short := stat_file(path.with_name(SHORT_LOG))):
        path, log = path.with_name(SHORT_LOG), short
    return log and Entry(AGENT, folder.name, path, log.st_mtime, log.st_size)


def folder_of(log: Path) -> Path | None:
    """The conversation's folder, if the file lies where a log belongs."""
    return log.parents[2] if log.match(f"*/{LOGS}/*") else None
