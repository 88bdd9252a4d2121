"""Puts a session's files back where its agent looks for them. It only ever adds files."""

import errno
import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from agent_session_context.features.archive.inventory import ArchiveItem, family_of, find_item
from agent_session_context.features.archive.values import CannotRestore, Restored
from agent_session_context.features.archive.writer import chunks_of
from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Session
from agent_session_context.readers.archived.layout import AgentArchive, Archived
from agent_session_context.readers.archived.manifest import Copy, Member
from agent_session_context.readers.archived.virtual_paths import mounted
from agent_session_context.readers.contract import Archivable, Entry, Reader
from agent_session_context.readers.registry import capability, reader_for
from agent_session_context.readers.storage.compression import open_blob
from agent_session_context.sessions.reopening import agent_command
from agent_session_context.system.agents import agent_named
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.system.errors import DataUnwritable, reason_of
from agent_session_context.system.files import make_folder

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EINVAL, errno.ENOSYS)


class _FileToRestore(NamedTuple):
    """An archived file, and where it goes."""

    folder: str
    member: Member
    target: Path


def restore_session(
    session: Session | str, *, copy: int | None = None, env: EnvLike = None
) -> Restored:
    """Put back the missing files of a session and its subagents, by default from the fullest copy.

    Their times are new, so the agent does not delete them again at once. Raises CannotRestore,
    SessionNotFound, AmbiguousSession or UnreadableStore.
    """
    item = find_item(Environment.load(env), session)
    chosen, reader = _numbered(item, copy), reader_for(item.archived.manifest.agent)
    if (kept := item.archived.session(chosen)).foreign:
        raise CannotRestore(
            f"{item.uid} is from {kept.machine}, which you have not called your own, and in your "
            f"store its words would count as yours; `agent-session-context handoff {item.uid}` "
            f"briefs a new session on it, or pull again with --mine {kept.machine}"
        )
    if kept.in_database:
        raise CannotRestore(
            f"{item.uid} was in {agent_named(reader.agent).title}'s database, which is never "
            f"written to; `agent-session-context handoff {item.uid}` briefs a new session on it"
        )
    files = [
        file
        for child in family_of(item)[1:]
        if not child.archived.session().in_database
        for file in _missing(reader, child, child.archived.fullest)
    ]
    files += _missing(reader, item, chosen)
    if not files:
        raise CannotRestore(
            f"{item.uid} is still in its store, at {_original(reader, item)}, and a restore never "
            "overwrites; if that file is damaged, move it away first"
        )
    written = [file.target for file in files if _restore_file(*file)]
    main = _target(reader, item, chosen, chosen.path)
    if files[-1].target == main and main not in written:
        raise CannotRestore(f"{main} appeared during the restore, and was left as it is")
    command = agent_command(item.archived.session(chosen))
    project = chosen.session.project_path
    return Restored(item.uid, tuple(written), project, tuple(command) if command else None)


def _numbered(item: ArchiveItem, number: int | None) -> Copy:
    copies = item.archived.manifest.copies
    for copy in copies:
        if number in (None, copy.number):
            return copy
    known = ", ".join(str(copy.number) for copy in copies)
    raise SessionNotFound(f"{item.uid} has no copy {number}; it has: {known}")


def _original(reader: Reader, item: ArchiveItem) -> Path | None:
    """The session's main file in the store, wherever the agent may have moved it."""
    session_id = item.archived.manifest.id
    for entry in reader.discover(item.home, session_id):
        if isinstance(entry, Entry) and entry.id == session_id and _is_whole(reader, item, entry):
            return entry.path
    return None


def _is_whole(reader: Reader, item: ArchiveItem, entry: Entry) -> bool:
    """Whether it is the session's main file, and not a remnant or one of its earlier files."""
    copy = item.archived.fullest
    if entry.path.name == PurePosixPath(copy.path).name:
        return True
    names = {PurePosixPath(member.path).name for member in copy.files}
    return not (capability(reader.agent, Archivable).is_stub(entry) or entry.path.name in names)


def _missing(reader: Reader, item: ArchiveItem, copy: Copy) -> list[_FileToRestore]:
    """The files to write, with the main one last, so that the agent never sees half a session.

    The reader must know each as a piece of the session, so no manifest can plant a settings file.
    """
    targets = {member.path: _target(reader, item, copy, member.path) for member in copy.files}
    session = item.archived.session(copy)
    pieces = set(reader.files(session))
    found = reader.entry_at(session.path)
    if not (found and found.id == session.id):
        raise CannotRestore(f"the archive's copy of {item.uid} is not a session with that id")
    is_there = _original(reader, item) is not None
    if is_there and session.format != "jsonl":  # its missing files may be turns taken back
        return []
    files = []
    for member in sorted(copy.files, key=lambda member: member.path == copy.path):
        path = mounted(item.archived.folder, copy.number, member.path)
        is_wanted = path in pieces and not member.rows and not (is_there and path == session.path)
        if is_wanted and not os.path.lexists(targets[member.path]):
            files.append(
                _FileToRestore(*_longest(reader, item.archived, member, path), targets[member.path])
            )
    if not is_there and os.path.lexists(targets[copy.path]):
        raise CannotRestore(f"{targets[copy.path]} is in the way; move it, and restore again")
    return files


def _longest(reader: Reader, archived: Archived, member: Member, path: Path) -> tuple[str, Member]:
    """A fork's base may have grown since the fork was copied, and must not come back cut short."""
    with suppress(SessionNotFound, UnreadableStore):
        owner = reader.entry_at(path)
        if owner and owner.id != archived.manifest.id:
            base = AgentArchive(Path(archived.folder).parent).get(owner.id)
            for other in base.fullest.files if base else ():
                if base and other.path == member.path and other.size > member.size:
                    return base.folder, other
    return archived.folder, member


def _target(reader: Reader, item: ArchiveItem, copy: Copy, name: str) -> Path:
    """Where a file belongs today, which is inside one of the agent's stores."""
    stores, parts = reader.locations(item.home), PurePosixPath(name).parts
    original = Path(copy.root, name)
    places = [(store, original) for store in stores if original.is_relative_to(store)]
    places += [
        (store, store.joinpath(*parts[parts.index(store.name) + 1 :]))
        for store in stores
        if store.name in parts[:-1]
    ]
    is_plain = ".." not in original.parts and "\0" not in str(original)
    for store, target in places[:1] if is_plain else ():
        if Path(os.path.realpath(target.parent)).is_relative_to(os.path.realpath(store)):
            return target
    raise CannotRestore(
        f"{name} does not lie in a store of {agent_named(reader.agent).title} under "
        f"{item.home.path}, or a link leads out of it; nothing was written"
    )


def _restore_file(folder: str, member: Member, target: Path) -> bool:
    """Write the file atomically, unless one exists. Raises CannotRestore or UnreadableStore."""
    try:
        make_folder(target.parent)
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".", suffix=".tmp") as draft:
            _unpack(Path(folder, member.blob), member, draft.file)
            _publish(draft.name, draft.file, target)
    except FileExistsError:
        return False
    except (OSError, DataUnwritable) as error:
        raise CannotRestore(f"cannot restore {target}: {reason_of(error)}") from error
    return True


def _unpack(blob: Path, member: Member, draft: IO[bytes]) -> None:
    digest = hashlib.sha256()
    with open_blob(blob, member.size) as content:
        for chunk in chunks_of(content, blob):
            digest.update(chunk)
            draft.write(chunk)
    if digest.hexdigest() != member.sha256:
        raise CannotRestore(f"{blob} is damaged: it does not hold what was archived")
    draft.flush()
    os.fsync(draft.fileno())


def _publish(name: str, draft: IO[bytes], target: Path) -> None:
    """Unlike a rename, a link fails if another process has made the file in the meantime."""
    try:
        os.link(name, target)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        draft.seek(0)
        with open(target, "xb") as file:
            shutil.copyfileobj(draft, file)
