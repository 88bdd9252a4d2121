"""Brings one session's folder up to date.

Files are named by their content and the manifest is replaced last, so whenever a run is killed,
the folder holds the old copy or the new one, whole.
"""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from agent_session_context.features.archive.folder import (
    SET_ASIDE,
    session_lock,
    strays,
    sweep,
    sync_folder,
)
from agent_session_context.features.archive.judging import Contender
from agent_session_context.features.archive.packing import not_in_store, pack
from agent_session_context.features.archive.sources import (
    Source,
    Sources,
    latest_copy,
    unchanged_members,
)
from agent_session_context.features.archive.values import CopiedSession, failure_of
from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.archived.layout import Archived
from agent_session_context.readers.archived.manifest import (
    BLOB_SUFFIX,
    MANIFEST,
    VERSION,
    Copy,
    DamagedManifest,
    Manifest,
    Member,
    encode_manifest,
    load_manifest,
)
from agent_session_context.readers.archived.virtual_paths import (
    DRAFT,
    DRAFT_MANIFEST,
    forget_mounts,
)
from agent_session_context.sessions.family import separate_subagent_ids
from agent_session_context.system.errors import DataBusy, unwritable
from agent_session_context.system.files import make_folder, replace_file


class Job(NamedTuple):
    """One session to keep."""

    sources: Sources
    changed: list[Source]
    archive: Path
    folder: Path
    now: datetime
    twins: frozenset[Path]
    """The other main files in the store that have its id. Each keeps a copy of its own."""
    has_subagents: bool
    """Whether it may have subagents that are sessions of their own."""

    @property
    def session(self) -> Session:
        return self.sources.original.session


class Outcome(NamedTuple):
    """What came of a job. With neither `copied` nor `failures`, nothing had changed."""

    copied: CopiedSession | None = None
    warnings: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()


def pending(sources: Sources, folder: Path) -> list[Source] | None:
    """The files that must be read again. None if even the manifest is up to date."""
    try:
        manifest = load_manifest(folder)
    except DamagedManifest:
        manifest = None
    last = latest_copy(sources, manifest.copies if manifest else ())
    unchanged = unchanged_members(sources, last, str(folder))
    changed = [source for source in sources.files if source.name not in unchanged]
    is_described = last and (last.stamp, last.session) == (sources.stamp, sources.description)
    return None if is_described and not changed else changed


def keep(job: Job) -> Outcome:
    """Copy what has changed. Raises DataUnwritable; any other failure costs only this session."""
    try:
        with session_lock(job.archive, job.folder):
            warnings = tuple(_set_aside(job))
            try:
                outcome = _update(job)
            finally:
                sweep(job.folder)
    except (SessionNotFound, UnreadableStore, DataBusy) as error:
        return Outcome(failures=(failure_of(job.session, error),))
    return outcome._replace(warnings=warnings + outcome.warnings)


def _update(job: Job) -> Outcome:
    sweep(job.folder)  # first too, since what a killed run left may be what fills the disk
    manifest = load_manifest(job.folder)
    copies = manifest.copies if manifest else ()
    last = latest_copy(job.sources, copies)
    unchanged = unchanged_members(job.sources, last, str(job.folder))
    members = [
        unchanged.get(source.name) or pack(source, job.session, job.folder)
        for source in job.sources.files
    ]
    new = _new_copy(job, members, copies)
    if last and _contents(last) == _contents(new):
        same = _as_later(last, new)
        _commit(job, [same if copy is last else copy for copy in copies])
        return Outcome()

    kept = _judged(job, new, copies)
    _commit(job, kept)
    fresh = [member for member in members if member.path not in unchanged]
    sizes = sum(member.size for member in fresh), sum(member.packed_size for member in fresh)
    lost = any(copy is last for copy in kept) or (last is None and len(kept) > len(job.twins) + 1)
    warnings = (_loss_warning(job.session, kept[0] is new),) if lost else ()
    return Outcome(CopiedSession(job.session.uid, len(fresh), *sizes), warnings)


def _new_copy(job: Job, members: list[Member], copies: tuple[Copy, ...]) -> Copy:
    earlier = [child for copy in copies for child in copy.subagents]
    children = separate_subagent_ids(job.session) if job.has_subagents else []
    return Copy(
        number=max((copy.number for copy in copies), default=0) + 1,
        archived_at=job.now,
        root=str(job.sources.root),
        path=job.sources.main,
        stamp=job.sources.stamp,
        session=job.sources.description,
        subagents=tuple(dict.fromkeys([*children, *earlier])),
        files=tuple(members),
    )


def _contents(copy: Copy) -> dict[str, str]:
    return {member.path: member.sha256 for member in copy.files}


def _as_later(last: Copy, new: Copy) -> Copy:
    """The same content with new times. A shared file that has gone takes no title with it."""
    described = msgspec.structs.replace(
        new.session,
        title=new.session.title or last.session.title,
        project_path=new.session.project_path or last.session.project_path,
    )
    return msgspec.structs.replace(new, number=last.number, session=described)


def _judged(job: Job, new: Copy, copies: tuple[Copy, ...]) -> list[Copy]:
    """The new copy and those that it does not supersede, fullest first; of equals, the older."""
    if not copies:
        return [new]
    draft = Archived(str(job.folder), _write(job, [new], DRAFT_MANIFEST))
    newcomer = Contender(new, draft.session(new, DRAFT))
    kept = [
        old
        for old in (Contender(copy, draft.session(copy)) for copy in copies)
        if Path(old.copy.root, old.copy.path) in job.twins
        or not newcomer.supersedes(old, job.folder)
    ]
    if not kept:
        return [new]
    ranked = sorted([*kept, newcomer], key=lambda one: (-one.fullness, one.copy.number))
    return [contender.copy for contender in ranked]


def _commit(job: Job, copies: list[Copy]) -> None:
    _write(job, copies, MANIFEST)
    sync_folder(job.folder)  # before the sweep deletes what the old manifest named


def _write(job: Job, copies: list[Copy], name: str) -> Manifest:
    manifest = Manifest(VERSION, job.session.agent, job.session.id, tuple(copies))
    replace_file(job.folder / name, encode_manifest(manifest))
    forget_mounts()
    return manifest


def _set_aside(job: Job) -> Iterator[str]:
    """Move out of the sweep's way whatever no manifest accounts for, unless the store has it."""
    aside = Path(f"{job.folder}{SET_ASIDE}{os.urandom(3).hex()}")
    try:
        try:
            found = strays(job.folder) if job.folder.is_dir() else []
        except DamagedManifest:
            os.rename(job.folder, aside)
            yield f"a manifest was damaged, so its session is copied afresh; the old files: {aside}"
            return
        blobs = [path for path in found if path.suffix == BLOB_SUFFIX]
        if only := not_in_store(blobs, job.sources.files, job.session):
            make_folder(aside)
            for blob in only:
                os.rename(blob, aside / blob.name)
            yield (
                f"{job.session.uid} had archived files that no manifest names, and that may hold "
                f"more than its store does; they are set aside in {aside}"
            )
    except OSError as error:
        raise unwritable(str(job.folder), error) from error


def _loss_warning(session: Session, new_is_fullest: bool) -> str:
    fuller = "new" if new_is_fullest else "earlier"
    return (
        f"{session.uid} has shrunk, or was damaged or rewritten, since it was archived; the "
        f"earlier copy is kept beside the new one, and the {fuller} one counts as the fuller"
    )
