"""The rules that ship with the package.

They are written in `shipped.toml`, and read from a checked copy in JSON: importing and running
`tomllib` would take a fifth of the hook's time. `python -m scripts.compile_gates` makes the copy.
"""

import json
import os

from agent_session_context.features.gates.rules import Match, Rule

COMPILED_FILE = os.path.join(os.path.dirname(__file__), "shipped.json")


def shipped_rules() -> list[Rule]:
    """Return them in the order in which they are written."""
    with open(COMPILED_FILE, "rb") as file:
        records = json.load(file)
    for record in records:
        record["matches"] = tuple(
            Match(**{key: tuple(entries) for key, entries in match.items()})
            for match in record["matches"]
        )
    return [Rule(**record) for record in records]
