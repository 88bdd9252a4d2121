"""Counts each of Codex's responses once, although it reports running totals again and again."""

from datetime import datetime

from agent_session_context.model.events import Response, Usage
from agent_session_context.readers.agents.codex.records import Payload, Tokens


class Meter:
    """Turns usage records into responses."""

    def __init__(self) -> None:
        self.model: str | None = None
        self.context_window: int | None = None
        self.origin: str | None = None
        """The latest thread that the file names: in a fork that copies, the one it came from."""
        self._total: Tokens | None = None
        self._just_recorded = False

    def record(self, payload: Payload, at: datetime | None) -> tuple[Response, ...]:
        """A `token_usage_record`, of which there is exactly one for each response."""
        self._just_recorded = True
        return self._response(payload.response_id, payload.usage, payload.model, at)

    def count(
        self, payload: Payload, turn_id: str | None, at: datetime | None
    ) -> tuple[Response, ...]:
        """A `token_count`. It stands for a new response only if the running total has moved."""
        info = payload.info
        if info is None or info.total_token_usage in (None, self._total):
            return ()
        self._total = total = info.total_token_usage
        self.context_window = info.model_context_window or self.context_window
        if self._just_recorded:
            self._just_recorded = False
            return ()
        # A fork copies both the turn's id and the total, so its copy gets the same made-up id.
        scope, count = turn_id or self.origin, total and total.total_tokens
        made_up = f"{scope}:{count}" if scope and count else None
        return self._response(made_up, info.last_token_usage, None, at)

    def _response(
        self, response_id: str | None, tokens: Tokens | None, model: str | None, at: datetime | None
    ) -> tuple[Response, ...]:
        if tokens is None:
            return ()
        cached = (tokens.cached_input_tokens or 0) + (tokens.cache_write_input_tokens or 0)
        usage = Usage(
            None if tokens.input_tokens is None else max(0, tokens.input_tokens - cached),
            tokens.output_tokens,
            tokens.cached_input_tokens,
            tokens.cache_write_input_tokens,
            tokens.reasoning_output_tokens,
        )
        window = self.context_window
        return (Response(response_id, usage, model or self.model, at, None, True, window),)
