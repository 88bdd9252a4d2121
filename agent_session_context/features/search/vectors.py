"""Stores an embedding for each passage of dialogue, and compares a query with them."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from agent_session_context.features.search.hits import fetch_texts
from agent_session_context.features.search.index import SearchIndex
from agent_session_context.features.search.ranking import (
    CANDIDATE_COLUMNS,
    IN_SCOPE,
    Candidate,
    ScopedIndex,
    Scores,
    scope_of,
)
from agent_session_context.features.search.values import SearchRole
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.retrieval.embedder import Embedder, closeness, packed
from agent_session_context.sessions.catalog import noting_failure
from agent_session_context.system.database import transaction

_BLOCK = 4096


class Unembedded(NamedTuple):
    """A passage of dialogue with no vector yet."""

    session: int
    passage: int
    length: int


def backlog(index: SearchIndex, embedder: Embedder) -> list[Unembedded]:
    """What is still to be embedded, session by session, the latest first."""
    query = """SELECT session, p.id, length FROM passages p
        JOIN sessions s ON s.id = session AND s.stamp NOT NULL
        LEFT JOIN vectors ON passage = p.id AND model = ?
        WHERE position NOT NULL AND passage IS NULL ORDER BY session DESC"""
    return [Unembedded(*row) for row in index.connection.execute(query, (embedder.name,))]


def embed_backlog(
    index: SearchIndex,
    embedder: Embedder,
    waiting: Sequence[Unembedded],
    progress: Progress = no_progress,
) -> None:
    """Embed these passages, committing after each session."""
    done = 0
    for key, group in groupby(waiting, lambda item: item.session):
        session = index.session(key)
        wanted = {item.passage: index.passage(item.passage)[1:] for item in group}
        # A session that cannot be read is reported by indexing, which comes first.
        with noting_failure(session.agent, []), transaction(index.connection):
            texts = fetch_texts(session, wanted.values())
            for passage, (location, _) in wanted.items():
                if location in texts:
                    chunks = packed(embedder.embed(texts[location]))
                    statement = "REPLACE INTO vectors VALUES (?, ?, ?)"
                    index.connection.execute(statement, (passage, embedder.name, chunks))
                done += 1
                progress(done, len(waiting))


def cosines(
    source: ScopedIndex, roles: Collection[SearchRole], embedder: Embedder, query: str
) -> Scores:
    """How close each embedded passage in the first source is to the query."""
    asked = embedder.embed(query)[0]
    statement = f"""SELECT {CANDIDATE_COLUMNS}, chunks FROM vectors
        CROSS JOIN passages p ON p.id = passage WHERE model = :model AND {IN_SCOPE}"""
    parameters = {**scope_of(source, roles), "model": embedder.name}
    cursor = source.index.connection.execute(statement, parameters)
    scores: Scores = {}
    while rows := cursor.fetchmany(_BLOCK):
        best = closeness([row[-1] for row in rows], asked)
        scores.update(zip((Candidate(0, *row[:-1]) for row in rows), best, strict=True))
    return scores
