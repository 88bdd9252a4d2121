"""What the commands and MCP tools call. Each call counts as the caller's heartbeat."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress

from agent_session_context.features.coord import claims, findings, news, presence, tasks
from agent_session_context.features.coord.board import (
    HOOK_WAIT,
    QUIET_LIMIT,
    Board,
    WorkLocation,
    connected,
    database_path,
)
from agent_session_context.features.coord.identity import (
    identify,
    named_caller,
    own_caller,
    remote_caller,
    required,
)
from agent_session_context.features.coord.peer_text import CAUTION
from agent_session_context.features.coord.presence import Caller
from agent_session_context.features.coord.roster import live_sessions
from agent_session_context.features.coord.schema import STEPS, verify_database
from agent_session_context.features.coord.values import (
    Claims,
    Findings,
    LiveSession,
    Severity,
    Status,
    Task,
    Tasks,
)
from agent_session_context.model.errors import UnreadableStore
from agent_session_context.sessions.catalog import Catalog
from agent_session_context.system.database import (
    LOCK_WAIT,
    explained,
    in_memory,
    open_read_only,
    transaction,
)
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy, DataDamaged, DataTooNew, DataUnwritable
from agent_session_context.text.masking import mask

__all__ = [
    "CAUTION",
    "QUIET_LIMIT",
    "Caller",
    "Coordinator",
    "identify",
    "mark_reported",
    "named_caller",
    "own_caller",
    "pass_claims",
    "reading",
    "remote_caller",
    "required",
    "take_status",
    "unreported_news",
    "writing",
]


class Coordinator:
    """The claims, findings and tasks of the current project, as one caller sees and changes them.

    Each method is one transaction. It raises CoordinationError for a request that is refused, and
    what `reading` or `writing` raises. `tool` is the MCP tool to suggest from inside a sandbox.
    """

    def __init__(self, env: Environment, caller: Caller | None, tool: str | None = None) -> None:
        self._env, self._caller, self._tool = env, caller, tool

    def claim(self, names: Sequence[str], note: str | None, *, takeover: bool = False) -> Claims:
        """Claim or renew all of these names, or none."""
        with self._writing() as board:
            return claims.claim(board, names, note, takeover=takeover)

    def release(self, names: Iterable[str] = ()) -> Claims:
        """Release the named claims, or all of the caller's."""
        with self._writing() as board:
            return claims.release(board, names)

    def list_findings(self, *, judged: bool) -> Findings:
        """The open findings, most severe first; with `judged`, the others too."""
        with reading(self._env, self._caller) as board:
            return findings.list_findings(board, judged=judged)

    def add_finding(self, text: str, severity: Severity, references: Sequence[str]) -> Findings:
        """Report a finding for another session to judge."""
        with self._writing() as board:
            return findings.add_finding(board, text, severity, references)

    def review_finding(self, finding_id: int) -> Findings:
        """Record that the caller is checking a finding."""
        with self._writing() as board:
            return findings.review_finding(board, finding_id)

    def confirm_finding(self, finding_id: int, note: str | None) -> Findings:
        """Judge a finding to be right, and store it in memory."""
        with self._writing() as board:
            return findings.confirm_finding(board, finding_id, note, env=self._env)

    def refute_finding(self, finding_id: int, note: str | None) -> Findings:
        """Judge a finding to be wrong."""
        with self._writing() as board:
            return findings.refute_finding(board, finding_id, note)

    def list_tasks(self, *, finished: bool = False) -> Tasks:
        """The unfinished tasks, oldest first; with `finished`, the others too."""
        with reading(self._env, self._caller) as board:
            return tasks.list_tasks(board, finished=finished)

    def add_task(self, text: str) -> Tasks:
        """Add a task for any session to take."""
        with self._writing() as board:
            return tasks.add_task(board, text)

    def take_task(self, task_id: int | None) -> Tasks:
        """Take this task, or else the oldest open one."""
        with self._writing() as board:
            return tasks.take_task(board, task_id)

    def finish_task(self, task_id: int, note: str | None) -> Tasks:
        """Mark a task as done."""
        with self._writing() as board:
            return tasks.finish_task(board, task_id, note)

    def release_task(self, task_id: int) -> Tasks:
        """Reopen a task for another session."""
        with self._writing() as board:
            return tasks.release_task(board, task_id)

    def pass_claims(self) -> Tasks:
        """Turn the caller's claims into tasks, and release the tasks that it holds."""
        with self._writing() as board:
            return tasks.pass_on(board)

    def _writing(self) -> AbstractContextManager[Board]:
        return writing(self._env, self._caller, self._tool)


@contextmanager
def writing(
    env: Environment, caller: Caller | None, tool: str | None = None, wait: float = LOCK_WAIT
) -> Iterator[Board]:
    """The board, in a transaction that excludes all other writers.

    Raises DataBusy, DataDamaged, DataTooNew, or DataUnwritable, which names the MCP `tool`.
    """
    with _suggesting_tool(tool), connected(env.variables, wait) as db:
        board = _board(db, env, caller)
        if caller:
            with transaction(db):  # separate, so that it is kept even if the request fails
                presence.heartbeat(board, caller)
                presence.prune(board)
        with transaction(db):
            yield board


@contextmanager
def reading(env: Environment, caller: Caller | None) -> Iterator[Board]:
    """The board, from a read-only or locked database too. Raises DataDamaged or DataTooNew."""
    if caller:
        with (
            suppress(DataUnwritable, DataBusy),
            connected(env.variables, HOOK_WAIT) as db,
            transaction(db),
        ):
            presence.heartbeat(_board(db, env, caller), caller)
    path = database_path(env.variables)
    with (
        explained(path, verify_database),
        closing(open_read_only(path, STEPS) or in_memory(STEPS)) as db,
    ):
        yield _board(db, env, caller)


def take_status(env: Environment, caller: Caller | None) -> Status:
    """The current project's status. Without its database, it still shows the live sessions."""
    try:
        with reading(env, caller) as board:
            return _status(board, env)
    except (DataBusy, DataDamaged, DataTooNew, UnreadableStore) as error:
        with closing(in_memory(STEPS)) as db:
            return _status(_board(db, env, caller), env, str(error))


def pass_claims(env: Environment, uid: str) -> list[Task]:
    """Open a task for each of the session's claims, in every project, and release its tasks.

    It records no heartbeat: whoever asks for a handoff is seldom the session itself.
    Raises what `writing` raises.
    """
    passed: list[Task] = []
    with writing(env, None, "coord_task (action pass_claims)") as board:
        for (project,) in board.run("SELECT project FROM visits WHERE uid = :uid", uid=uid):
            theirs = Board(board.db, WorkLocation(project, env.user_home), uid, board.now)
            passed += tasks.pass_on(theirs).tasks
    return passed


def unreported_news(env: Environment, uid: str | None) -> list[str]:
    """The session's news of claims, findings and tasks. Raises what `reading` raises."""
    with reading(env, _caller_named(uid)) as board:
        return news.unreported_lines(board, arrivals=False)


def mark_reported(env: Environment, uid: str | None, lines: Collection[str]) -> None:
    """Record that the session was given these lines of news, if the board can be written now."""
    if lines and (caller := _caller_named(uid)):
        with suppress(DataUnwritable, DataBusy), writing(env, caller, wait=HOOK_WAIT) as board:
            news.mark_reported(board, lines)


def _caller_named(uid: str | None) -> Caller | None:
    return Caller(uid) if uid and presence.is_uid(uid) else None


@contextmanager
def _suggesting_tool(tool: str | None) -> Iterator[None]:
    try:
        yield
    except DataUnwritable as error:
        if tool is None or not error.may_be_sandbox:
            raise
        raise DataUnwritable(
            f"{error}. In a sandbox, such as Codex's, call the MCP tool {tool} instead. If you "
            "lack it, the user can add it with `agent-session-context install AGENT --tools all`"
        ) from error


def _board(db: sqlite3.Connection, env: Environment, caller: Caller | None) -> Board:
    uid = caller.uid if caller else ""
    return Board(db, WorkLocation(env.cwd, env.user_home), uid, env.now().timestamp())


def _status(board: Board, env: Environment, *errors: str) -> Status:
    catalog = Catalog(env.only("this"))
    sessions = live_sessions(board, catalog)
    failures = dict.fromkeys([*errors, *(failure.message for failure in catalog.failures)])
    return Status(
        project=mask(board.location.project),
        session_uid=board.uid or None,
        sessions=sessions,
        claims=claims.active_claims(board),
        findings=findings.list_findings(board).findings,
        tasks=tasks.list_tasks(board).tasks,
        notices=tuple(news.pending_notices(board)),
        warnings=(*failures, *_shared_files(sessions)),
        partial=bool(failures),
    )


def _shared_files(sessions: Iterable[LiveSession]) -> Iterator[str]:
    editors = defaultdict(list)
    for session in sessions:
        for path in session.files:
            editors[path].append(session.uid)
    for path, uids in editors.items():
        if len(uids) > 1:
            yield f"{path} has just been edited by {' and '.join(uids)}"
