"""Records that a session has started, been prompted or ended, and gives it news of its peers."""

import os
import time

from agent_session_context.features.coord import presence, processes
from agent_session_context.features.coord.board import HOOK_WAIT, Board, connected
from agent_session_context.features.coord.location import WorkLocation
from agent_session_context.features.coord.peer_text import peer_text
from agent_session_context.integrations.hooks.protocol import HookAnswer, HookEvent
from agent_session_context.system.database import transaction
from agent_session_context.system.folders import user_home
from agent_session_context.text import marker


def handle(event: HookEvent, room: int) -> HookAnswer | None:
    """Record the event. At a prompt, answer with what the session has not yet been told."""
    if (caller := caller_of(event)) is None:
        return None
    is_prompt = event.name == "UserPromptSubmit"
    prompt = _typed(event.text("prompt")) if is_prompt else ""
    with connected(event.variables, HOOK_WAIT) as db, transaction(db):
        board = Board(db, location_of(event), caller.uid, time.time())
        presence.heartbeat(board, caller)
        if is_prompt:
            return _prompted(board, prompt, event, room)
        if event.name == "SessionEnd":
            presence.end(board)
        presence.prune(board)
    return None


def _prompted(board: Board, prompt: str, event: HookEvent, room: int) -> HookAnswer | None:
    from agent_session_context.features.coord.news import take_news

    if prompt:
        presence.note_prompt(board, prompt)
    news = take_news(board, lambda text: event.size_of(text) <= room)
    return HookAnswer("context", news) if news else None


def caller_of(event: HookEvent) -> presence.Caller | None:
    """The session that the event comes from, or None if the event does not say."""
    uid = f"{event.agent}:{event.text('session_id')}"
    if not presence.is_uid(uid):
        return None
    transcript = event.text("transcript_path")
    return presence.Caller(uid, processes.agent_stamp(event.agent), transcript or None)


def location_of(event: HookEvent, folder: str = "") -> WorkLocation:
    """The location of a folder, by default the one that the agent works in."""
    return WorkLocation(folder or os.path.abspath(event.text("cwd")), user_home(event.variables))


def _typed(prompt: str) -> str:
    """What an agent's client submits by itself, such as a task's notice, comes in a tag."""
    words = marker.strip(prompt).strip()
    return "" if words.startswith("<") and words.endswith(">") else peer_text(words)
