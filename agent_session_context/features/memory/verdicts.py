"""Manual changes to facts, and who may make them. Each is logged with what it replaced."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, get_args

from agent_session_context.features.memory.storage.fact_reader import FactReader, verdict_of
from agent_session_context.features.memory.storage.fact_writer import (
    EvidenceRow,
    FactWriter,
    fact_key,
)
from agent_session_context.features.memory.storage.schema import GLOBAL, key_of
from agent_session_context.features.memory.values import (
    PERSON,
    UNKNOWN_AGENT,
    Actor,
    InvalidFact,
    Kind,
    Origin,
    Verb,
    Verdict,
)
from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.references import SourceRef
from agent_session_context.system.calling_agent import marked_agents, named_by_variables
from agent_session_context.system.environment import Environment
from agent_session_context.text import marker
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import find_secrets, mask

_LONGEST_TEXT = 1000
_ADDED_EVENT = "event"
_DEFERRAL = 7 * 86_400
_FLAG_IT = "put it up for review with `memory flag ID REASON`"
_NOT_ENDED = {"successor": None, "ended_at": None}


def checked_text(text: str) -> str:
    """A fact's text on one line. Raises InvalidFact if it may not be remembered."""
    line = " ".join(storable(text).split())
    if not any(map(str.isalnum, line)):
        raise InvalidFact("the text has no words; say what is to be remembered")
    if len(line) > _LONGEST_TEXT:
        raise InvalidFact(
            f"the text has {len(line):,} characters and a fact may have {_LONGEST_TEXT:,}; "
            "split it into several facts"
        )
    if secrets := find_secrets(text) or find_secrets(line):
        raise InvalidFact(f"the text holds a secret ({secrets[0].kind}); leave that out")
    if marker.is_marked(line):
        raise InvalidFact("the text holds this program's own output, which is never remembered")
    return line


def actor_in_shell(env: Environment, *, has_terminal: bool) -> Actor:
    """An agent, if one's variables are set and there is no terminal; else the person."""
    if has_terminal:
        return PERSON
    try:
        if named := named_by_variables(env):
            return Actor(named.agent, named.uid)
    except AgentContextError:  # the variables disagree about which agent it is
        return UNKNOWN_AGENT
    return next(map(Actor, marked_agents(env)), PERSON)


def require_person(actor: Actor, act: str, instead: str = _FLAG_IT) -> None:
    """Raises InvalidFact if the actor is an agent, which may only add notes and flag facts."""
    if actor.agent:
        raise InvalidFact(
            f"only the user can {act}, and this call comes from {actor.agent}; "
            f"{instead}, or ask the user to run this in a terminal"
        )


class Reviewer:
    """Applies one actor's verdicts within a transaction."""

    def __init__(self, writer: FactWriter, reader: FactReader, actor: Actor) -> None:
        self._writer = writer
        self._reader = reader
        self._actor = actor
        self._origin: Origin = "agent" if actor.agent else "manual"
        self._now = reader.now

    def add(self, project: str, kind: Kind, text: str, refs: Sequence[SourceRef]) -> str:
        """Add a fact, or evidence to the one that says the same. Returns its id."""
        writer, actor = self._writer, self._actor
        if kind not in get_args(Kind):
            raise InvalidFact(f'"{kind}" is no kind of fact; use {", ".join(get_args(Kind))}')
        if kind == "rule" or project == GLOBAL:
            require_person(actor, "add a rule or a global fact", "add a note to this project")
        key = fact_key(project, kind, text := checked_text(text))
        if writer.is_forgotten(key):
            require_person(actor, "bring back a fact that was forgotten", "leave it")
            writer.remove_tombstone(key)
        fact = writer.find(key) or writer.create(key, project, kind, text)
        event = key_of(key, actor, "" if actor.agent else self._now)
        uid = actor.session_uid
        plain = EvidenceRow(event, self._origin, text, self._now, uid, uid, actor.agent)
        cited = [
            plain._replace(session=r.session_uid, message=r.message_index, part=r.part_index)
            for r in refs
        ]
        row = writer.row(fact)
        if writer.cite(fact, cited or [plain]):
            revives = not actor.agent and row["standing"] in ("rejected", "superseded")
            changes = {"standing": "active", **_NOT_ENDED} if revives else {}
            self._apply(row, "add", changes, {_ADDED_EVENT: event})
        return str(row["id"])

    def confirm(self, row: sqlite3.Row) -> None:
        """An agent's confirmation is logged, and changes nothing."""
        missing = self._reader.missing_files(row)
        files = [file for file in json.loads(row["files"]) if file not in missing]
        changes = {"standing": "confirmed", "confirmed_at": self._now, "flag": None, "files": files}
        self._apply(row, "confirm", {} if self._actor.agent else changes | _NOT_ENDED)

    def reject(self, row: sqlite3.Row) -> None:
        require_person(self._actor, "reject a fact")
        self._apply(row, "reject", {"standing": "rejected", "flag": None, **_NOT_ENDED})

    def defer(self, row: sqlite3.Row) -> None:
        require_person(self._actor, "keep a fact out of review", "leave it")
        self._apply(row, "defer", {"deferred_until": self._now + _DEFERRAL})

    def flag(self, row: sqlite3.Row, reason: str) -> None:
        reason = " ".join(mask(storable(reason)).split())[:_LONGEST_TEXT]
        self._apply(row, "flag", {"flag": reason or "no reason was given"})

    def seen(self, row: sqlite3.Row) -> None:
        self._apply(row, "seen", {})

    def edit(self, row: sqlite3.Row, text: str) -> None:
        """The words now count as typed by hand, whoever first said them."""
        require_person(self._actor, "reword a fact")
        changes = {"text": checked_text(text), "edited_as": self._origin, "flag": None}
        self._apply(row, "edit", {**changes, "files": []})

    def promote(self, row: sqlite3.Row) -> None:
        require_person(self._actor, "make a fact global")
        self._apply(row, "promote", {"project": GLOBAL, "files": []})

    def supersede(self, row: sqlite3.Row, successor: sqlite3.Row) -> None:
        require_person(self._actor, "end a fact")
        if row["id"] == successor["id"]:
            raise InvalidFact("a fact cannot replace itself; give the old id, then the new one")
        if successor["standing"] in ("rejected", "superseded"):
            raise InvalidFact(f"{successor['id']} is {successor['state']}; confirm it first")
        ended = {"successor": successor["id"], "ended_at": self._now}
        self._apply(row, "supersede", {"standing": "superseded", "flag": None, **ended})

    def undo(self, fact_id: str | None) -> Verdict:
        """Take back the latest verdict, on one fact or on any. An agent undoes only its own."""
        if (verdict := self._reader.verdict_to_undo(fact_id)) is None:
            raise InvalidFact("there is nothing to undo")
        if verdict["verb"] == "forget":
            raise InvalidFact(
                "the last verdict was `forget`, which erased the text and cannot be undone; "
                "give a fact's id to undo an earlier verdict"
            )
        if verdict["actor"] != str(self._actor):
            require_person(self._actor, "undo somebody else's verdict")
        row = self._writer.row(verdict["fact"])
        earlier = json.loads(verdict["earlier"])
        if added := earlier.pop(_ADDED_EVENT, None):
            self._writer.withdraw(row["number"], added)
        self._set(row, earlier)
        if verdict["verb"] in ("edit", "promote"):
            self._drop_key(row, {**row, **earlier})
        return verdict_of(self._writer.mark_undone(verdict["number"]))

    def _apply(
        self,
        row: sqlite3.Row,
        verb: Verb,
        changes: dict[str, Any],
        noted: dict[str, str] | None = None,
    ) -> None:
        values = {**row, "files": json.loads(row["files"])}
        earlier = {column: values[column] for column in changes} | (noted or {})
        self._writer.log_verdict(row["id"], verb, str(self._actor), self._now, earlier)
        self._set(row, changes)

    def _set(self, row: sqlite3.Row, changes: dict[str, Any]) -> None:
        if is_restated := "text" in changes or "project" in changes:
            self._claim_key(row["number"], _key({**row, **changes}))
        self._writer.update(row["number"], changes, is_restated=is_restated)

    def _claim_key(self, fact: int, key: str) -> None:
        if (owner := self._writer.find(key)) and owner != fact:
            twin = self._writer.row(owner)["id"]
            raise InvalidFact(f"{twin} says that already; supersede this fact with it")
        self._writer.add_keys(fact, [key])

    def _drop_key(self, row: sqlite3.Row, restored: dict[str, Any]) -> None:
        """A wording that was undone must not draw later statements to this fact."""
        if (key := _key(dict(row))) != _key(restored) and not key.startswith(row["id"]):
            self._writer.remove_key(key)


def _key(fact: dict[str, Any]) -> str:
    return fact_key(fact["project"], fact["kind"], fact["text"])
