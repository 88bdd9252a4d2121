"""Checks `gates/shipped.toml`, and writes the copy in JSON that the hook reads.

python -m scripts.compile_gates
"""

import json
import tomllib
from pathlib import Path

from agent_session_context.features.gates.rule_format import rule_from_table
from agent_session_context.features.gates.shipped import COMPILED_FILE

TARGET = Path(COMPILED_FILE)


def compiled() -> str:
    """What the copy should hold: one rule a line. Raises InvalidRule."""
    tables = tomllib.loads(TARGET.with_suffix(".toml").read_text(encoding="utf-8"))["rule"]
    rules = (rule_from_table(table, "shipped") for table in tables)
    records = (
        {**rule._asdict(), "matches": [match.conditions() for match in rule.matches]}
        for rule in rules
    )
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n"


if __name__ == "__main__":
    TARGET.write_text(compiled(), encoding="utf-8")
