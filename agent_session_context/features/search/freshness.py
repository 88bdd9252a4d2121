"""Which sessions there are, and which of them the index has not caught up with."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from agent_session_context.features.search.index import Index, Stored
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import archived_place, file_stamp
from agent_session_context.sessions.catalog import Catalog, files_of

Family = Mapping[str, Stored]

_MAYBE_LIVE = 5  # the newest sessions, which can gain a subagent without changing themselves


def list_entries(catalog: Catalog) -> list[Entry]:
    """Each session once, newest first. Of several copies, the largest is taken."""
    by_size = sorted(catalog.entries(), key=lambda entry: (entry.size, entry.modified))
    largest = {entry.uid: entry for entry in by_size}
    return sorted(largest.values(), key=lambda entry: entry.modified, reverse=True)


def stale_entries(
    entries: Iterable[Entry], index: Index, families: Mapping[str, Family]
) -> list[Entry]:
    """The entries, given newest first, that are new or have changed."""
    stale = []
    for rank, entry in enumerate(entries):
        family = families.get(uid := entry.uid, {})
        root = family.get(uid)
        if (
            root is None
            or _has_changed(entry, root, family)
            or (rank < _MAYBE_LIVE and _has_new_files(index, root))
        ):
            stale.append(entry)
    return stale


def bytes_behind(entry: Entry, families: Mapping[str, Family]) -> int:
    """About how much must be indexed to catch up with an entry."""
    stored = families.get(entry.uid, {}).get(entry.uid)
    return abs(entry.size - (stored.size or 0)) if stored else entry.size


def _has_changed(entry: Entry, root: Stored, family: Family) -> bool:
    if (root.modified, root.size) != (entry.modified, entry.size) or not _is_read_at(entry, root):
        return True
    return len(family) > 1 and any(
        member.modified is None
        or (
            member.path != root.path
            and file_stamp(Path(member.path)) != (member.modified, member.size)
        )
        for member in family.values()
    )


def _is_read_at(entry: Entry, root: Stored) -> bool:
    """Whether the path in the index is the entry's, or that of a copy which still outdoes it."""
    if root.path == str(entry.path):
        return True
    place = archived_place(root.path)
    return place is not None and place.original == entry.path and place.outdoes_original


def _has_new_files(index: Index, root: Stored) -> bool:
    return len(files_of(index.session(root.id))) != root.files
