"""Puts a session's files back where its agent looks for them. It only ever adds files."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from agent_session_context.features.archive.inventory import Held, family_of, find_held
from agent_session_context.features.archive.placing import place_file
from agent_session_context.features.archive.values import CannotRestore, Restored
from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Session
from agent_session_context.readers.archived.layout import AgentArchive, Archived
from agent_session_context.readers.archived.manifest import Copy, Member
from agent_session_context.readers.archived.virtual_paths import mounted
from agent_session_context.readers.contract import Archivable, Entry, Reader, Resumable
from agent_session_context.readers.registry import capability, reader_for
from agent_session_context.system.agents import agent_named
from agent_session_context.system.environment import Environment, EnvLike


class _Move(NamedTuple):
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
    held = find_held(Environment.load(env), session)
    chosen, reader = _numbered(held, copy), reader_for(held.kept.manifest.agent)
    if held.kept.session(chosen).in_database:
        raise CannotRestore(
            f"{held.uid} was in {agent_named(reader.agent).title}'s database, which is never "
            f"written to; `agent-session-context handoff {held.uid}` briefs a new session on it"
        )
    moves = [
        move
        for child in family_of(held)[1:]
        if not child.kept.session().in_database
        for move in _missing(reader, child, child.kept.fullest)
    ]
    moves += _missing(reader, held, chosen)
    if not moves:
        raise CannotRestore(
            f"{held.uid} is still in its store, at {_original(reader, held)}, and a restore never "
            "overwrites; if that file is damaged, move it away first"
        )
    written = [move.target for move in moves if place_file(*move)]
    main = _target(reader, held, chosen, chosen.path)
    if moves[-1].target == main and main not in written:
        raise CannotRestore(f"{main} appeared during the restore, and was left as it is")
    command = capability(reader.agent, Resumable).resume_command(held.kept.session(chosen))
    project = chosen.session.project_path
    return Restored(held.uid, tuple(written), project, tuple(command) if command else None)


def _numbered(held: Held, number: int | None) -> Copy:
    copies = held.kept.manifest.copies
    for copy in copies:
        if number in (None, copy.number):
            return copy
    known = ", ".join(str(copy.number) for copy in copies)
    raise SessionNotFound(f"{held.uid} has no copy {number}; it has: {known}")


def _original(reader: Reader, held: Held) -> Path | None:
    """The session's main file in the store, wherever the agent may have moved it."""
    session_id = held.kept.manifest.id
    for entry in reader.discover(held.home, session_id):
        if isinstance(entry, Entry) and entry.id == session_id and _is_whole(reader, held, entry):
            return entry.path
    return None


def _is_whole(reader: Reader, held: Held, entry: Entry) -> bool:
    """Whether it is the session's main file, and not a remnant or one of its earlier files."""
    copy = held.kept.fullest
    if entry.path.name == PurePosixPath(copy.path).name:
        return True
    names = {PurePosixPath(member.path).name for member in copy.files}
    return not (capability(reader.agent, Archivable).is_remnant(entry) or entry.path.name in names)


def _missing(reader: Reader, held: Held, copy: Copy) -> list[_Move]:
    """The files to write, with the main one last, so that the agent never sees half a session.

    The reader must know each as a piece of the session, so no manifest can plant a settings file.
    """
    targets = {member.path: _target(reader, held, copy, member.path) for member in copy.files}
    session = held.kept.session(copy)
    pieces = set(reader.files(session))
    found = reader.entry_at(session.path)
    if not (found and found.id == session.id):
        raise CannotRestore(f"the archive's copy of {held.uid} is not a session with that id")
    is_there = _original(reader, held) is not None
    if is_there and session.format != "jsonl":  # its missing files may be turns taken back
        return []
    moves = []
    for member in sorted(copy.files, key=lambda member: member.path == copy.path):
        path = mounted(held.kept.folder, copy.number, member.path)
        is_wanted = path in pieces and not member.rows and not (is_there and path == session.path)
        if is_wanted and not os.path.lexists(targets[member.path]):
            moves.append(_Move(*_longest(reader, held.kept, member, path), targets[member.path]))
    if not is_there and os.path.lexists(targets[copy.path]):
        raise CannotRestore(f"{targets[copy.path]} is in the way; move it, and restore again")
    return moves


def _longest(reader: Reader, kept: Archived, member: Member, path: Path) -> tuple[str, Member]:
    """A fork's base may have grown since the fork was copied, and must not come back cut short."""
    with suppress(SessionNotFound, UnreadableStore):
        owner = reader.entry_at(path)
        if owner and owner.id != kept.manifest.id:
            base = AgentArchive(Path(kept.folder).parent).get(owner.id)
            for other in base.fullest.files if base else ():
                if base and other.path == member.path and other.size > member.size:
                    return base.folder, other
    return kept.folder, member


def _target(reader: Reader, held: Held, copy: Copy, name: str) -> Path:
    """Where a file belongs today, which is inside one of the agent's stores."""
    stores, parts = reader.locations(held.home), PurePosixPath(name).parts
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
        f"{original} does not lie in a store of {agent_named(reader.agent).title} under "
        f"{held.home.path}, or a link leads out of it; nothing was written"
    )
