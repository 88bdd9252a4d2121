"""Find where two statements give one subject different values."""

import re
from collections.abc import Iterable, Iterator

from agent_session_context.features.memory.language.rivals import RIVALS
from agent_session_context.features.memory.language.rules.vocabulary import ACTIONS
from agent_session_context.features.memory.language.sentences import MAX_SENTENCE_LENGTH
from agent_session_context.features.memory.language.stances import Stance, stances, stems

_RIVAL_STEMS = {
    name: (frozenset(stems(rivals)), frozenset(stems(purpose)))
    for name, (rivals, purpose) in RIVALS.items()
}
# Alone in a clause, these do not show which choice is meant.
_EVERYDAY_WORDS = frozenset(stems(f"default named single double {RIVALS['language'].names}"))
_ACTION_STEMS = frozenset(stems(" ".join(sorted(ACTIONS))))
_NUMBER = re.compile(r"v?\d+(?:\.\d+)*(?:%|[a-z]+)?")
_MEASURE_WORDS = frozenset(
    stems("max maximum limit under below most up than longer exceed set wrap length width")
    + stems("characters chars columns cols long wide indent indentation")
)
_PLACING_WORDS = frozenset(stems("goes live belong place store under folder directory"))
_MAX_COMPARED_LENGTH = 4 * MAX_SENTENCE_LENGTH


def subject_keys(text: str) -> frozenset[str]:
    """Return keys to index a statement by: two statements that conflict share at least one."""
    return frozenset(_positions(text))


def conflicts(a: str, b: str) -> bool:
    """Tell whether two statements give one subject a different value or polarity.

    Statements with different scopes ("in Go files", "in tests") do not conflict, and nor does a
    rule with its exception. Only the opening of a text of many sentences is read.
    """
    first, second = _positions(a), _positions(b)
    return any(first[subject].isdisjoint(second[subject]) for subject in first.keys() & second)


def _positions(text: str) -> dict[str, set[str]]:
    """Return the values that a statement allows for each subject that it speaks of."""
    found = stances(text[:_MAX_COMPARED_LENGTH])
    pairs = list(_replacements(found))
    for stance in found:
        pairs += [*_polarity(stance), *_rivalry(stance), *_quantity(stance), *_place(stance)]
    positions: dict[str, set[str]] = {}
    for subject, value in pairs:
        positions.setdefault(subject, set()).add(value)
    return positions


def _key(kind: str, parts: Iterable[str]) -> str:
    return f"{kind}: {' '.join(sorted(parts))}".rstrip()


def _polarity(stance: Stance) -> Iterator[tuple[str, str]]:
    value = "for" if stance.favours else "against"
    yield _key(" ".join(stance.thing), stance.scope), value
    # "Use pnpm for installs" says no more than "use pnpm".
    for _, rival, rest in _rivals_named(stance):
        yield _key(rival, rest), value


def _rivals_named(stance: Stance) -> Iterator[tuple[str, str, frozenset[str]]]:
    named = frozenset(stance.thing + stance.scope)
    if named <= _EVERYDAY_WORDS:
        return
    for name, (rivals, purpose) in _RIVAL_STEMS.items():
        for rival in named & rivals:
            yield name, rival, named - rivals - purpose


def _rivalry(stance: Stance) -> Iterator[tuple[str, str]]:
    if stance.favours:
        for name, rival, rest in _rivals_named(stance):
            yield _key(f"choice of {name}", (w for w in rest if not _NUMBER.fullmatch(w))), rival


def _quantity(stance: Stance) -> Iterator[tuple[str, str]]:
    named = frozenset(stance.thing + stance.scope)
    numbers = {word for word in named if _NUMBER.fullmatch(word)}
    is_limit = not named.isdisjoint(_MEASURE_WORDS)
    subject = named - numbers - _MEASURE_WORDS - {"version"}
    if len(numbers) == 1 and subject and (stance.favours or is_limit):
        yield _key("amount", subject), next(iter(numbers))


def _place(stance: Stance) -> Iterator[tuple[str, str]]:
    folders = [word for word in stance.scope if word.endswith("/")]
    if stance.favours and len(folders) == 1 and set(stance.scope) - _PLACING_WORDS == set(folders):
        subject = set(stance.thing) - _PLACING_WORDS
        if len(subject) == 1 or subject != set(stance.thing):
            yield _key("place", subject), folders[0]


def _replacements(found: list[Stance]) -> Iterator[tuple[str, str]]:
    """Two different replacements for one thing cannot both hold."""
    wanted = [stance for stance in found if stance.favours]
    refused = [stance for stance in found if not stance.favours]
    if len(wanted) != 1 or len(refused) != 1:
        return
    # "Never guess, ask" and "never guess, check" are advice that adds up.
    if len(wanted[0].thing) == 1 and wanted[0].thing[0] not in _ACTION_STEMS:
        subject = _key(f"replacement of {' '.join(refused[0].thing)}", refused[0].scope)
        yield subject, wanted[0].thing[0]
