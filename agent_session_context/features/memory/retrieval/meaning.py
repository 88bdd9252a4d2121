"""Compares facts with a query by meaning, when the `semantic` extra and its model are there."""

import sqlite3

from agent_session_context.features.memory.retrieval.ranking import IN_SCOPE, Scope
from agent_session_context.retrieval.embedder import Embedder, closeness, packed

_MOST_EMBEDDED = 1000  # by one search; about three seconds


def embed_new(connection: sqlite3.Connection, embedder: Embedder, scope: Scope) -> dict[int, bytes]:
    """Vectors for the newest facts that have none."""
    query = f"""SELECT number, text FROM facts LEFT JOIN vectors ON fact = number AND model = :model
        WHERE fact IS NULL AND {IN_SCOPE} ORDER BY number DESC LIMIT {_MOST_EMBEDDED}"""
    rows = connection.execute(query, {**scope, "model": embedder.name}).fetchall()
    return {fact: packed(embedder.embed(text)[:1]) for fact, text in rows}


def keep(connection: sqlite3.Connection, embedder: Embedder, vectors: dict[int, bytes]) -> None:
    """Store vectors, for those of their facts that are still there."""
    statement = "REPLACE INTO vectors SELECT number, ?, ? FROM facts WHERE number = ?"
    connection.executemany(statement, [(embedder.name, v, fact) for fact, v in vectors.items()])


def cosines(
    connection: sqlite3.Connection,
    embedder: Embedder,
    scope: Scope,
    query: str,
    fresh: dict[int, bytes],
) -> dict[int, float]:
    """How close each fact with a stored or `fresh` vector is to the query."""
    statement = f"""SELECT fact, vector FROM vectors JOIN facts ON number = fact
        WHERE model = :model AND {IN_SCOPE}"""
    rows = connection.execute(statement, {**scope, "model": embedder.name})
    vectors = {row["fact"]: row["vector"] for row in rows} | fresh
    scores = closeness(list(vectors.values()), embedder.embed(query)[0])
    return dict(zip(vectors, scores, strict=True))
