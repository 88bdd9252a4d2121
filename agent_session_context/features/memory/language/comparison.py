"""Tell whether one statement says again what another says."""

from agent_session_context.features.memory.language.normalisation import normalise
from agent_session_context.features.memory.language.positions import conflicts
from agent_session_context.features.memory.language.sentences import MAX_SENTENCE_LENGTH
from agent_session_context.features.memory.language.stances import reason, stances, stems
from agent_session_context.features.memory.language.tables import phrases

_NEGATIONS = frozenset(stems("not never no instead rather than avoid stop over"))
_ATTRIBUTION = phrases(
    """as (?:you )?(?:asked|requested|instructed|noted), you (?:asked|said|told|prefer|wanted),
    (?:your|project(?:'s)?|repo's|recorded|standing) (?:rule|preference|convention|instruction)s?,
    memory, earlier session, previous session"""
)
_RESTATED_SHARE = 0.75
_ATTRIBUTED_SHARE = 0.5


def similar(a: str, b: str) -> bool:
    """Tell whether showing both statements would be a repeat.

    They must be for and against the same things in the same scopes, so opposites never are.
    Filler, inflection and the order of clauses may differ; synonyms are not known.
    """
    if normalise(a) == normalise(b):
        return True
    if max(len(a), len(b)) > MAX_SENTENCE_LENGTH:
        return False
    first = set(stances(a))
    return bool(first) and first == set(stances(b)) and _same_reason(a, b)


def repeats(sentence: str, fact_text: str) -> bool:
    """Tell whether an agent's sentence restates a fact, perhaps among other words.

    This is looser than `similar`, since a wrong yes only loses a fact that is nearly known.
    """
    fact = set(stems(fact_text)) - _NEGATIONS
    if not fact or conflicts(sentence, fact_text):
        return False
    share = len(fact.intersection(stems(sentence))) / len(fact)
    attributed = _ATTRIBUTION.search(normalise(sentence))
    return share >= (_ATTRIBUTED_SHARE if attributed else _RESTATED_SHARE)


def _same_reason(a: str, b: str) -> bool:
    """Two causes of one failure are two facts, though a reason may be left out."""
    first, second = reason(a), reason(b)
    return not first or not second or first == second
