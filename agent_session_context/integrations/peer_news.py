"""What other sessions have put on the board, for `inject`. Memory knows nothing of the board."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agent_session_context.features.coord.schema import FILE_NAME
from agent_session_context.features.memory.injection.api import answer
from agent_session_context.features.memory.injection.values import Injection, Request
from agent_session_context.model.errors import AgentContextError
from agent_session_context.system.database import database_exists
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy, DataUnwritable

_MOST_LINES = 8


def answer_with_news(request: Request, project: str | Path | None, env: Environment) -> Injection:
    """An injection with the news that the session has not had, and will not get again."""
    if not database_exists(env.data_dir / FILE_NAME):
        return answer(request, project, env)
    from agent_session_context.features.coord import access, news
    from agent_session_context.features.coord.board import HOOK_WAIT
    from agent_session_context.features.coord.presence import Caller, is_uid

    there = replace(env, cwd=env.cwd / os.path.expanduser(project or ""))
    uid = request.session_uid or ""
    caller = Caller(uid) if is_uid(uid) else None
    try:
        with access.reading(there, caller) as board:
            lines = news.untold_lines(board, arrivals=False)[:_MOST_LINES]
    except AgentContextError as error:
        request.warn(str(error))
        lines = []
    injection = answer(replace(request, news=lines), project, env)
    given = [item.text for item in injection.items if item.section == "news"]
    if caller and given:
        with (
            suppress(DataUnwritable, DataBusy),
            access.writing(there, caller, wait=HOOK_WAIT) as board,
        ):
            news.mark_told(board, given)
    return injection
