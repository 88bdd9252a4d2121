"""Tells a repository that was made for an experiment from one that holds someone's work."""

from __future__ import annotations

import os

from agent_session_context.system.git import TEMPORARY_FOLDERS, is_within, repository_of
from agent_session_context.system.repository_files import real_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping


def is_throwaway(folder: str, kept: Iterable[str | None], variables: Mapping[str, str]) -> bool:
    """Whether the folder's repository lies in a temporary folder, and in none that is `kept`.

    A link or a worktree counts as the repository that it belongs to.
    """
    if not os.path.isabs(folder) or "$" in folder or "*" in folder:
        return False
    repository = repository_of(real_path(folder))
    lasting = {find(path) for path in kept if path for find in (real_path, repository_of)}
    named = (*TEMPORARY_FOLDERS, variables.get("TMPDIR", "").rstrip("/"))
    return any(
        repository != temporary
        and is_within(repository, temporary)
        and not any(is_within(repository, path) and is_within(path, temporary) for path in lasting)
        for temporary in map(real_path, filter(os.path.isabs, named))
    )
