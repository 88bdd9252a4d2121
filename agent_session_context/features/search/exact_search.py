"""Substring search. It reads the sessions themselves, since an index of words would miss some."""

from collections.abc import Iterator
from datetime import timedelta

from agent_session_context.features.search.hits import (
    Snippet,
    TermMatch,
    cut_snippet,
    find_text,
    make_hit,
    title_hit,
)
from agent_session_context.features.search.passage_reader import Passage, PassageReader
from agent_session_context.features.search.passages import (
    PassageLocation,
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

    def hits(self) -> list[list[SearchHit]]:
        """Newest first. Sessions are read in that order, until the rest are too old to matter."""
        request = self._request
        groups: list[list[SearchHit]] = []
        times_hold = request.env.clock is None
        for entry, session in request.opened(request.entries):
            latest = entry.modified + CLOCK_SLACK
            if session.updated_at and session.updated_at.timestamp() > latest:
                times_hold = False
            if times_hold and len(groups) == request.most and latest < _group_time(groups[-1])[0]:
                break
            with noting_failure(session.agent, request.failures):
                if self._in_title(session) or may_hold(session, [self._needle]):
                    groups += self._in_family(session)
            if request.most:
                groups = sorted(groups, key=_group_time, reverse=True)[: request.most]
        return sorted(groups, key=_group_time, reverse=True)

    def _in_family(self, root: Session) -> Iterator[list[SearchHit]]:
        request = self._request
        for member in walk(root, request.failures):
            with member:
                session, reader = member.session, PassageReader(member)
                found = list(self._in_session(reader, is_caller=root.uid == self._caller))
                if reader.state.damaged:
                    request.damaged.add(session.uid)
                hits = [
                    make_hit(session, location, snippet, undone=reader.state.was_undone(location))
                    for location, snippet in found
                ]
                if not hits and reader.first and (matches := self._in_title(session)):
                    hits = [title_hit(session, reader.first, matches)]
                request.matches[session.uid] = len(hits)
                yield from request.first_of(sorted(hits, key=_by_time, reverse=True))

    def _in_title(self, session: Session) -> list[TermMatch]:
        title = session.title if self._request.wants_titles else None
        return find_text(lowered(title or ""), self._needle)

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


def _group_time(hits: list[SearchHit]) -> tuple[float, object]:
    return _by_time(hits[0])


def _by_time(hit: SearchHit) -> tuple[float, object]:
    return hit.at.timestamp() if hit.at else 0.0, hit.source_refs
