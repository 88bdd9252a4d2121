"""Searches sessions that are not indexed, by indexing just their matching passages in memory."""

from collections.abc import Iterable, Sequence

from agent_session_context.features.search.index import Index
from agent_session_context.features.search.passages import masked_text, raw_text
from agent_session_context.features.search.prefilter import may_hold
from agent_session_context.features.search.ranking import MOST_RANKED, Source
from agent_session_context.features.search.reading import Reading
from agent_session_context.features.search.request import Request
from agent_session_context.features.search.snippets import holds_term
from agent_session_context.features.search.writer import Row, Writer
from agent_session_context.retrieval.query import Term
from agent_session_context.retrieval.tokens import folded
from agent_session_context.sessions.catalog import CatalogEntry, noting_failure
from agent_session_context.sessions.family import walk

_BYTES_PER_PASSAGE = 4000  # for sessions that are ruled out unread


class Scan:
    """Keeps the passages with a term in them, until each term has as many as can be ranked."""

    def __init__(self, request: Request, terms: Sequence[Term], index: Index) -> None:
        self._request = request
        self._index = index
        self._room = dict.fromkeys(terms, MOST_RANKED)
        self._probes = {term: max(term.roots, key=len) for term in terms}
        self._sessions: list[int] = []
        self._passed_over = self._sessions_passed_over = 0

    def run(self, entries: Iterable[CatalogEntry]) -> Source:
        """Scan the entries, given newest first."""
        failures = self._request.failures
        with Writer(self._index) as writer:
            for entry, session in self._request.opened(entries):
                if not self._probes:
                    break
                with noting_failure(entry.agent, failures):
                    if not may_hold(session, self._probes.values()):
                        self._passed_over += entry.size // _BYTES_PER_PASSAGE
                        self._sessions_passed_over += 1
                        continue
                    for member in walk(session, failures):
                        with member:
                            self._scan(writer, entry, Reading(member))
        return Source(self._index, self._sessions, self._passed_over, self._sessions_passed_over)

    def _scan(self, writer: Writer, entry: CatalogEntry, reading: Reading) -> None:
        key = writer.new_session(entry.uid, reading.session)
        for place, part, echo in reading:
            wanted = not echo and place.role in self._request.roles
            if wanted and self._matches(raw_text(part)):
                writer.add_passage(key, Row.of(place, masked_text(part)))
            else:
                self._passed_over += 1
        writer.finish_session(key, reading.session, reading.notes, stamp="")
        self._sessions.append(key)
        if reading.notes.damaged:
            self._request.damaged.add(reading.session.uid)

    def _matches(self, text: str) -> bool:
        plain = folded(text)
        probed = [term for term, probe in self._probes.items() if probe in plain]
        held = [term for term in probed if holds_term(text, plain, term)]
        for term in held:
            self._room[term] -= 1
            if not self._room[term]:
                del self._probes[term]
        return bool(held)
