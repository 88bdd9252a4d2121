"""What a vault is about: facts, the sessions behind them, and the entities that join them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.storage.event_reader import (
    EventReader,
    event_ref,
    without_copies,
)
from agent_session_context.features.memory.text_matching import is_named, short_name
from agent_session_context.features.memory.values import CURRENT, Fact
from agent_session_context.model.references import SourceRef
from agent_session_context.system.configuration import user_settings

_WORD = re.compile(r"\w+")


class Entity(NamedTuple):
    """A file, command or other thing in one project; "" for one that only a global fact names."""

    project: str
    kind: str
    name: str


class Event(NamedTuple):
    """What became of an entity, and where that is recorded."""

    at: float | None
    status: str
    ref: SourceRef


@dataclass(slots=True)
class Graph:
    """Everything that gets a note."""

    facts: list[Fact]
    events: defaultdict[Entity, list[Event]] = field(default_factory=lambda: defaultdict(list))
    named: dict[str, list[Entity]] = field(default_factory=dict)
    """By fact id, the entities that the fact names."""


def read_graph(memory: Memory, *, all_projects: bool) -> Graph:
    """Rejected facts are left out, and so are the commands that no fact names."""
    facts = memory.facts(states=(*CURRENT, "superseded"), all_projects=all_projects)
    graph = Graph(sorted(facts, key=lambda fact: fact.id))
    settings = user_settings(memory.env)
    aliases = settings.entities.aliases if settings else {}
    mains = {other.lower(): main for main, others in aliases.items() for other in others}
    spellings: defaultdict[str, set[tuple[str, Entity]]] = defaultdict(set)
    with memory.database.reading() as connection:
        rows = EventReader(connection).of_project(None if all_projects else memory.project)
        for row in without_copies(rows):
            name = row["name"]
            entity = Entity(row["project"], row["kind"], mains.get(name.lower(), name))
            if entity not in graph.events:
                for spelling in (entity.name, *aliases.get(entity.name, ())):
                    spellings[_longest_word(spelling)].add((spelling, entity))
            graph.events[entity].append(Event(row["at"], row["status"], event_ref(row)))
    patterns = settings.entities.patterns if settings else {}
    for fact in graph.facts:
        graph.named[fact.id] = sorted({*_named_by(fact, spellings), *_own_kinds(fact, patterns)})
    named = {entity for entities in graph.named.values() for entity in entities}
    kept = named | {entity for entity in graph.events if entity.kind != "command"}
    graph.events = defaultdict(list, {entity: graph.events[entity] for entity in sorted(kept)})
    return graph


def _longest_word(name: str) -> str:
    return max(_WORD.findall(short_name(name).lower()), key=len, default="")


def _named_by(fact: Fact, spellings: Mapping[str, set[tuple[str, Entity]]]) -> Iterator[Entity]:
    for word in set(_WORD.findall(fact.text.lower())):
        for spelling, entity in spellings.get(word, ()):
            # A bare command such as `make` or `test` is also an everyday word.
            is_vague = entity.kind == "command" and " " not in spelling and fact.text != spelling
            wanted = f"`{spelling}`" if is_vague else spelling
            if fact.project in (None, entity.project) and is_named(wanted, fact.text):
                yield entity


def _own_kinds(fact: Fact, patterns: Mapping[str, str]) -> Iterator[Entity]:
    for kind, pattern in patterns.items():
        for found in re.finditer(pattern, fact.text):
            if found[0]:
                yield Entity(fact.project or "", kind, found[0])
