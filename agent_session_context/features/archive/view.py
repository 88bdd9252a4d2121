"""The text views of the archive's commands."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from agent_session_context.features.archive.values import (
    ArchivedSession,
    ArchiveListing,
    ArchiveReport,
    Expiring,
    Removed,
    Restored,
    SyncReport,
)
from agent_session_context.model.session import split_uid
from agent_session_context.render.page import Page, clip
from agent_session_context.sessions.reopening import shell_line
from agent_session_context.text.escaping import one_line
from agent_session_context.text.wording import counted, duration, size, tally, timestamp

_MOST_NAMED = 10


def report(run: ArchiveReport, page: Page) -> Iterator[str]:
    """What a run copied."""
    amount = size(sum(session.bytes for session in run.copied))
    packed = size(sum(session.packed_bytes or 0 for session in run.copied))
    sessions = counted(len(run.copied), "session")
    if not run.copied:
        yield page.title("Nothing new to archive" if run.unchanged else "No sessions to archive")
    elif run.dry_run:
        yield page.title(f"Would archive {sessions}, {amount}")
    else:
        yield page.title(f"Archived {sessions}, {amount} packed into {packed}")
    agents = tally(split_uid(session.uid)[0] for session in run.copied)
    facts = [("Agents", ", ".join(agents))] if len(agents) > 1 else []
    if run.unchanged:
        facts.append(("Up to date", counted(run.unchanged, "session")))
    yield from page.facts([*facts, ("Folder", str(run.path))])
    if run.copied and (run.dry_run or len(run.copied) <= _MOST_NAMED):
        yield ""
        rows = [[page.title(one.uid, "cyan"), size(one.bytes)] for one in run.copied]
        yield from page.table(rows, "<>")


def pushed(run: SyncReport, page: Page) -> Iterator[str]:
    """What a push sent."""
    yield page.title(f"Pushed {_amount(run)}" if run.copied else "Nothing new was pushed")
    yield from page.facts([*_sync_facts(run), ("Machine", ", ".join(run.machines))])


def pulled(run: SyncReport, page: Page) -> Iterator[str]:
    """What a pull took, and whose each machine is taken to be."""
    yield page.title(f"Pulled {_amount(run)}" if run.copied else "Nothing new was pulled")
    yield from page.facts(_sync_facts(run))
    new = Counter(session.machine for session in run.copied)
    rows = [
        [page.title(name, "cyan"), f"{new[name]:,} new", "yours" if is_own else "a colleague's"]
        for name, is_own in run.machines.items()
    ]
    if rows:
        yield ""
        yield from page.table(rows, "<><")
    if not all(run.machines.values()):
        yield ""
        yield "Nothing is learned from a colleague's machine. If one is yours, add --mine NAME."


def listing(found: ArchiveListing, page: Page) -> Iterator[str]:
    """Two lines for each session, and one more for each copy where it has several."""
    if not found.sessions:
        yield "No archived session was found; `agent-session-context archive` copies every session."
        return
    for session in found.sessions:
        day = timestamp(session.updated_at).partition("T")[0]
        state = ["original gone"] if session.original_gone else []
        state += [f"from {session.machine}"] if session.machine else []
        facts = [day, *state, *(["subagent"] if session.subagent else [])]
        yield from _item(session.uid, facts, session.title, page)
        yield from _copies(session, page)
    gone = sum(session.original_gone for session in found.sessions)
    packed = size(sum(session.packed_bytes for session in found.sessions))
    yield ""
    yield f"{counted(len(found.sessions), 'session')} in {packed}; {gone:,} only in the archive"


def expiring(found: Expiring, now: datetime, page: Page) -> Iterator[str]:
    """The sessions that will be deleted, and whether they are archived."""
    if not found.sessions:
        doubt = "is known to expire" if found.failures else "expires"
        yield f"No session {doubt} before {timestamp(found.until)}."
        return
    for session in found.sessions:
        left = (session.expires_at - now).total_seconds()
        when = f"in {duration(left)}" if left >= 1 else "overdue"
        facts = [when, "archived" if session.archived else "not archived"]
        yield from _item(session.uid, facts, session.title, page)
    yield ""
    total = counted(len(found.sessions), "session")
    if unsafe := sum(not session.archived for session in found.sessions):
        yield f"{total}, {unsafe:,} not archived; run `agent-session-context archive`"
    else:
        yield f"{total}, all archived"


def restored(done: Restored, page: Page) -> Iterator[str]:
    """The restored files, and how to resume the session."""
    yield page.title(f"Restored {done.uid}")
    for path in done.files[-_MOST_NAMED:]:
        yield f"  {one_line(str(path))}"
    if len(done.files) > _MOST_NAMED:
        yield f"  and {counted(len(done.files) - _MOST_NAMED, 'more file')}"
    if done.resume_command:
        yield from page.heading("Resume it")
        yield "  " + page.paint(shell_line(done.resume_command, done.project_path), "cyan")


def removed(done: Removed, page: Page) -> Iterator[str]:
    """The sessions that are no longer archived."""
    return (page.title(f"Removed {uid} from the archive", "plain") for uid in done.uids)


def _amount(run: SyncReport) -> str:
    packed = size(sum(session.packed_bytes for session in run.copied))
    return f"{counted(len(run.copied), 'session')}, {packed}"


def _sync_facts(run: SyncReport) -> list[tuple[str, str]]:
    facts = [("Up to date", counted(run.unchanged, "session"))] if run.unchanged else []
    return [*facts, ("Place", run.url)]


def _item(uid: str, facts: Sequence[str], title: str | None, page: Page) -> Iterator[str]:
    yield f"{page.title(uid, 'cyan')}  {page.paint(', '.join(facts), 'dim')}"
    if title:
        yield f"  {clip(title, page.width - 2)}"


def _copies(session: ArchivedSession, page: Page) -> Iterator[str]:
    for copy in session.copies if len(session.copies) > 1 else ():
        mark = ", the fullest" if copy is session.copies[0] else ""
        line = f"  copy {copy.number}: {size(copy.bytes)}, {timestamp(copy.archived_at)}{mark}"
        yield page.paint(line, "dim")
