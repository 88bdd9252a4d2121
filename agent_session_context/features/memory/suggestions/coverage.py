"""Whether some instruction files already say a thing, or say otherwise. It knows no synonyms."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from agent_session_context.features.memory.instructions import CODE
from agent_session_context.features.memory.language.comparison import (
    choices,
    conflicts,
    for_and_against,
    stems,
    subject_keys,
)
from agent_session_context.features.memory.suggestions.documents import Document, Passage
from agent_session_context.features.memory.suggestions.values import FileLine
from agent_session_context.features.memory.suggestions.wording import Lesson
from agent_session_context.features.memory.text_matching import plain_form
from agent_session_context.retrieval.query import STOP_WORDS
from agent_session_context.shell.purposes import Purpose, essential_words, purpose_of, task_words
from agent_session_context.shell.splitter import split
from agent_session_context.system.agents import AGENTS
from agent_session_context.system.repository_files import Budget
from agent_session_context.text.sentences import split_sentences

_MOST_COMPARED = 8
_LEAST_SHARE = 0.75
_LABEL = re.compile(r"^\*\*[^*]{1,40}?(?::\*\*|\*\*:) ")
_DESCRIBES = re.compile(r"\||`[^`]+`(?::| [-–—]) ")
_LOOKS_LIKE_A_COMMAND = re.compile(r"(?:\w+=\S* )*[\w./-]+(?: .{1,300})?")
_NEGATION = re.compile(r"(?i)\b(?:no|not|never|avoid|without|bare|directly)\b|n[’']t\b")
# Each agent's file calls it by its own name.
_IGNORED_STEMS = frozenset(
    stems(" ".join([*STOP_WORDS, *(a.name for a in AGENTS if a.instruction_files)]))
)


class Task(NamedTuple):
    """What a command is for, whatever it is run on."""

    name: tuple[str, ...]
    purpose: Purpose


class Coverage:
    """An index of what some files say."""

    def __init__(self, documents: Iterable[Document], budget: Budget) -> None:
        self._budget = budget
        self._passages = [passage for document in documents for passage in document.passages]
        self._sentences = [(p, text) for p in self._passages for text in p.sentences]
        self._exact = {plain_form(text) for _, text in self._sentences}
        self._exact.update(plain_form(passage.text) for passage in self._passages)

    def says(self, text: str) -> bool:
        """Whether each sentence of the text would add nothing."""
        return plain_form(text) in self._exact or all(map(self._says_one, split_sentences(text)))

    def has_line(self, text: str) -> bool:
        """Whether a passage starts with these very words."""
        return any(passage.text.startswith(text) for passage in self._passages)

    def contradiction(self, text: str) -> FileLine | None:
        """The first line that says otherwise."""
        near = sorted({place for key in _subjects(text) for place in self._by_subject.get(key, ())})
        for passage, sentence in map(self._sentences.__getitem__, near[:_MOST_COMPARED]):
            if conflicts(_unlabelled(text), _unlabelled(sentence)):
                return passage.cited(sentence)
        return None

    def gives(self, command: str) -> bool:
        """Whether they name this command, a variant, or the project's own task for its job."""
        tasks = tasks_in(command)
        is_known = bool(tasks) and all(map(self._has_task, tasks))
        return is_known or any(_names(passage.text, command) for passage in self._passages)

    def teaches(self, lesson: Lesson) -> bool:
        """Whether one passage has the remedy, with the error or the program that it is for."""
        remedy = next(iter(CODE.findall(lesson.advice)), None)
        symptoms = [part for part in lesson.error.lower().split(": ") if " " in part.strip()]
        takes_away = lesson.advice.startswith(("run it without", "leave out"))
        for text in (passage.text for passage in self._passages):
            has_error = any(symptom in text.lower() for symptom in symptoms)
            if remedy is None:
                is_taught = has_error and "quot" in text.lower()
            else:
                is_for_it = _names(text, lesson.worked.partition(" ")[0])
                is_for_it &= not takes_away or bool(_NEGATION.search(text))
                is_taught = _names(text, remedy) and (has_error or is_for_it)
            if is_taught:
                return True
        return False

    def _says_one(self, sentence: str) -> bool:
        if plain_form(sentence) in self._exact:
            return True
        words = frozenset.union(*_sides(sentence))
        shared = Counter(place for word in words for place in self._by_word.get(word, ()))
        near = (self._sentences[place][1] for place, _ in shared.most_common(_MOST_COMPARED))
        return any(_covers(other, sentence) for other in near)

    def _has_task(self, task: Task) -> bool:
        kind, ecosystem = task.purpose.kind, task.purpose.ecosystem
        is_a_bare_tool = kind is not None and not task.purpose.is_runner
        return any(
            name == task.name
            or (
                is_a_bare_tool
                and p.is_runner
                and p.kind == kind
                and p.ecosystem in (None, ecosystem)
            )
            for name, p in self._tasks
        )

    @cached_property
    def _tasks(self) -> set[Task]:
        code = dict.fromkeys(text for passage in self._passages for text in passage.code)
        return {task for text in self._budget.in_time(code) for task in tasks_in(text)}

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        return self._index(frozenset.union(*_sides(text)) for _, text in self._sentences)

    @cached_property
    def _by_subject(self) -> dict[str, list[int]]:
        return self._index(_subjects(text) for _, text in self._sentences)

    def _index(self, keys: Iterator[frozenset[str]]) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, of_sentence in enumerate(self._budget.in_time(keys)):
            for key in of_sentence:
                places[key].append(place)
        return places


def tasks_in(code: str) -> list[Task]:
    """The tests, builds and project's tasks that a line of shell runs."""
    segments = split(code) if _LOOKS_LIKE_A_COMMAND.fullmatch(code) else ()
    commands = (essential_words(segment.command) for segment in segments)
    return [
        Task((words[0], *task_words(words)[-1:]), purpose)
        for words in commands
        if (purpose := purpose_of(words)).kind or purpose.is_runner
    ]


def commands_in(passage: Passage) -> list[str]:
    """Its line of code, if that runs a task."""
    return [code for code in passage.code if passage.is_fenced and tasks_in(code)]


def _covers(said: str, new: str) -> bool:
    """Word order and extra words do not matter, but which words are negated does."""
    (said_for, said_against), (new_for, new_against) = _sides(said), _sides(new)
    if conflicts(_unlabelled(said), _unlabelled(new)):
        return False
    if len(new_for) <= 1 and len(new_against) <= 1:  # a lone word is also in any passing mention
        picks = choices(new)
        return bool(picks and picks <= choices(said)) or _sides(said) == _sides(new)
    if new_for <= said_for and new_against <= said_against:
        return True
    is_within = said_for <= new_for and said_against <= new_against
    is_most = len(said_for | said_against) >= _LEAST_SHARE * len(new_for | new_against)
    return is_within and is_most and bool(said_against) == bool(new_against)


@lru_cache(maxsize=4096)
def _sides(sentence: str) -> tuple[frozenset[str], frozenset[str]]:
    favoured, refused = for_and_against(_unlabelled(sentence))
    return favoured - _IGNORED_STEMS, refused - _IGNORED_STEMS


def _subjects(sentence: str) -> frozenset[str]:
    """A table's row or a glossary's entry describes, and so contradicts no order."""
    return frozenset() if _DESCRIBES.match(sentence) else subject_keys(_unlabelled(sentence))


def _unlabelled(sentence: str) -> str:
    """Without a bold label such as "Testing:", which would read as an order of its own."""
    return _LABEL.sub("", sentence)


def _names(text: str, code: str) -> bool:
    text, code = text.replace("\\", ""), code.replace("\\", "")
    return code in text and bool(re.search(rf"(?<![\w-]){re.escape(code)}(?![\w-]|:\w)", text))
