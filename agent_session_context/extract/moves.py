"""Groups messages into moves, and gives each model response's tokens to one of them."""

from agent_session_context.model.events import Response
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Message,
    Opaque,
    Plan,
    Result,
    Stop,
    Words,
)
from agent_session_context.model.steps import Move, Speaker, Step


class MoveLog:
    """Where the store groups nothing, the model's move runs on until its usage or an answer."""

    def __init__(self) -> None:
        self.moves: list[Move] = []
        self.responses: dict[str | int, Response] = {}
        """By id, or by place for one that has none."""
        self.model: str | None = None
        """The latest that a message or a response names."""
        self._by_response: dict[str | None, Move] = {}
        self._charged_to: dict[str | None, Move] = {}
        """For the responses whose id no message has."""
        self._with_calls: dict[int, int] = {}
        self._last_model: Move | None = None
        self._is_model_speaking = False
        self._awaits_model = False
        """Whether the person has spoken since the model did."""
        self._ahead: list[str] = []
        """The responses that came in that time, and are for the model's next move."""

    def move_of(self, message: Message) -> Move:
        """The move that the next message starts or continues."""
        key = message.response_id
        if key in self._by_response:
            return self._by_response[key]
        speaker = _speaker(message)
        if key is None and speaker == "model" and self._is_model_speaking:
            return self.moves[-1]
        index = len(self.moves) + 1
        move = Move(
            index, speaker, message.role, message.index, bool(key), message.at, message.model
        )
        self.moves.append(move)
        if key is not None:
            self._by_response[key] = move
            self._take_early_response(key, move)
        if speaker == "model":
            self._last_model, self.model = move, message.model or self.model
            while self._ahead:
                self._move_response(self._ahead.pop(0), move)
        if speaker in ("person", "model"):
            self._awaits_model = speaker == "person"
        self._is_model_speaking = False
        return move

    def add(self, step: Step, move: Move) -> None:
        """Take a step of a move, and tell its call where it stands."""
        kind, call = type(step.part), step.call
        if call is not None:
            if kind is Plan:
                return
            if kind is Call:
                self._with_calls[step.message.index] = move.index
                call.asked_in = self._with_calls.get(call.asked_index, move.index)
            else:
                call.answered_in = move.index
        if move.speaker == "model" and move is self.moves[-1]:
            self._is_model_speaking = not (kind is Result or move.recorded or move.usages)

    def add_response(self, response: Response) -> None:
        """Take a response. One that names no move is for the model's latest."""
        key, self.model = response.id, response.model or self.model
        self.responses[key or len(self.responses)] = response
        move = self._by_response.get(key) or self._charged_to.get(key)
        if move is None:
            if (move := self._last_model) is None:
                return
            if key:
                self._charged_to[key] = move
                if self._awaits_model and move.usages:
                    self._ahead.append(key)
        if not move.responses or (key and move.responses[0].id == key):
            move.responses = (response, *move.responses[1:])
        elif key and any(known.id == key for known in move.responses):
            move.responses = tuple(response if r.id == key else r for r in move.responses)
        else:
            move.responses += (response,)
        move.model = move.model or response.model
        if response.usage and move is self.moves[-1]:
            self._is_model_speaking = False

    def _take_early_response(self, key: str, move: Move) -> None:
        """Some stores record a response's tokens before its first message."""
        if early := self.responses.get(key):
            move.responses, move.model = (early,), move.model or early.model
        self._uncharge(key)

    def _move_response(self, key: str, move: Move) -> None:
        if self._uncharge(key):
            move.responses += (self.responses[key],)
            self._charged_to[key] = move

    def _uncharge(self, key: str) -> bool:
        """Take a response from the move that it was charged to. Returns whether there was one."""
        if (other := self._charged_to.pop(key, None)) is None:
            return False
        other.responses = tuple(r for r in other.responses if r.id != key)
        return True


def _speaker(message: Message) -> Speaker:
    if message.role == "assistant":
        return "model"
    if len(message.parts) == 1 and type(message.parts[0]) is Result:  # nearly all the others
        return "harness"
    kinds = set(map(type, message.parts))
    if Words in kinds:
        return "person"
    if Stop in kinds or Compaction in kinds:
        return "event"
    return "unknown" if kinds == {Opaque} else "harness"
