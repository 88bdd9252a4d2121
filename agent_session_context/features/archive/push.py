"""Sends this machine's archived sessions to a place. It only ever adds files there."""

import hashlib
import io
import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from agent_session_context.features.archive.folder import session_lock
from agent_session_context.features.archive.inventory import ArchiveItem
from agent_session_context.features.archive.remote import RecordName, RemoteMachine, short_digest
from agent_session_context.features.archive.values import SyncedSession, SyncReport
from agent_session_context.features.archive.verification import check_blob
from agent_session_context.model.errors import UnreadableStore
from agent_session_context.model.progress import Progress
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.archived.layout import Archived, archived_in
from agent_session_context.readers.archived.manifest import Member, Origin, encode_manifest
from agent_session_context.readers.storage.folders import open_file
from agent_session_context.sessions.project import ProjectFinder
from agent_session_context.system.environment import Environment
from agent_session_context.system.files import replace_file
from agent_session_context.system.git import repository_of
from agent_session_context.system.lock import locked
from agent_session_context.system.places import Place, checked_machine_name

_NAME_FILE = "machine.json"
_LONGEST_HOST = 24
_LOCK_WAIT = 10.0


class _Named(msgspec.Struct):
    version: int
    name: str


def pushed_name(env: Environment) -> str | None:
    """The name under which this machine last pushed. Raises UnreadableStore."""
    path = env.archive_dir / _NAME_FILE
    try:
        return checked_machine_name(msgspec.json.decode(path.read_bytes(), type=_Named).name)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise UnreadableStore(f"cannot read {path} ({error}); push once with --machine") from None


def settle_name(env: Environment, given: str | None) -> str:
    """The name to push under, which is kept. Many hosts share a name, so ours gets a random tag."""
    with locked(env.archive_dir / "locks" / _NAME_FILE, _LOCK_WAIT):
        if given is None and (known := pushed_name(env)):
            return known
        host = "-".join(re.findall("[A-Za-z0-9]+", platform.node().partition(".")[0]))
        name = given or f"{host[:_LONGEST_HOST] or 'machine'}-{os.urandom(2).hex()}"
        replace_file(env.archive_dir / _NAME_FILE, msgspec.json.encode(_Named(1, name)) + b"\n")
    return name


def session_key(archived: Archived) -> str:
    """What stands for a session in its records' names. Each home's copy of it has its own."""
    return short_digest(*Path(archived.folder).parts[-3:])


def push(
    items: Iterable[ArchiveItem], place: Place, name: str, env: Environment, progress: Progress
) -> SyncReport:
    """Send the sessions that the place lacks. Raises PlaceUnavailable."""
    sender = _Sender(RemoteMachine(place, name), env)
    chosen = [item.archived for item in items]
    due = [archived for archived in chosen if not sender.has_sent(archived)]
    sent, failures = [], []
    for done, archived in enumerate(due, 1):
        try:
            with session_lock(env.archive_dir, Path(archived.folder)):
                if current := archived_in(archived.folder):  # a hook may have copied it again
                    sent.append(sender.send(current))
        except UnreadableStore as error:
            entry = archived.entry()
            failures.append(Failure(entry.agent, f"{entry.uid} was not pushed: {error}"))
        progress(done, len(due))
    return SyncReport(
        place.url, {name: True}, tuple(sent), len(chosen) - len(due), (), (*failures,)
    )


class _Sender:
    def __init__(self, machine: RemoteMachine, env: Environment) -> None:
        self._machine = machine
        self._records = machine.records()
        self._files = machine.files()
        self._home = env.user_home
        self._finder = ProjectFinder(env.user_home, [str(env.cwd)], env)

    def has_sent(self, archived: Archived) -> bool:
        return self._has_record(archived) and not self._missing(archived)

    def send(self, archived: Archived) -> SyncedSession:
        """The files, then the record. Raises UnreadableStore if the archive's copy is damaged."""
        missing, place = self._missing(archived), self._machine.place
        for member in missing:
            check_blob(blob := Path(archived.folder, member.blob), member)
            with open_file(blob) as content:
                place.write(self._machine.file_path(member.blob), content)
            self._files[member.blob] = member.packed_size
        session = archived.session()
        if not self._has_record(archived):
            manifest = msgspec.structs.replace(archived.manifest, origin=self._origin(session))
            record, key = encode_manifest(manifest), session_key(archived)
            number = max((name.number for name in self._records.get(key, ())), default=0) + 1
            name = RecordName(key, number, _state(archived), hashlib.sha256(record).hexdigest())
            place.write(self._machine.record_path(name), io.BytesIO(record))
        size = sum(member.packed_size for member in missing)
        return SyncedSession(session.uid, self._machine.name, len(missing), size)

    def _has_record(self, archived: Archived) -> bool:
        state = _state(archived)
        return any(name.state == state for name in self._records.get(session_key(archived), ()))

    def _missing(self, archived: Archived) -> list[Member]:
        members = archived.manifest.members
        return [one for one in members if self._files.get(one.blob) != one.packed_size]

    def _origin(self, session: Session) -> Origin:
        folder = session.project_path
        repository = repository_of(folder, self._home) if folder else None
        return Origin(repository, self._finder.remote_of(session))


def _state(archived: Archived) -> str:
    return short_digest(encode_manifest(archived.manifest).decode())
