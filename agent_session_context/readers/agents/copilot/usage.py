"""Joins Copilot CLI's usage records to the replies that they count."""

from collections.abc import Iterator

import msgspec

from agent_session_context.model.events import Response, Usage
from agent_session_context.readers.agents.copilot.records import Data, Record, Tokens
from agent_session_context.readers.parsing.counts import uncached
from agent_session_context.readers.storage.times import parse_time


class Responses:
    """A usage record comes just before its reply, so it waits here until that is read."""

    def __init__(self) -> None:
        self.waiting: Response | None = None
        self._uncounted: Response | None = None
        self._latest: Response | None = None

    def count(self, record: Record, tokens: Tokens) -> Iterator[Response]:
        """Take a usage record, and give up any response that is now complete."""
        response, earlier = response_of(record, tokens), self._uncounted
        if earlier and earlier.request_id and earlier.request_id == response.request_id:
            self._uncounted = None
            yield msgspec.structs.replace(response, id=earlier.id)
            return
        if self.waiting:
            yield self.waiting
        self.waiting = response

    def for_reply(self, record: Record, data: Data) -> Response:
        """The response that an `assistant.message` belongs to, whole or as one of its chunks."""
        waiting, earlier = self.waiting, self._latest if data.chunk_index else None
        # Versions that write no usage records count only the output, on the reply itself.
        usage = None if data.output_tokens is None else Usage(output=data.output_tokens)
        if waiting and data.api_call_id in (None, waiting.request_id or data.api_call_id):
            response, self.waiting, self._uncounted = waiting, None, None
        elif earlier is None:
            time = parse_time(record.timestamp)
            response = Response(record.id, usage, data.model, time, data.api_call_id)
            self._uncounted = response
        elif self._uncounted and usage:
            response = msgspec.structs.replace(earlier, usage=usage)
        else:
            response = earlier
        self._latest = response
        return response


def response_of(record: Record, tokens: Tokens) -> Response:
    """The request that these tokens were spent on."""
    read, written = tokens.cache_read_tokens, tokens.cache_write_tokens
    fresh = uncached(tokens.input_tokens, read, written)
    return Response(
        record.id,
        Usage(fresh, tokens.output_tokens, read, written, tokens.reasoning_tokens),
        tokens.model,
        parse_time(record.timestamp),
        tokens.api_call_id,
        context_window=tokens.max_prompt_tokens,
    )
