"""What the commands and MCP tools call: the status, and the board to read or change.

`claims`, `findings` and `tasks` act on a board that `reading` or `writing` opens. Either counts as
the caller's heartbeat.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from agent_session_context.features.coord import presence, tasks
from agent_session_context.features.coord.board import HOOK_WAIT, Board, connected, database_path
from agent_session_context.features.coord.claims import active_claims
from agent_session_context.features.coord.findings import list_findings
from agent_session_context.features.coord.location import WorkLocation
from agent_session_context.features.coord.news import pending_notices
from agent_session_context.features.coord.presence import Caller
from agent_session_context.features.coord.roster import live_sessions
from agent_session_context.features.coord.schema import STEPS, verify_database
from agent_session_context.features.coord.tasks import list_tasks
from agent_session_context.features.coord.values import LiveSession, Status, Task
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
            with transaction(db):  # by itself, so that it stands though the request is refused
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
    """The current project's status. Without its database, it still shows who is at work."""
    try:
        with reading(env, caller) as board:
            return _status(board, env)
    except (DataBusy, DataDamaged, DataTooNew, UnreadableStore) as error:
        with _empty_board(env, caller) as board:
            return _status(board, env, str(error))


def pass_claims(env: Environment, uid: str) -> list[Task]:
    """Open a task for each of the session's claims, in every project, and put back its tasks.

    It is no heartbeat: whoever asks for a handoff is seldom the session itself.
    Raises what `writing` raises.
    """
    passed: list[Task] = []
    with writing(env, None, "coord_task (action pass_claims)") as board:
        for (project,) in board.run("SELECT project FROM visits WHERE uid = :uid", uid=uid):
            theirs = Board(board.db, WorkLocation(project, env.user_home), uid, board.now)
            passed += tasks.pass_on(theirs).tasks
    return passed


@contextmanager
def _empty_board(env: Environment, caller: Caller | None) -> Iterator[Board]:
    """A stand-in for a database that cannot be read."""
    with closing(in_memory(STEPS)) as db:
        yield _board(db, env, caller)


@contextmanager
def _suggesting_tool(tool: str | None) -> Iterator[None]:
    try:
        yield
    except DataUnwritable as error:
        if tool is None or not error.may_be_sandbox:
            raise
        raise DataUnwritable(
            f"{error}. In a sandbox, such as Codex's, call the MCP tool {tool} instead"
        ) from error


def _board(db: sqlite3.Connection, env: Environment, caller: Caller | None) -> Board:
    uid = caller.uid if caller else ""
    return Board(db, WorkLocation(env.cwd, env.user_home), uid, env.now().timestamp())


def _status(board: Board, env: Environment, *faults: str) -> Status:
    catalog = Catalog(env)
    sessions = live_sessions(board, catalog)
    failures = dict.fromkeys([*faults, *(failure.message for failure in catalog.failures)])
    return Status(
        project=mask(board.location.project),
        session_uid=board.uid or None,
        sessions=sessions,
        claims=active_claims(board),
        findings=list_findings(board).findings,
        tasks=list_tasks(board).tasks,
        notices=tuple(pending_notices(board)),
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
