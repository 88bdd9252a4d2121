"""Takes other machines' sessions from a place into the archive, where they are kept apart.

A session's files are checked before its manifest names them, and a new copy replaces an old one
only if nothing is lost. So neither a kill nor the other side can take away what was pulled.
"""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from agent_session_context.features.archive.folder import (
    SET_ASIDE,
    clean_up,
    create_archive,
    session_lock,
)
from agent_session_context.features.archive.push import pushed_name, session_key
from agent_session_context.features.archive.remote import (
    LAYOUT,
    RecordName,
    RemoteMachine,
    machines_at,
    short_digest,
)
from agent_session_context.features.archive.sources import is_stored
from agent_session_context.features.archive.values import SyncedSession, SyncReport
from agent_session_context.features.archive.verification import (
    LARGEST_RECORD,
    check_blob,
    check_content,
    check_manifest,
)
from agent_session_context.features.archive.writer import commit, contents_of, copies_to_keep
from agent_session_context.model.errors import ConfigurationError, UnreadableStore
from agent_session_context.model.progress import Progress
from agent_session_context.model.session import Failure, escape_id
from agent_session_context.readers.archived.layout import AgentArchive, Archived, home_folder
from agent_session_context.readers.archived.machines import OWN_MARK, PULLED, Machine
from agent_session_context.readers.archived.manifest import (
    Copy,
    DamagedManifest,
    Manifest,
    Member,
    Origin,
    decode_manifest,
    load_manifest,
)
from agent_session_context.sessions.catalog import ARCHIVE
from agent_session_context.system.agents import AGENTS
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy, unwritable
from agent_session_context.system.files import ensure_file, replacing
from agent_session_context.system.places import Listing, Place, PlaceUnavailable
from agent_session_context.text.escaping import one_line
from agent_session_context.text.masking import mask

_INCOMING = "incoming"
_NO_STORE = "no-store"


def pull(
    place: Place,
    mine: Collection[str],
    not_mine: Collection[str],
    env: Environment,
    progress: Progress,
) -> SyncReport:
    """Take what is new. Raises PlaceUnavailable, ConfigurationError or DataUnwritable."""
    if not (remotes := machines_at(place)):
        raise PlaceUnavailable(f"nothing has been pushed to {place.url}")
    pulled = home_folder(env.archive_dir, env.homes[0]) / PULLED
    machines = {
        remote.name: Machine(pulled / f"{remote.name}.{short_digest(place.url, remote.name)}")
        for remote in remotes
    }
    if unknown := sorted({*mine, *not_mine} - machines.keys()):
        raise ConfigurationError(
            f'no machine "{unknown[0]}" has pushed to {place.url}; it has: {", ".join(machines)}'
        )
    create_archive(env)
    for name in mine:
        ensure_file(machines[name].path / OWN_MARK)
    for name in not_mine:
        (machines[name].path / OWN_MARK).unlink(missing_ok=True)
    run, own_name = _PullRun(env, progress), pushed_name(env)
    for remote in remotes:
        run.take(remote, machines[remote.name], is_this=remote.name == own_name)
    shown = {
        name: machine.is_own
        for name, machine in machines.items()
        if name != own_name or machine.path.exists()
    }
    notes = tuple(run.warnings), tuple(run.failures)
    return SyncReport(place.url, shown, tuple(run.sessions), run.unchanged, *notes)


class _PullRun:
    def __init__(self, env: Environment, progress: Progress) -> None:
        self._env, self._progress = env, progress
        self.sessions: list[SyncedSession] = []
        self.unchanged = 0
        self.warnings: list[str] = []
        self.failures: list[Failure] = []

    def take(self, remote: RemoteMachine, machine: Machine, *, is_this: bool) -> None:
        """One machine's sessions. One that cannot be taken costs no other."""
        try:
            if remote.layout > LAYOUT:
                raise UnreadableStore(
                    f"it has layout {remote.layout}, and this version of agent-session-context "
                    f"knows layouts up to {LAYOUT}; upgrade it"
                )
            due = self._due(remote, machine, is_this)
            files = remote.files() if due else {}
            for done, name in enumerate(due, 1):
                self._take_record(remote, machine, name, files)
                self._progress(done, len(due))
        except (PlaceUnavailable, UnreadableStore) as error:
            self.failures.append(Failure(ARCHIVE, f"{remote.name} was not all pulled: {error}"))

    def _due(self, remote: RemoteMachine, machine: Machine, is_this: bool) -> list[RecordName]:
        """Each session's latest record, unless it was taken before or is of a session of ours."""
        homes = [home_folder(self._env.archive_dir, home) for home in self._env.homes]
        ours = {session_key(one) for home in homes for one in _sessions_in(home)} if is_this else ()
        taken = {
            record
            for found in _sessions_in(machine.path)
            if found.manifest.origin
            and all(is_stored(member, found.folder) for member in found.manifest.members)
            for record in found.manifest.origin.records
        }
        records = remote.records().values()
        latest = [name for names in records for name in names if name.number == names[-1].number]
        due = [name for name in latest if name.key not in ours and name.sha256 not in taken]
        self.unchanged += len(latest) - len(due)
        return due

    def _take_record(
        self, remote: RemoteMachine, machine: Machine, name: RecordName, files: Listing
    ) -> None:
        subject = remote.record_path(name)
        try:
            record = b"".join(_at_most(LARGEST_RECORD, remote.place, subject))
            if hashlib.sha256(record).hexdigest() != name.sha256:
                raise UnreadableStore("it does not match its hash")
            manifest = decode_manifest("its manifest", record)
            check_manifest(manifest, files)
            uid = escape_id(f"{manifest.agent}:{manifest.id}")
            subject = f"{uid} of {remote.name}"
            folder = Path(AgentArchive(machine.path / manifest.agent).folder(manifest.id))
            with session_lock(self._env.archive_dir, folder):
                earlier = self._earlier(folder)
                try:
                    sizes = _download(remote, manifest, files, earlier, folder)
                    _merge(earlier, manifest, name, folder)
                finally:
                    clean_up(folder)
        except (UnreadableStore, DataBusy) as error:
            self.failures.append(Failure(ARCHIVE, one_line(f"{subject} was refused: {error}")))
        else:
            self.sessions.append(SyncedSession(uid, remote.name, len(sizes), sum(sizes)))

    def _earlier(self, folder: Path) -> Manifest | None:
        try:
            return load_manifest(folder)
        except DamagedManifest:
            os.rename(folder, aside := f"{folder}{SET_ASIDE}{os.urandom(3).hex()}")
            self.warnings.append(f"a manifest was damaged and is pulled afresh; the old: {aside}")
            return None


def _sessions_in(folder: Path) -> Iterator[Archived]:
    for agent in AGENTS:
        yield from (s for s in AgentArchive(folder / agent.name).find() if isinstance(s, Archived))


def _at_most(size: int, place: Place, name: str) -> Iterator[bytes]:
    for chunk in place.read(name):
        if (size := size - len(chunk)) < 0:
            raise UnreadableStore("it is larger than it can be")
        yield chunk


def _download(
    remote: RemoteMachine,
    manifest: Manifest,
    files: Listing,
    earlier: Manifest | None,
    folder: Path,
) -> list[int]:
    """Fetch and check the files that the folder lacks. Returns their sizes."""
    members = earlier.members if earlier else ()
    held = {(member.blob, member.size) for member in members if is_stored(member, str(folder))}
    sizes, incoming = [], folder / _INCOMING
    for member in manifest.members:
        if (member.blob, member.size) in held:
            continue
        sizes.append(size := files[member.blob] or 0)
        with replacing(incoming) as packed:
            packed.writelines(_at_most(size, remote.place, remote.file_path(member.blob)))
        check_blob(incoming, member)
        try:
            os.replace(incoming, folder / member.blob)
        except OSError as error:
            raise unwritable(str(folder), error) from error
    check_content(manifest, files, folder)
    return sizes


def _merge(earlier: Manifest | None, pushed: Manifest, name: RecordName, folder: Path) -> None:
    """Add the pushed copies, keeping each earlier one that holds something more."""
    was = (earlier and earlier.origin) or Origin()
    now = pushed.origin if pushed.origin and (pushed.origin.remote or not was.remote) else was
    merged = replace(pushed, origin=replace(now, records=was.records))
    copies = earlier.copies if earlier else ()
    for copy in sorted(pushed.copies, key=lambda copy: copy.number):
        new = _detached(copy, max((old.number for old in copies), default=0) + 1, folder)
        others = tuple(old for old in copies if contents_of(old) != contents_of(new))
        copies = tuple(copies_to_keep(folder, replace(merged, copies=others), new))
        commit(folder, replace(merged, copies=copies))  # only then can the next be compared to it
    taken = replace(now, records=(*was.records, name.sha256))
    commit(folder, replace(merged, copies=copies, origin=taken))


def _detached(copy: Copy, number: int, folder: Path) -> Copy:
    """Its root becomes one that never exists, so that it leads to no file of this machine."""
    title = copy.session.title
    return replace(
        copy,
        number=number,
        root=str(folder / _NO_STORE),
        session=replace(copy.session, title=title and one_line(mask(title))),
        files=tuple(_as_stored(member, folder) for member in copy.files),
    )


def _as_stored(member: Member, folder: Path) -> Member:
    with suppress(OSError):
        return replace(member, packed_size=os.path.getsize(folder / member.blob))
    return member
