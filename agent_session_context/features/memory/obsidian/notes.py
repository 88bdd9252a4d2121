"""The vault's notes. Nothing in them depends on the time of the export."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from agent_session_context.features.memory.obsidian.graph import Entity, Graph
from agent_session_context.features.memory.storage.schema import key_of, moment
from agent_session_context.features.memory.values import Fact
from agent_session_context.model.session import split_uid
from agent_session_context.text.escaping import escape_json, markdown_code, markdown_text

INDEX = "Memory"
_NOT_IN_A_NAME = re.compile(r"[\W_]+")
_LONGEST_NAME = 60  # bytes
_HASH_LENGTH = 8
_MOST_EVENTS = 100
# Obsidian's own comments and highlights, which other Markdown lacks.
_OBSIDIAN_MARKUP = re.compile(r"%(?=%)|=(?==)")


class Notes:
    """Iterate for each note's path, without `.md`, and its text."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._facts = {f.id: f"facts/{_name(f.text)} {_name(f.id)}" for f in graph.facts}
        self._naming: defaultdict[Entity, list[str]] = defaultdict(list)
        self._facts_of: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._entities_of: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for fact in graph.facts:
            for entity in graph.named[fact.id]:
                self._naming[entity].append(self._facts[fact.id])
            for uid in filter(None, (evidence.session_uid for evidence in fact.evidence)):
                self._facts_of[uid][self._facts[fact.id]] = None
        for entity, events in graph.events.items():
            for event in events:
                self._entities_of[event.ref.session_uid][_entity_path(entity)] = None
        self.sessions = sorted({*self._facts_of, *self._entities_of})

    def __iter__(self) -> Iterator[tuple[str, str]]:
        yield INDEX, self._index()
        yield from ((self._facts[fact.id], self._fact(fact)) for fact in self._graph.facts)
        yield from ((_entity_path(entity), self._entity(entity)) for entity in self._graph.events)
        yield from ((_session_path(uid), self._session(uid)) for uid in self.sessions)

    def _index(self) -> str:
        sections: defaultdict[str, list[str]] = defaultdict(list)
        for fact in sorted(self._graph.facts, key=lambda fact: (fact.kind != "rule", fact.kind)):
            heading = "Fixes" if fact.kind == "fix" else f"{fact.kind.title()}s"
            sections["Replaced" if fact.ended_at else heading].append(_link(self._facts[fact.id]))
        sections["Sessions"] = [_link(_session_path(uid)) for uid in self.sessions]
        return _note({"type": "index"}, "What agents' sessions have recorded.", sections)

    def _fact(self, fact: Fact) -> str:
        fields = {"type": "fact", "id": fact.id, "kind": fact.kind, "origin": fact.origin}
        dates = {"first": fact.first_at, "last": fact.last_at, "ended": fact.ended_at}
        counts = {"sessions": fact.sessions, "agents": fact.agents}
        days = {name: _day(at) for name, at in dates.items() if at}
        sections = {
            "Evidence": [
                f"{_day(e.at)}, {'typed by hand' if e.origin == 'manual' else e.origin}"
                + (f" in {_link(_session_path(e.session_uid))}" if e.session_uid else "")
                + f": {_prose(e.quote)}"
                + (f" {_code(str(e.source_ref))}" if e.source_ref else "")
                for e in fact.evidence
            ],
            "About": [_link(_entity_path(entity)) for entity in self._graph.named[fact.id]],
            "Replaced by": self._fact_links([fact.successor or ""]),
            "Conflicts with": self._fact_links(sorted(fact.conflicts)),
        }
        place = {"state": fact.state, "project": fact.project}
        return _note({**fields, **place, **counts, **days}, _prose(fact.text), sections)

    def _entity(self, entity: Entity) -> str:
        events = self._graph.events[entity]
        earlier = len(events) - _MOST_EVENTS
        lines = [f"{earlier:,} earlier ones are left out"] if earlier > 0 else []
        lines += [
            f"{_day(moment(at))}, {status} in {_link(_session_path(ref.session_uid))} "
            + _code(str(ref))
            for at, status, ref in events[-_MOST_EVENTS:]
        ]
        fields = {"type": "entity", "kind": entity.kind, "name": entity.name}
        sections = {"Facts": map(_link, self._naming[entity]), "Events": lines}
        return _note({**fields, "project": entity.project or None}, _code(entity.name), sections)

    def _session(self, uid: str) -> str:
        fields = {"type": "session", "uid": uid, "agent": split_uid(uid)[0]}
        sections = {
            "Facts": map(_link, self._facts_of[uid]),
            "Touched": map(_link, self._entities_of[uid]),
        }
        return _note(fields, _code(uid), sections)

    def _fact_links(self, ids: Iterable[str]) -> list[str]:
        return [_link(self._facts[fact_id]) for fact_id in ids if fact_id in self._facts]


def _note(fields: Mapping[str, object], text: str, sections: Mapping[str, Iterable[str]]) -> str:
    lines = ["---", *(f"{key}: {_yaml(value)}" for key, value in fields.items()), "---", "", text]
    for heading, items in sections.items():
        if listed := [f"- {item}" for item in items]:
            lines += ["", f"## {heading}", "", *listed]
    return "\n".join(lines) + "\n"


def _yaml(value: object) -> str:
    """JSON is YAML. Obsidian would take `[[` for a link even here."""
    return escape_json(json.dumps(value, ensure_ascii=False)).replace("[[", r"[\u005b")


def _prose(text: str) -> str:
    return _OBSIDIAN_MARKUP.sub(r"\g<0>\\", markdown_text(text))


def _code(text: str) -> str:
    """Plugins run inline code that starts with `=` or `$=`, and find links in any."""
    is_active = text.lstrip().startswith(("=", "$=")) or "[[" in text or "<%" in text
    return _prose(text) if is_active else markdown_code(text)


def _link(path: str) -> str:
    """Names are unique, so a link works wherever in a vault the folder is put."""
    return f"[[{path.rpartition('/')[2]}]]"


def _entity_path(entity: Entity) -> str:
    return f"entities/{_name(entity.name)} {key_of(*entity)[:_HASH_LENGTH]}"


def _session_path(uid: str) -> str:
    agent = split_uid(uid)[0]
    return f"sessions/{_name(agent)} session {key_of(uid)[:_HASH_LENGTH]}"


def _name(text: str) -> str:
    """Only letters, digits and spaces, which every file system and a wikilink can hold."""
    words = _NOT_IN_A_NAME.sub(" ", unicodedata.normalize("NFC", text)).strip()
    start = words.encode()[:_LONGEST_NAME].decode(errors="ignore")
    return (start if start == words else start.rpartition(" ")[0] or start) or "unnamed"


def _day(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d}" if at else "undated"
