"""A project's tasks, each of which one session at a time can take."""

from dataclasses import replace
from sqlite3 import Row

from agent_session_context.features.coord import claims
from agent_session_context.features.coord.board import Board
from agent_session_context.features.coord.peer_text import (
    LONGEST_TEXT,
    checked_note,
    checked_text,
    quoted,
)
from agent_session_context.features.coord.values import (
    AlreadyHeld,
    CoordinationError,
    Task,
    Tasks,
    stored_time,
)
from agent_session_context.text.lengths import bounded

_NO_SESSION = "terminal"


def list_tasks(board: Board, *, finished: bool = False) -> Tasks:
    """The tasks, oldest first. One whose holder is dead is open again."""
    rows = board.run(
        "SELECT * FROM tasks WHERE project = :project AND (:finished OR state != 'done') "
        "ORDER BY id",
        finished=finished,
    )
    return Tasks(tuple(_as_task(board, row) for row in rows))


def add_task(board: Board, text: str) -> Tasks:
    """Add an open task, which needs no session. Raises CoordinationError."""
    return Tasks((_insert(board, checked_text(text, "the task"), None),))


def take_task(board: Board, task_id: int | None = None) -> Tasks:
    """Take a task, or else the oldest open one. Raises AlreadyHeld or CoordinationError."""
    task = _next_open(board) if task_id is None else _available(board, task_id)
    taken = _store(board, replace(task, state="taken", holder=board.uid))
    if task.claim is None:
        return taken
    try:
        return replace(taken, warnings=claims.claim(board, [task.claim]).warnings)
    except AlreadyHeld as error:
        return replace(taken, warnings=(str(error),))


def finish_task(board: Board, task_id: int, note: str | None = None) -> Tasks:
    """Mark a task done, and tell its author. Raises AlreadyHeld or CoordinationError."""
    task, note = _available(board, task_id), checked_note(note)
    outcome = f": {quoted(note)}" if note else ""
    board.notify(task.author, f"{board.uid} finished your task {task.id}{outcome}")
    _drop_claim(board, task)
    return _store(board, replace(task, state="done", holder=board.uid, note=note))


def release_task(board: Board, task_id: int) -> Tasks:
    """Reopen a task for another session. Raises AlreadyHeld or CoordinationError."""
    task = _available(board, task_id)
    _drop_claim(board, task)
    return _store(board, replace(task, state="open", holder=None))


def pass_on(board: Board) -> Tasks:
    """Turn the session's claims into open tasks, and release those that it has taken.

    Expired claims count too: a handoff mostly comes after its session has stopped.
    """
    held = [task for task in list_tasks(board).tasks if task.holder == board.uid]
    passed = [task for one in held for task in release_task(board, one.id).tasks]
    for claim in claims.release(board).claims:
        text = f"Carry on with {claim.name}" + (f": {claim.note}" if claim.note else "")
        passed.append(_insert(board, bounded(text, LONGEST_TEXT), claim.name))
    return Tasks(tuple(passed))


def _next_open(board: Board) -> Task:
    unfinished = list_tasks(board).tasks
    for task in unfinished:
        if task.state == "open":
            return task
    held = ", ".join(f"{task.id} by {task.holder}" for task in unfinished[:3])
    advice = f"the rest are taken, such as {held}" if held else "add one with `coord task add`"
    raise CoordinationError(f"there is no open task; {advice}")


def _available(board: Board, task_id: int) -> Task:
    """A task that is open, or is the session's own."""
    task = next((t for t in list_tasks(board, finished=True).tasks if t.id == task_id), None)
    if task is None:
        raise CoordinationError(f"this project has no task {task_id}; see `coord task list`")
    if task.state == "done":
        raise CoordinationError(f"task {task_id} has been done by {task.holder}")
    if task.holder not in (None, board.uid):
        raise AlreadyHeld(f"task {task_id} is taken by {task.holder}; take another")
    return task


def _drop_claim(board: Board, task: Task) -> None:
    board.run(
        "DELETE FROM claims WHERE project = :project AND name = :name AND holder = :me",
        name=task.claim,
    )


def _insert(board: Board, text: str, claim: str | None) -> Task:
    (row,) = board.run(
        "INSERT INTO tasks (project, id, text, claim, author, created_at) "
        "SELECT :project, coalesce(max(id), 0) + 1, :text, :claim, :author, :now "
        "FROM tasks WHERE project = :project RETURNING *",
        text=text,
        claim=claim,
        author=board.uid or _NO_SESSION,
    )
    return _as_task(board, row)


def _store(board: Board, task: Task) -> Tasks:
    board.run(
        "UPDATE tasks SET state = :state, holder = :holder, note = :note "
        "WHERE project = :project AND id = :id",
        id=task.id,
        state=task.state,
        holder=task.holder,
        note=task.note,
    )
    return Tasks((task,))


def _as_task(board: Board, row: Row) -> Task:
    is_abandoned = row["state"] == "taken" and not board.is_live(row["holder"])
    return Task(
        id=row["id"],
        text=row["text"],
        state="open" if is_abandoned else row["state"],
        author=row["author"],
        holder=None if is_abandoned else row["holder"],
        claim=row["claim"],
        note=row["note"],
        created_at=stored_time(row["created_at"]),
    )
