"""A project with a large memory, for timing `inject`."""

import random
import subprocess
from itertools import accumulate, product
from pathlib import Path

from agent_session_context.features.memory.api import open_memory
from agent_session_context.features.memory.storage.fact_writer import (
    EvidenceRow,
    FactWriter,
    fact_key,
)
from agent_session_context.features.memory.values import Kind

FACTS = 50_000
SYLLABLES = ("ba", "de", "fi", "go", "ku", "la", "me", "ni", "po", "ru", "sa", "te", "vo", "zu")
WORDS = ["".join(parts) for parts in product(SYLLABLES, repeat=3)]
TASK = f"Find why the {WORDS[0]} {WORDS[9]} loses each {WORDS[400]} in src/{WORDS[90]}.py"
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
_START = 1_790_000_000
_CONTEXT_WORDS = 30
_SHAPES: dict[Kind, str] = {
    "rule": "Always use {} for {} {}, never {} {}.",
    "decision": "We chose {} over {} because the {} {} is in src/{}.py.",
    "gotcha": "The {} {} fails because {} drops the {} in src/{}.py.",
    "fix": "`pytest -k {}` failed with {} {} {}; it passed after edits to src/{}.py.",
    "note": "The {} of each {} is kept beside its {} {} {}.",
}


class _Unopposed(FactWriter):
    """Made-up words have no true conflicts, and looking for them would take most of the time."""

    def find_conflicts(self, fact: int) -> None:
        self.touched.add(fact)


def make_project(project: Path, data: Path) -> None:
    """A repository with one changed file, and its facts: a fifth of them rules."""
    subprocess.run(["git", "init", "--quiet", "--initial-branch", WORDS[9], project], check=True)
    (project / f"{WORDS[90]}.py").touch()
    chance, kinds = random.Random(0), list(_SHAPES)
    variables = {"HOME": str(data), "AGENT_CONTEXT_DATA_DIR": str(data)}
    with open_memory(project, env=variables) as memory, memory.database.writing() as writing:
        writer = _Unopposed(writing.connection)
        while (number := len(writer.touched)) < FACTS:
            words = chance.choices(WORDS, cum_weights=_ZIPF, k=_CONTEXT_WORDS)
            kind = kinds[number % len(kinds)]
            text = _SHAPES[kind].format(*words)
            if writer.find(key := fact_key(memory.project, kind, text)) is None:
                uid = f"claude:{number // 25:036}"
                place = (uid, uid, "claude", 1 + number % 25, 1, None, " ".join(words))
                cited = EvidenceRow(key, "user", text, _START + 60 * number, *place)
                writer.cite(writer.create(key, memory.project, kind, text), [cited])
        writer.update_derived()
