"""Ranked search: the index for what it has caught up with, and a scan for the rest.

Upkeep, the scan and vectors are imported where they are used, since many searches need none.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import islice

from agent_session_context.features.search.freshness import Family, stale_entries
from agent_session_context.features.search.hits import fetch_texts, make_hit
from agent_session_context.features.search.index import (
    DAMAGE,
    Index,
    index_path,
    reading_index,
    writing_index,
)
from agent_session_context.features.search.ranking import (
    MOST_RANKED,
    Candidate,
    Ranker,
    Source,
    best_first,
)
from agent_session_context.features.search.request import Request
from agent_session_context.features.search.snippets import cut_snippet, find_terms
from agent_session_context.features.search.values import SearchHit
from agent_session_context.model.errors import UnreadableStore
from agent_session_context.model.session import Session
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.retrieval.embedder import Embedder
from agent_session_context.retrieval.fusion import fuse
from agent_session_context.retrieval.query import Term
from agent_session_context.sessions.catalog import noting_failure
from agent_session_context.system.errors import DataBusy, DataUnwritable
from agent_session_context.text.wording import counted

_LOCK_WAIT = 1.0
_BACKLOG = "they are not indexed yet; `agent-session-context index` makes searches faster"
_BUSY = "another process is writing the index"
_UNWRITABLE = "the index cannot be written here"
_UNUSABLE = "the index cannot be read"


class RankedSearch:
    """Finds the best passages for a query's terms."""

    def __init__(self, request: Request, terms: Sequence[Term], embedder: Embedder | None) -> None:
        self._request = request
        self._terms = terms
        self._embedder = embedder
        self._path = index_path(request.env)
        self._why_scanned = _BACKLOG
        self.used_meaning = False

    def hits(self) -> list[SearchHit]:
        """Best first. No state of the index makes it fail."""
        for afresh in (False, True):
            try:
                return self._with_index(afresh=afresh)
            except DAMAGE:
                continue
            except (UnreadableStore, DataBusy, DataUnwritable):
                break
        self._why_scanned = _UNUSABLE
        return self._search(None, {}, {entry.uid for entry in self._request.entries})

    def _with_index(self, *, afresh: bool) -> list[SearchHit]:
        entries = self._request.entries
        if not afresh:
            with reading_index(self._path) as index:
                families = index.families() if index else {}
                if not entries or (index and self._is_current(index, families)):
                    return self._search(index, families, set())
        behind = self._catch_up(afresh=afresh)
        with reading_index(self._path) as index:
            families = index.families() if index else {}
            if behind is None:
                stale = stale_entries(entries, families) if index else entries
                behind = {entry.uid for entry in stale}
            return self._search(index, families, behind)

    def _is_current(self, index: Index, families: Mapping[str, Family]) -> bool:
        if stale_entries(self._request.entries, families):
            return False
        if self._embedder is None:
            return True
        from agent_session_context.features.search import vectors

        return not vectors.backlog(index, self._embedder)

    def _catch_up(self, *, afresh: bool) -> set[str] | None:
        """The uids that the index still lacks, or None if it could not be written."""
        from agent_session_context.features.search import upkeep

        request = self._request
        try:
            check_data_path(self._path, request.env)
            with writing_index(self._path, _LOCK_WAIT, afresh=afresh) as index:
                if afresh:
                    request.warnings.append(upkeep.REBUILT)
                behind = upkeep.catch_up(index, request.entries, request.failures)
                if self._embedder:
                    upkeep.embed_a_few(index, self._embedder)
                return behind
        except DataBusy:
            self._why_scanned = _BUSY
        except DataUnwritable:
            self._why_scanned = _UNWRITABLE
        return None

    def _search(
        self, index: Index | None, families: Mapping[str, Family], behind: set[str]
    ) -> list[SearchHit]:
        request = self._request
        sources = [self._indexed(index, families, behind)] if index else []
        with ExitStack() as stack:
            if behind:
                from agent_session_context.features.search.scan import Scan

                memory = stack.enter_context(closing(Index.in_memory()))
                entries = [entry for entry in request.entries if entry.uid in behind]
                sources.append(Scan(request, self._terms, memory).run(entries))
            ranker = Ranker(sources, request.roles)
            scores = ranker.scores(self._terms)
            if index and self._embedder:
                scores = fuse(scores, self._cosines(sources[0], self._embedder))
            hits = list(islice(self._hits(sources, best_first(scores)), request.most))
        if behind:
            scanned = counted(len(behind), "session")
            request.warnings.append(f"scanned {scanned} directly, because {self._why_scanned}")
        if ranker.capped and len(hits) != request.most:
            request.warnings.append(
                f"only {MOST_RANKED:,} passages are ranked for a common word; --exact finds all"
            )
        return hits

    def _indexed(self, index: Index, families: Mapping[str, Family], behind: set[str]) -> Source:
        """The index, for the sessions that are still listed, are asked for, and are current."""
        request = self._request
        is_narrowed = request.selection.project is not None or request.selection.since
        keys = []
        for entry in request.entries:
            family = families.get(uid := entry.uid, {})
            if uid in behind or uid not in family or family[uid].stamp is None:
                continue
            if is_narrowed and not request.admits_indexed(entry, index.session(family[uid].id)):
                continue
            request.searched[uid] = family[uid].path
            for member in family.values():
                if member.stamp is not None:
                    keys.append(member.id)
                if member.damaged:
                    request.damaged.add(member.uid)
        return Source(index, keys)

    def _cosines(self, source: Source, embedder: Embedder) -> dict[Candidate, float]:
        from agent_session_context.features.search import vectors

        request = self._request
        if waiting := vectors.backlog(source.index, embedder):
            request.warnings.append(
                f"{counted(len(waiting), 'message')} can be found by keyword only, until "
                "`agent-session-context index` has embedded them"
            )
        cosines = vectors.cosines(source, request.roles, embedder, request.query)
        self.used_meaning = bool(cosines)
        return cosines

    def _hits(self, sources: Sequence[Source], ranked: list[Candidate]) -> Iterator[SearchHit]:
        """A page at a time, so that a session is opened once for all its hits on the page."""
        size = self._request.most or len(ranked) or 1
        for start in range(0, len(ranked), size):
            page = ranked[start : start + size]
            by_session: dict[tuple[int, int], list[Candidate]] = {}
            for candidate in page:
                by_session.setdefault((candidate.source, candidate.session), []).append(candidate)
            made: dict[Candidate, SearchHit] = {}
            for (source, key), candidates in by_session.items():
                made.update(self._hits_in(sources[source].index, key, candidates))
            yield from (made[candidate] for candidate in page if candidate in made)

    def _hits_in(
        self, index: Index, key: int, candidates: list[Candidate]
    ) -> Iterator[tuple[Candidate, SearchHit]]:
        session, notes = index.session(key), index.notes(key)
        wanted = {candidate: index.passage(candidate.passage)[1:] for candidate in candidates}
        with noting_failure(session.agent, self._request.failures):
            texts = fetch_texts(session, wanted.values())
            if len(texts) < len(wanted) and (copy := self._archived(session)):
                session, texts = copy, fetch_texts(copy, wanted.values())
            for candidate, (place, _) in wanted.items():
                if (text := texts.get(place)) is not None:
                    snippet = cut_snippet(text, find_terms(text, self._terms))
                    undone = notes.was_undone(place)
                    yield candidate, make_hit(session, place, snippet, undone=undone)

    def _archived(self, session: Session) -> Session | None:
        """The copy of a session that was damaged, after indexing, with its time and size intact."""
        request = self._request
        same = (entry for entry in request.entries if entry.uid == session.uid)
        archived = (entry for entry in same if any(copy.archive for copy in entry.copies))
        return next((found for _, found in request.opened(archived) if found.archived), None)
