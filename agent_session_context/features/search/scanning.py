"""Searches sessions that the index lacks, by putting some of their passages into one in memory."""

from collections.abc import Iterable, Sequence

from agent_session_context.features.search.hits import holds_term
from agent_session_context.features.search.index import IndexWriter, PassageRow, SearchIndex
from agent_session_context.features.search.passage_reader import PassageReader
from agent_session_context.features.search.passages import (
    ReadState,
    masked_text,
    raw_text,
)
from agent_session_context.features.search.prefilter import may_hold
from agent_session_context.features.search.ranking import MOST_RANKED, ScopedIndex
from agent_session_context.features.search.request import SearchRequest
from agent_session_context.model.session import Session
from agent_session_context.retrieval.query import Term
from agent_session_context.retrieval.tokens import lowered, unmarked
from agent_session_context.sessions.catalog import CatalogEntry, noting_failure
from agent_session_context.sessions.family import walk

_BYTES_PER_PASSAGE = 4000  # for sessions that are ruled out unread
_SAMPLE = 4 << 20  # characters, which take about a second


class Scan:
    """Collects the passages that hold a term.

    Once a term has as many as can be ranked, it counts only in dialogue with a second term.
    """

    def __init__(self, request: SearchRequest, terms: Sequence[Term], index: SearchIndex) -> None:
        self._request = request
        self._index = index
        self._budget = dict.fromkeys(terms, MOST_RANKED)
        self._probes = {term: max(term.roots, key=len) for term in terms}
        self._sessions: list[int] = []
        self._skipped = self._skipped_sessions = 0

    def run(self, entries: Iterable[CatalogEntry]) -> ScopedIndex:
        """Scan the entries, given newest first."""
        failures = self._request.failures
        with IndexWriter(self._index) as writer:
            for entry, session in self._request.opened(entries):
                if not self._budget and len(self._probes) == 1:
                    break
                with noting_failure(entry.agent, failures):
                    if not self._may_match(session):
                        self._skipped += entry.size // _BYTES_PER_PASSAGE
                        self._skipped_sessions += 1
                        continue
                    for member in walk(session, failures):
                        with member:
                            self._scan(writer, entry, PassageReader(member))
        return ScopedIndex(self._index, self._sessions, self._skipped, self._skipped_sessions)

    def _may_match(self, session: Session) -> bool:
        """Beyond ASCII, a word has too many spellings to look for in the file's bytes."""
        if not self._request.query.isascii() or self._is_in_title(session):
            return True
        return may_hold(session, [self._probes[term] for term in self._budget or self._probes])

    def _is_in_title(self, session: Session) -> bool:
        title = lowered(unmarked(session.title or ""))
        return any(probe in title for probe in self._probes.values())

    def _scan(self, writer: IndexWriter, entry: CatalogEntry, reader: PassageReader) -> None:
        key = writer.new_session(entry.uid, reader.session)
        needs_start = self._is_in_title(reader.session)  # which a title's hit cites
        for location, part, echo in reader:
            wanted = not echo and location.role in self._request.roles
            is_dialogue = location.position is not None
            if wanted and (self._matches(raw_text(part), is_dialogue=is_dialogue) or needs_start):
                writer.add_passage(key, PassageRow.of(location, masked_text(part)))
                needs_start = False
            else:
                self._skipped += 1
        writer.finish_session(key, reader.session, reader.state, stamp="")
        self._sessions.append(key)
        if reader.state.damaged:
            self._request.damaged.add(reader.session.uid)

    def _matches(self, recorded: str, *, is_dialogue: bool) -> bool:
        text = unmarked(recorded)
        plain = lowered(text)
        probed = [term for term, probe in self._probes.items() if probe in plain]
        held = [term for term in probed if term in self._budget and holds_term(text, plain, term)]
        for term in held:
            self._budget[term] -= 1
            if not self._budget[term]:
                del self._budget[term]
        return bool(held) or (is_dialogue and len(probed) > 1)


def sample(
    request: SearchRequest, entries: Iterable[CatalogEntry], index: SearchIndex
) -> ScopedIndex:
    """Index the newest of these sessions whatever they say, to learn how their words are spelt."""
    keys, room = [], _SAMPLE
    with IndexWriter(index) as writer:
        for entry, session in request.opened(entries):
            keys.append(key := writer.new_session(entry.uid, session))
            writer.finish_session(key, session, ReadState(), stamp="")
            with next(walk(session, request.failures)) as main:
                for location, part, echo in PassageReader(main):
                    text = "" if echo else masked_text(part)
                    writer.add_passage(key, PassageRow.of(location, text))
                    if (room := room - len(text)) <= 0:
                        return ScopedIndex(index, keys)
    return ScopedIndex(index, keys)
