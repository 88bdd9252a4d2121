"""Finds the SKILL.md files that agents keep, parses them, and ranks them for a topic."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from agent_session_context.features.memory.injection.topic import Topic
from agent_session_context.features.memory.instructions import boundary
from agent_session_context.retrieval.query import parse_query
from agent_session_context.retrieval.tokens import stems
from agent_session_context.system.agents import AGENTS, CLAUDE, CODEX, COPILOT, CURSOR, GEMINI
from agent_session_context.system.environment import Environment
from agent_session_context.system.repository_files import (
    Budget,
    RefusedFile,
    check_inside,
    read_text,
    real_path,
)
from agent_session_context.text.globs import covers

_OUR_OWN = "agent-session-context"
# Of two skills with one name, the one in the earlier agent's folder is used.
_FIRST = (CLAUDE, CODEX, GEMINI, CURSOR, COPILOT)
_WITH_SKILLS = [agent for agent in dict.fromkeys((*_FIRST, *AGENTS)) if agent.project_folder]
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_MODE_SCORE, _TRIGGER_SCORE, _PATH_SCORE = 10, 3, 2
_DESCRIPTION_FLOOR = 0.4
_LONGEST_DESCRIPTION = 1024
_LONGEST_NAME = 200
_MARKDOWN = (".md", ".mdx", ".mdc", ".markdown")
_LARGEST_SKILL = 1 << 18
_MOST_ENTRIES = 200
_LONGEST_ENTRY = 500
_MOST_EXPANSIONS = 500
_MOST_WARNINGS = 5
# For all of a repository's skills: the time is given once to read them, and once to rank them.
_REPOSITORY_BYTES = 4 << 20
_REPOSITORY_SECONDS = 0.5

_HEAD = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY = re.compile(r"\s*([\w-]+):(?:\s+(.*))?")
_BLOCK_MARK = re.compile(r"[|>][-+]?")
_LISTED = re.compile(r"""(?:"[^"]*"|\{[^}]{0,200}+\}|[^,])+""")


@dataclass(frozen=True, slots=True)
class Skill:
    """One SKILL.md. One that is `on_request` is offered only by a mode."""

    name: str
    path: Path
    description: str
    triggers: tuple[str, ...]
    globs: tuple[str, ...]
    on_request: bool
    body: str
    from_repository: bool


@dataclass(frozen=True, slots=True)
class SkillMatch:
    """A skill, and why it suits."""

    skill: Skill
    score: float
    reason: str


def find_skills(env: Environment, tree: Path, warn: Callable[[str], None]) -> list[Skill]:
    """The project's skills and then the user's, each name once. Unusable ones get a warning."""
    own: list[Path] = []
    for home in env.homes:
        for agent in _WITH_SKILLS:
            own.append(agent.settings_in(home))
            own += [home.path / agent.shared_folder] if agent.shared_folder else []
    inside = boundary(env, tree)
    budget = Budget(inside, _REPOSITORY_BYTES, _REPOSITORY_SECONDS) if inside else None
    names = (name for agent in _WITH_SKILLS for name in (agent.shared_folder, agent.project_folder))
    folders = {tree / name: budget for name in names if name} | dict.fromkeys(own)
    found: dict[str, Skill] = {}
    faults: list[str] = []
    for folder, limits in folders.items():
        for skill in _skills_in(folder / "skills", limits, faults.append):
            found.setdefault(skill.name, skill)
    for fault in faults[:_MOST_WARNINGS]:
        warn(fault)
    if len(faults) > _MOST_WARNINGS:
        warn(f"and {len(faults) - _MOST_WARNINGS:,} more like these")
    return list(found.values())


def rank_skills(
    skills: Sequence[Skill],
    topic: Topic,
    changed: Sequence[str],
    of_mode: Collection[str],
    warn: Callable[[str], None],
) -> list[SkillMatch]:
    """Those that a mode names, and those whose triggers, paths or description fit; best first."""
    paths, phrase = [*topic.identifiers, *changed], _phrase(topic.text) if skills else ""
    budget = Budget(None, 0, _REPOSITORY_SECONDS)
    matches = []
    late = 0
    for skill in skills:
        scores = [(float(_MODE_SCORE), "part of this mode")] if skill.name in of_mode else []
        pairs = product(paths, skill.globs)
        if skill.from_repository and not skill.on_request:
            if not budget.is_out_of_time():
                scores += _matches(skill, topic, phrase, budget.in_time(pairs))
            late += budget.is_out_of_time()
        elif not skill.on_request:
            scores += _matches(skill, topic, phrase, pairs)
        if scores:
            matches.append(SkillMatch(skill, round(sum(s for s, _ in scores), 2), scores[0][1]))
    if late:
        warn(f"the project's skills took too long to match, and {late:,} may be missed")
    return sorted(matches, key=lambda match: -match.score)


def _skills_in(folder: Path, budget: Budget | None, warn: Callable[[str], None]) -> Iterator[Skill]:
    """With a budget, the folder is a repository's."""
    try:
        if budget and budget.inside:
            check_inside(folder, budget.inside)
        names = sorted(os.listdir(folder))
    except RefusedFile as error:
        if os.path.isdir(folder):
            warn(f"{folder} is not read: {error.strerror}")
        return
    except OSError:
        return
    for name in names:
        path = folder / name / "SKILL.md"
        if name != _OUR_OWN and os.path.lexists(path):
            try:
                yield _skill(path, _read(path, budget), warn, from_repository=budget is not None)
            except OSError as error:
                warn(f"{path} is not read: {error.strerror}")


def _read(path: Path, budget: Budget | None) -> str:
    if budget is None:
        return read_text(path, _LARGEST_SKILL, inside=None, cut=True)
    text = budget.read_text(path, _LARGEST_SKILL)
    # The body goes to a model, and a working tree also holds the user's own files, such as `.env`.
    if not real_path(path).lower().endswith(_MARKDOWN):
        raise RefusedFile("it is a link to a file that is not Markdown")
    return text


def _skill(path: Path, text: str, warn: Callable[[str], None], *, from_repository: bool) -> Skill:
    fields, body = _split_front_matter(text)
    triggers = _as_list(fields.get("triggers") or fields.get("trigger", []))
    globs = _as_list(fields.get("paths") or fields.get("globs", []))
    kept_triggers, kept_globs = _bounded(triggers), _bounded(globs)
    steps = (step for glob in kept_globs for step in _expanded(glob))
    expanded = list(islice(steps, _MOST_EXPANSIONS + 1))
    if (kept_triggers, kept_globs) != (triggers, globs) or len(expanded) > _MOST_EXPANSIONS:
        warn(f"{path} has too many triggers or paths, or too long ones; only some are used")
    return Skill(
        _as_text(fields.get("name", []))[:_LONGEST_NAME] or path.parent.name,
        path,
        _as_text(fields.get("description", []))[:_LONGEST_DESCRIPTION],
        tuple(kept_triggers),
        tuple(glob for glob in expanded if not _ALTERNATIVES.search(glob)),
        _as_text(fields.get("disable-model-invocation", [])).lower() == "true",
        body,
        from_repository,
    )


def _bounded(entries: list[str]) -> list[str]:
    return [entry for entry in entries[:_MOST_ENTRIES] if len(entry) <= _LONGEST_ENTRY]


def _expanded(glob: str) -> Iterator[str]:
    """The glob, and each step towards those without braces, so that taking few costs little."""
    waiting, seen = [glob], set()
    while waiting:
        if (glob := waiting.pop()) in seen:
            continue
        seen.add(glob)
        yield glob
        if choice := _ALTERNATIVES.search(glob):
            before, after = glob[: choice.start()], glob[choice.end() :]
            waiting += (before + option + after for option in choice[1].split(","))


def _matches(
    skill: Skill, topic: Topic, phrase: str, paths_and_globs: Iterable[tuple[str, str]]
) -> Iterator[tuple[float, str]]:
    """A score and a reason for each way in which the skill matches."""
    if trigger := next((t for t in skill.triggers if _is_in(t, topic.text, phrase)), None):
        yield _TRIGGER_SCORE, f'triggered by "{trigger}"'
    if path := next((path for path, glob in paths_and_globs if covers(glob, path)), None):
        yield _PATH_SCORE, f"covers {path}"
    described = _phrase(f"{skill.name} {skill.description}") if topic.queries else ""
    for query in topic.queries:
        terms = parse_query(query)
        shared = [term.text for term in terms if _phrase(term.text) in described]
        is_named = _phrase(skill.name) in _phrase(query)
        share = len(shared) / max(1, len(terms))
        if is_named or (share >= _DESCRIPTION_FLOOR and len(shared) >= min(2, len(terms))):
            yield share + is_named, f"about {', '.join(shared) or skill.name}"
            return


def _is_in(trigger: str, text: str, phrase: str) -> bool:
    if not (trigger.isascii() and _phrase(trigger).strip()):  # it may have no words to go by
        return trigger.lower() in text.lower()
    return _phrase(trigger) in phrase


def _phrase(text: str) -> str:
    """Stems between spaces, so that `in` finds whole words in any of their forms."""
    return f" {' '.join(stems(text.encode(errors='replace').decode()))} "


def _split_front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    """Each key's lines, and the text after them. Keys in a nested mapping count as its own.

    It is not parsed as YAML, since agents accept more than a YAML parser does.
    """
    if not (head := _HEAD.match(text)):
        return {}, text.strip()
    fields: dict[str, list[str]] = {}
    lines: list[str] = []
    text_indent: int | None = None
    for line in head[1].split("\n"):
        indent = len(line) - len(line.lstrip())
        key = _KEY.fullmatch(line.rstrip())
        if key and (text_indent is None or indent <= text_indent):
            value = key[2] or ""
            lines = fields[key[1]] = [value] if value and not _BLOCK_MARK.fullmatch(value) else []
            text_indent = indent if value else None
        elif line.strip() and not line.lstrip().startswith("#"):
            lines.append(line.strip())
    return fields, text[head.end() :].strip()


def _as_text(lines: list[str]) -> str:
    """A value that is one string."""
    return _unquoted(" ".join(lines))


def _as_list(lines: list[str]) -> list[str]:
    """A value that is a list in either form, or words with commas between them."""
    if lines and lines[0].startswith("- "):
        items = [line.removeprefix("- ") for line in lines]
    else:
        items = _LISTED.findall(_as_text(lines).removeprefix("[").removesuffix("]"))
    return [item for item in map(_unquoted, items) if item]


def _unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] in "\"'" and text[0] not in text[1:-1]
    return text[1:-1] if is_quoted and text[-1] == text[0] else text
