"""Adds news of other sessions to `inject`. It lives here because memory may not import coord."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent_session_context.features.coord.schema import FILE_NAME
from agent_session_context.features.memory.injection.api import inject
from agent_session_context.features.memory.injection.values import Injection, InjectionFormat
from agent_session_context.model.errors import AgentContextError
from agent_session_context.system.database import database_exists
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy, DataUnwritable

_MOST_LINES = 8


def inject_with_news(
    task: str,
    budget: int,
    *,
    project: str | Path | None,
    mode: str | None,
    explain: bool = False,
    format: InjectionFormat = "text",
    session_uid: str | None,
    warn: Callable[[str], None] = lambda warning: None,
    env: Environment,
) -> Injection:
    """`inject`, with the news that the session has not had, and will not get again."""
    injected = partial(
        inject,
        task,
        budget,
        project=project,
        mode=mode,
        explain=explain,
        format=format,
        session_uid=session_uid,
        warn=warn,
        env=env,
    )
    if not database_exists(env.data_dir / FILE_NAME):
        return injected()
    from agent_session_context.features.coord import api as coord
    from agent_session_context.features.coord import news
    from agent_session_context.features.coord.board import HOOK_WAIT
    from agent_session_context.features.coord.presence import Caller, is_uid

    there = replace(env, cwd=env.cwd / os.path.expanduser(project or ""))
    uid = session_uid or ""
    caller = Caller(uid) if is_uid(uid) else None
    try:
        with coord.reading(there, caller) as board:
            lines = news.untold_lines(board, arrivals=False)[:_MOST_LINES]
    except AgentContextError as error:
        warn(str(error))
        lines = []
    injection = injected(news=lines)
    given = [item.text for item in injection.items if item.section == "news"]
    if caller and given:
        with (
            suppress(DataUnwritable, DataBusy),
            coord.writing(there, caller, wait=HOOK_WAIT) as board,
        ):
            news.mark_told(board, given)
    return injection
