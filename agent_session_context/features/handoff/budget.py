"""Fits a brief to a budget. Costs here are estimates; the real output is then measured."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from agent_session_context.features.handoff.prompt_selection import PromptSelector
from agent_session_context.features.handoff.values import (
    Blocker,
    Brief,
    BriefCall,
    BriefFile,
    NextStep,
    Quote,
)
from agent_session_context.model.snapshot import SessionPlan, plan_title
from agent_session_context.text.excerpts import shorten

_Line = TypeVar("_Line", BriefCall, BriefFile, NextStep)

_LINE_COST = 20
_HEADER_COST = 200
_FEW = 3
_LEAST_REPLY_CHARS = 160
_MINIMAL_CHARS = 60
_MOST_FILES_READ = 15
_MOST_STEPS = 12
_PRECISION = 16


class BriefFitter:
    """Finds the largest version of a brief that passes a test of size."""

    def __init__(self, full: Brief) -> None:
        self._full = full
        self._prompts = PromptSelector(full.goal)

    def largest(self, fits: Callable[[Brief], bool], most: int, words_share: float) -> Brief:
        """`most` bounds the characters; the person's words may claim `words_share` of them."""

        def build(room: int) -> Brief:
            return self._build(room, min(self._prompts.full_cost, int(room * words_share)))

        if fits(brief := _bisect(build, fits, 2 * most)):
            return brief
        return _bisect(self._minimal, fits, most)

    def with_all_words(self, fits: Callable[[Brief], bool], most: int) -> Brief | None:
        """Every word of the person's and as much else as fits, or None if they alone do not."""
        cost = self._prompts.full_cost

        def build(room: int) -> Brief:
            return self._build(cost + room, cost)

        return _bisect(build, fits, 2 * most) if cost < 4 * most and fits(build(0)) else None

    def _minimal(self, chars: int) -> Brief:
        """For the smallest budgets: the first and latest words, the ending and the blocker."""
        least, chars = self._build(0, 0), max(chars, _MINIMAL_CHARS)
        quotes = self._full.goal
        ends = (*quotes[:1], *quotes[1:][-1:])
        goal = tuple(replace(quote, text=shorten(quote.text, chars)[0]) for quote in ends)
        if blocker := least.blocker:
            blocker = replace(blocker, text=shorten(blocker.text, chars)[0])
        counts = least.left_out | {"parts_of_prompts": sum(quote not in ends for quote in goal)}
        left_out = {"items": sum(counts.values())}
        return replace(least, project_path=None, goal=goal, blocker=blocker, left_out=left_out)

    def _build(self, room: int, reserved: int) -> Brief:
        full, budget = self._full, _CharBudget(room - reserved)
        brief = _spend_on_state(full, budget)
        if full.plan and not (brief.plan or full.goal):  # nothing else would name the task
            title, _ = shorten(plan_title(full.plan.text), _MINIMAL_CHARS)
            brief = replace(brief, plan=replace(full.plan, text=title))
        goal, shortened = self._prompts.choose(reserved + budget.room)
        state, reply = brief.state, full.state.last_reply
        counts = {
            "prompts": len(full.goal) - len(goal),
            "parts_of_prompts": shortened,
            "plan": int(brief.plan != full.plan),
            "last_reply": int(state.last_reply != reply),
            "blocker_output": int(brief.blocker != full.blocker),
            "next_steps": len(full.next_steps) - len(brief.next_steps),
            "refused_calls": len(full.refused) - len(brief.refused),
            "changed_files": len(full.files) - len(brief.files),
            "files_read": len(full.files_read) - len(brief.files_read),
            "commands": len(full.state.commands) - len(state.commands),
            "plan_items": len(full.state.open_plan) - len(state.open_plan),
            "warnings": len(full.warnings) - len(brief.warnings),
        }
        return replace(brief, goal=goal, left_out={name: n for name, n in counts.items() if n})


class _CharBudget:
    """A number of characters, which the most important items spend first."""

    def __init__(self, room: int) -> None:
        self.room = room

    def spend(self, cost: int) -> bool:
        """Deduct the cost if there is room for it. Returns whether there was."""
        if cost > self.room:
            return False
        self.room -= cost
        return True

    def count(self, lines: Sequence[_Line], paid: int = 0, most: int | None = None) -> int:
        """Spend on the lines after the first `paid`. Returns how many are now paid for."""
        for line in lines[paid:most]:
            text = line.path if isinstance(line, BriefFile) else line.text
            if not self.spend(len(text) + _LINE_COST):
                break
            paid += 1
        return paid

    def blocker(self, blocker: Blocker) -> Blocker:
        """Its own line is free. A failed check says more than a client's error message."""
        check = blocker.failed_check
        if check and not self.spend(len(check.text) + len(check.excerpt or "") + _LINE_COST):
            blocker = replace(blocker, failed_check=None)
        return blocker if self.spend(len(blocker.excerpt or "")) else replace(blocker, excerpt=None)

    def plan(self, plan: SessionPlan | None) -> SessionPlan | None:
        """It may take half of the room that is left."""
        text = plan and self._half(plan.text)
        return replace(plan, text=text) if plan and text else None

    def reply(self, reply: Quote | None) -> Quote | None:
        """It may take half of the room that is left."""
        text = reply and self._half(reply.text)
        return replace(reply, text=text) if reply and text else None

    def _half(self, text: str) -> str | None:
        text, _ = shorten(text, max(_LEAST_REPLY_CHARS, self.room // 2))
        return text if self.spend(len(text) + _LINE_COST) else None


def _spend_on_state(full: Brief, budget: _CharBudget) -> Brief:
    """A few of each list come before the rest of any."""
    state = full.state
    refusals, commands = full.refused[::-1], state.commands[::-1]
    refused = budget.count(refusals, most=_FEW)
    steps = budget.count(full.next_steps, most=_FEW)
    files = budget.count(full.files, most=_FEW)
    blocker = full.blocker and budget.blocker(full.blocker)
    if not budget.spend(_HEADER_COST):
        full = replace(full, title=None, branch=None, model=None, updated_at=None)
        full = replace(full, resume_command=None, warnings=full.warnings[:1])
    proposed = budget.plan(full.plan)
    reply = budget.reply(state.last_reply)
    steps = budget.count(full.next_steps, steps, _MOST_STEPS)
    ran = budget.count(commands, most=_FEW)
    plan = budget.count(state.open_plan)
    refused = budget.count(refusals, refused)
    files = budget.count(full.files, files)
    ran = budget.count(commands, ran)
    read = budget.count(full.files_read, most=_MOST_FILES_READ)
    return replace(
        full,
        plan=proposed,
        files=full.files[:files],
        files_read=full.files_read[:read],
        state=replace(
            state, last_reply=reply, commands=commands[:ran][::-1], open_plan=state.open_plan[:plan]
        ),
        blocker=blocker,
        refused=refusals[:refused][::-1],
        next_steps=full.next_steps[:steps],
        warnings=full.warnings[:_FEW],
    )


def _bisect(build: Callable[[int], Brief], fits: Callable[[Brief], bool], high: int) -> Brief:
    """A binary search for the most room that fits. `build(0)` is the fallback."""
    if fits(best := build(high)):
        return best
    low, best = 0, build(0)
    while high - low > _PRECISION:
        middle = (low + high) // 2
        if fits(candidate := build(middle)):
            low, best = middle, candidate
        else:
            high = middle
    return best
