"""Leaves what a session holds to its successor."""

from agent_session_context.features.coord import access, tasks
from agent_session_context.features.coord.board import Board
from agent_session_context.features.coord.places import Place
from agent_session_context.features.coord.values import Task
from agent_session_context.system.environment import Environment


def pass_claims(env: Environment, uid: str) -> list[Task]:
    """Open a task for each of the session's claims, in every project, and put back its tasks.

    It is no heartbeat: whoever asks for a handoff is seldom the session itself.
    Raises what `access.writing` raises.
    """
    passed: list[Task] = []
    with access.writing(env, None, "coord_task (action pass_claims)") as board:
        for (project,) in board.run("SELECT project FROM visits WHERE uid = :uid", uid=uid):
            theirs = Board(board.db, Place(project, env.user_home), uid, board.now)
            passed += tasks.pass_on(theirs).tasks
    return passed
