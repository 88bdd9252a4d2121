"""Which sessions the index has not caught up with."""

from collections.abc import Iterable, Mapping

from agent_session_context.features.search.index import Stored
from agent_session_context.readers.storage.folders import archived_place
from agent_session_context.sessions.catalog import CatalogEntry
from agent_session_context.sessions.changes import fingerprint

Family = Mapping[str, Stored]


def stale_entries(
    entries: Iterable[CatalogEntry], families: Mapping[str, Family]
) -> list[CatalogEntry]:
    """The entries that are new or have changed, in the same order."""
    return [entry for entry in entries if not _is_current(entry, families.get(entry.uid, {}))]


def bytes_behind(entry: CatalogEntry, families: Mapping[str, Family]) -> int:
    """About how much must be indexed to catch up with an entry."""
    stored = families.get(entry.uid, {}).get(entry.uid)
    return abs(entry.size - (stored.size or 0)) if stored else entry.size


def _is_current(entry: CatalogEntry, family: Family) -> bool:
    root = family.get(entry.uid)
    if root is None or root.stamp != fingerprint(entry) or not _is_read_at(entry, root):
        return False
    return all(member.stamp is not None for member in family.values())


def _is_read_at(entry: CatalogEntry, root: Stored) -> bool:
    """Whether the path in the index is a copy's, or an archived one that still outdoes it."""
    paths = [str(copy.path) for copy in entry.copies]
    if root.path in paths:
        return True
    place = archived_place(root.path)
    return place is not None and str(place.original) in paths and place.outdoes_original
