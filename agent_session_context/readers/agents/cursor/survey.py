"""A first look through a state's JSON messages, for the prompts that they still hold."""

from collections.abc import Sequence

from agent_session_context.readers.agents.cursor.records import STORED, Block, Stored
from agent_session_context.readers.agents.cursor.state import State, Turn
from agent_session_context.readers.agents.cursor.words import QUERY, queries_in


class Survey:
    """What must be known before reading, since the turns that compaction dropped come first."""

    def __init__(self, state: State) -> None:
        self.queries: list[str] = []
        self.leading_replies: set[int] = set()
        """The hashes of the replies before the first prompt: the end of a turn that was cut."""
        self.is_whole = True
        """False if a message before the first prompt is damaged, and so may have been one."""
        for data in map(state.fetch, state.message_ids):
            if self.queries and QUERY.encode() not in (data or b""):
                continue
            stored = STORED.decode(data or b"")
            if stored is None:
                self.is_whole = self.is_whole and bool(self.queries)
            elif stored.role == "assistant" and not self.queries:
                self.leading_replies.update(hash(block.text) for block in blocks_in(stored))
            elif (query := query_of(stored)) is not None:
                self.queries.append(query)

    def turns_before(self, turns: Sequence[Turn]) -> int:
        """How many turns precede the first JSON prompt. Any other surplus is a later turn's."""
        surplus = max(0, len(turns) - len(self.queries))
        if not (self.queries and turns):
            return surplus
        starts = (*range(surplus, -1, -1), *range(surplus + 1, len(turns)))
        return next((n for n in starts if turns[n].text.strip() == self.queries[0]), surplus)


def first_prompt(state: State) -> str | None:
    """The first prompt, at the cost of a few blobs."""
    if typed := next((turn.text for turn in state.turns() if turn.text.strip()), None):
        return typed
    messages = (STORED.decode(state.fetch(blob_id) or b"") for blob_id in state.message_ids)
    return next(filter(None, (query_of(stored) for stored in messages if stored)), None)


def query_of(stored: Stored) -> str | None:
    """What the person typed, if the message is a prompt."""
    is_prompt = stored.role == "user" and not stored.options.is_summary
    return next(iter(queries_in(blocks_in(stored))), None) if is_prompt else None


def blocks_in(stored: Stored) -> list[Block]:
    """The message's blocks; none if its content is plain text."""
    return stored.content if isinstance(stored.content, list) else []
