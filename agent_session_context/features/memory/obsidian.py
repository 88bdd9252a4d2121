"""Memory as an Obsidian vault: linked notes for facts, entities and sessions.

A note carries a checksum of itself, so that only our own, unedited ones are replaced. Nothing in it
depends on the time of the export.
"""

import hashlib
import json
import os
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from agent_session_context.features.memory.api import Memory, open_caught_up
from agent_session_context.features.memory.storage.schema import key_of, moment
from agent_session_context.features.memory.storage.timeline_events import (
    EventReader,
    event_ref,
    without_copies,
)
from agent_session_context.features.memory.text_matching import is_named, short_name
from agent_session_context.features.memory.values import CURRENT, Fact
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import split_uid
from agent_session_context.sessions.output_guard import OutputGuard
from agent_session_context.system.configuration import user_settings
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.system.errors import DataUnwritable, reason_of
from agent_session_context.system.files import replace_file
from agent_session_context.system.repository_files import read_text
from agent_session_context.text.escaping import escape_json, markdown_code, markdown_text

_FOLDERS = ("facts", "entities", "sessions")
_FENCE = "---\n"
_CHECKSUM_HEADER = re.compile(r"---\ngenerated: agent-session-context v1 ([0-9a-f]{16})\n")
_ONLY_IF_NAMED = ("command", "commit", "pull")
_WORD = re.compile(r"\w+")
_INDEX = "Memory"
_NOT_IN_A_NAME = re.compile(r"[\W_]+")
_LONGEST_NAME = 60  # bytes
_HASH_LENGTH = 8
_MOST_EVENTS = 100
# Obsidian's own comments and highlights, which other Markdown lacks.
_OBSIDIAN_MARKUP = re.compile(r"%(?=%)|=(?==)")


@dataclass(frozen=True, slots=True)
class VaultExport:
    """How many notes of each type the vault has, and how many files this export changed."""

    path: Path
    facts: int
    entities: int
    sessions: int
    written: int
    """The notes that were new or had changed."""
    removed: int
    """Our own unedited notes that no longer belong."""
    warnings: tuple[str, ...]


def export_obsidian(
    folder: str | Path,
    *,
    project: str | Path | None = None,
    all_projects: bool = False,
    env: EnvLike = None,
) -> VaultExport:
    """Make a folder mirror memory. A file that we did not write, or that was edited, is kept.

    Raises DataUnwritable, ConfigurationError, DataDamaged or DataTooNew.
    """
    guard = OutputGuard(Environment.load(env))
    top = Path(os.path.normpath(guard.checked(folder)))
    for name in _FOLDERS:
        guard.checked(top / name)
    warnings: list[str] = []
    with open_caught_up(project, env, warnings.append, all_projects=all_projects) as memory:
        graph = _read_graph(memory, all_projects=all_projects)
    notes = _Notes(graph)
    wanted = {top / f"{name}.md": _with_checksum(text) for name, text in notes}
    try:
        _check_folders(top)
        written = sum(_write(path, text, warnings) for path, text in wanted.items())
        # By text and not by name, which a file system may spell in its own way.
        texts = set(wanted.values())
        outdated = [path for path, text in _our_notes(top) if text not in texts]
        for path in outdated:
            path.unlink()
    except (OSError, DataUnwritable) as error:
        raise DataUnwritable(
            f"cannot write the vault {top}: {reason_of(error)}; name another folder"
        ) from error
    counts = (len(graph.facts), len(graph.events), len(notes.sessions), written, len(outdated))
    return VaultExport(top, *counts, tuple(warnings))


class _Entity(NamedTuple):
    """A file, command or other thing in one project; "" for one that only a global fact names."""

    project: str
    kind: str
    name: str


class _EntityEvent(NamedTuple):
    """What became of an entity, and where that is recorded."""

    at: float | None
    status: str
    ref: SourceRef


@dataclass(slots=True)
class _Graph:
    """Everything that gets a note."""

    facts: list[Fact]
    events: defaultdict[_Entity, list[_EntityEvent]] = field(
        default_factory=lambda: defaultdict(list)
    )
    named: dict[str, list[_Entity]] = field(default_factory=dict)
    """By fact id, the entities that the fact names."""


def _read_graph(memory: Memory, *, all_projects: bool) -> _Graph:
    """Rejected facts are left out, and so are the commands and commits that no fact names."""
    facts = memory.facts(states=(*CURRENT, "superseded"), all_projects=all_projects)
    graph = _Graph(sorted(facts, key=lambda fact: fact.id))
    settings = user_settings(memory.env)
    aliases = settings.entities.aliases if settings else {}
    mains = {other.lower(): main for main, others in aliases.items() for other in others}
    spellings: defaultdict[str, set[tuple[str, _Entity]]] = defaultdict(set)
    with memory.database.reading() as connection:
        rows = EventReader(connection).of_project(None if all_projects else memory.project)
        for row in without_copies(rows):
            name = row["name"]
            entity = _Entity(row["project"], row["kind"], mains.get(name.lower(), name))
            if entity not in graph.events:
                for spelling in (entity.name, *aliases.get(entity.name, ())):
                    spellings[_longest_word(spelling)].add((spelling, entity))
            graph.events[entity].append(_EntityEvent(row["at"], row["status"], event_ref(row)))
    patterns = settings.entities.patterns if settings else {}
    for fact in graph.facts:
        graph.named[fact.id] = sorted({*_named_by(fact, spellings), *_own_kinds(fact, patterns)})
    named = {entity for entities in graph.named.values() for entity in entities}
    kept = named | {entity for entity in graph.events if entity.kind not in _ONLY_IF_NAMED}
    graph.events = defaultdict(list, {entity: graph.events[entity] for entity in sorted(kept)})
    return graph


def _longest_word(name: str) -> str:
    return max(_WORD.findall(short_name(name).lower()), key=len, default="")


def _named_by(fact: Fact, spellings: Mapping[str, set[tuple[str, _Entity]]]) -> Iterator[_Entity]:
    for word in set(_WORD.findall(fact.text.lower())):
        for spelling, entity in spellings.get(word, ()):
            # A bare command such as `make` or `test` is also an everyday word.
            is_vague = entity.kind == "command" and " " not in spelling and fact.text != spelling
            wanted = f"`{spelling}`" if is_vague else spelling
            if fact.project in (None, entity.project) and is_named(wanted, fact.text):
                yield entity


def _own_kinds(fact: Fact, patterns: Mapping[str, str]) -> Iterator[_Entity]:
    for kind, pattern in patterns.items():
        for found in re.finditer(pattern, fact.text):
            if found[0]:
                yield _Entity(fact.project or "", kind, found[0])


class _Notes:
    """Iterate for each note's path, without `.md`, and its text."""

    def __init__(self, graph: _Graph) -> None:
        self._graph = graph
        self._facts = {f.id: f"facts/{_name(f.text)} {_name(f.id)}" for f in graph.facts}
        self._naming: defaultdict[_Entity, list[str]] = defaultdict(list)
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
        yield _INDEX, self._index()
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

    def _entity(self, entity: _Entity) -> str:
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


def _entity_path(entity: _Entity) -> str:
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


def _check_folders(top: Path) -> None:
    for folder in (top, *(top / name for name in _FOLDERS)):
        if os.path.lexists(folder) and (
            not folder.is_dir() or (folder != top and folder.is_symlink())
        ):
            raise NotADirectoryError(0, f"{folder.name} is not a plain folder")


def _write(path: Path, text: str, warnings: list[str]) -> bool:
    if os.path.lexists(path):
        if (present := _text_if_ours(path)) is None:
            warnings.append(f"kept {path}, which is yours or was edited; remove it to get ours")
        if present in (None, text):
            return False
    replace_file(path, text.encode(errors="replace"))
    return True


def _our_notes(top: Path) -> Iterator[tuple[Path, str]]:
    for path in (path for name in _FOLDERS for path in sorted((top / name).glob("*.md"))):
        if text := _text_if_ours(path):
            yield path, text


def _text_if_ours(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    text = read_text(path, sys.maxsize, inside=None)
    header = _CHECKSUM_HEADER.match(text)
    return text if header and _with_checksum(_FENCE + text[header.end() :]) == text else None


def _with_checksum(note: str) -> str:
    digest = hashlib.blake2b(note.encode(errors="replace"), digest_size=8).hexdigest()
    return f"{_FENCE}generated: agent-session-context v1 {digest}\n{note.removeprefix(_FENCE)}"
