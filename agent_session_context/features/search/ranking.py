"""Scores passages with BM25, adding the context of their neighbours and their session."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from agent_session_context.features.search.index import SearchIndex
from agent_session_context.features.search.values import SearchRole
from agent_session_context.retrieval.query import Term

MOST_RANKED = 2000
"""The most passages that one term contributes. A commoner term contributes the latest."""

# By distance, a word's weight in the messages nearby: answers seldom repeat their questions.
_NEIGHBOURS = {1: 0.7, 2: 0.5, -1: 0.5, -2: 0.35}
_SECOND_MENTION = 0.5
_WHOLE_SESSION = 0.6
_SATURATION = 1.2  # BM25's k1
_SIDE_BY_SIDE = 0.3
# Tools repeat a word by the hundred, where a person who says it means it.
_ROLE_WEIGHTS = {"user": 1.0, "assistant": 1.0, "tool_call": 0.8, "tool_result": 0.7}
# BM25 favours the shortest text, but "yes, do that" is seldom what is looked for.
_LENGTHS = (80, 400)
_LENGTH_POWER = 0.25
_COVERAGE_POWER = 0.2
_LEAST_FTS_WEIGHT = 1e-6


@dataclass(frozen=True, slots=True)
class ScopedIndex:
    """An index, and the keys of the sessions in it that are to be searched."""

    index: SearchIndex
    sessions: Sequence[int]
    skipped_passages: int = 0
    skipped_sessions: int = 0
    """How many passages, and how many whole sessions, a scan left out for holding no term."""


class Candidate(NamedTuple):
    """A passage, with all that ranking needs to know of it."""

    source: int
    passage: int
    session: int
    position: int | None
    role: SearchRole
    length: int
    at: float | None


CANDIDATE_COLUMNS = "p.id, p.session, p.position, p.role, p.length, p.at"
IN_SCOPE = """+p.session IN (SELECT value FROM json_each(:sessions))
    AND p.role IN (SELECT value FROM json_each(:roles))"""
_MATCHES = f"""SELECT {CANDIDATE_COLUMNS}, -bm25(words)
    FROM words CROSS JOIN passages p ON p.id = words.rowid WHERE words MATCH :term AND {IN_SCOPE}"""
_LATEST = f"{_MATCHES} ORDER BY words.rowid DESC LIMIT {MOST_RANKED}"
_AMONG = f"{_MATCHES} AND +words.rowid IN (SELECT value FROM json_each(:among))"

Scores = dict[Candidate, float]


def scope_of(source: ScopedIndex, roles: Collection[SearchRole]) -> dict[str, str]:
    """The parameters of `IN_SCOPE`."""
    return {"sessions": json.dumps(source.sessions), "roles": json.dumps(list(roles))}


class Ranker:
    """Scores each term separately, so that several indexes can share its document frequency."""

    def __init__(self, sources: Sequence[ScopedIndex], roles: Collection[SearchRole]) -> None:
        self._sources = sources
        self._scopes = [scope_of(source, roles) for source in sources]
        self._sizes = [source.index.rows_written() for source in sources]
        self._total = sum(self._sizes) + sum(source.skipped_passages for source in sources)
        self._sessions = sum(len(s.sessions) + s.skipped_sessions for s in sources)
        self._counts: dict[Term, list[int]] = {}
        self.capped = False
        """Whether the query was too common for all its passages to be ranked."""

    def scores(self, terms: Sequence[Term]) -> Scores:
        """A score for each passage that holds a term. Context adds to it, but never makes a hit."""
        by_term: dict[Term, Scores] = {}
        scores: Scores = {}
        for term in sorted(terms, key=self._idf, reverse=True):
            by_term[term] = self._matches(term, scores)
            scores |= dict.fromkeys(by_term[term], 0.0)
        covered = dict(scores)
        for term, own in by_term.items():
            idf, by_session = self._idf(term), self._session_scores(term, own)
            for candidate, score in _in_context(own, scores):
                scores[candidate] += score
                covered[candidate] += idf
            for candidate in scores if by_session else ():
                scores[candidate] += by_session.get((candidate.source, candidate.session), 0.0)
        for first, second in pairwise(terms):
            if both := by_term[first].keys() & by_term[second].keys():
                pair = Term(f"{first.text} {second.text}", first.stems + second.stems)
                for candidate, score in self._matches(pair, both, only=True).items():
                    scores[candidate] += _SIDE_BY_SIDE * score
        return {
            candidate: score * covered[candidate] ** _COVERAGE_POWER * _prior(candidate)
            for candidate, score in scores.items()
        }

    def _idf(self, term: Term) -> float:
        if term not in self._counts:
            query = "SELECT count(*) FROM words WHERE words MATCH ?"
            self._counts[term] = [s.index.count(query, term.expression) for s in self._sources]
        return math.log(1 + _odds(sum(self._counts[term]), self._total))

    def _session_scores(self, term: Term, own: Scores) -> dict[tuple[int, int], float]:
        """BM25 again, with each session as one document. Very common words are left out."""
        if sum(self._counts[term]) > MOST_RANKED:
            return {}
        mentions = Counter((found.source, found.session) for found in own)
        weight = _WHOLE_SESSION * math.log(1 + _odds(len(mentions), self._sessions))
        return {
            session: weight * count * (_SATURATION + 1) / (count + _SATURATION)
            for session, count in mentions.items()
        }

    def _matches(self, term: Term, known: Collection[Candidate], *, only: bool = False) -> Scores:
        """The term's score in the latest passages that hold it, and in all `known` ones that do."""
        idf = self._idf(term)
        scores: Scores = {}
        for number, count in enumerate(self._counts[term]):
            if not count:
                continue
            execute = self._sources[number].index.connection.execute
            parameters = {**self._scopes[number], "term": term.expression}
            rows = [] if only else execute(_LATEST, parameters).fetchall()
            among = [candidate.passage for candidate in known if candidate.source == number]
            is_cut = len(rows) == MOST_RANKED
            self.capped = self.capped or is_cut
            if among and (only or is_cut):
                rows += execute(_AMONG, {**parameters, "among": json.dumps(among)})
            # FTS5's own weight knows one index only, and is nil for a word in half of its rows.
            fts_idf = max(math.log(_odds(count, self._sizes[number])), _LEAST_FTS_WEIGHT)
            scores |= {Candidate(number, *row[:-1]): row[-1] * idf / fts_idf for row in rows}
        return scores


def best_first(scores: Scores) -> list[Candidate]:
    """By score, and newest first where that is equal."""
    return sorted(scores, key=lambda found: (scores[found], found.at or 0.0), reverse=True)


def _odds(count: int, total: int) -> float:
    return (max(total - count, 0) + 0.5) / (count + 0.5)


def _in_context(own: Scores, candidates: Scores) -> Iterator[tuple[Candidate, float]]:
    """One term's score for each candidate that holds it, or is next to one that does."""
    nearby: dict[tuple[int, int, int | None], float] = {}
    for found, score in own.items():
        if found.position is not None:
            for distance, weight in _NEIGHBOURS.items():
                neighbour = (found.source, found.session, found.position + distance)
                nearby[neighbour] = max(nearby.get(neighbour, 0.0), weight * score)
    for candidate in candidates:
        here = own.get(candidate, 0.0)
        beside = nearby.get((candidate.source, candidate.session, candidate.position), 0.0)
        if here or beside:
            yield candidate, max(here, beside) + _SECOND_MENTION * min(here, beside)


def _prior(candidate: Candidate) -> float:
    shortest, enough = _LENGTHS
    substance = min(max(candidate.length, shortest), enough) / enough
    return _ROLE_WEIGHTS.get(candidate.role, 1.0) * math.pow(substance, _LENGTH_POWER)
