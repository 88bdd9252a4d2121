"""Which lines are most worth adding to a project's instruction files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path

from agent_session_context.features.memory.api import Memory, open_caught_up
from agent_session_context.features.memory.injection.fact_selection import usual_commands
from agent_session_context.features.memory.instructions import working_tree
from agent_session_context.features.memory.suggestions.appender import Appender
from agent_session_context.features.memory.suggestions.coverage import Coverage, tasks_in
from agent_session_context.features.memory.suggestions.differences import FileComparison
from agent_session_context.features.memory.suggestions.documents import Document, Documents, unique
from agent_session_context.features.memory.suggestions.values import (
    FileEdit,
    FileLine,
    MemorySuggestions,
    SuggestedLine,
)
from agent_session_context.features.memory.suggestions.wording import (
    lesson_in,
    line_for,
    line_for_commands,
)
from agent_session_context.features.memory.text_matching import RepeatIndex
from agent_session_context.features.memory.values import HOLDING, PERSON, Actor, Fact
from agent_session_context.system.agents import AGENTS
from agent_session_context.system.environment import EnvLike
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted

MOST_LINES = 10
_FEWEST_SESSIONS = 2
_FEWEST_SESSIONS_IF_NARROW = 5
_A_BURST = timedelta(hours=1)
_UNCONFIRMED = " (unconfirmed)"


def memory_suggest(
    project: str | Path | None = None,
    *,
    write: str | Path | None = None,
    confirm: Callable[[MemorySuggestions], bool] | None = None,
    actor: Actor = PERSON,
    env: EnvLike = None,
) -> MemorySuggestions:
    """The remembered lines that a project's instruction files lack, and how those files differ.

    With `write`, the lines are added to that file, unless `confirm` returns False for the preview.
    An `actor` that is an agent adds no unconfirmed line. Raises ConfigurationError if the file
    cannot be written, DataDamaged or DataTooNew.
    """
    warnings: list[str] = []
    with open_caught_up(project, env, warnings.append) as memory:
        tree = working_tree(memory.env, memory.folder)
        target = None if write is None else Appender(write, memory.env, tree)
        documents = Documents(memory.env, tree)
        read = _files_to_compare(documents, target)
        lines = list(islice(_lines(memory, Coverage(read, documents.budget)), MOST_LINES))
    if target and actor.agent and (held_back := sum(line.unconfirmed for line in lines)):
        lines = [line for line in lines if not line.unconfirmed]
        warnings.append(
            f"left out {counted(held_back, 'unconfirmed line')}, which only the user can add; "
            "ask the user to run `memory review` in a terminal"
        )
    comparison = FileComparison(documents)
    if documents.budget.is_out_of_time():
        warnings.append("the instruction files took too long, and were compared only in part")
    items = [line.text + _UNCONFIRMED * line.unconfirmed for line in lines]
    found = MemorySuggestions(
        mask(memory.folder),
        tuple(document.name for document in read),
        tuple(lines),
        comparison.contradictions,
        comparison.gaps,
        FileEdit(str(target.path), target.diff(items), written=False) if target else None,
        tuple(dict.fromkeys([*warnings, *documents.warnings])),
    )
    if target and found.edit and items and (confirm is None or confirm(found)):
        target.write(items)
        return replace(found, edit=replace(found.edit, written=True))
    return found


def _files_to_compare(documents: Documents, target: Appender | None) -> list[Document]:
    """For a line that goes into AGENTS.md, it is no help that CLAUDE.md has it."""
    name = target.path.name if target else None
    readers = [agent.name for agent in AGENTS if name in agent.instruction_files]
    loaded = documents.loaded_by(readers or [agent.name for agent in AGENTS])
    return unique([*loaded, *(documents.at(target.path) if target else ())])


def _lines(memory: Memory, said: Coverage) -> Iterator[SuggestedLine]:
    """Best first. Many rules may not crowd out the one line of commands."""
    facts = [fact for fact in memory.facts(states=(*HOLDING, "pending")) if _is_undisputed(fact)]
    facts.sort(key=lambda fact: (fact.state != "confirmed", -fact.sessions))
    holding = [fact for fact in facts if fact.state in HOLDING and fact.kind != "command"]
    ranked = [
        *(fact for fact in holding if fact.kind == "rule"),
        *(fact for fact in holding if fact.kind == "fix"),
        *(f for f in holding if f.kind not in ("rule", "fix") and _is_confirmed_or_added(f)),
    ]
    commands = [
        fact
        for fact in usual_commands(memory)
        if _is_undisputed(fact) and _is_general(fact) and not said.gives(fact.text)
    ]
    given: RepeatIndex[bool] = RepeatIndex()
    yield from islice(_new_lines(ranked, said, given), MOST_LINES - bool(commands))
    if commands:
        yield _suggested(line_for_commands(commands), commands, None)
    yield from _new_lines([fact for fact in facts if _recurs(fact)], said, given)


def _new_lines(
    facts: Sequence[Fact], said: Coverage, given: RepeatIndex[bool]
) -> Iterator[SuggestedLine]:
    for fact in facts:
        text, lesson = line_for(fact), lesson_in(fact)
        is_said = said.has_line(text) or (said.teaches(lesson) if lesson else said.says(fact.text))
        if not (is_said or given.like(fact.text)):
            given.add(fact.text, True)
            yield _suggested(text, [fact], None if lesson else said.contradiction(fact.text))


def _suggested(text: str, facts: Sequence[Fact], contradicts: FileLine | None) -> SuggestedLine:
    return SuggestedLine(
        text,
        facts[0].kind,
        unconfirmed=facts[0].state == "pending",
        sessions=max(fact.sessions for fact in facts),
        fact_ids=tuple(fact.id for fact in facts),
        source_refs=tuple(ref for fact in facts for ref in fact.source_refs[-1:]),
        contradicts=contradicts,
    )


def _is_undisputed(fact: Fact) -> bool:
    """Whether it is this project's, in no doubt, and more than an agent's word."""
    is_from_agent = fact.origin == "agent" and fact.state != "confirmed"
    return fact.project is not None and not (fact.flag or fact.conflicts or is_from_agent)


def _is_confirmed_or_added(fact: Fact) -> bool:
    return fact.state == "confirmed" or fact.origin == "manual"


def _is_general(command: Fact) -> bool:
    """One that names a single test or folder must have recurred more often."""
    purposes = [task.purpose for task in tasks_in(command.text)]
    is_narrow = any(
        p.targets or (p.kind == "test" and p.filters and not p.is_runner) for p in purposes
    )
    return (
        not is_narrow
        or command.sessions >= _FEWEST_SESSIONS_IF_NARROW
        or _is_confirmed_or_added(command)
    )


def _recurs(fact: Fact) -> bool:
    """Not so what was said in one burst, as by a script's runs or by retries."""
    return (
        fact.state == "pending"
        and fact.origin in ("user", "model")
        and fact.sessions >= _FEWEST_SESSIONS
        and not (fact.first_at and fact.last_at and fact.last_at - fact.first_at < _A_BURST)
    )
