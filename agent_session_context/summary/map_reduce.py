"""Sends a session in chunks and merges the answers, in as many rounds as it takes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar

from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import SUMMARY_SECTIONS, Item
from agent_session_context.summary.contract import (
    EXTRACT_INSTRUCTIONS,
    MERGE_INSTRUCTIONS,
    Summarizer,
    summary_schema,
)
from agent_session_context.summary.evidence import (
    EvidenceLine,
    RequestLine,
    cite,
    encode_line,
    request_lines,
)
from agent_session_context.summary.grounding import Grounder, lost_goals, merge_duplicates
from agent_session_context.summary.verification import (
    VERIFY_INSTRUCTIONS,
    cases,
    demoted,
    supported_in,
    verdict_schema,
)
from agent_session_context.text.wording import counted
from agent_session_summarizers import TooLong
from agent_session_summarizers.backend import Backend

_T = TypeVar("_T")
_UNMERGED = "the summary is too long to be merged whole, so it may repeat itself"
_LEAST_EVIDENCE = 1 << 10  # bytes in a request, beside its instructions
_SECTION_OF = {kind: section for section, kind in SUMMARY_SECTIONS.items()}


class Limits(NamedTuple):
    """What a summarizer can take. Sizes are in bytes, and the defaults are the agents' CLIs'."""

    largest_prompt: int = Backend.largest_prompt
    largest_answer: int = Backend.largest_answer
    calls_at_once: int = Backend.calls_at_once


_DEFAULT_LIMITS = Limits()


class SummaryRequest(NamedTuple):
    """One call's prompt, and the references in it."""

    prompt: str
    sent: frozenset[SourceRef]


def first_round(uid: str, lines: list[EvidenceLine], limit: int) -> list[SummaryRequest]:
    """The requests that carry the evidence."""
    room = limit - len(EXTRACT_INSTRUCTIONS)
    return list(packed(EXTRACT_INSTRUCTIONS, request_lines(lines, uid, room), limit))


class MapReduce:
    """One run of a summarizer over one session's evidence.

    `progress` is told how many calls are done, and how many are known to be needed.
    """

    def __init__(
        self,
        uid: str,
        lines: list[EvidenceLine],
        summarizer: Summarizer,
        limits: Limits = _DEFAULT_LIMITS,
        cancel: Callable[[], None] = lambda: None,
        progress: Progress = no_progress,
    ) -> None:
        self.chunks = 0
        self.calls = 0
        self._uid, self._lines = uid, lines
        self._summarizer, self._cancel, self._progress = summarizer, cancel, progress
        self._grounder = Grounder(uid, lines)
        self._limit, self._largest_answer, self._calls_at_once = limits
        self._notes: list[str] = []

    @property
    def warnings(self) -> list[str]:
        """What the caller should know about the result."""
        return [*self._grounder.warnings, *self._notes]

    def items(self) -> list[Item]:
        """Run every round, for the checked items. The first failed call cancels the others."""
        items, requests = self._round(lambda limit: first_round(self._uid, self._lines, limit))
        self.chunks = requests
        while requests > 1 and items:
            before = len(self._merge_requests(items, self._limit))
            items, requests = self._merge(items)
            if requests > 1 and len(self._merge_requests(items, self._limit)) >= before:
                self._notes += [_UNMERGED]
                break
        return items

    def verified(self, items: list[Item]) -> list[Item]:
        """The items after a check of those that are the person's. One with no verdict fails it."""
        lines = cases(items, self._lines, self._limit - len(VERIFY_INSTRUCTIONS))
        requests = list(packed(VERIFY_INSTRUCTIONS, lines, self._limit))
        supported = supported_in(self._send(requests, verdict_schema(), lambda answer, _: [answer]))
        theirs = {place for place, item in enumerate(items) if item.attributes["origin"] == "user"}
        if doubted := theirs - supported:
            count = counted(len(doubted), "summary item")
            self._notes += [f"a second reading did not find {count} to be the person's"]
        return [demoted(item) if place in doubted else item for place, item in enumerate(items)]

    def _merge(self, items: list[Item]) -> tuple[list[Item], int]:
        merged, requests = self._round(lambda limit: self._merge_requests(items, limit))
        return [*lost_goals(items, merged), *merged], requests

    def _merge_requests(self, items: list[Item], limit: int) -> list[SummaryRequest]:
        in_order = sorted(items, key=lambda item: item.source_refs[-1].message_index)
        lines = (_item_line(item, self._uid) for item in in_order)
        # If there is nothing to join, the answer is as long as the items.
        limit = min(limit, len(MERGE_INSTRUCTIONS) + self._largest_answer)
        return list(packed(MERGE_INSTRUCTIONS, lines, limit))

    def _round(self, plan: Callable[[int], list[SummaryRequest]]) -> tuple[list[Item], int]:
        """One round's items and number of requests. A request that is too long halves the limit."""
        while True:
            requests = plan(self._limit)
            try:
                items = self._send(requests, summary_schema(), self._grounder.ground)
                return merge_duplicates(items), len(requests)
            except TooLong:
                largest = min(self._limit, max(len(r.prompt.encode()) for r in requests))
                evidence = (largest - len(EXTRACT_INSTRUCTIONS)) // 2
                if evidence < _LEAST_EVIDENCE:
                    raise
                self._limit = len(EXTRACT_INSTRUCTIONS) + evidence

    def _send(
        self,
        requests: list[SummaryRequest],
        schema: dict[str, Any],
        read: Callable[[str, frozenset[SourceRef]], list[_T]],
    ) -> list[_T]:
        total = self.calls + len(requests)
        self._progress(self.calls, total)
        answers: dict[int, list[_T]] = {}
        with ThreadPoolExecutor(self._calls_at_once) as pool:
            places = {
                pool.submit(self._summarizer, prompt=request.prompt, schema=schema): place
                for place, request in enumerate(requests)
            }
            try:
                for future in as_completed(set(places)):
                    place = places[future]
                    answers[place] = read(future.result(), requests[place].sent)
                    self.calls += 1
                    self._progress(self.calls, total)
            except BaseException as error:
                pool.shutdown(wait=False, cancel_futures=True)
                if not isinstance(error, TooLong):  # a cancelled backend would refuse the retry
                    self._cancel()
                raise
        return [item for place in sorted(answers) for item in answers[place]]


def as_completed(pending: set[Future[_T]]) -> Iterator[Future[_T]]:
    """Like the library's, but in short waits: on Windows, Ctrl-C does not interrupt one."""
    while pending:
        done, pending = wait(pending, 0.1, FIRST_COMPLETED)
        yield from done


def packed(instructions: str, lines: Iterable[RequestLine], limit: int) -> Iterator[SummaryRequest]:
    """The lines in order, after the instructions, in as few requests of `limit` bytes as can be."""
    batch: list[RequestLine] = []
    size = empty = len(instructions.encode())
    for line in lines:
        length = len(line.json.encode())
        if batch and size + length > limit:
            yield _request(instructions, batch)
            batch, size = [], empty
        batch.append(line)
        size += length
    if batch:
        yield _request(instructions, batch)


def _request(instructions: str, batch: list[RequestLine]) -> SummaryRequest:
    refs = frozenset(ref for line in batch for ref in line.refs)
    return SummaryRequest(instructions + "".join(line.json for line in batch), refs)


def _item_line(item: Item, uid: str) -> RequestLine:
    is_term = item.kind == "term"
    fields = {
        "section": _SECTION_OF[item.kind],
        **({"term": item.label, "definition": item.detail} if is_term else {"text": item.label}),
        "evidence": item.evidence,
        "source_refs": [cite(ref, uid) for ref in item.source_refs],
        "quote": item.attributes["quote"] or item.attributes.get("proposal"),
        **({"state": state} if (state := item.attributes.get("state")) else {}),
    }
    return RequestLine(encode_line(fields), item.source_refs)
