"""Where Qwen Code keeps a session's subagents."""

from pathlib import Path

from agent_session_context.readers.storage.folders import files_under

SUFFIX = ".jsonl"
CHATS = "chats"
ARCHIVE = "archive"
SUBAGENTS = "subagents"
_SUBAGENT_PREFIX = "agent-"


def subagent_files(transcript: Path) -> dict[str, Path]:
    """The transcripts of a main session's subagents, by agent id."""
    chats = transcript.parent.parent if transcript.parent.name == ARCHIVE else transcript.parent
    folder = chats.parent / SUBAGENTS / transcript.stem
    paths = files_under(folder, 0, lambda name: name.endswith(SUFFIX))
    return {agent_id(path): path for path in paths}


def agent_id(subagent_file: Path) -> str:
    """The id in the name of a subagent's transcript."""
    return subagent_file.stem.removeprefix(_SUBAGENT_PREFIX)


def meta_file(subagent_file: Path) -> Path:
    """The file that says which call started a subagent."""
    return subagent_file.with_suffix(".meta.json")
