"""Fits a brief to a budget. Costs here are estimates; the real output is then measured."""

import posixpath
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import TypeVar

from agent_session_context.features.handoff.passage_selection import PassageSelector, code_names
from agent_session_context.features.handoff.prompt_selection import PromptSelector
from agent_session_context.features.handoff.record import is_request, is_since
from agent_session_context.features.handoff.values import Blocker, Brief, BriefFile, NextStep, Quote
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import SessionPlan
from agent_session_context.text.excerpts import plan_title, shorten
from agent_session_context.text.wording import short_path

_T = TypeVar("_T")

Priorities = Sequence[tuple[str, float]]
"""Rounds of spending. In each, one section may grow to a share of the whole room."""

HANDOFF_PRIORITIES: Priorities = (
    ("prompts", 0.22),
    ("next_steps", 0.1),
    ("refused_calls", 0.05),
    ("blocker_output", 0.12),
    ("replied_to", 0.14),
    ("plan", 0.18),
    ("background", 0.15),
    ("last_reply", 0.1),
    ("changed_files", 0.12),
    ("checks", 0.15),
    ("achieved", 0.06),
    ("files_read", 0.12),
    ("plan_items", 0.12),
    ("uncommitted", 0.05),
    ("other_commands", 0.1),
    ("header", 0.04),
    ("blocker_output", 0.25),
    ("replies", 0.1),
    ("prompts", 0.3),
    ("plan", 0.35),
    ("last_reply", 0.2),
    ("changed_files", 0.2),
    ("commands", 0.05),
    ("replies", 0.25),
)
RECOVERY_PRIORITIES: Priorities = (
    ("prompts", 0.6),
    ("refused_calls", 0.05),
    ("other_commands", 0.12),
    ("plan", 0.3),
    ("prompts", 1),
    ("changed_files", 0.08),
    ("files_read", 0.08),
    ("plan", 0.7),
)

_LINE_COST = 14
_HEADING_COST = 24
_HEADER_COST = 300
_LEAST_CHARS = 100
_MINIMAL_CHARS = 60
_MOST_STEPS = 12
_MOST_FILES_READ = 40
_SHORT_REQUEST = 300
_SHORT_REPLY = 200
_FINDING = 500
_NEWEST = 2
_PRECISION = 16
_CLOSE_ENOUGH = 0.01


class BriefFitter:
    """Finds the largest version of a brief that keeps within a size."""

    def __init__(self, full: Brief, priorities: Priorities, in_hand: frozenset[str]) -> None:
        """`in_hand` holds the names in the latest work, which decide what is kept of a text."""
        self._full, self._in_hand = full, in_hand
        self._prompts = PromptSelector(full.goal, full.request_ref)
        self._selectors: dict[SourceRef, PassageSelector] = {}
        state, tree = full.state, full.working_tree
        has_new_reply = state.last_reply != full.replied_to
        self._texts = {
            "prompts": self._prompts.full_cost,
            "plan": len(full.plan.text) if full.plan else 0,
            "background": _length(full.background),
            "replied_to": _length(full.replied_to),
            "last_reply": _length(state.last_reply) * has_new_reply,
            "blocker_output": _output_length(full.blocker),
            "replies": sum(len(reply.text) + _LINE_COST for reply in full.replies),
        }
        self._lists = {
            "next_steps": _totals(map(_step_cost, full.next_steps[:_MOST_STEPS])),
            "refused_calls": _totals(len(call.text) for call in reversed(full.refused)),
            "changed_files": _totals(_path_costs(full.files, full.worktree)),
            "files_read": _totals(_path_costs(full.files_read[:_MOST_FILES_READ], full.worktree)),
            "checks": _totals(len(check.text) for check in full.checks),
            "achieved": _totals(
                len(f"{made.name} {made.title} {made.folder or ''}") for made in full.achieved
            ),
            "other_commands": _totals(len(call.text) for call in full.other_commands),
            "commands": _totals(len(call.text) for call in reversed(state.commands)),
            "plan_items": _totals(len(item.text) for item in state.open_plan),
            "uncommitted": _totals(map(len, tree.changes if tree else ())),
            "header": [_HEADER_COST],
        }
        weighted = ((name, share * _weight(full, name)) for name, share in priorities)
        # What is left in the end goes to the lists, then to the texts.
        rest = sorted((*self._lists, *self._texts), key=lambda name: _weight(full, name) < 1)
        self._rounds = [*weighted, *((name, 1) for name in rest)]

    def largest(self, size: Callable[[Brief], int], limit: int) -> tuple[Brief, int]:
        """The brief whose `size` is nearest the limit, and that size. Only the smallest is over."""
        brief, measured = _search(self._build, size, limit)
        return (brief, measured) if measured <= limit else _search(self._minimal, size, limit)

    def _share_out(self, room: int) -> dict[str, int]:
        """The characters for each section."""
        given, left = dict.fromkeys((*self._lists, *self._texts), 0), room
        for name, share in self._rounds:
            most = min(int(room * share), given[name] + left)
            if name in self._lists:
                totals = self._lists[name]
                wanted = max(totals[: bisect(totals, most)], default=0)
            else:
                whole = self._texts[name]
                wanted = whole if whole <= most else most * (most >= _LEAST_CHARS)
            left -= max(0, wanted - given[name])
            given[name] = max(wanted, given[name])
        return given

    def _build(self, room: int) -> Brief:
        full, state, tree = self._full, self._full.state, self._full.working_tree
        chars = self._share_out(room)
        counts = {name: bisect(totals, chars[name]) for name, totals in self._lists.items()}
        goal, shortened = self._prompts.choose(chars["prompts"])
        replied_to = self._cut(full.replied_to, chars["replied_to"])
        last_reply = self._cut(state.last_reply, chars["last_reply"])
        brief = replace(
            full,
            goal=goal,
            replied_to=replied_to,
            background=self._cut(full.background, chars["background"]),
            plan=self._cut_plan(chars["plan"]),
            achieved=full.achieved[: counts["achieved"]],
            checks=full.checks[: counts["checks"]],
            other_commands=full.other_commands[: counts["other_commands"]],
            working_tree=tree and replace(tree, changes=tree.changes[: counts["uncommitted"]]),
            files=full.files[: counts["changed_files"]],
            files_read=full.files_read[: counts["files_read"]],
            state=replace(
                state,
                last_reply=replied_to if state.last_reply == full.replied_to else last_reply,
                commands=_last(state.commands, counts["commands"]),
                open_plan=state.open_plan[: counts["plan_items"]],
            ),
            blocker=full.blocker and _cut_output(full.blocker, chars["blocker_output"]),
            refused=_last(full.refused, counts["refused_calls"]),
            next_steps=full.next_steps[: counts["next_steps"]],
            replies=self._choose_replies(chars["replies"]),
            warnings=full.warnings[: 3 if counts["header"] else full.partial],
        )
        if not counts["header"]:
            brief = replace(brief, title=None, model=None, updated_at=None, resume_command=None)
        return replace(brief, left_out=_left_out(full, brief, shortened))

    def _cut_text(self, source: Quote | SessionPlan, chars: int) -> str:
        if (ref := source.source_refs[0]) not in self._selectors:
            keeps_end = isinstance(source, Quote)
            self._selectors[ref] = PassageSelector(source.text, self._in_hand, keeps_end=keeps_end)
        return self._selectors[ref].cut(chars)

    def _cut(self, quote: Quote | None, chars: int) -> Quote | None:
        return replace(quote, text=self._cut_text(quote, chars)) if quote and chars else None

    def _cut_plan(self, chars: int) -> SessionPlan | None:
        """With no room, its title stays if nothing else names the task."""
        if (plan := self._full.plan) is None or (self._full.request_ref and not chars):
            return None
        text = self._cut_text(plan, chars) if chars else plan_title(plan.text)[:_LEAST_CHARS]
        return replace(plan, text=text)

    def _choose_replies(self, room: int) -> tuple[Quote, ...]:
        """Each in turn may take half of the room that is left, and in the end all of it."""
        replies = self._full.replies
        kept: dict[int, str] = {}
        for share in (0.5, 1):
            for place in self._reply_order:
                reply, paid = replies[place], len(kept[place]) if place in kept else -_LINE_COST
                chars = paid + min(room, max(int(room * share), _SHORT_REPLY))
                if paid < len(reply.text) and chars >= min(len(reply.text), _LEAST_CHARS):
                    kept[place] = self._cut_text(reply, chars)
                    room -= len(kept[place]) - paid
        return tuple(replace(replies[place], text=kept[place]) for place in sorted(kept))

    @cached_property
    def _reply_order(self) -> list[int]:
        """The newest, this turn's findings, what names the work in hand, and narration last."""
        replies, request = self._full.replies, self._full.request_ref

        def rank(place: int) -> tuple[int, int]:
            reply, age = replies[place], len(replies) - place
            names = code_names([reply.text])
            if reply.kind in ("delegation", "report"):
                return 2, age
            if not names and len(reply.text) < _SHORT_REPLY:  # "Let me look."
                return 3, age
            is_finding = len(reply.text) > _FINDING and is_since(reply.source_refs[0], request)
            return not (age <= _NEWEST or is_finding or names & self._in_hand), age

        return sorted(range(len(replies)), key=rank)

    def _minimal(self, chars: int) -> Brief:
        """For the smallest budgets: the first and latest words, the ending and the blocker."""
        least, chars = self._build(0), max(chars, _MINIMAL_CHARS)
        quotes = self._full.goal
        last = [quote for quote in quotes if is_request(quote)][-1:]
        wanted: set[SourceRef | None] = {quote.source_refs[0] for quote in (*quotes[:1], *last)}
        if last and len(last[0].text) < _MINIMAL_CHARS:  # "go on" needs what it goes on with
            wanted.add(self._full.request_ref)
        ends = [quote for quote in quotes if quote.source_refs[0] in wanted]
        goal = tuple(replace(quote, text=shorten(quote.text, chars)[0]) for quote in ends)
        if blocker := least.blocker:
            blocker = replace(blocker, text=shorten(blocker.text, chars)[0])
        counts = least.left_out | {"parts_of_prompts": sum(quote not in ends for quote in goal)}
        least = replace(least, project_path=None, worktree=None, branch=None, working_tree=None)
        return replace(least, goal=goal, blocker=blocker, left_out={"items": sum(counts.values())})


def _weight(full: Brief, section: str) -> float:
    """How much more or less than its usual share a section needs in this brief."""
    requests = [quote for quote in full.goal if is_request(quote)]
    is_over = full.state.ending == "answered"
    if section == "last_reply":
        return 3 if is_over else 1  # the agent's own report
    if section == "replied_to" and requests:
        return 0.6 if is_over or len(requests[-1].text) > _SHORT_REQUEST else 1.6
    if section == "plan" and full.plan and full.request_ref:  # it fades with each later request
        ref = full.plan.source_refs[0]
        places = (request.source_refs[0] for request in requests)
        return 1 / (1 + sum(at.session_uid == ref.session_uid and at > ref for at in places) / 2)
    return 1


def _left_out(full: Brief, brief: Brief, shortened: int) -> dict[str, int]:
    state, whole = brief.state, full.state
    counts = {
        "prompts": len(full.goal) - len(brief.goal),
        "plan": int(brief.plan != full.plan),
        "parts_of_prompts": shortened,
        "background": int(brief.background != full.background),
        "last_reply": int(state.last_reply != whole.last_reply),
        "blocker_output": int(brief.blocker != full.blocker),
        "next_steps": len(full.next_steps) - len(brief.next_steps),
        "refused_calls": len(full.refused) - len(brief.refused),
        "achieved": len(full.achieved) - len(brief.achieved),
        "checks": len(full.checks) - len(brief.checks),
        "changed_files": len(full.files) - len(brief.files),
        "files_read": len(full.files_read) - len(brief.files_read),
        "commands": len(whole.commands) - len(state.commands),
        "other_commands": len(full.other_commands) - len(brief.other_commands),
        "plan_items": len(whole.open_plan) - len(state.open_plan),
        "warnings": len(full.warnings) - len(brief.warnings),
    }
    return {name: count for name, count in counts.items() if count}


def _totals(lengths: Iterable[int]) -> list[int]:
    """What the first line of a list costs, then the first two, and so on."""
    return list(accumulate((n + _LINE_COST for n in lengths), initial=_HEADING_COST))[1:]


def _step_cost(step: NextStep) -> int:
    """The view gives the request and the to-do list elsewhere."""
    return 0 if step.kind in ("continue", "answer", "plan_item") else len(step.text)


def _path_costs(files: Sequence[BriefFile], worktree: str | None) -> Iterator[int]:
    """The view names each folder once."""
    folders: set[str] = set()
    for file in files:
        folder, name = posixpath.split(short_path(file.path, worktree))
        yield len(name) - 4 + (0 if folder in folders else len(folder))
        folders.add(folder)


def _last(items: tuple[_T, ...], count: int) -> tuple[_T, ...]:
    return items[len(items) - count :]


def _length(quote: Quote | None) -> int:
    return len(quote.text) if quote else 0


def _output_length(blocker: Blocker | None) -> int:
    if blocker is None:
        return 0
    check = blocker.failed_check
    return len(blocker.excerpt or "") + (len(check.text + (check.excerpt or "")) if check else 0)


def _cut_output(blocker: Blocker, chars: int) -> Blocker:
    """The blocker's own line is free. A failed check says more than a client's error message."""

    def cut(text: str | None) -> str | None:
        return shorten(text, chars)[0] if text and chars >= min(len(text), _LEAST_CHARS) else None

    if check := blocker.failed_check:
        chars -= len(check.text)
        check = replace(check, excerpt=cut(check.excerpt)) if chars >= 0 else None
        chars -= len(check.excerpt or "") if check else 0
    return replace(blocker, excerpt=cut(blocker.excerpt), failed_check=check)


def _search(
    build: Callable[[int], Brief], size: Callable[[Brief], int], limit: int
) -> tuple[Brief, int]:
    """Finds the most room that fits, guessing each time from how the last guesses missed."""
    best = build(0)
    low, below = 0, size(best)
    high, above = 3 * limit, 0
    while below < limit * (1 - _CLOSE_ENOUGH) and high - low > _PRECISION:
        slope = (above - below) / (high - low) if above else 1
        # Sizes grow in steps, so each guess must rule out a fair part of the range.
        margin = (high - low) // 8 if above else 0
        room = max(low + margin + 1, min(high - margin - 1, low + int((limit - below) / slope)))
        if (measured := size(candidate := build(room))) > limit:
            high, above = room, measured
        elif not (above or candidate.left_out) and candidate == build(high):
            return candidate, measured  # it is whole
        else:
            low, below, best = room, measured, candidate
    return best, below
