"""Lets the archive stand in for what a store has lost: a session, or files or parts of them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.archived.layout import (
    FORMAT_FILE,
    Archived,
    Shelf,
    archived_in,
    folder_name,
)
from agent_session_context.readers.archived.loss import starts_with
from agent_session_context.readers.archived.manifest import check_format
from agent_session_context.readers.archived.virtual_paths import (
    FULLEST,
    LIVE,
    mounted,
    outdoes_originals,
    place_of,
)
from agent_session_context.readers.contract import Entry, Reader
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage.folders import open_file
from agent_session_context.system.environment import Home


def with_archived(
    live: Iterable[Entry | Failure], archive: Path, home: Home, agent: str, prefix: str
) -> Iterator[Entry | Failure]:
    """What a reader found in a home, and then the archived sessions that it did not."""
    shelf = Shelf.of(archive, home, agent)
    if not os.path.isdir(shelf.path):
        yield from live
        return
    try:
        check_format(archive / FORMAT_FILE)
    except UnreadableStore as error:
        yield from live
        yield Failure(agent, str(error))
        return
    present = set()
    for found in live:
        if isinstance(found, Failure):
            yield found
        elif not _is_outdone(found, shelf):
            present.add(folder_name(found.id))
            yield found._replace(shelf=shelf.path)
    for kept in shelf.find(prefix, skip=present):
        yield kept if isinstance(kept, Failure) else kept.entry()


def describe(reader: Reader, entry: Entry) -> Session:
    """Like `Reader.describe`, for an entry that is in the archive or has a shelf there."""
    if entry.shelf is None:
        return _describe_copy(reader, entry)
    with suppress(UnreadableStore):  # a damaged archive must not cost a live session
        if (kept := Shelf(entry.shelf).get(entry.id)) and (whole := _fullest(reader, entry, kept)):
            return whole
    return describe_as_stored(reader, entry)


def describe_as_stored(reader: Reader, entry: Entry) -> Session:
    """A live session with the store's files as they are, and only the missing ones filled in."""
    session = reader.describe(entry).found_in(entry.home)
    # In other stores a file also goes when a turn is taken back.
    if entry.shelf is None or session.format != "jsonl":
        return session
    shelf = Shelf(entry.shelf)
    with suppress(UnreadableStore):
        for session_id in (entry.id, *reader.missing_bases(session)):
            if (kept := shelf.get(session_id)) and (whole := _mended(reader, entry, session, kept)):
                return whole
    return session


def subagents(session: Session, found: Iterable[Session]) -> Iterator[Session]:
    """The subagents that the reader `found` for an archived session, and those archived apart."""
    children = {child.id: _placed(child) for child in found}
    if not (place := place_of(session.path)):
        return iter(children.values())
    shelf = Shelf(place.mount.folder.parent)
    own = shelf.get(session.id)
    for child_id in own.fullest.subagents if own else ():
        is_live = child_id in children and not children[child_id].archived
        if (kept := shelf.get(child_id)) and (fuller := _fuller_subagent(kept)):
            children[child_id] = fuller
        elif kept and not is_live:
            children[child_id] = kept.session()
    return iter(children.values())


def sequels(session: Session, since: datetime) -> Iterator[Session]:
    """Like `Reader.sequels`, for an archived session: those in its store, then in the archive."""
    if not (place := place_of(session.path)):
        return
    seen = {session.id}
    for live in reader_for(session.agent).sequels(replace(session, path=place.original), since):
        seen.add(live.id)
        yield live
    for kept in Shelf(place.mount.folder.parent).find():
        if isinstance(kept, Archived) and (other := kept.session()).id not in seen:
            is_near = other.project_path == session.project_path and not other.subagent
            if is_near and other.updated_at and other.updated_at >= since:
                yield other


def once_at(archive: Path, home: Home, agent: str, path: Path) -> Iterator[Session]:
    """The archived sessions whose main file was, or is read as, `path`."""
    for kept in Shelf.of(archive, home, agent).find():
        if isinstance(kept, Archived):
            for copy in kept.manifest.copies:
                if path in (Path(copy.root, copy.path), kept.session(copy).path):
                    yield kept.session(copy)
                    break


def remarks(entry: Entry) -> Iterator[str]:
    """What a reader of an archived session should know about its other copies."""
    with suppress(UnreadableStore):
        kept = (place := place_of(entry.path)) and archived_in(place.mount.folder)
        if kept and (count := len(kept.manifest.copies)) > 1:
            yield f"{entry.uid} has {count} archived copies; reading the fullest (`archive list`)"


def _is_outdone(entry: Entry, shelf: Shelf) -> bool:
    """Whether only a remnant is in the store, and the archive has the session itself."""
    reader = reader_for(entry.agent)
    if not reader.is_remnant(entry):
        return False
    with suppress(UnreadableStore):
        if (kept := shelf.get(entry.id)) and not reader.is_remnant(kept.entry()):
            return not entry.size or entry.modified <= kept.fullest.archived_at.timestamp()
    return False


def _describe_copy(reader: Reader, entry: Entry) -> Session:
    place = place_of(entry.path)
    if place is None or (kept := archived_in(place.mount.folder)) is None:
        raise SessionNotFound(f"{entry.uid} is no longer in the archive")
    if kept.manifest.id == entry.id and place.mount.name not in (LIVE, FULLEST):
        return kept.session(place.mount.copy)
    return _as_archived(reader.describe(entry))


def _fullest(reader: Reader, entry: Entry, kept: Archived) -> Session | None:
    """The live session with the copies of its files that have shrunk or are damaged, if any."""
    copy = kept.fullest
    if copy.session.format == "sqlite" or not outdoes_originals(kept.folder, copy, copy.files):
        return None
    if not entry.path.is_relative_to(copy.root) or _was_put_back(entry.path, kept):
        return None
    path = mounted(kept.folder, FULLEST, entry.path.relative_to(copy.root).as_posix())
    found = reader.entry_at(path)
    if not (found and found.id == entry.id):
        found = entry._replace(path=path)
    return _as_archived(reader.describe(found))


def _was_put_back(path: Path, kept: Archived) -> bool:
    """Whether the file goes on from a copy older than the fullest, as after `restore --copy`."""
    fullest = kept.fullest
    for copy in kept.manifest.copies:
        for member in copy.files if copy.number < fullest.number else ():
            is_main = member.path == copy.path and Path(copy.root, copy.path) == path
            if is_main and not any(member.sha256 == other.sha256 for other in fullest.files):
                with suppress(OSError), open_file(path) as file:
                    if starts_with(file, member):
                        return True
    return False


def _mended(reader: Reader, entry: Entry, session: Session, kept: Archived) -> Session | None:
    """The live session with the files that it has lost, if the archive has any of them."""
    root = kept.fullest.root
    lost_file = not all(os.path.exists(f"{root}/{member.path}") for member in kept.fullest.files)
    lost_child = _has_lost_subagent(kept)
    if not ((lost_file or lost_child) and entry.path.is_relative_to(root)):
        return None
    path = mounted(kept.folder, LIVE, entry.path.relative_to(root).as_posix())
    latest = reader.entry_at(path)  # the lost file may be the one in which the session went on
    if not (latest and latest.id == entry.id and latest.modified >= entry.modified):
        latest = entry._replace(path=path)
    whole = _as_archived(reader.describe(latest))
    return whole if lost_child or len(reader.files(whole)) > len(reader.files(session)) else None


def _has_lost_subagent(parent: Archived) -> bool:
    """Whether one that is archived apart has gone from the store, or has shrunk or is damaged."""
    children = map(Shelf(Path(parent.folder).parent).get, parent.fullest.subagents)
    return any(
        not os.path.exists(_original(child)) or _fuller_subagent(child)
        for child in filter(None, children)
    )


def _fuller_subagent(kept: Archived) -> Session | None:
    entry = kept.entry()._replace(path=_original(kept))
    return _fullest(reader_for(entry.agent), entry, kept)


def _original(kept: Archived) -> Path:
    return Path(kept.fullest.root, kept.fullest.path)


def _placed(child: Session) -> Session:
    place = place_of(child.path)
    if place and place.is_live and ":" not in child.id:
        return replace(child, path=place.original).found_in(child.home)
    return _as_archived(child) if place else child


def _as_archived(session: Session) -> Session:
    """A copy in the archive is laid out as a home of its own."""
    place = place_of(session.path)
    return replace(session, archived=True).found_in(place and Home(place.top))
