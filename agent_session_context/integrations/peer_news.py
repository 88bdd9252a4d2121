"""Adds news of other sessions to `inject`. It lives here because memory may not import coord."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent_session_context.features.coord.hook_api import has_board
from agent_session_context.features.memory.injection.api import inject
from agent_session_context.features.memory.injection.values import Injection, InjectionFormat
from agent_session_context.model.errors import AgentContextError
from agent_session_context.system.environment import Environment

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
    if not has_board(env.variables):
        return injected()
    from agent_session_context.features.coord.api import mark_reported, unreported_news

    there = replace(env, cwd=env.cwd / os.path.expanduser(project or ""))
    try:
        lines = unreported_news(there, session_uid)[:_MOST_LINES]
    except AgentContextError as error:
        warn(str(error))
        lines = []
    injection = injected(news=lines)
    given = [item.text for item in injection.items if item.section == "news"]
    mark_reported(there, session_uid, given)
    return injection
