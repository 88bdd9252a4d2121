"""Checks a model's answer: its shape, and each reference and quote against the evidence."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any

from jsonschema import Draft7Validator

from agent_session_context.model.errors import InvalidSummary
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import SUMMARY_SECTIONS, Evidence, Item
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.summary.attribution import Attributor
from agent_session_context.summary.contract import GOAL_STATES, item_schema
from agent_session_context.summary.evidence import EvidenceLine
from agent_session_context.summary.support import Claim
from agent_session_context.text.wording import counted

_LONGEST_CLAIM = 2000
_MALFORMED = "dropped as malformed"
_FALSE_REFERENCE = "dropped for citing a reference that was not sent"
_FALSE_QUOTE = "marked as inferred, for lack of a quote that is in the cited text"
_WEAK_QUOTE = "marked as inferred, for a quote that does not bear out the claim"


class Grounder:
    """Turns answers into items, and counts what it had to drop or demote."""

    def __init__(self, uid: str, lines: Sequence[EvidenceLine]) -> None:
        self._uid = uid
        self._attributor = Attributor(lines)
        self._validators = {name: _validator(name) for name in SUMMARY_SECTIONS}
        self._faults: Counter[str] = Counter()

    @property
    def warnings(self) -> list[str]:
        """One line for each kind of fault. None repeats the model's text."""
        return [
            f"{counted(count, 'summary item was', 'summary items were')} {fault}"
            for fault, count in self._faults.items()
        ]

    def ground(self, answer: object, sent: Container[SourceRef]) -> list[Item]:
        """The items of one answer that pass the checks. Raises InvalidSummary for a non-summary."""
        document = Decoder(dict[str, Any]).decode(answer) if isinstance(answer, str) else None
        if document is None:
            raise InvalidSummary("the summarizer did not answer with a JSON object; try again")
        if missing := [key for key in SUMMARY_SECTIONS if not isinstance(document.get(key), list)]:
            raise InvalidSummary(f"the summary lacks these arrays: {', '.join(missing)}; try again")
        items = (
            self._item(section, claim, sent)
            for section in SUMMARY_SECTIONS
            for claim in document[section]
        )
        return [item for item in items if item]

    def _item(self, section: str, claim: Any, sent: Container[SourceRef]) -> Item | None:
        if isinstance(claim, dict):
            claim.setdefault("quote", None)
        is_valid = self._validators[section].is_valid(claim)
        label = (claim.get("text") or claim.get("term") or "").strip() if is_valid else ""
        if not label:
            self._faults[_MALFORMED] += 1
            return None
        cited = {SourceRef.parse(text, self._uid) for text in claim["source_refs"]}
        refs = sorted(ref for ref in cited if ref is not None and ref in sent)
        if len(refs) < len(cited):
            self._faults[_FALSE_REFERENCE] += 1
            return None

        kind, detail = SUMMARY_SECTIONS[section], claim.get("definition")
        wording = Claim.of(
            (f"{label}: {detail}" if detail else label)[:_LONGEST_CLAIM],
            is_asserted=kind not in ("term", "open_question") and claim.get("state") != "dropped",
            can_be_agreed=kind not in ("term", "open_question"),
        )
        is_explicit = claim["evidence"] == "explicit"
        quotes = self._attributor.find(claim["quote"] or "", refs) if is_explicit else []
        attribution = self._attributor.attribute(wording, quotes, refs)
        if is_explicit and not attribution.is_quoted:
            self._faults[_WEAK_QUOTE if quotes else _FALSE_QUOTE] += 1
        attributes = attribution.attributes(self._uid)
        if kind == "goal":
            attributes["state"] = claim.get("state")
        evidence: Evidence = "explicit" if attribution.is_quoted else "inferred"
        return Item(kind, label, detail, evidence, tuple(refs), attributes)


def _validator(section: str) -> Draft7Validator:
    """A goal may lack its state, which summarizers that predate that key do not give."""
    schema = item_schema(section)
    if "state" in schema["required"]:
        schema["required"].remove("state")
        schema["properties"]["state"] = {"enum": [*GOAL_STATES, None]}
    return Draft7Validator(schema)


def lost_goals(before: Iterable[Item], merged: Iterable[Item]) -> list[Item]:
    """The done and dropped goals of which a merge kept neither the wording nor a reference."""
    goals = [item for item in merged if item.kind == "goal"]
    labels = {_folded(goal.label) for goal in goals}
    refs = {ref for goal in goals for ref in goal.source_refs}
    closed = (item for item in before if item.attributes.get("state") in ("done", "dropped"))
    return [g for g in closed if _folded(g.label) not in labels and refs.isdisjoint(g.source_refs)]


def merge_duplicates(items: Iterable[Item]) -> list[Item]:
    """One item for each wording, with the best evidence, the latest state and every reference."""
    merged: dict[tuple[str, str, str], Item] = {}
    for item in items:
        key = (item.kind, _folded(item.label), _folded(item.detail or ""))
        earlier = merged.get(key, item)
        refs = tuple(sorted({*earlier.source_refs, *item.source_refs}))
        best = max(earlier, item, key=_strength)
        attributes = dict(best.attributes)
        if stated := [goal for goal in (item, earlier) if goal.attributes.get("state")]:
            latest = max(stated, key=lambda goal: goal.source_refs[-1].message_index)
            attributes["state"] = latest.attributes["state"]
        merged[key] = replace(best, source_refs=refs, attributes=attributes)
    return list(merged.values())


def _strength(item: Item) -> tuple[bool, bool]:
    return item.attributes["origin"] == "user", item.evidence == "explicit"


def _folded(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
