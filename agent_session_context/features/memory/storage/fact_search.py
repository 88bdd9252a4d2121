"""Ranks facts for a query by keywords and by meaning, reading a bounded number of rows."""

import json
import math
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from itertools import accumulate

from agent_session_context.features.memory.storage.fact_reader import (
    HAS_EVIDENCE,
    EvidenceFilter,
    FactReader,
    stored_states,
    weight_of,
)
from agent_session_context.features.memory.storage.schema import GLOBAL
from agent_session_context.features.memory.values import FactHit, Kind, State
from agent_session_context.retrieval.embedder import Embedder, closeness, packed
from agent_session_context.retrieval.fusion import fuse
from agent_session_context.retrieval.query import Term, parse_query
from agent_session_context.retrieval.tokens import TOKENIZER

_IN_SCOPE = f"""(:project IS NULL OR project IN (:project, :global))
    AND state IN (SELECT value FROM json_each(:states))
    AND (:kinds = '[]' OR kind IN (SELECT value FROM json_each(:kinds))) AND {HAS_EVIDENCE}"""
_MOST_TERMS = 48
_MOST_MATCHES = 6000
_MOST_COMMON_TERMS = 4
_CONTEXT_WEIGHT = 0.5
_SHORTLIST = 200
_MOST_EMBEDDED = 1000  # by one search; about three seconds

# The stemmer cannot join these: a question asks "what did it break?", and its answer says "broke".
# Forms that more often mean something else, such as "left", "bit" and "led", are not here.
_IRREGULAR_VERBS = """
    become became, begin began begun, bind bound, break broke broken, bring brought, build built,
    buy bought, catch caught, choose chose chosen, come came, deal dealt, draw drew drawn,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, find found,
    fly flew flown, forbid forbade forbidden, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lose lost, make made, mean meant,
    meet met, override overrode overridden, overwrite overwrote overwritten, pay paid,
    rebuild rebuilt, rerun reran, rewrite rewrote rewritten, run ran, say said, see saw seen,
    sell sold, send sent, show shown, shrink shrank shrunk, sleep slept, speak spoke spoken,
    spend spent, spin spun, stand stood, stick stuck, take took taken, teach taught, tell told,
    think thought, throw threw thrown, understand understood, undo undid undone, wake woke woken,
    win won, write wrote written
"""
_FORMS = {form: verb.split() for verb in _IRREGULAR_VERBS.split(",") for form in verb.split()}


SearchScope = Mapping[str, str | float | None]


def scope_of(
    project: str | None, kinds: Collection[Kind], states: Collection[State], sources: EvidenceFilter
) -> SearchScope:
    """The parameters of `_IN_SCOPE`."""
    return {
        "project": project,
        "global": GLOBAL,
        "states": json.dumps(list(stored_states(states))),
        "kinds": json.dumps(list(kinds)),
        **sources.parameters(),
    }


def ranked(
    reader: FactReader,
    query: str,
    scope: SearchScope,
    cosines: Mapping[int, float],
    most: int | None,
) -> Iterator[FactHit]:
    """The hits, best first, loaded as they are asked for. Few more than `most` are ranked."""
    connection = reader.connection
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
    weighted = [(relevance[row["number"]] * weight_of(row, reader.now), row) for row in rows]
    for score, row in sorted(weighted, key=lambda pair: (-pair[0], pair[1]["id"])):
        yield FactHit(reader.fact(row), float(f"{score:.4g}"), round(shares[row["number"]], 3))


def embed_new(
    connection: sqlite3.Connection, embedder: Embedder, scope: SearchScope
) -> dict[int, bytes]:
    """Vectors for the newest facts that have none."""
    query = f"""SELECT number, text FROM facts LEFT JOIN vectors ON fact = number AND model = :model
        WHERE fact IS NULL AND {_IN_SCOPE} ORDER BY number DESC LIMIT {_MOST_EMBEDDED}"""
    rows = connection.execute(query, {**scope, "model": embedder.name}).fetchall()
    return {fact: packed(embedder.embed(text)[:1]) for fact, text in rows}


def store_vectors(
    connection: sqlite3.Connection, embedder: Embedder, vectors: dict[int, bytes]
) -> None:
    """Store vectors, for those of their facts that are still there."""
    statement = "REPLACE INTO vectors SELECT number, ?, ? FROM facts WHERE number = ?"
    connection.executemany(statement, [(embedder.name, v, fact) for fact, v in vectors.items()])


def cosines(
    connection: sqlite3.Connection,
    embedder: Embedder,
    scope: SearchScope,
    query: str,
    fresh: dict[int, bytes],
) -> dict[int, float]:
    """How close each fact with a stored or `fresh` vector is to the query."""
    statement = f"""SELECT fact, vector FROM vectors JOIN facts ON number = fact
        WHERE model = :model AND {_IN_SCOPE}"""
    rows = connection.execute(statement, {**scope, "model": embedder.name})
    vectors = {row["fact"]: row["vector"] for row in rows} | fresh
    scores = closeness(list(vectors.values()), embedder.embed(query)[0])
    return dict(zip(vectors, scores, strict=True))


def _count(connection: sqlite3.Connection, term: Term) -> int:
    """How many facts hold the term. Counting stops once it is plain that the term is common."""
    query = "SELECT count(*) FROM (SELECT 1 FROM words(?) LIMIT ?)"
    return int(connection.execute(query, (_in_any_form(term), _MOST_MATCHES + 1)).fetchone()[0])


def _keyword_scores(
    connection: sqlite3.Connection,
    counts: Mapping[Term, int],
    scope: SearchScope,
    depth: int | None,
) -> dict[int, float]:
    """BM25 over the rarest terms. Common ones cost most and tell least, so they come second."""
    present = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
    totals = accumulate(counts[term] for term in present)
    rare = [term for term, total in zip(present, totals, strict=True) if total <= _MOST_MATCHES]
    query = f"""SELECT number, -bm25(words, 1.0, {_CONTEXT_WEIGHT})
        FROM words CROSS JOIN facts ON number = words.rowid
        WHERE words MATCH :terms AND {_IN_SCOPE} ORDER BY words.rowid DESC LIMIT :most"""

    def scored(terms: list[Term]) -> dict[int, float]:
        any_term = " OR ".join(map(_in_any_form, terms))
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
            anywhere = (_in_any_form(term), _CONTEXT_WEIGHT)
            in_text = (f"text : {_in_any_form(term)}", 1 - _CONTEXT_WEIGHT)
            for expression, credit in (anywhere, in_text):
                for (fact,) in few.execute("SELECT rowid FROM words(?)", (expression,)):
                    shares[fact] += credit * rarity[term] / whole
    return shares


def _in_any_form(term: Term) -> str:
    """An FTS5 expression for the term, which matches the other forms of an irregular verb too."""
    forms = _FORMS.get(term.text.lower()) or _FORMS.get(" ".join(term.stems))
    return f"({' OR '.join(forms)})" if forms else term.expression
