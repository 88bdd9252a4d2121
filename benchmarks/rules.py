"""Measure how well rules are told from everything else that people type.

Run `python -m benchmarks.rules`. A model wrote the code and wrote and labelled every set, so
expect lower figures on people's own words. The code was fitted to the tuning set. The held-out
set was written afterwards, and the blind set without sight of the code or of the other two.
Neither of those may ever be tuned on.

A set holds one message a line, with `\\n` for a line break. Each rule in it stands between ⟦ and ⟧,
and counts as found only when exactly that sentence is returned.
"""

import argparse
import re
from dataclasses import dataclass, field
from pathlib import Path

from agent_session_context.features.memory.language import statements_of_person

DATA = Path(__file__).parent / "data"
SETS = (DATA / "rules-tuning.txt", DATA / "rules-held-out.txt", DATA / "rules-blind.txt")
LABELLED_RULE = re.compile(r"⟦(.*?)⟧", re.DOTALL)


@dataclass
class Score:
    """The outcome on one set."""

    messages: int = 0
    found: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)

    @property
    def precision(self) -> float:
        """The share of returned rules that are labelled as rules."""
        return len(self.found) / max(1, len(self.found) + len(self.wrong))

    @property
    def recall(self) -> float:
        """The share of labelled rules that were returned."""
        return len(self.found) / max(1, len(self.found) + len(self.missed))


def score(path: Path) -> Score:
    """Run the extractor over one labelled set."""
    result = Score()
    for line in filter(None, path.read_text(encoding="utf-8-sig").splitlines()):
        labelled = line.replace("\\n", "\n")
        expected = LABELLED_RULE.findall(labelled)
        statements = statements_of_person(LABELLED_RULE.sub(r"\1", labelled))
        returned = [statement.text for statement in statements if statement.kind == "rule"]
        result.messages += 1
        result.found += [rule for rule in returned if rule in expected]
        result.wrong += [rule for rule in returned if rule not in expected]
        result.missed += [rule for rule in expected if rule not in returned]
    return result


def main() -> None:
    """Print precision and recall for each set."""
    parser = argparse.ArgumentParser(description="Measure the precision and recall of rules.")
    parser.add_argument("sets", nargs="*", type=Path, default=SETS, help="labelled sets to score")
    parser.add_argument("--faults", action="store_true", help="list wrong and missed sentences")
    arguments = parser.parse_args()
    for path in arguments.sets:
        if not path.is_file():
            parser.error(f"{path} is not a file; name a labelled set such as {SETS[0]}")
        result = score(path)
        print(
            f"{path.stem}: {result.messages} messages, precision {result.precision:.1%}, "
            f"recall {result.recall:.1%} ({len(result.found)} found, {len(result.wrong)} wrong, "
            f"{len(result.missed)} missed)"
        )
        if arguments.faults:
            for label, rules in (("wrong", result.wrong), ("missed", result.missed)):
                for rule in rules:
                    print(f"  {label}: {rule!r}")


if __name__ == "__main__":
    main()
