"""What a model is shown: the dialogue, plans, tool inputs and files, masked, and nothing else."""

import json
from bisect import insort
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from agent_session_context.extract.redaction import safe_name
from agent_session_context.model.messages import Call, Injected, Reply, Words, only_proposes
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import Item, SessionPlan, action_of
from agent_session_context.model.steps import Step
from agent_session_context.text.escaping import escape_json
from agent_session_context.text.masking import mask, mask_data

PERSON = "user"
_PLANS = {True: "approved_plan", False: "declined_plan", None: "proposed_plan"}
_LONGEST_INPUT = 1000
_WORST_ESCAPE = 6  # bytes for one character, as in \u0040
_LINE_OVERHEAD = 128


class EvidenceLine(NamedTuple):
    """One piece of evidence."""

    ref: SourceRef
    speaker: str
    text: str


class RequestLine(NamedTuple):
    """One JSON line of a request, and the references that an answer may cite because of it."""

    json: str
    refs: tuple[SourceRef, ...]


class EvidenceLog:
    """Gathers the evidence of one session."""

    def __init__(self) -> None:
        self.injected_parts = 0
        self._lines: list[tuple[int, EvidenceLine]] = []

    def add(self, step: Step) -> None:
        """Take what may be sent from one step."""
        part, message = step.part, step.message
        if isinstance(part, Injected):
            self.injected_parts += 1
        elif isinstance(part, Call) and not only_proposes(part, message):
            line = EvidenceLine(step.ref, "tool_call", _call_text(part))
            self._lines.append((part.script_index or message.index, line))
        elif isinstance(part, Words | Reply) and part.text.strip():
            speaker = PERSON if isinstance(part, Words) else "assistant"
            self._lines.append((message.index, EvidenceLine(step.ref, speaker, mask(part.text))))

    def lines(
        self, undone: Container[int], files: Iterable[Item], plans: Sequence[SessionPlan]
    ) -> list[EvidenceLine]:
        """The evidence that survived any rewind, then the files that were read or modified."""
        lines = [line for index, line in self._lines if index not in undone]
        for plan in plans:
            if not plan.undone:
                is_draft = not plan.approved and plan is not plans[-1]
                text = mask(plan.text)
                line = EvidenceLine(
                    plan.source_refs[0], _PLANS[plan.approved], _cut(text) if is_draft else text
                )
                insort(lines, line, key=lambda line: line.ref)
        for file in files:
            action = action_of(file)
            if action != "referenced" and not file.attributes["undone"]:
                lines.append(
                    EvidenceLine(file.source_refs[-1], "file", f"{action} {mask(file.label)}")
                )
        return lines


def request_lines(lines: Iterable[EvidenceLine], uid: str, limit: int) -> Iterator[RequestLine]:
    """Encode the evidence. A text too long for one request is continued, never cut."""
    for line in lines:
        fields = {"ref": cite(line.ref, uid), "speaker": line.speaker}
        whole = encode_line({**fields, "text": line.text})
        if len(whole.encode()) <= limit:
            yield RequestLine(whole, (line.ref,))
            continue
        step = (limit - _LINE_OVERHEAD) // _WORST_ESCAPE
        for start in range(0, len(line.text), step):
            mark = {"continued": True} if start else {}
            text = line.text[start : start + step]
            yield RequestLine(encode_line({**fields, **mark, "text": text}), (line.ref,))


def cite(ref: SourceRef, uid: str) -> str:
    """The short form, unless the reference is into another session, such as a subagent."""
    return ref.short if ref.session_uid == uid else str(ref)


def encode_line(fields: dict[str, Any]) -> str:
    """One JSON line. The agents' CLIs load a file for `@path` and a skill for `$name`."""
    line = escape_json(json.dumps(fields, ensure_ascii=False))
    return line.replace("@", "\\u0040").replace("$", "\\u0024") + "\n"


def _call_text(call: Call) -> str:
    data = mask_data(call.input)
    if isinstance(data, dict):
        text = "; ".join(f"{key}: {_plain(value)}" for key, value in data.items())
    else:
        text = "" if data is None else _plain(data)
    return f"{safe_name(call.name)} {_cut(text)}".rstrip()


def _cut(text: str) -> str:
    if len(text) <= _LONGEST_INPUT:
        return text
    return f"{text[:_LONGEST_INPUT]} [cut: {len(text) - _LONGEST_INPUT} more characters]"


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
