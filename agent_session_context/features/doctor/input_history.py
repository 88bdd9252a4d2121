"""Compares our prompts with the agent's own input history, to notice that its format has changed.

The two differ on a healthy machine too. The history holds drafts that were cleared, and lacks what
came from a script or an editor. So a difference counts only where the raw records confirm it.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.features.doctor.values import HistoryCheck
from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import Prompt
from agent_session_context.readers.contract import Diagnostics, Entry
from agent_session_context.readers.input_history import Input, InputHistory
from agent_session_context.readers.registry import capability
from agent_session_context.sessions.catalog import by_uid
from agent_session_context.system.environment import Environment

_COMPARED_SESSIONS = 5
_MOST_INPUTS = 200
_MOST_JOINED = 8
_SAME_MOMENT = timedelta(seconds=5)
_LONGEST_QUEUED = timedelta(minutes=30)
_CLOCK_SLACK = timedelta(seconds=1)
_DISTINCTIVE_LENGTH = 12  # a shorter text turns up in other records by chance
_UNCOMPARED = re.compile(r"\s+|\[Image #\d+\]")

_Pattern = tuple[str, ...]
"""Pieces of text, with anything at all between each two."""


class UnknownHistory(Exception):
    """The history has lines, but none in the form that the reader knows."""


def check_history(env: Environment, agent: str, entries: Sequence[Entry]) -> list[HistoryCheck]:
    """A result for each session lately typed in. Raises UnreadableStore or UnknownHistory."""
    reader = capability(agent, Diagnostics)
    typed: dict[str, tuple[InputHistory, list[Input]]] = {}
    for history in filter(None, map(reader.input_history, env.homes)):
        if (inputs := history.recent_inputs()) is None:
            raise UnknownHistory
        for line in inputs:
            typed.setdefault(line.session_id, (history, []))[1].append(line)
    copies = defaultdict(list)
    for entry in entries:
        copies[entry.id].append(entry)

    def checks() -> Iterator[HistoryCheck]:
        for session_id in sorted(typed, key=lambda key: typed[key][1][-1].at, reverse=True):
            found = by_uid(copies[session_id])
            session = found[0].choose().session if found else None
            if session and not session.subagent:
                history, inputs = typed[session_id]
                try:
                    yield _Comparison(session, history, inputs[-_MOST_INPUTS:]).result()
                except (SessionNotFound, UnreadableStore):
                    continue

    return list(islice(checks(), _COMPARED_SESSIONS))


class _Comparison:
    """One session's lines and prompts, from its first line on.

    What comes before was copied from the session that it was forked from, or has been trimmed.
    """

    def __init__(self, session: Session, history: InputHistory, inputs: list[Input]) -> None:
        self._session = session
        self._history = history
        self._inputs = inputs
        self._times: list[tuple[datetime, int]] = []
        steps = Steps(Capture(session))
        for step in steps:
            if step.position == 1 and step.message.at:
                self._times.append((step.message.at, step.message.index))
        self._prompts = [(prompt, _plain(prompt.text)) for prompt in steps.prompts()]

    def result(self) -> HistoryCheck:
        """Lines and prompts are not paired one to one, since a history leaves out repeats."""
        found_lines: set[int] = set()
        found_prompts: set[int] = set()
        for lines, prompts in self._matches(found_lines, found_prompts):
            found_lines.update(lines)
            found_prompts.update(prompts)
        sent = [text for prompt, text in self._prompts if prompt.index in found_prompts]
        unfound = [
            line
            for n, line in enumerate(self._inputs)
            if n not in found_lines and not line.optional
        ]
        missed = self._recorded([line for line in unfound if not _is_draft_of(line, sent)])
        return HistoryCheck(
            uid=self._session.uid,
            matched=len(found_prompts),
            only_in_history=tuple(self._nearest(line.at) for line in missed),
            only_in_prompts=tuple(
                prompt.source_refs[0]
                for prompt, _ in self._prompts
                if prompt.index not in found_prompts and self._should_be_logged(prompt)
            ),
            never_sent=len(unfound) - len(missed),
        )

    def _matches(
        self, found_lines: set[int], found_prompts: set[int]
    ) -> Iterator[tuple[range, list[int]]]:
        """Single lines, and then runs of those that are left, as queued ones are sent joined."""
        for length in range(1, _MOST_JOINED + 1):
            left = [pair for pair in self._prompts if pair[0].index not in found_prompts]
            for start in range(len(self._inputs) - length + 1):
                run = range(start, start + length)
                if length > 1 and found_lines.issuperset(run):
                    continue
                lines = self._inputs[run.start : run.stop]
                if prompts := _prompts_of(lines, self._prompts if length == 1 else left):
                    yield run, prompts

    def _recorded(self, lines: list[Input]) -> list[Input]:
        """Those that the transcript holds in some form, and so are no drafts."""
        waiting = dict.fromkeys(lines)
        for trace in self._history.traces(self._session) if lines else ():
            around = [line for line in waiting if abs(trace.at - line.at) <= _LONGEST_QUEUED]
            texts = list(map(_plain, trace.texts)) if around else []
            for line in around:
                if _is_among(line, texts, abs(trace.at - line.at)):
                    del waiting[line]
        return [line for line in lines if line not in waiting]

    def _should_be_logged(self, prompt: Prompt) -> bool:
        """Answers and feedback are typed in dialogs, which keep no history."""
        if prompt.kind != "message" or not prompt.at or not _plain(prompt.text):
            return False
        if prompt.at < self._inputs[0].at - _CLOCK_SLACK:
            return False
        position = bisect_right(self._clients, (prompt.at, True))
        return position > 0 and self._clients[position - 1][1]

    @cached_property
    def _clients(self) -> list[tuple[datetime, bool]]:
        traces = self._history.traces(self._session)
        return sorted((one.at, one.is_logged) for one in traces if one.is_logged is not None)

    def _nearest(self, at: datetime) -> SourceRef:
        _, index = min(self._times, key=lambda pair: abs(pair[0] - at), default=(at, 1))
        return SourceRef(self._session.uid, index, 1)


def _plain(text: str) -> str:
    """Clients trim, re-indent and join lines, and not all keep an image's placeholder."""
    return _UNCOMPARED.sub("", text)


def _prompts_of(lines: Sequence[Input], prompts: Sequence[tuple[Prompt, str]]) -> list[int]:
    """The indexes of the prompts that are these lines and no more."""
    if not prompts:
        return []
    patterns = list(_forms(lines))
    fitting = [p for p, text in prompts if any(_fits(text, pattern) for pattern in patterns)]
    if fitting and len(patterns[0]) > 1:  # a paste fits too much, so only the time can tell
        at = lines[0].at
        fitting = [min(fitting, key=lambda prompt: abs((prompt.at or at) - at))]
    return [prompt.index for prompt in fitting]


def _forms(lines: Sequence[Input]) -> Iterator[_Pattern]:
    pieces = [""]
    for line in lines:
        first, *others = map(_plain, line.pieces)
        pieces[-1] += first
        pieces += others
    yield tuple(pieces)
    if len(lines) == 1 and (command := lines[0].command):
        yield (pieces[0].removeprefix(f"/{command}"), *pieces[1:])  # `/goal TEXT` gives TEXT
        yield (f"/{command}",)


def _fits(text: str, pattern: _Pattern) -> bool:
    if len(pattern) == 1:
        return text == pattern[0]
    first, *middle, last = pattern
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        if (found := text.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return text.endswith(last, position)


def _longest_piece(line: Input) -> str:
    return _plain(max(line.pieces, key=len))


def _is_draft_of(line: Input, sent: Sequence[str]) -> bool:
    """Whether it was cleared, and then sent with more to it."""
    piece = _longest_piece(line)
    return not line.command and any(piece in text and piece != text for text in sent)


def _is_among(line: Input, texts: Sequence[str], apart: timedelta) -> bool:
    """The further a record is from the line in time, the closer the match has to be."""
    piece = _longest_piece(line)
    is_long = len(piece) >= _DISTINCTIVE_LENGTH
    if apart > _SAME_MOMENT:
        is_distinctive = is_long or len(" ".join(line.pieces).split()) > 1
        return is_distinctive and not line.command and piece in texts
    if line.command:
        return any(f"/{line.command}" in text for text in texts)
    return any(piece in text for text in texts) if is_long else bool(piece) and piece in texts
