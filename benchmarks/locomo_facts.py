"""Measures the ranking of `memory search` on the LoCoMo questions, over its short facts.

    python benchmarks/locomo_facts.py FOLDER [--model DIR]

Each conversation's observations are imported as facts that cite their turns, with the context that
learning would give them. It tests ranking, not extraction, and exits 1 below the target.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from locomo_data import Conversation, from_command_line

from agent_session_context import open_memory
from agent_session_context.features.memory.import_export import import_memory
from agent_session_context.features.memory.storage.schema import key_of

DEPTH = 10
TARGETS = {"keyword": 84, "semantic": 87}


def export_of(conversation: Conversation, project: str) -> dict[str, object]:
    """The observations as an export, in which evidence names its turn as a session."""
    contexts = {
        turn.id: "\n".join(said.text for said in session[max(0, place - 1) : place + 1])
        for session in conversation.sessions
        for place, turn in enumerate(session)
    }
    facts = [
        {
            "id": key_of(number),
            "kind": "note",
            "text": observation.text,
            "project": project,
            "standing": "active",
            "evidence": [
                {"event": key_of(turn), "origin": "agent", "quote": observation.text, "at": None}
                | {"session": turn, "context": contexts[turn]}
                for turn in sorted(observation.turns)
            ],
        }
        for number, observation in enumerate(conversation.observations)
    ]
    return {"schema_version": 1, "facts": facts}


def ask(conversation: Conversation, model: Path | None) -> Iterator[bool]:
    """For each question that an observation covers, whether one is among the first hits."""
    covered = frozenset().union(*(found.turns for found in conversation.observations))
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "AGENT_CONTEXT_DATA_DIR": home}
        env["AGENT_CONTEXT_MODEL_DIR"] = str(model or "")
        with open_memory(home, env=env) as memory:
            file = Path(home, "facts.json")
            file.write_text(json.dumps(export_of(conversation, memory.project)), "utf-8")
            import_memory(memory, file)
            for question in conversation.questions:
                if question.evidence & covered:
                    hits = memory.search(question.text, limit=DEPTH, semantic=True)
                    cited = {piece.session_uid for hit in hits for piece in hit.fact.evidence}
                    yield bool(cited & question.evidence)


def main() -> int:
    conversations, model = from_command_line("Measure memory search on LoCoMo.")
    answered = [found for each in conversations for found in ask(each, model)]
    mode = "semantic" if model else "keyword"
    print(f"{mode}: {len(answered)} questions on {len(conversations)} conversations")
    print(f"fact hit@{DEPTH}  {100 * fmean(answered):.1f}  (target {TARGETS[mode]})")
    return int(100 * fmean(answered) < TARGETS[mode])


if __name__ == "__main__":
    sys.exit(main())
