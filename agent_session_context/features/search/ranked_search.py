"""Ranked search: the index for the sessions that it has, and a scan for the rest.

Modules that many searches do without are imported where they are used.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing

from agent_session_context.features.search.hits import (
    cut_snippet,
    fetch_texts,
    find_terms,
    make_hit,
    title_hit,
)
from agent_session_context.features.search.index import (
    DAMAGE,
    IndexedFamily,
    SearchIndex,
    index_path,
    reading_index,
    stale_entries,
    writing_index,
)
from agent_session_context.features.search.ranking import (
    Candidate,
    Ranker,
    ScopedIndex,
    Scores,
    best_first,
    per_session,
    uncrowded,
)
from agent_session_context.features.search.request import HITS_PER_SESSION, SearchRequest
from agent_session_context.features.search.values import Correction, SearchHit
from agent_session_context.model.errors import UnreadableStore
from agent_session_context.model.session import Session
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.retrieval.embedder import Embedder
from agent_session_context.retrieval.fusion import fuse
from agent_session_context.retrieval.query import Term
from agent_session_context.sessions.catalog import CatalogEntry, noting_failure
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.errors import DataBusy, DataUnwritable
from agent_session_context.text.wording import counted, first_few

_LOCK_WAIT = 1.0
_MOST_NAMED = 5
_BACKLOG = "they are not indexed yet; `agent-session-context index` makes searches faster"
_BUSY = "another process is writing the index"
_UNWRITABLE = "the index cannot be written here"
_UNUSABLE = "the index cannot be read"


class RankedSearch:
    """Finds the best passages for a query's terms."""

    def __init__(
        self, request: SearchRequest, terms: Sequence[Term], embedder: Embedder | None
    ) -> None:
        self._request = request
        self._terms = terms
        self._embedder = embedder
        self._path = index_path(request.env)
        self._why_scanned = _BACKLOG
        self.used_vectors = False
        self.corrections: list[Correction] = []

    def hits(self) -> list[list[SearchHit]]:
        """Best first, as `SearchRequest.first_of` groups them.

        A missing, busy or damaged index never makes it fail.
        """
        for rebuild in (False, True):
            try:
                return self._with_index(rebuild=rebuild)
            except DAMAGE:
                continue
            except (UnreadableStore, DataBusy, DataUnwritable):
                break
        self._why_scanned = _UNUSABLE
        return self._search(None, {}, {entry.uid for entry in self._request.entries})

    def _with_index(self, *, rebuild: bool) -> list[list[SearchHit]]:
        entries = self._request.entries
        if not rebuild:
            with reading_index(self._path) as index:
                families = index.families() if index else {}
                if not entries or (index and self._is_current(index, families)):
                    return self._search(index, families, set())
        behind = self._catch_up(rebuild=rebuild)
        with reading_index(self._path) as index:
            families = index.families() if index else {}
            if behind is None:
                stale = stale_entries(entries, families) if index else entries
                behind = {entry.uid for entry in stale}
            return self._search(index, families, behind)

    def _is_current(self, index: SearchIndex, families: Mapping[str, IndexedFamily]) -> bool:
        if stale_entries(self._request.entries, families):
            return False
        if self._embedder is None:
            return True
        from agent_session_context.features.search import vectors

        return not vectors.backlog(index, self._embedder)

    def _catch_up(self, *, rebuild: bool) -> set[str] | None:
        """The uids that the index still lacks, or None if it could not be written."""
        from agent_session_context.features.search import indexing

        request = self._request
        try:
            check_data_path(self._path, request.env)
            with writing_index(self._path, _LOCK_WAIT, rebuild=rebuild) as index:
                if rebuild:
                    request.warnings.append(indexing.REBUILT)
                behind = indexing.catch_up(index, request.entries, request.failures)
                if self._embedder:
                    indexing.embed_if_quick(index, self._embedder)
                return behind
        except DataBusy:
            self._why_scanned = _BUSY
        except DataUnwritable:
            self._why_scanned = _UNWRITABLE
        return None

    def _search(
        self, index: SearchIndex | None, families: Mapping[str, IndexedFamily], behind: set[str]
    ) -> list[list[SearchHit]]:
        request = self._request
        indexed = [self._indexed(index, families, behind)] if index else []
        unindexed = [entry for entry in request.entries if entry.uid in behind]
        with ExitStack() as stack:
            sources = indexed + self._scanned(unindexed, stack)
            ranker = Ranker(sources, request.roles)
            unknown = [term for term in self._terms if not ranker.is_known(term)]
            if unknown and self._respell(unknown, indexed, unindexed) and unindexed:
                sources = indexed + self._scanned(unindexed, stack)
                ranker = Ranker(sources, request.roles)
            scores = ranker.scores(self._terms, titles=request.wants_titles)
            if not request.by_session:
                scores = uncrowded(scores)
            if index and self._embedder:
                scores = fuse(scores, self._cosines(sources[0], self._embedder))
            in_order = self._by_session if request.by_session else self._hits
            hits = request.first_of(in_order(sources, scores))
        if behind:
            scanned = counted(len(behind), "session")
            request.warnings.append(f"scanned {scanned} directly, because {self._why_scanned}")
        if hits and (lacking := [t.text for t in unknown if t.is_word and t in self._terms]):
            listed = ", ".join(first_few([f'"{word}"' for word in lacking], _MOST_NAMED))
            request.warnings.append(f"no session that was searched holds {listed}")
        if ranker.capped and len(hits) != request.most:
            request.warnings.append(
                "only the best passages are ranked for a common word; --exact finds all"
            )
        return hits

    def _scanned(self, entries: Sequence[CatalogEntry], stack: ExitStack) -> list[ScopedIndex]:
        if not entries:
            return []
        from agent_session_context.features.search.scanning import Scan

        memory = stack.enter_context(closing(SearchIndex.in_memory()))
        return [Scan(self._request, self._terms, memory).run(entries)]

    def _respell(
        self, unknown: list[Term], indexed: list[ScopedIndex], unindexed: Sequence[CatalogEntry]
    ) -> bool:
        """Replace the terms that are misspelt, and say whether there were any."""
        from agent_session_context.features.search import spelling

        found = spelling.respelled(unknown, self._request, indexed, unindexed)
        self.corrections += (Correction(typed.text, meant.text) for typed, meant in found.items())
        terms = (found.get(term, term) for term in self._terms)
        self._terms = list({term.stems: term for term in terms}.values())
        return bool(found)

    def _indexed(
        self, index: SearchIndex, families: Mapping[str, IndexedFamily], behind: set[str]
    ) -> ScopedIndex:
        """The index, for the sessions that are still listed, are asked for, and are current."""
        request = self._request
        is_narrowed = request.selection != Selection(request.selection.agents)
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
        return ScopedIndex(index, keys)

    def _cosines(self, source: ScopedIndex, embedder: Embedder) -> dict[Candidate, float]:
        from agent_session_context.features.search import vectors

        request = self._request
        if waiting := vectors.backlog(source.index, embedder):
            request.warnings.append(
                f"{counted(len(waiting), 'message')} can be found by keyword only, until "
                "`agent-session-context index` has embedded them"
            )
        cosines = vectors.cosines(source, request.roles, embedder, request.query)
        self.used_vectors = bool(cosines)
        return cosines

    def _hits(self, sources: Sequence[ScopedIndex], scores: Scores) -> Iterator[SearchHit]:
        """A page at a time, so that a session is opened once for all its hits on the page."""
        ranked = best_first(scores)
        size = self._request.most or len(ranked) or 1
        for start in range(0, len(ranked), size):
            page = ranked[start : start + size]
            made: dict[Candidate, SearchHit] = {}
            for same in per_session(page):
                made.update(self._hits_in(sources[same[0].source].index, same))
            yield from (made[candidate] for candidate in page if candidate in made)

    def _by_session(self, sources: Sequence[ScopedIndex], scores: Scores) -> Iterator[SearchHit]:
        """Each session's best few, with the sessions in the order of their best."""
        for same in per_session(best_first(scores)):
            for _, hit in self._hits_in(sources[same[0].source].index, same[:HITS_PER_SESSION]):
                self._request.matches[hit.session_uid] = len(same)
                yield hit

    def _hits_in(
        self, index: SearchIndex, candidates: list[Candidate]
    ) -> Iterator[tuple[Candidate, SearchHit]]:
        key = candidates[0].session
        session, state = index.session(key), index.state(key)
        wanted = {candidate: index.passage(candidate.passage)[1:] for candidate in candidates}
        distinct = set(wanted.values())
        with noting_failure(session.agent, self._request.failures):
            texts = fetch_texts(session, distinct)
            if len(texts) < len(distinct) and (copy := self._archived(session)):
                session, texts = copy, fetch_texts(copy, distinct)
            for candidate, (location, _) in wanted.items():
                if (text := texts.get(location)) is None:
                    continue
                if candidate.role == "title":
                    matches = find_terms(session.title or "", self._terms)
                    yield candidate, title_hit(session, location, matches)
                else:
                    snippet = cut_snippet(text, find_terms(text, self._terms))
                    undone = state.was_undone(location)
                    yield candidate, make_hit(session, location, snippet, undone=undone)

    def _archived(self, session: Session) -> Session | None:
        """The archived copy, for a file that was damaged without changing its time or size."""
        request = self._request
        same = (entry for entry in request.entries if entry.uid == session.uid)
        archived = (entry for entry in same if any(copy.archive for copy in entry.copies))
        return next((found for _, found in request.opened(archived) if found.archived), None)
