"""Substring search. It reads the sessions themselves, since an index of words would miss some."""

from collections.abc import Iterator
from datetime import timedelta

from agent_session_context.features.search.hits import Snippet, cut_snippet, find_text, make_hit
from agent_session_context.features.search.passages import (
    Passage,
    PassageLocation,
    PassageReader,
    masked_text,
    raw_text,
)
from agent_session_context.features.search.prefilter import may_hold, unmasked_substring
from agent_session_context.features.search.request import SearchRequest
from agent_session_context.features.search.values import SearchHit
from agent_session_context.model.session import Session
from agent_session_context.retrieval.tokens import lowered
from agent_session_context.sessions.catalog import CLOCK_SLACK, noting_failure
from agent_session_context.sessions.family import walk
from agent_session_context.system.calling_agent import uid_by_variables

_JUST_NOW = timedelta(minutes=10)


class ExactSearch:
    """Finds the newest passages that hold the query, in any case."""

    def __init__(self, request: SearchRequest) -> None:
        self._request = request
        self._needle = lowered(request.query)
        self._unmasked = unmasked_substring(self._needle)
        self._caller = uid_by_variables(request.env)

    def hits(self) -> list[SearchHit]:
        """Newest first. Sessions are read in that order, until the rest are too old to matter."""
        request = self._request
        hits: list[SearchHit] = []
        times_hold = request.env.clock is None
        for entry, session in request.opened(request.entries):
            latest = entry.modified + CLOCK_SLACK
            if session.updated_at and session.updated_at.timestamp() > latest:
                times_hold = False
            if times_hold and len(hits) == request.most and latest < _by_time(hits[-1])[0]:
                break
            with noting_failure(session.agent, request.failures):
                if may_hold(session, [self._needle]):
                    hits += self._in_family(session)
            if request.most:
                hits = sorted(hits, key=_by_time, reverse=True)[: request.most]
        return sorted(hits, key=_by_time, reverse=True)

    def _in_family(self, root: Session) -> Iterator[SearchHit]:
        for member in walk(root, self._request.failures):
            with member:
                reader = PassageReader(member)
                found = list(self._in_session(reader, is_caller=root.uid == self._caller))
                if reader.state.damaged:
                    self._request.damaged.add(member.session.uid)
                for location, snippet in found:
                    undone = reader.state.was_undone(location)
                    yield make_hit(member.session, location, snippet, undone=undone)

    def _in_session(
        self, reader: PassageReader, *, is_caller: bool
    ) -> Iterator[tuple[PassageLocation, Snippet]]:
        for passage in reader:
            if passage.location.role not in self._request.roles:
                continue
            if passage.echo and (is_caller or self._is_from_just_now(passage)):
                continue
            if self._unmasked in lowered(raw_text(passage.part)):
                text = masked_text(passage.part)
                if matches := find_text(lowered(text), self._needle):
                    yield passage.location, cut_snippet(text, matches)

    def _is_from_just_now(self, passage: Passage) -> bool:
        """A search that comes through MCP has no variable to say whose it is."""
        at = passage.location.at
        return at is not None and at > (self._request.env.now() - _JUST_NOW).timestamp()


def _by_time(hit: SearchHit) -> tuple[float, object]:
    return hit.at.timestamp() if hit.at else 0.0, hit.source_refs
