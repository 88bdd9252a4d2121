"""Cuts a brief to size. Costs here are estimates; what is printed is measured."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from agent_session_context.features.handoff.values import (
    Blocker,
    Brief,
    BriefCall,
    BriefFile,
    Quote,
    Step,
)
from agent_session_context.features.handoff.words import WordChooser
from agent_session_context.model.snapshot import SessionPlan, plan_title
from agent_session_context.text.excerpts import shorten

_Line = TypeVar("_Line", BriefCall, BriefFile, Step)

_LINE_COST = 20
_HEADER_COST = 200
_FEW = 3
_LEAST_REPLY_CHARS = 160
_BARE_CHARS = 60
_MOST_FILES_READ = 15
_MOST_STEPS = 12
_PRECISION = 16


class Fitter:
    """Gives the fullest version of a brief that passes a test of size."""

    def __init__(self, whole: Brief) -> None:
        self._whole = whole
        self._words = WordChooser(whole.goal)

    def fullest(self, fits: Callable[[Brief], bool], most: int, words_share: float) -> Brief:
        """`most` bounds the characters; the person's words may claim `words_share` of them."""

        def build(room: int) -> Brief:
            return self._build(room, min(self._words.whole_cost, int(room * words_share)))

        if fits(brief := _largest(build, fits, 2 * most)):
            return brief
        return _largest(self._bare, fits, most)

    def with_all_words(self, fits: Callable[[Brief], bool], most: int) -> Brief | None:
        """Every word of the person's and as much else as fits, or None if they alone do not."""
        cost = self._words.whole_cost

        def build(room: int) -> Brief:
            return self._build(cost + room, cost)

        return _largest(build, fits, 2 * most) if cost < 4 * most and fits(build(0)) else None

    def _bare(self, chars: int) -> Brief:
        """For the smallest budgets: the first and latest words, the ending and the blocker."""
        least, chars = self._build(0, 0), max(chars, _BARE_CHARS)
        quotes = self._whole.goal
        ends = (*quotes[:1], *quotes[1:][-1:])
        goal = tuple(replace(quote, text=shorten(quote.text, chars)[0]) for quote in ends)
        if blocker := least.blocker:
            blocker = replace(blocker, text=shorten(blocker.text, chars)[0])
        counts = least.left_out | {"parts_of_prompts": sum(quote not in ends for quote in goal)}
        left_out = {"items": sum(counts.values())}
        return replace(least, project_path=None, goal=goal, blocker=blocker, left_out=left_out)

    def _build(self, room: int, reserved: int) -> Brief:
        whole, purse = self._whole, _Purse(room - reserved)
        brief = _spend_on_state(whole, purse)
        if whole.plan and not (brief.plan or whole.goal):  # nothing else would name the task
            title, _ = shorten(plan_title(whole.plan.text), _BARE_CHARS)
            brief = replace(brief, plan=replace(whole.plan, text=title))
        goal, shortened = self._words.choose(reserved + purse.room)
        state, reply = brief.state, whole.state.last_reply
        counts = {
            "prompts": len(whole.goal) - len(goal),
            "parts_of_prompts": shortened,
            "plan": int(brief.plan != whole.plan),
            "last_reply": int(state.last_reply != reply),
            "blocker_output": int(brief.blocker != whole.blocker),
            "next_steps": len(whole.next_steps) - len(brief.next_steps),
            "refused_calls": len(whole.refused) - len(brief.refused),
            "changed_files": len(whole.files) - len(brief.files),
            "files_read": len(whole.files_read) - len(brief.files_read),
            "commands": len(whole.state.commands) - len(state.commands),
            "plan_items": len(whole.state.open_plan) - len(state.open_plan),
            "warnings": len(whole.warnings) - len(brief.warnings),
        }
        return replace(brief, goal=goal, left_out={name: n for name, n in counts.items() if n})


class _Purse:
    """Room that is spent in the order of importance."""

    def __init__(self, room: int) -> None:
        self.room = room

    def pays(self, cost: int) -> bool:
        if cost > self.room:
            return False
        self.room -= cost
        return True

    def count(self, lines: Sequence[_Line], paid: int = 0, most: int | None = None) -> int:
        """How many leading lines are paid for, counting the `paid` that already were."""
        for line in lines[paid:most]:
            text = line.path if isinstance(line, BriefFile) else line.text
            if not self.pays(len(text) + _LINE_COST):
                break
            paid += 1
        return paid

    def blocker(self, blocker: Blocker) -> Blocker:
        """Its own line is free. A failed check says more than a client's error message."""
        check = blocker.failed_check
        if check and not self.pays(len(check.text) + len(check.excerpt or "") + _LINE_COST):
            blocker = replace(blocker, failed_check=None)
        return blocker if self.pays(len(blocker.excerpt or "")) else replace(blocker, excerpt=None)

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
        return text if self.pays(len(text) + _LINE_COST) else None


def _spend_on_state(whole: Brief, purse: _Purse) -> Brief:
    """A few of each list come before the rest of any."""
    state = whole.state
    refusals, commands = whole.refused[::-1], state.commands[::-1]
    refused = purse.count(refusals, most=_FEW)
    steps = purse.count(whole.next_steps, most=_FEW)
    files = purse.count(whole.files, most=_FEW)
    blocker = whole.blocker and purse.blocker(whole.blocker)
    if not purse.pays(_HEADER_COST):
        whole = replace(whole, title=None, branch=None, model=None, updated_at=None)
        whole = replace(whole, resume_command=None, warnings=whole.warnings[:1])
    proposed = purse.plan(whole.plan)
    reply = purse.reply(state.last_reply)
    steps = purse.count(whole.next_steps, steps, _MOST_STEPS)
    ran = purse.count(commands, most=_FEW)
    plan = purse.count(state.open_plan)
    refused = purse.count(refusals, refused)
    files = purse.count(whole.files, files)
    ran = purse.count(commands, ran)
    read = purse.count(whole.files_read, most=_MOST_FILES_READ)
    return replace(
        whole,
        plan=proposed,
        files=whole.files[:files],
        files_read=whole.files_read[:read],
        state=replace(
            state, last_reply=reply, commands=commands[:ran][::-1], open_plan=state.open_plan[:plan]
        ),
        blocker=blocker,
        refused=refusals[:refused][::-1],
        next_steps=whole.next_steps[:steps],
        warnings=whole.warnings[:_FEW],
    )


def _largest(build: Callable[[int], Brief], fits: Callable[[Brief], bool], high: int) -> Brief:
    """Bisects the room. `build(0)` is the answer if nothing larger fits."""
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
