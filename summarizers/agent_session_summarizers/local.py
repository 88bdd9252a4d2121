"""An OpenAI-compatible server, such as Ollama, llama.cpp or vLLM, as a summarizer."""

import json
import re
import textwrap
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from agent_session_summarizers.backend import Backend, parse_json
from agent_session_summarizers.environment import refuse_in_sandbox
from agent_session_summarizers.errors import BackendError, NoStructuredOutput, TooLong, Unavailable
from agent_session_summarizers.http_client import Address, BrokenResponse, HttpClient, HttpResponse
from agent_session_summarizers.supervisor import Cancelled, OutOfTime, TooMuchOutput

# Ollama's own defaults.
DEFAULT_URL = "http://localhost:11434"
DEFAULT_CONTEXT_TOKENS = 4096

_SMALLEST_CONTEXT = 4096
_MOST_ANSWER_TOKENS = 16_384
_BYTES_PER_TOKEN = 2.75  # on the low side for JSON lines of prose and code

# The bounds that are put on a schema once an answer has run to its limit.
_TOKENS_PER_ITEM = 150
_LONGEST_STRING = 160
_LONGEST_INNER_ARRAY = 3

_PADDING = " x"  # one token
_LEAST_PADDING = 16
_PADDING_SLACK = 4  # tokens may join where the prompt and the padding meet

_LONGEST_ERROR = 300
_OVER_CONTEXT = re.compile(
    r"context.(size|length|window)|maximum model length|(prompt|input).{0,30}too long", re.I
)
_ABOUT_SCHEMA = re.compile(r"schema|response_format|grammar|structured output", re.I)
_CLOUD_MODEL = re.compile(r"[:-]cloud$")
_MORE_ROOM = (
    "raise the context size in the server and in --context-tokens or local.context_tokens, "
    "or choose another model"
)


class _Completion(NamedTuple):
    text: str
    is_cut: bool
    prompt_tokens: int
    """Zero if the server did not count them."""
    answer_tokens: int


class Local(Backend):
    """The chat completions of the server at `url`, held to a JSON Schema.

    `context_tokens` is the context size that the server runs `model` with, and
    `api_key_variable` names the variable of `env` that holds its key. Calls take turns, and each
    one's `timeout` starts with its turn. Raises ValueError for a setting that cannot be right.
    """

    name = "local"
    calls_at_once = 1

    def __init__(
        self,
        *,
        timeout: float,
        model: str,
        env: Mapping[str, str],
        url: str = DEFAULT_URL,
        context_tokens: int = DEFAULT_CONTEXT_TOKENS,
        api_key_variable: str | None = None,
    ) -> None:
        if not isinstance(context_tokens, int) or context_tokens < _SMALLEST_CONTEXT:
            raise ValueError(f"the context size must be at least {_SMALLEST_CONTEXT} tokens")
        super().__init__(timeout=timeout, env=env)
        self._model, self._context_tokens = model, context_tokens
        self._key_variable = api_key_variable
        self._key = env.get(api_key_variable, "").strip() if api_key_variable else ""
        self._address = Address.parse(url)
        self._server = f"the server at {self._address}"
        self._client = HttpClient(self._address)
        self._turn = threading.Lock()

        self._answer_tokens = min(context_tokens // 3, _MOST_ANSWER_TOKENS)
        prompt_tokens = min(context_tokens - self._answer_tokens, self.largest_prompt)
        self.largest_prompt = min(int(prompt_tokens * _BYTES_PER_TOKEN), self.largest_prompt)
        self.largest_answer = int(self._answer_tokens * _BYTES_PER_TOKEN)

    def __str__(self) -> str:
        where = str(self._address)
        if not self._address.is_this_machine:
            where += ", which is not this machine"
            where += ", unencrypted" if self._address.scheme == "http" else ""
        elif _CLOUD_MODEL.search(self._model):
            where += ", which passes a cloud model's prompts on, off this machine"
        return f"{self.name} ({self._model} at {where}; context {self._context_tokens:,} tokens)"

    def check(self) -> None:
        """Raise `Unavailable` if a call is sure to fail. Makes no connection."""
        refuse_in_sandbox("this command", self._env)
        if self._key_variable is None:
            return
        # Anything but a usual name may be the key itself, given by mistake.
        is_name = re.fullmatch(r"[A-Z]+(_[A-Z0-9]+)*", self._key_variable)
        variable = self._key_variable if is_name else "the variable that you named"
        if not self._key:
            raise Unavailable(
                f"{variable} is not set; put the server's key in it. "
                "--api-key-variable and local.api_key_variable take a variable's name, not a key"
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise Unavailable(f"{variable} should hold only the key, as one line of ASCII")

    def __call__(self, *, prompt: str, schema: Mapping[str, Any]) -> str:
        """Return the model's answer as JSON text, not yet checked against `schema`.

        Raises `BackendError`, and `TooLong` also if the server dropped some of the prompt.
        """
        self.check()
        try:
            with self._turn:
                return self._ask(prompt, schema, time.monotonic() + self._timeout)
        except TooLong as error:
            self._warn(f"smaller requests were sent, because {error}")
            raise
        except Cancelled:
            raise BackendError(f"the call to {self._server} was cancelled") from None
        except OutOfTime:
            raise BackendError(
                f"{self._server} timed out after {self._timeout:g} s; "
                "allow it more time with --timeout, or choose a smaller model"
            ) from None
        except TooMuchOutput:
            raise BackendError(f"{self._server} sent more than 1 MiB and was cut off") from None
        except BrokenResponse:
            raise BackendError(
                f"{self._server} closed the connection early, or does not speak "
                f"{self._address.scheme.upper()}; check the address, and the server's log"
            ) from None
        except OSError as error:
            reason = "no reply" if isinstance(error, TimeoutError) else error.strerror
            advice = "start it, as with `ollama serve`"
            if self._address.scheme == "https":
                advice = "check that it is running and speaks HTTPS"
            raise Unavailable(
                f"cannot connect to {self._server} ({self._quoted(reason or str(error))}); "
                f"{advice}, or give its address with --url or local.url"
            ) from None

    def cancel(self) -> None:
        """End the running call and those that wait, with `BackendError`, and refuse new ones."""
        self._client.cancel()

    def _ask(self, prompt: str, schema: Mapping[str, Any], deadline: float) -> str:
        completion = self._answer(prompt, schema, deadline)
        if completion.is_cut:
            # A small model tends to repeat itself until the schema makes it stop.
            lists = max(1, len(schema.get("properties", ())))
            items = max(1, self._answer_tokens // (_TOKENS_PER_ITEM * lists))
            completion = self._answer(prompt, _bounded(schema, items), deadline)
            self._warn(
                f"an answer ran to its limit of {self._answer_tokens:,} tokens and was asked for "
                f"again with each list held to {items}, so items may be missing; {_MORE_ROOM}"
            )
        if completion.is_cut:
            raise NoStructuredOutput(
                f"the answer of {self._model} was cut off at its limit, after "
                f"{completion.answer_tokens or self._answer_tokens:,} tokens; {_MORE_ROOM}"
            )
        if parse_json(completion.text) is None:
            raise NoStructuredOutput(
                f"{self._model} did not answer with the JSON that was asked for; check that "
                f"{self._server} supports a response_format of type json_schema"
            )
        return completion.text

    def _answer(self, prompt: str, schema: Mapping[str, Any], deadline: float) -> _Completion:
        """A completion for which the model had the whole prompt."""
        wanted = {"name": "answer", "strict": True, "schema": schema}
        completion = self._complete(
            prompt,
            deadline,
            max_tokens=self._answer_tokens,
            response_format={"type": "json_schema", "json_schema": wanted},
        )
        if completion.prompt_tokens:
            self._refuse_if_truncated(prompt, completion, deadline)
        else:
            self._warn(f"{self._server} counts no tokens, so it may have cut a prompt unnoticed")
        return completion

    def _refuse_if_truncated(self, prompt: str, completion: _Completion, deadline: float) -> None:
        """Raise `TooLong` if the prompt and the answer did not fit in the server's context.

        Ollama then drops the start of the prompt and reports success. It counts only the tokens
        that it kept, which tells nothing without the model's tokenizer. So the prompt is sent
        again, padded by the answer's length: if it all fits, the count grows by as much. This is
        quick, since the server has the prompt in its cache.
        """
        padding = max(completion.answer_tokens, _LEAST_PADDING)
        try:
            padded = self._complete(prompt + _PADDING * padding, deadline, max_tokens=1)
        except TooLong:
            return  # A server that refuses what does not fit has dropped nothing.
        if 0 < padded.prompt_tokens < completion.prompt_tokens + padding - _PADDING_SLACK:
            kept = f"kept only {padded.prompt_tokens:,} tokens of a request and its answer"
            raise self._over_context(f"{kept}, which were over its context")

    def _complete(self, prompt: str, deadline: float, **options: object) -> _Completion:
        messages = [{"role": "user", "content": prompt}]
        request = {"model": self._model, "messages": messages, "temperature": 0, **options}
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        body = json.dumps(request).encode()
        response = self._client.post("/chat/completions", body, headers, deadline)
        match response.status, parse_json(response.text):
            case 200, {"choices": [{"message": dict(message)} as choice, *_]} as document:
                return _Completion(
                    str(message.get("content") or ""),
                    choice.get("finish_reason") == "length",
                    _token_count(document, "prompt_tokens"),
                    min(_token_count(document, "completion_tokens"), self._answer_tokens),
                )
        raise self._failure(response)

    def _failure(self, response: HttpResponse) -> BackendError:
        server, status, said = self._server, response.status, _error_text(response.text)
        detail = f"HTTP {status}: {self._quoted(said)}" if said.strip() else f"HTTP {status}"
        if 300 <= status < 400:
            return Unavailable(
                f"{server} redirects (HTTP {status}), which is never followed; "
                "give the final address with --url or local.url"
            )
        if status in (401, 403) and self._key:
            return Unavailable(f"{server} refused the key (HTTP {status}); check it")
        if status in (401, 403):
            return Unavailable(
                f"{server} wants a key, or refuses access (HTTP {status}); name the variable that "
                "holds the key with --api-key-variable or local.api_key_variable"
            )
        if status == 413 or _OVER_CONTEXT.search(said):
            return self._over_context(f"refused a request as over its context ({detail})")
        if status == 404 and "model" in said.lower():
            return Unavailable(
                f"{server} does not have the model {self._model}; fetch it, as with "
                "`ollama pull`, or name another with --model or local.model"
            )
        if status in (404, 405) or (status == 200 and not said):
            return Unavailable(
                f"{server} does not answer as an OpenAI-compatible API (HTTP {status}); "
                "check --url or local.url"
            )
        if _ABOUT_SCHEMA.search(said):
            return BackendError(
                f"{server} refused the JSON Schema ({detail}); update it, or use a server and "
                "model that support a response_format of type json_schema"
            )
        if status in (429, 503):
            return BackendError(f"{server} is busy or still starting ({detail}); try again soon")
        return BackendError(f"{server} failed ({detail}); see its log")

    def _over_context(self, what_happened: str) -> TooLong:
        return TooLong(
            f"{self._server} {what_happened}; start it with a context of "
            f"{self._context_tokens} tokens (OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for "
            "llama.cpp, --max-model-len for vLLM), or give its real size with --context-tokens "
            "or local.context_tokens"
        )

    def _quoted(self, said: str) -> str:
        """A server's words, without the key or control characters, and cut between words."""
        if self._key:
            said = said.replace(self._key, "[key]")
        plain = "".join(character if character.isprintable() else " " for character in said)
        return textwrap.shorten(plain, _LONGEST_ERROR, break_on_hyphens=False)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def _bounded(schema: Mapping[str, Any], items: int) -> dict[str, Any]:
    """`schema` with at most `items` in its outer arrays, and with short strings."""
    bounded = dict(schema)
    if "properties" in schema:
        properties = schema["properties"].items()
        bounded["properties"] = {key: _bounded(value, items) for key, value in properties}
    if "items" in schema:
        bounded["items"] = _bounded(schema["items"], _LONGEST_INNER_ARRAY)
        bounded.setdefault("maxItems", max(items, schema.get("minItems", 0)))
    if "string" in schema.get("type", ()) and "enum" not in schema:
        bounded.setdefault("maxLength", _LONGEST_STRING)
    return bounded


def _token_count(document: Mapping[str, Any], key: str) -> int:
    usage = document.get("usage")
    count = usage.get(key) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and count > 0 else 0


def _error_text(body: str) -> str:
    """The message in an error's body, wherever that kind of server puts it."""
    match parse_json(body):
        case (
            {"error": {"message": str(message)}}
            | {"error": str(message)}
            | {"message": str(message)}
            | {"detail": str(message)}
        ):
            return message
        case {"detail": [{"loc": list(where), "msg": str(message)}, *_]}:
            return f"{'.'.join(map(str, where))}: {message}"
    return "" if body.lstrip().startswith(("{", "[", "<")) else body
