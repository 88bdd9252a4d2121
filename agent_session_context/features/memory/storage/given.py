"""The log of which facts each session was given."""

from collections.abc import Iterable

from agent_session_context.features.memory.storage.database import Database


class Given:
    """A session is not given a fact twice, and its agent's repetition of one is never learned."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, session_uid: str, fact_ids: Iterable[str]) -> None:
        """Note that the session now has these facts. Raises DataUnwritable or DataBusy."""
        now = self._database.env.now().timestamp()
        statement = "REPLACE INTO given SELECT ?, number, ?, 1 FROM facts WHERE id = ?"
        with self._database.writing() as ledger:
            for fact_id in fact_ids:
                ledger.execute(statement, (session_uid, now, fact_id))

    def in_context(self, session_uid: str) -> set[str]:
        """The ids of the facts that the session was given since it last compacted."""
        query = "SELECT id FROM given JOIN facts ON number = fact WHERE session = ? AND in_context"
        with self._database.reading() as connection:
            return {row[0] for row in connection.execute(query, (session_uid,))}

    def compacted(self, session_uid: str) -> None:
        """Note that the session has lost what it was given, so that it may have it again."""
        with self._database.writing() as ledger:
            ledger.execute("UPDATE given SET in_context = 0 WHERE session = ?", (session_uid,))
