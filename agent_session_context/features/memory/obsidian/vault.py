"""Writes a vault. A note carries a hash of itself, so that only our own, unedited ones change."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent_session_context.features.memory.obsidian.graph import read_graph
from agent_session_context.features.memory.obsidian.notes import Notes
from agent_session_context.features.memory.refresh import open_caught_up
from agent_session_context.sessions.output_guard import OutputGuard
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.system.errors import DataUnwritable
from agent_session_context.system.files import replace_file
from agent_session_context.system.repository_files import read_text

_FOLDERS = ("facts", "entities", "sessions")
_FENCE = "---\n"
_SEAL = re.compile(r"---\ngenerated: agent-session-context v1 ([0-9a-f]{16})\n")


@dataclass(frozen=True, slots=True)
class VaultExport:
    """How many notes of each type the vault has, and how many files this export changed."""

    path: Path
    facts: int
    entities: int
    sessions: int
    written: int
    removed: int
    warnings: tuple[str, ...]


def export_obsidian(
    folder: str | Path,
    *,
    project: str | Path | None = None,
    all_projects: bool = False,
    env: EnvLike = None,
) -> VaultExport:
    """Make a folder mirror memory. A file that we did not write, or that was edited, is kept.

    Raises DataUnwritable, ConfigurationError, DataDamaged or DataTooNew.
    """
    guard = OutputGuard(Environment.load(env))
    top = Path(os.path.normpath(guard.checked(folder)))
    for name in _FOLDERS:
        guard.checked(top / name)
    warnings: list[str] = []
    with open_caught_up(project, env, warnings.append, all_projects=all_projects) as memory:
        graph = read_graph(memory, all_projects=all_projects)
    notes = Notes(graph)
    wanted = {top / f"{name}.md": _sealed(text) for name, text in notes}
    try:
        _check_folders(top)
        written = sum(_write(path, text, warnings) for path, text in wanted.items())
        # By text and not by name, which a file system may spell in its own way.
        texts = set(wanted.values())
        outdated = [path for path, text in _our_notes(top) if text not in texts]
        for path in outdated:
            path.unlink()
    except (OSError, DataUnwritable) as error:
        cause = error.__cause__ or error
        reason = getattr(cause, "strerror", None) or cause
        raise DataUnwritable(
            f"cannot write the vault {top}: {reason}; name another folder"
        ) from error
    counts = (len(graph.facts), len(graph.events), len(notes.sessions), written, len(outdated))
    return VaultExport(top, *counts, tuple(warnings))


def _check_folders(top: Path) -> None:
    for folder in (top, *(top / name for name in _FOLDERS)):
        if os.path.lexists(folder) and (
            not folder.is_dir() or (folder != top and folder.is_symlink())
        ):
            raise NotADirectoryError(0, f"{folder.name} is not a plain folder")


def _write(path: Path, text: str, warnings: list[str]) -> bool:
    if os.path.lexists(path):
        if (present := _text_if_ours(path)) is None:
            warnings.append(f"kept {path}, which is yours or was edited; remove it to get ours")
        if present in (None, text):
            return False
    replace_file(path, text.encode(errors="replace"))
    return True


def _our_notes(top: Path) -> Iterator[tuple[Path, str]]:
    for path in (path for name in _FOLDERS for path in sorted((top / name).glob("*.md"))):
        if text := _text_if_ours(path):
            yield path, text


def _text_if_ours(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    text = read_text(path, sys.maxsize, inside=None)
    seal = _SEAL.match(text)
    return text if seal and _sealed(_FENCE + text[seal.end() :]) == text else None


def _sealed(note: str) -> str:
    digest = hashlib.blake2b(note.encode(errors="replace"), digest_size=8).hexdigest()
    return f"{_FENCE}generated: agent-session-context v1 {digest}\n{note.removeprefix(_FENCE)}"
