"""The public function of `blame`."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from agent_session_context.features.blame.findings import Finding, findings
from agent_session_context.features.blame.history import Commit
from agent_session_context.features.blame.story import Story
from agent_session_context.features.blame.targets import Target, find_target, unknown_revision
from agent_session_context.features.blame.traces import TRACES, Traces
from agent_session_context.features.blame.values import Blame, BlamedCommit, CannotBlame
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Session
from agent_session_context.render.budget import check_bounds
from agent_session_context.sessions.catalog import last_activity
from agent_session_context.sessions.family import main_uid
from agent_session_context.sessions.scan_cache import CachedScan
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.system.repository_files import real_path
from agent_session_context.text.escaping import storable
from agent_session_context.text.excerpts import masked_ends
from agent_session_context.text.masking import mask

DEFAULT_LIMIT = 5
_LONGEST_LINE = 1000
_INCOMPLETE = "some changes are too large to compare, or their files are not in this clone"
_NO_WRITER = (
    "no session is known to have written this line; those below worked near it or on its commit, "
    "so their words may be about something else"
)
_NO_SESSIONS = "no sessions were found; `doctor` shows where we look"


def blame(
    target: str,
    *,
    repository: str | Path | None = None,
    agents: str | Iterable[str] | None = None,
    limit: int = DEFAULT_LIMIT,
    progress: Progress = no_progress,
    env: EnvLike = None,
) -> Blame:
    """The sessions behind `FILE:LINE`, a commit, or a pull request such as `#12`, best first.

    `repository` is the folder to ask git in, by default the working folder. Sessions of every
    project are compared. A `limit` of 0 means all.
    Raises CannotBlame, ConfigurationError or UnsupportedAgent.
    """
    check_bounds(0, limit=limit)
    env, target = Environment.load(env), target.strip()
    folder = env.cwd if repository is None else Path(real_path(env.cwd / repository))
    if repository is not None and not (folder.is_dir() or str(folder) in env.checkouts):
        raise CannotBlame(f"{repository} is not a folder")
    scan = CachedScan(env, Selection.of(env, agents), progress)
    asked = find_target(target, folder, env)
    sessions, traces = _families(scan)
    found = findings(asked, traces)
    if asked.lost_hash and not found:
        raise unknown_revision(target, asked.repository)
    ranked, failures = list(_ranked(found, sessions)), scan.failures
    told = [
        Story(sessions[uid], found[uid], _topic(asked), env).told(failures)
        for uid in ranked[: limit or None]
    ]
    notes = [*map(_safe, asked.notes)]
    if asked.line and found and not any(finding.wrote_line for finding in found.values()):
        notes.append(_NO_WRITER)
    if asked.repository and asked.repository.is_incomplete:
        notes.append(_INCOMPLETE)
    return Blame(
        target=_safe(target),
        kind=asked.kind,
        line=asked.line and _safe(asked.line.text),
        commit=_described(asked.commit) if asked.commit else None,
        sessions=tuple(told),
        left_out=len(ranked) - len(told),
        notes=tuple(notes),
        warnings=tuple(map(mask, scan.selected.warnings if sessions else [_NO_SESSIONS])),
        failures=tuple(dict.fromkeys(failures)),
    )


def _families(scan: CachedScan) -> tuple[dict[str, Session], dict[str, Traces]]:
    """By uid. A subagent that is stored as a session of its own counts for the one it served."""
    sessions, traces = dict[str, Session](), dict[str, Traces]()
    for session, record in scan.records(TRACES):
        sessions[session.uid], traces[session.uid] = session, record
    for uid, session in sessions.items():
        if (main := main_uid(session, sessions)) != uid and main in traces:
            traces[main].extend(traces.pop(uid))
    return sessions, traces


def _ranked(found: Mapping[str, Finding], sessions: Mapping[str, Session]) -> Iterator[str]:
    """Best first. A fork that holds only copies of another session's calls is left out."""

    def rank(uid: str) -> tuple[float, datetime, datetime, str]:
        ended = last_activity(sessions[uid])
        return -found[uid].score, sessions[uid].started_at or ended, ended, uid

    cited: set[int] = set()
    for uid in sorted(found, key=rank):
        if not found[uid].calls <= cited:
            cited |= found[uid].calls
            yield uid


def _topic(target: Target) -> str:
    """The words by which a reply about this work is known."""
    if target.line:
        return f"{target.line.text[:_LONGEST_LINE]} {Path(target.line.path).stem}"
    files = (Path(file.paths[0]).stem for commit in target.commits for file in commit.files)
    return " ".join([*(commit.subject for commit in target.commits), *files])


def _described(commit: Commit) -> BlamedCommit:
    at = datetime.fromtimestamp(commit.authored, UTC)
    return BlamedCommit(commit.hash, _safe(commit.subject), _safe(commit.author), at)


def _safe(text: str) -> str:
    return masked_ends(storable(text), _LONGEST_LINE)
