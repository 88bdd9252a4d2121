"""The one pass that turns a session's messages into steps. Every feature is a projection of it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from agent_session_context.capture import Capture
from agent_session_context.extract.calls import CallLog
from agent_session_context.extract.moves import MoveLog
from agent_session_context.extract.plans import PlanLog
from agent_session_context.extract.prompts import PromptLog
from agent_session_context.model.events import Response
from agent_session_context.model.messages import (
    Call,
    Message,
    Plan,
    Result,
    Status,
    Words,
    opens_turn,
)
from agent_session_context.model.snapshot import Prompt, SessionPlan
from agent_session_context.model.steps import Move, PairedCall, Step

if TYPE_CHECKING:
    from agent_session_context.extract.outcomes import Judge


class Steps:
    """Iterate once for the steps. The calls, moves, prompts and plans are complete afterwards.

    With `judged`, each call keeps its command and gets an `outcome`, which costs a look at the
    command and its output. A caller that uses no moves, responses or `model` saves a tenth of the
    time with `moves=False`, and one that uses no commits or inferred edits a little more with
    `effects=False`. A rewind is known only at the end: see `Capture.undone`.
    """

    def __init__(
        self, capture: Capture, *, judged: bool = False, moves: bool = True, effects: bool = True
    ) -> None:
        self.capture = capture
        self.turn = 0
        self._uid = capture.session.uid
        unanswered: Status = "pending" if capture.records_results else "unknown"
        self._calls = CallLog(self._uid, unanswered, effects=effects)
        self._moves = MoveLog()
        self._groups_moves = moves
        self._prompts = PromptLog(self._uid)
        self._plans = PlanLog(self._uid)
        self._has_plan = False
        self._judge: Judge | None = None
        if judged:  # loading the judge would slow the start of the commands that do without it
            from agent_session_context.extract import outcomes

            self._judge = outcomes.Judge(capture)

    def __iter__(self) -> Iterator[Step]:
        for event in self.capture.with_responses():
            if type(event) is Message:
                yield from self.add(event)
            elif self._groups_moves and type(event) is Response:
                self._moves.add_response(event)

    def drain(self) -> Self:
        """Read to the end, for the totals alone."""
        for _ in self:
            pass
        return self

    @property
    def calls(self) -> list[PairedCall]:
        """Every call, in the order of the record."""
        return self._calls.calls

    @property
    def moves(self) -> list[Move]:
        """Every move, in order."""
        return self._moves.moves

    @property
    def responses(self) -> list[Response]:
        """Every request to the model as it was last recorded, even one that made no move."""
        return list(self._moves.responses.values())

    @property
    def model(self) -> str | None:
        """The model that spoke last, else the one that the session is set to use."""
        return self._moves.model or self.capture.details.model

    @property
    def branch(self) -> str | None:
        """The branch that is checked out. If judged, this follows the session's own commands."""
        return self._judge.branch if self._judge else self.capture.details.branch

    @property
    def worktree(self) -> str | None:
        """If judged, the checkout that the work moved to from the project's own."""
        return self._judge.worktree if self._judge else None

    def prompts(self) -> tuple[Prompt, ...]:
        """Every prompt, with those that were taken back marked."""
        return self._prompts.prompts(self.capture.undone)

    def plans(self) -> tuple[SessionPlan, ...]:
        """Every plan, with the verdict that this session records."""
        return self._plans.plans(self.capture.undone)

    def add(self, message: Message) -> list[Step]:
        """The steps of the next message, for a caller that reads the capture by itself."""
        steps: list[Step] = []
        move: Move | None = None
        prompts: dict[int, Prompt] = {}
        for position, part in enumerate(message.parts, 1):
            step = Step(self._uid, message, position, part, self.turn, None)
            steps.append(step)
            if type(part) is Result:
                if not self._pair_result(step, part):
                    continue
            elif type(part) is Call:
                step.call = self._calls.open(part, message, position)
                if self._judge:
                    self._judge.note_call(step.call, part)
            elif type(part) is Words:
                prompts = prompts or self._prompts.add(message)
                step.prompt = prompts[position]
            elif type(part) is Plan:
                self._pair_plan(step, part)
            if self._groups_moves:
                step.move = move = move or self._moves.move_of(message)
                self._moves.add(step, move)
        if prompts and opens_turn(message):
            self._start_turn(steps)
        if self._has_plan:
            self._plans.add(message)
        return steps

    def _pair_plan(self, step: Step, plan: Plan) -> None:
        self._has_plan = True
        if plan.call_id and (call := self._calls.latest(plan.call_id)):
            step.call, call.plan_ref = call, step.ref

    def _pair_result(self, step: Step, result: Result) -> bool:
        """Settle the result's call. Returns whether the result is part of a move."""
        call = step.call = self._calls.settle(result, step.message, step.position)
        if call is None:
            return True
        if self._judge:
            self._judge.note_result(call, result)
        return call.result_ref is not None and call.result_ref.message_index == step.message.index

    def _start_turn(self, steps: list[Step]) -> None:
        """Results that share a message with the prompt, and come first, end the turn before."""
        self.turn += 1
        first = next(place for place, step in enumerate(steps) if type(step.part) is not Result)
        for step in steps[first:]:
            step.turn = self.turn
