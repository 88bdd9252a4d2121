"""Opens the current project's board for a command or tool. Either way is a heartbeat."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain

from agent_session_context.features.coord import presence
from agent_session_context.features.coord.board import (
    HOOK_WAIT,
    Board,
    connected,
    database_path,
    verify_database,
)
from agent_session_context.features.coord.places import Place
from agent_session_context.features.coord.presence import Caller
from agent_session_context.features.coord.schema import STEPS
from agent_session_context.system.database import LOCK_WAIT, explained, open_read_only, transaction
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy, DataUnwritable


@contextmanager
def writing(
    env: Environment, caller: Caller | None, tool: str | None = None, wait: float = LOCK_WAIT
) -> Iterator[Board]:
    """The board, in a transaction that excludes all other writers.

    Raises DataBusy, DataDamaged, DataTooNew, or DataUnwritable, which names the MCP `tool`.
    """
    with _pointing_to(tool), connected(env.variables, wait) as db:
        board = _board(db, env, caller)
        if caller:
            with transaction(db):  # by itself, so that it stands though the request is refused
                presence.beat(board, caller)
                presence.forget_old(board)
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
            presence.beat(_board(db, env, caller), caller)
    path = database_path(env.variables)
    with (
        explained(path, verify_database),
        closing(open_read_only(path, STEPS) or _empty_database()) as db,
    ):
        yield _board(db, env, caller)


@contextmanager
def blank(env: Environment, caller: Caller | None) -> Iterator[Board]:
    """A board with nothing on it, which is not kept."""
    with closing(_empty_database()) as db:
        yield _board(db, env, caller)


@contextmanager
def _pointing_to(tool: str | None) -> Iterator[None]:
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
    return Board(db, Place(env.cwd, env.user_home), uid, env.now().timestamp())


def _empty_database() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None)
    for statement in chain.from_iterable(STEPS):
        db.execute(statement)
    return db
