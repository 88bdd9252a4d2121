"""Makes hits. Their text always comes from the session itself, so a hit is never dead."""

from collections.abc import Collection
from datetime import UTC, datetime

from agent_session_context.capture import Capture
from agent_session_context.extract.redaction import safe_path
from agent_session_context.features.search.passages import Place, checksum, masked_text
from agent_session_context.features.search.snippets import Snippet
from agent_session_context.features.search.values import SearchHit
from agent_session_context.model.messages import Message
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.readers.api import message_at

Wanted = tuple[Place, int]
"""A passage's place and checksum."""

_MOST_LOOKUPS = 50  # for more than these, one pass over the session is quicker


def make_hit(session: Session, place: Place, snippet: Snippet, *, undone: bool) -> SearchHit:
    """The hit for a passage."""
    return SearchHit(
        session_uid=session.uid,
        agent=session.agent,
        title=session.title,
        project_path=safe_path(session.project_path),
        at=session.updated_at if place.at is None else datetime.fromtimestamp(place.at, UTC),
        role=place.role,
        tool=place.tool,
        turn=place.turn,
        snippet=snippet.text,
        highlights=snippet.highlights,
        undone=undone,
        source_refs=(SourceRef(session.uid, place.message, place.part),),
    )


def fetch_texts(session: Session, wanted: Collection[Wanted]) -> dict[Place, str]:
    """The masked texts of those passages that are still as they were. Raises as a reader does."""
    texts: dict[Place, str] = {}

    def take(message: Message | None, place: Place, expected: int) -> None:
        if message and place.part <= len(message.parts):
            text = masked_text(message.parts[place.part - 1])
            if checksum(text) == expected:
                texts[place] = text

    if len(wanted) <= _MOST_LOOKUPS and all(place.offset is not None for place, _ in wanted):
        for place, expected in wanted:
            take(message_at(session, place.message, place.offset), place, expected)
    missing: dict[int, list[Wanted]] = {}
    for place, expected in wanted:
        if place not in texts:
            missing.setdefault(place.message, []).append((place, expected))
    for message in Capture(session) if missing else ():
        for place, expected in missing.pop(message.index, ()):
            take(message, place, expected)
        if not missing:
            break
    return texts
