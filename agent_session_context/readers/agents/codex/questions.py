"""The person's answers to the model's questions, of which Codex has two kinds."""

from typing import Any

import msgspec

from agent_session_context.model.messages import Injected, Part, Words
from agent_session_context.readers.parsing.wrappers import unwrap
from agent_session_context.readers.storage.decoding import Decoder, Shape

TOOL = "request_user_input"
"""The kind that waits, and gets its answers as the call's output."""

_NOTE = "user_note: "
_OTHER = "None of the above"
_WITHHELD = "[REDACTED:secret-answer]"
_REPLY_TAG = "send_user_message_question_reply"


class _Question(Shape):
    id: str | None = None
    is_secret: bool | None = msgspec.field(default=None, name="isSecret")


class _Request(Shape):
    questions: list[_Question] | None = None


class _Answer(Shape):
    answers: list[str] | None = None


class _Response(Shape):
    answers: dict[str, _Answer] | None = None


class _AsyncAnswer(Shape):
    answer: str | None = None


_REQUEST = Decoder(_Request)
_RESPONSE = Decoder(_Response)
_ASYNC_ANSWERS: Decoder[Any] = Decoder(list[_AsyncAnswer] | _AsyncAnswer)  # type: ignore[arg-type]


def read_output(arguments: object, output: str) -> tuple[str, list[Words]]:
    """The call's output without its secrets, and the other answers in the order of the questions.

    The label that was picked and a note that was typed beside it are each an answer.
    """
    request, response = _REQUEST.convert(arguments), _RESPONSE.decode(output)
    asked = (request.questions if request else None) or []
    secret = {question.id for question in asked if question.is_secret}
    if not (response and response.answers):
        return output, []
    given = response.answers
    order = dict.fromkeys([*(question.id for question in asked), *given])
    texts = [
        text.removeprefix(_NOTE)
        for key in order
        if key in given and key not in secret
        for text in given[key].answers or ()
        if text != _OTHER
    ]
    if secret:
        withheld = {key: _Answer([_WITHHELD]) for key in given if key in secret}
        output = msgspec.json.encode(_Response(given | withheld)).decode()
    return output, [Words(text, "answer") for text in texts if text]


def async_answers(message: str) -> tuple[Part, ...]:
    """The answers in a reply to `request_user_input_async`; none in any other message."""
    tagged = unwrap(message, _REPLY_TAG)
    found = _ASYNC_ANSWERS.decode(tagged.inside) if tagged and not tagged.outside else None
    replies = found if isinstance(found, list) else [found] if found else []
    if not replies or any(reply.answer is None for reply in replies):
        return ()
    answers = tuple(Words(reply.answer, "answer") for reply in replies if reply.answer)
    return answers or (Injected("provider_meta", message),)
