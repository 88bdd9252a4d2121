"""What a model is shown: the dialogue, plans, calls with their outcomes, and commits, masked."""

import json
from bisect import insort
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from agent_session_context.model.messages import Call, Injected, Reply, Words, only_proposes
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import Item, SessionPlan, action_of
from agent_session_context.model.steps import PairedCall, Step
from agent_session_context.shell.purposes import is_lookup
from agent_session_context.summary import call_text
from agent_session_context.text.escaping import escape_json
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted

PERSON = "user"
AGENT = "assistant"
QUESTION = "question"
GIT = "git"
PLANS = {True: "approved_plan", False: "declined_plan", None: "proposed_plan"}
_CALL = "tool_call"
_LOOKUPS = "lookups"
_MOST_FILES_READ = 5
_LONGEST_TODO_LIST = 4000
_WORST_ESCAPE = 6  # bytes for one character, as in \u0040
_LINE_OVERHEAD = 64


class EvidenceLine(NamedTuple):
    """One piece of evidence. Only a call has an `outcome`."""

    ref: SourceRef
    speaker: str
    text: str
    outcome: str | None = None


class RequestLine(NamedTuple):
    """One JSON line of a request, and the references that an answer may cite because of it."""

    json: str
    refs: tuple[SourceRef, ...]


class _Entry(NamedTuple):
    """A line whose call may still be running. A rewind of its message undoes it."""

    message_index: int
    line: EvidenceLine
    call: PairedCall | None = None
    is_lookup: bool = False


class EvidenceLog:
    """Gathers the evidence of one session, from steps that are judged."""

    def __init__(self, project: str | None) -> None:
        self.injected_parts = 0
        self._project = project
        self._entries: list[_Entry] = []

    def add(self, step: Step) -> None:
        """Take what may be sent from one step."""
        part, message = step.part, step.message
        if isinstance(part, Injected):
            self.injected_parts += 1
        elif isinstance(part, Call) and not only_proposes(part, message):
            self._add_call(step, part)
        elif isinstance(part, Words | Reply) and part.text.strip():
            speaker = PERSON if isinstance(part, Words) else AGENT
            line = EvidenceLine(step.ref, speaker, mask(part.text))
            self._entries.append(_Entry(message.index, line))

    def lines(
        self, undone: Container[int], files: Iterable[Item], plans: Sequence[SessionPlan]
    ) -> list[EvidenceLine]:
        """The evidence that survived any rewind, then the modified files that no call names."""
        entries = [entry for entry in self._entries if entry.message_index not in undone]
        for plan in plans:
            if not plan.undone:
                ref = plan.source_refs[0]
                line = EvidenceLine(ref, PLANS[plan.approved], mask(plan.text))
                insort(entries, _Entry(ref.message_index, line), key=lambda entry: entry.line.ref)
        lines: list[EvidenceLine] = []
        for is_routine, group in groupby(_with_last_todo_list(entries), _is_routine_lookup):
            run = list(group)
            lines += [self._lookups_line(run)] if is_routine else _lines_of(run)
        named = {path for entry in entries if entry.call for path in entry.call.edits}
        for file in files:
            is_modified = action_of(file) == "modified" and not file.attributes["undone"]
            if is_modified and (file.label not in named or file.evidence == "inferred"):
                path = call_text.path_list((file.label,), self._project)
                lines.append(EvidenceLine(file.source_refs[-1], "file", f"modified {path}"))
        return lines

    def _add_call(self, step: Step, call: Call) -> None:
        index = call.script_index or step.message.index
        if questions := call_text.question_texts(call):
            self._entries += [_Entry(index, EvidenceLine(step.ref, QUESTION, q)) for q in questions]
        else:
            line = EvidenceLine(step.ref, _CALL, call_text.input_text(call, self._project))
            self._entries.append(_Entry(index, line, step.call, is_lookup(call)))

    def _lookups_line(self, run: list[_Entry]) -> EvidenceLine:
        """One line for a run of reads and searches, which names the first few files read."""
        calls = [entry.call for entry in run if entry.call]
        reads = (c for c in calls if c.tool_class == "file_read" and c.status == "ok")
        paths = tuple(dict.fromkeys(path for call in reads for path in call.paths))
        text = counted(len(run), "lookup")
        if paths:
            names = call_text.path_list(paths[:_MOST_FILES_READ], self._project)
            text += f", reading {call_text.cut(names)}"
        return EvidenceLine(run[0].line.ref, _LOOKUPS, text)


def _is_routine_lookup(entry: _Entry) -> bool:
    """A refusal is worth a line of its own, even of a read."""
    return entry.is_lookup and entry.call is not None and entry.call.status != "rejected"


def _with_last_todo_list(entries: list[_Entry]) -> list[_Entry]:
    """Each update of the agent's to-do list repeats all of it, so only the last is kept."""
    updates = {
        place: entry.call.todos
        for place, entry in enumerate(entries)
        if entry.call and entry.call.todos is not None and entry.call.status == "ok"
    }
    kept, last = [], max(updates, default=None)
    for place, entry in enumerate(entries):
        if place not in updates:
            kept.append(entry)
        elif place == last and updates[place]:
            text = mask("\n".join(f"{todo.status}: {todo.text}" for todo in updates[place]))
            line = EvidenceLine(
                entry.line.ref, "todo_list", call_text.cut(text, _LONGEST_TODO_LIST)
            )
            kept.append(_Entry(entry.message_index, line))
    return kept


def _lines_of(entries: Iterable[_Entry]) -> list[EvidenceLine]:
    """Each call with its outcome and effects. An edit like the one just before it adds no line."""
    lines: list[EvidenceLine] = []
    for _, line, call, _ in entries:
        if call is None:
            lines.append(line)
            continue
        judged = line._replace(outcome=call_text.outcome_text(call))
        if not (call.edits and lines and lines[-1]._replace(ref=line.ref) == judged):
            lines.append(judged)
        lines += [
            EvidenceLine(line.ref, GIT, call_text.effect_text(e)) for e in call.outcome.effects
        ]
    return lines


def request_lines(lines: Iterable[EvidenceLine], uid: str, limit: int) -> Iterator[RequestLine]:
    """Encode the evidence. A text too long for one request is continued, never cut."""
    for line in lines:
        fields = {"ref": cite(line.ref, uid), "speaker": line.speaker}
        fields |= {"outcome": line.outcome} if line.outcome else {}
        whole = encode_line({**fields, "text": line.text})
        if len(whole.encode()) <= limit:
            yield RequestLine(whole, (line.ref,))
            continue
        room = limit - _LINE_OVERHEAD - len(encode_line(fields).encode())
        step = max(room, _LINE_OVERHEAD) // _WORST_ESCAPE  # a long outcome may leave no room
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
