"""Ranks facts for a query, reading a bounded number of rows however many there are."""

import json
import math
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from itertools import accumulate

from agent_session_context.features.memory.retrieval.word_forms import in_any_form
from agent_session_context.features.memory.storage.records import (
    FROM_SOURCES,
    Records,
    Sources,
    stored_states,
    weight_of,
)
from agent_session_context.features.memory.storage.schema import GLOBAL
from agent_session_context.features.memory.values import FactHit, Kind, State
from agent_session_context.retrieval.fusion import fuse
from agent_session_context.retrieval.query import Term, parse_query
from agent_session_context.retrieval.tokens import TOKENIZER

IN_SCOPE = f"""(:project IS NULL OR project IN (:project, :global))
    AND state IN (SELECT value FROM json_each(:states))
    AND (:kinds = '[]' OR kind IN (SELECT value FROM json_each(:kinds))) AND {FROM_SOURCES}"""
_MOST_TERMS = 48
_MOST_MATCHES = 6000
_MOST_COMMON_TERMS = 4
_CONTEXT_WEIGHT = 0.5
_SHORTLIST = 200

Scope = Mapping[str, str | float | None]


def scope_of(
    project: str | None, kinds: Collection[Kind], states: Collection[State], sources: Sources
) -> Scope:
    """The parameters of `IN_SCOPE`."""
    return {
        "project": project,
        "global": GLOBAL,
        "states": json.dumps(list(stored_states(states))),
        "kinds": json.dumps(list(kinds)),
        **sources.parameters(),
    }


def ranked(
    records: Records, query: str, scope: Scope, cosines: Mapping[int, float], most: int | None
) -> Iterator[FactHit]:
    """The hits, best first, loaded as they are asked for. Few more than `most` are ranked."""
    connection = records.connection
    counts = {term: _count(connection, term) for term in parse_query(query)[:_MOST_TERMS]}
    depth = max(_SHORTLIST, 2 * most) if most else None
    scores = _keyword_scores(connection, counts, scope, depth)
    if cosines:
        scores = fuse(scores, cosines)
    shortlist = sorted(scores, key=scores.__getitem__, reverse=True)[:depth]
    shares = _shares(connection, counts, shortlist)
    statement = "SELECT * FROM facts WHERE number IN (SELECT value FROM json_each(?))"
    rows = connection.execute(statement, (json.dumps(shortlist),)).fetchall()
    # In a sentence, holding more of the query says more than BM25's regard for length does.
    relevance = {fact: scores[fact] * (1 + shares[fact]) for fact in shortlist}
    weighted = [(relevance[row["number"]] * weight_of(row, records.now), row) for row in rows]
    for score, row in sorted(weighted, key=lambda pair: (-pair[0], pair[1]["id"])):
        yield FactHit(records.fact(row), float(f"{score:.4g}"), round(shares[row["number"]], 3))


def _count(connection: sqlite3.Connection, term: Term) -> int:
    """How many facts hold the term. Counting stops once it is plain that the term is common."""
    query = "SELECT count(*) FROM (SELECT 1 FROM words(?) LIMIT ?)"
    return int(connection.execute(query, (in_any_form(term), _MOST_MATCHES + 1)).fetchone()[0])


def _keyword_scores(
    connection: sqlite3.Connection, counts: Mapping[Term, int], scope: Scope, depth: int | None
) -> dict[int, float]:
    """BM25 over the rarest terms. Common ones cost most and tell least, so they come second."""
    present = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
    totals = accumulate(counts[term] for term in present)
    rare = [term for term, total in zip(present, totals, strict=True) if total <= _MOST_MATCHES]
    query = f"""SELECT number, -bm25(words, 1.0, {_CONTEXT_WEIGHT})
        FROM words CROSS JOIN facts ON number = words.rowid
        WHERE words MATCH :terms AND {IN_SCOPE} ORDER BY words.rowid DESC LIMIT :most"""

    def scored(terms: list[Term]) -> dict[int, float]:
        any_term = " OR ".join(map(in_any_form, terms))
        parameters = {**scope, "terms": any_term, "most": _MOST_MATCHES if depth else -1}
        return dict(map(tuple, connection.execute(query, parameters))) if terms else {}

    if depth is None:
        return scored(present)
    scores = scored(rare)
    if len(scores) < depth and rare != present:
        scores |= scored(present[: len(rare) + _MOST_COMMON_TERMS])
    return scores


def _shares(
    connection: sqlite3.Connection, counts: Mapping[Term, int], facts: list[int]
) -> dict[int, float]:
    """The shortlist gets an index of its own, in which even a common term is quick to look up."""
    total = connection.execute("SELECT count(*) FROM words_docsize").fetchone()[0]
    rarity = {
        term: math.log(1 + (total + 1) / (1 + (total if count > _MOST_MATCHES else count)))
        for term, count in counts.items()
    }
    whole = sum(rarity.values())
    shares = dict.fromkeys(facts, 0.0)
    query = "SELECT rowid, text, context FROM words WHERE rowid IN (SELECT value FROM json_each(?))"
    rows = connection.execute(query, (json.dumps(facts),))
    with closing(sqlite3.connect(":memory:")) as few:
        few.execute(f"CREATE VIRTUAL TABLE words USING fts5(text, context, tokenize='{TOKENIZER}')")
        few.executemany("INSERT INTO words (rowid, text, context) VALUES (?, ?, ?)", rows)
        for term in filter(counts.__getitem__, counts):
            anywhere = (in_any_form(term), _CONTEXT_WEIGHT)
            in_text = (f"text : {in_any_form(term)}", 1 - _CONTEXT_WEIGHT)
            for expression, credit in (anywhere, in_text):
                for (fact,) in few.execute("SELECT rowid FROM words(?)", (expression,)):
                    shares[fact] += credit * rarity[term] / whole
    return shares
