"""The checks on what instruction files say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from agent_session_context.features.memory.health.documents import Document
from agent_session_context.features.memory.health.values import HealthFinding
from agent_session_context.features.memory.instructions import LARGEST_FILE
from agent_session_context.features.memory.language import conflicts, subject_keys
from agent_session_context.features.memory.repeats import Statements
from agent_session_context.features.memory.values import Fact
from agent_session_context.system.agents import AGENTS, CLAUDE, CODEX
from agent_session_context.text import wording
from agent_session_context.text.masking import find_secrets

_MEMORY_LINES = 200
_ADVISED_LINES = 200
_CODEX_BYTES = 32 * 1024
_FEWEST_WORDS = 3
_REPEATED = 2
_READ_BY = {name: agent.name for agent in AGENTS for name in agent.instruction_files}


def size(document: Document) -> Iterator[HealthFinding]:
    """The finding is at the first line that is too many."""
    name, count = document.path.name, document.line_count
    if name == "MEMORY.md" and count > _MEMORY_LINES:
        message = f"Claude Code loads only the first {_MEMORY_LINES} of these {count:,} lines"
        yield HealthFinding("size", document.name, _MEMORY_LINES + 1, message)
    elif name in CODEX.instruction_files and document.size > _CODEX_BYTES:
        ends = accumulate(len(line.encode()) + 1 for line in document.text.split("\n"))
        line = next((n for n, end in enumerate(ends, 1) if end > _CODEX_BYTES), count)
        message = f"by default Codex loads only the first 32 KiB of {wording.size(document.size)}"
        yield HealthFinding("size", document.name, line, message)
    elif count > _ADVISED_LINES or document.size > _CODEX_BYTES:
        amount = f"{wording.counted(count, 'line')}, {wording.size(document.size)}"
        message = f"all of it ({amount}) goes into every session; move details to other files"
        yield HealthFinding("size", document.name, min(count, _ADVISED_LINES + 1), message)
    if document.size > LARGEST_FILE:
        yield HealthFinding("size", document.name, count, "only the first 1 MiB was checked")


def secrets(document: Document) -> Iterator[HealthFinding]:
    """The value itself is never shown."""
    for secret in document.in_time(find_secrets(document.text)):
        line = document.text.count("\n", 0, secret.start) + 1
        message = f"a secret ({secret.kind}) goes to the model; remove it, and rotate it"
        yield HealthFinding("secret", document.name, line, message)


def duplicates(documents: Sequence[Document]) -> Iterator[HealthFinding]:
    """Files for different agents may well say the same, so only one agent's are compared."""
    said: defaultdict[str, Statements[tuple[str, int]]] = defaultdict(Statements)
    for document in documents:
        earlier = said[_READ_BY.get(document.path.name, CLAUDE.name)]
        for line, sentence in document.statements():
            is_lead_in = sentence.startswith(("|", "<")) or sentence.endswith(":")
            if is_lead_in or len(sentence.split()) < _FEWEST_WORDS:
                continue
            if first := earlier.like(sentence):
                place = f"line {first[1]}" if first[0] == document.name else "{}:{}".format(*first)
                yield HealthFinding("duplicate", document.name, line, f"repeats {place}")
            else:
                earlier.add(sentence, (document.name, line))


def clashes(documents: Sequence[Document], facts: Sequence[Fact]) -> Iterator[HealthFinding]:
    """A file's time says nothing of a line's age after a checkout, so older facts count too."""
    by_subject: defaultdict[str, list[Fact]] = defaultdict(list)
    for fact in facts:
        for subject in subject_keys(fact.text):
            by_subject[subject].append(fact)
    for document in documents:
        for line, sentence in document.statements():
            near = {f.id: f for key in sorted(subject_keys(sentence)) for f in by_subject[key]}
            for fact in near.values():
                if conflicts(sentence, fact.text):
                    message = _clash(document, fact)
                    refs = fact.source_refs[-1:]
                    yield HealthFinding("clash", document.name, line, message, fact.id, refs)


def repeated_rules(documents: Sequence[Document], facts: Sequence[Fact]) -> Iterator[HealthFinding]:
    """Rules that the person gave in several sessions, in the same words or in others."""
    written = Statements(
        (sentence, (document.name, line))
        for document in documents
        for line, sentence in document.statements()
    )
    wordings: Statements[str] = Statements()
    groups: dict[str, list[Fact]] = {}
    for rule in (fact for fact in facts if fact.kind == "rule"):
        groups.setdefault(wordings.like(rule.text) or rule.id, []).append(rule)
        if rule.id in groups:
            wordings.add(rule.text, rule.id)
    for rule, *others in groups.values():
        own = {evidence.session_uid for evidence in rule.evidence}
        more = {e.session_uid for other in others for e in other.evidence} - own - {None}
        if (sessions := rule.sessions + len(more)) >= _REPEATED:
            path, line = written.like(rule.text) or (None, None)
            advice = "although this line says it" if path else "and no file says it"
            message = f'you said "{rule.text}" in {sessions} sessions, {advice}'
            yield HealthFinding("repeated_rule", path, line, message, rule.id, rule.source_refs)


def _clash(document: Document, fact: Fact) -> str:
    day = f" of {fact.last_at:%Y-%m-%d}" if fact.last_at else ""
    is_newer = fact.last_at and fact.last_at.timestamp() > document.modified
    return f'a {"newer " if is_newer else ""}{fact.kind}{day} says otherwise: "{fact.text}"'
