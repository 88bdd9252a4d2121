"""What a person typed in one of Claude Code's dialogs, which is recorded with a call's result."""

import re
from collections.abc import Iterator
from typing import Any

from agent_session_context.model.messages import Result, Words
from agent_session_context.readers.agents.claude.records import Outcome, Record, outcome_of

REFUSED = "The user doesn't want to proceed"
_FEEDBACK = "the user said:\n"
_MEMORY_HINT = "\n\nNote: The user's next message may contain a correction"
# What the CLI says for a person who leaves its questions. It lists them, with any answers so far.
_LEFT_QUESTIONS = (
    "The user wants to clarify these questions.",
    "The user has indicated they have provided enough answers",
)
_NO_ANSWER = ("", "(notes only)", "[No preference]")


def words_with(record: Record, result: Result) -> list[Words]:
    """What the person typed when refusing the call, or in answer to the agent's questions."""
    if result.status == "rejected":
        return _feedback(record, result.text or "")
    outcome = outcome_of(record)
    # An MCP tool may return a field called `answers` too, but not beside the questions asked.
    if outcome.questions is None:
        return []
    return [Words(text, "answer") for text in _answers(outcome) if text.strip()]


def _feedback(record: Record, text: str) -> list[Words]:
    said = text.partition(_FEEDBACK)[2] if text.startswith(REFUSED) else ""
    said = record.user_feedback or said.partition(_MEMORY_HINT)[0]
    if not said.startswith(_LEFT_QUESTIONS):
        return [Words(said, "feedback")] if said else []
    questions = re.split(r'^- "', said, flags=re.MULTILINE)[1:]
    answers = (question.partition("\n  Answer: ")[2].rstrip() for question in questions)
    return [Words(answer, "answer") for answer in answers if answer not in _NO_ANSWER]


def _answers(outcome: Outcome) -> Iterator[str]:
    """The answers in order. Notes on them come last, so that each answer keeps its reference."""
    annotations = {key: note for key, note in (outcome.annotations or {}).items() if note}
    notes = {key: note.notes for key, note in annotations.items() if note.notes}
    # A dialog that timed out holds options that were highlighted, but never sent.
    unsent = _labels(outcome.questions) if outcome.afk_timeout_ms is not None else set()
    for question, given in (outcome.answers or {}).items():
        answer = ", ".join(map(str, given)) if isinstance(given, list) else str(given)
        is_skipped = question in annotations and annotations[question].unanswered
        if is_skipped or answer in _NO_ANSWER or answer in unsent:
            answer = notes.pop(question, "")
        elif notes.get(question, "").strip() == answer.strip():
            notes.pop(question, None)
        yield answer
    yield from notes.values()
    if isinstance(outcome.response, str):
        yield outcome.response


def _labels(questions: Any) -> set[str]:
    labels = set()
    for question in questions if isinstance(questions, list) else ():
        match question:
            case {"options": [*options]}:
                labels |= {str(each.get("label")) for each in options if isinstance(each, dict)}
    return labels
