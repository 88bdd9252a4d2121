"""Groups what the model did into moves, and gives each response's tokens to one of them."""

from agent_session_context.extract.activity import is_partial, total_usage
from agent_session_context.extract.names import safe_name
from agent_session_context.features.export.transcript import Move
from agent_session_context.model.events import Response, Usage
from agent_session_context.model.messages import Call, Message, Result, Words


class MoveLog:
    """Where the store groups nothing, a move runs until it is answered or its tokens are known."""

    def __init__(self) -> None:
        self._moves: list[Move] = []
        self._by_response: dict[str, int] = {}
        self._responses: dict[str | int, tuple[Response, int | None]] = {}
        self._latest: int | None = None
        self._is_open = False

    def add(self, message: Message) -> int | None:
        """Take one message. Returns the move that it belongs to or follows."""
        asks = any(isinstance(part, Call) for part in message.parts)
        is_nested = any(isinstance(part, Call) and part.nested for part in message.parts)
        if (message.role == "assistant" and not is_nested) or (asks and self._latest is None):
            self._continue(message)
        if message.role == "error" or any(isinstance(p, Result | Words) for p in message.parts):
            self._is_open = False
        return self._latest

    def respond(self, response: Response) -> None:
        """Take one response, which replaces an earlier one with its id."""
        self._responses[response.id or len(self._responses)] = (response, self._latest)
        self._is_open = False

    @property
    def responses(self) -> list[Response]:
        """Each response, as it was last recorded."""
        return [response for response, _ in self._responses.values()]

    def finish(self) -> tuple[list[Move], Usage | None]:
        """The moves, and the session's tokens, with those that belong to no move."""
        for response, preceding in self._responses.values():
            place = self._by_response.get(response.id or "", preceding)
            if place is not None:
                move = self._moves[place]
                move.model = move.model or safe_name(response.model)
                move.usages += [response.usage] if response.usage else []
                move.is_partial |= is_partial(response)
        return self._moves, total_usage(response.usage for response in self.responses)

    def _continue(self, message: Message) -> None:
        key = message.response_id
        if key in self._by_response:
            self._latest = self._by_response[key]
        elif key or not self._is_open:
            self._latest = len(self._moves)
            self._moves.append(Move(safe_name(message.model)))
            if key:
                self._by_response[key] = self._latest
        self._is_open = True
