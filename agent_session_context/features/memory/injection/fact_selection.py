"""Selects the facts for an injection, best first."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.injection.topic import Topic
from agent_session_context.features.memory.injection.values import (
    InjectionItem,
    InjectionRequest,
    ItemGroup,
    Section,
)
from agent_session_context.features.memory.storage.fact_reader import FactReader
from agent_session_context.features.memory.text_matching import RepeatIndex, is_named, short_name
from agent_session_context.features.memory.values import HOLDING, Fact
from agent_session_context.text import marker

RELEVANCE_FLOOR = 0.3
_MOST_HITS = 20
_MOST_COMMANDS = 6
_RULES_AT_A_PROMPT = 20
_SHORTEST_LINE = 64  # bytes, which bounds how many rules could fit
_SECTIONS: dict[str, Section] = {"rule": "rules", "command": "commands"}


class _Candidate(NamedTuple):
    fact: Fact
    why: str


class FactSelection:
    """Rules, which hold for any task; facts about the topic; and with no task, the commands."""

    def __init__(self, memory: Memory, request: InjectionRequest, instructions: list[str]) -> None:
        self._memory = memory
        self._request = request
        self._said = RepeatIndex((sentence, True) for sentence in instructions)
        self._instructions = "\n".join(instructions)
        self._handled: set[str] = set()
        if request.unasked and request.session_uid:
            self._handled = memory.given.in_context(request.session_uid)
        self.unlisted = 0
        """How many rules were not even loaded."""

    def groups(self, topic: Topic) -> Iterator[ItemGroup]:
        """Each fact once, without those that the session already knows."""
        relevant = self._relevant(topic)
        for fact, why in [*relevant, *self._rules(relevant), *self._commands()]:
            if fact.id not in self._handled and not self._is_known(fact):
                group = [fact, *self._conflicting(fact)]
                self._handled.update(member.id for member in group)
                self._said.add(fact.text, True)
                yield ItemGroup(tuple(self._item(member, group, why) for member in group))

    def _relevant(self, topic: Topic) -> list[_Candidate]:
        scored: list[tuple[bool, float, _Candidate]] = []
        by_name = " ".join(map(short_name, topic.identifiers))
        for query in filter(None, dict.fromkeys([*topic.queries, by_name])):
            for hit in self._memory.search(query, states=HOLDING, limit=_MOST_HITS):
                named = next((n for n in topic.identifiers if is_named(n, hit.fact.text)), None)
                if named or (query in topic.queries and hit.share >= RELEVANCE_FLOOR):
                    match = f"names {named}" if named else f"matches {hit.share:.0%} of the query"
                    why = f"score {hit.score:.3g}, weight {hit.fact.weight:g}, {match}"
                    scored.append((bool(named), hit.score, _Candidate(hit.fact, why)))
        scored.sort(key=lambda entry: entry[:2], reverse=True)
        return [candidate for *_, candidate in scored]

    def _rules(self, relevant: list[_Candidate]) -> list[_Candidate]:
        is_follow_up = self._request.is_follow_up
        most = _RULES_AT_A_PROMPT if is_follow_up else self._request.room // _SHORTEST_LINE + 1
        rules = self._memory.facts(kinds=["rule"], states=HOLDING, limit=most)
        if len(rules) == most and not is_follow_up:
            loaded = {
                fact.id for fact in (*rules, *(c.fact for c in relevant)) if fact.kind == "rule"
            }
            self.unlisted = max(0, self._count_rules() - len(loaded))
        rules.sort(key=lambda rule: (rule.state != "confirmed", -rule.weight))
        return [_Candidate(rule, f"weight {rule.weight:g}, a rule for any task") for rule in rules]

    def _count_rules(self) -> int:
        with self._memory.database.reading() as connection:
            return FactReader(connection, self._memory.env).count_rules(self._memory.project)

    def _commands(self) -> list[_Candidate]:
        if self._request.task or self._request.resumed:
            return []
        found = self._memory.facts(kinds=["command"], states=HOLDING, limit=_MOST_COMMANDS)
        return [_Candidate(f, f"weight {f.weight:g}, ran in {f.sessions} sessions") for f in found]

    def _is_known(self, fact: Fact) -> bool:
        request = self._request
        is_own = request.unasked and any(
            e.session_uid == request.session_uid for e in fact.evidence
        )
        # After a compaction, the recovery note has the person's words, and not the rest.
        if is_own and (request.is_follow_up or fact.origin == "user"):
            return True
        if fact.kind == "command":
            return f"`{fact.text}`" in self._instructions
        return bool(self._said.like(fact.text))

    def _conflicting(self, fact: Fact) -> list[Fact]:
        rivals = map(self._memory.get, fact.conflicts)
        in_scope = (self._memory.project, None)
        return [rival for rival in rivals if rival.state in HOLDING and rival.project in in_scope]

    def _item(self, fact: Fact, group: list[Fact], why: str) -> InjectionItem:
        is_mixed = any(member.kind != fact.kind for member in group)
        own = [e.source_ref for e in fact.evidence if e.source_ref and e.origin == fact.origin]
        return InjectionItem(
            "facts" if is_mixed else _SECTIONS.get(fact.kind, "facts"),
            marker.escape(fact.text),
            id=fact.id,
            kind=fact.kind,
            origin=fact.origin,
            at=fact.last_at,
            source_refs=tuple((own or fact.source_refs)[-1:]),
            conflicts=tuple(other.id for other in group if other is not fact),
            why=why if self._request.explain else None,
        )
