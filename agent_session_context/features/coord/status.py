"""The whole board on one screen."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from agent_session_context.features.coord import access
from agent_session_context.features.coord.board import Board
from agent_session_context.features.coord.claims import standing_claims
from agent_session_context.features.coord.findings import list_findings
from agent_session_context.features.coord.news import pending_notices
from agent_session_context.features.coord.presence import Caller
from agent_session_context.features.coord.roster import live_sessions
from agent_session_context.features.coord.tasks import list_tasks
from agent_session_context.features.coord.values import LiveSession, Status
from agent_session_context.model.errors import UnreadableStore
from agent_session_context.sessions.catalog import Catalog
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy, DataDamaged, DataTooNew
from agent_session_context.text.masking import mask


def take_status(env: Environment, caller: Caller | None) -> Status:
    """The current project's status. Without its database, it still shows who is at work."""
    try:
        with access.reading(env, caller) as board:
            return _status(board, env)
    except (DataBusy, DataDamaged, DataTooNew, UnreadableStore) as error:
        with access.blank(env, caller) as board:
            return _status(board, env, str(error))


def _status(board: Board, env: Environment, *faults: str) -> Status:
    catalog = Catalog(env)
    sessions = live_sessions(board, catalog)
    failures = dict.fromkeys([*faults, *(failure.message for failure in catalog.failures)])
    return Status(
        project=mask(board.place.project),
        session_uid=board.uid or None,
        sessions=sessions,
        claims=standing_claims(board),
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
