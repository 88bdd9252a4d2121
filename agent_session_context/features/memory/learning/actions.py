"""The calls of a session that ran a command or edited a file, in the terms of its project."""

import os
import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cache, partial

from agent_session_context.extract.error_lines import opens_with_error
from agent_session_context.extract.error_patterns import has_shell_error
from agent_session_context.features.memory.learning.findings import Citation, citation_of
from agent_session_context.model.digests import part_digest
from agent_session_context.model.messages import Call, Result, Status
from agent_session_context.model.steps import PairedCall, Step
from agent_session_context.sessions.project import worktree_holding
from agent_session_context.shell.purposes import is_lookup
from agent_session_context.shell.splitter import split
from agent_session_context.system.git import checkout_of, is_within
from agent_session_context.text import marker
from agent_session_context.text.paths import below, is_from_windows, with_slashes
from agent_session_context.text.wording import short_path

_OUTPUT_TRIMMING = re.compile(r"(?: 2>&1| ?\| ?(?:tail|head)(?: -n)?(?: -?\d+)?)+$")
_CHANGE_OF_FOLDER = re.compile(r"""cd (?:"([^"]+)"|'([^']+)'|(\S+)) && """)
_LONGEST_KEPT = 20_000


class ProjectPaths:
    """Names files as every worktree of a project does: from the top of the checkout."""

    def __init__(self, folder: str, project: str) -> None:
        self._project = project
        self._worktree_holding = cache(partial(worktree_holding, root=project, is_file=True))
        self._root = checkout_of(folder) or folder if folder != project else project
        if self._root != folder and os.path.realpath(folder) == project:
            self._root = folder  # the repository above it holds dotfiles
        worktree = worktree_holding(folder, project)
        if worktree and (is_within(worktree, self._root) or not os.path.isdir(folder)):
            self._root = worktree
        self._in_worktree = self._root == worktree

    def name(self, path: str) -> str:
        """A path from the top, or the whole of one that lies outside."""
        is_own = self._in_worktree and is_within(path, self._root)
        worktree = None if is_own else self._worktree_holding(path)
        name = short_path(short_path(path, worktree or self._root), self._project)
        return with_slashes(name) if is_from_windows(name) else name


@dataclass(slots=True)
class Action:
    """A shell command or an edit."""

    call: PairedCall
    cited_call: Citation
    command: str
    """As it would be typed in the project, unmasked; empty for an edit."""
    is_lookup: bool = False
    """Whether it only reads or searches."""
    cited_result: Citation | None = None
    error_output: str | None = None
    """Set only if it failed, even if a pipe hid that."""

    @property
    def status(self) -> Status:
        """How it really ended."""
        return self.call.outcome.status

    @property
    def is_in_doubt(self) -> bool:
        """Whether it ran commands, and none of them is known to have succeeded."""
        runs = self.call.outcome.runs
        return bool(runs) and all(run.status != "ok" for run in runs)

    @property
    def places(self) -> list[tuple[int, str]]:
        """The message and digest of its call and its result."""
        return [(c.message, c.digest) for c in (self.cited_call, self.cited_result) if c]


class ActionLog:
    """Collects the actions from a session's judged steps. `folder` is where its commands start."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._actions: dict[str, Action] = {}

    def add(self, step: Step, call: PairedCall, at: float | None) -> None:
        """Take a step of this call."""
        if type(step.part) is Call:
            self._begin(step, call, at)
            return
        action, result = self._actions.get(call.span), step.part
        if not (action and action.command and type(result) is Result):
            return
        if not action.cited_result and step.ref == call.result_ref:
            action.cited_result = _citation(step, at)
        output = marker.without_trailing(result.text or "")
        has_failed = action.status == "error" and not call.outcome.found_nothing
        action.error_output = output if has_failed or _hides_an_error(action, output) else None

    def actions(self, undone: Container[int]) -> list[Action]:
        """Those that were not rewound, in order."""
        return [action for action in self._actions.values() if not action.call.is_undone(undone)]

    def _begin(self, step: Step, call: PairedCall, at: float | None) -> None:
        command = (call.command or "").strip() if call.tool_class == "shell" else ""
        if command or call.edits or call.tool_class in ("file_edit", "file_write"):
            typed = self._as_typed(command) if len(command) <= _LONGEST_KEPT else ""
            self._actions[call.span] = Action(call, _citation(step, at), typed, is_lookup(call))

    def _as_typed(self, command: str) -> str:
        moved = _CHANGE_OF_FOLDER.match(command)
        if moved and below(moved[1] or moved[2] or moved[3], self._folder) == "":
            command = command[moved.end() :]
        return _OUTPUT_TRIMMING.sub("", command)


def _hides_an_error(action: Action, output: str) -> bool:
    """The exit status of a line is that of its last command, whatever became of the others."""
    if any(run.is_check and run.status == "ok" for run in action.call.outcome.runs):
        return False
    if has_shell_error(output):
        return True
    segments = () if action.is_lookup else split(action.call.command or "")
    hidden = next((each.command for each in segments if not each.is_reported), None)
    return hidden is not None and opens_with_error(output, hidden.program)


def _citation(step: Step, at: float | None) -> Citation:
    return citation_of(step.message, step.position, part_digest(step.part), at)
