"""The signs of which provider a session used, for `claude_routing` and `codex_routing`.

Only the user's own settings ever choose a provider. The transcript and a project's files are
evidence, and all that they can do is pick among those settings or stop the call.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.model.events import Details, Response
from agent_session_context.model.messages import Message
from agent_session_context.model.session import Session
from agent_session_context.system import repository_files
from agent_session_context.system.agents import CLAUDE, CODEX
from agent_session_context.system.git import checkout_of, repository_of

_LARGEST_SETTINGS = 1 << 20
PLAIN_NAME = re.compile(r"\w[\w .:/@+-]{0,199}", re.ASCII)

CUSTOM = "customEndpoint"
# Matched against "RESPONSE_ID MODEL". The first that matches wins.
_PROVIDER_SIGNATURES = {
    "bedrock": re.compile(r"^msg_bdrk_| (\S+\.)?anthropic\.claude| arn:aws"),
    "vertex": re.compile(r"^msg_vrtx_| claude\S*@"),
    CUSTOM: re.compile(r"^(chatcmpl|gen-|resp_)| (?!claude|$)"),
    "anthropic": re.compile(r"^msg_01[0-9A-Za-z]{22} "),
}


@dataclass(frozen=True, slots=True)
class Destination:
    """A backend, and for Codex the user's profile or provider that it is to call."""

    backend: str
    profile: str | None = None
    provider: str | None = None
    model: str | None = None
    """The session's model, where the CLI's default one belongs to another provider."""

    def __str__(self) -> str:
        if self.profile:
            return f"{self.backend} (profile {self.profile})"
        return f"{self.backend} (provider {self.provider})" if self.provider else self.backend


class RecordedRequest(NamedTuple):
    """What a transcript says about where one of its requests went. None is not recorded."""

    provider: str | None
    credential: str | None
    model: str | None
    signature: str | None
    """The key of `_PROVIDER_SIGNATURES` that the response's id or model has."""


@dataclass(slots=True)
class RequestLog:
    """The distinct kinds of request in a session, by their last use."""

    _seen: dict[RecordedRequest, None] = field(default_factory=dict)

    def watch(self, capture: Capture) -> Iterator[Message]:
        """The capture's messages. The log is complete when the iteration has ended."""
        for event in capture.with_responses():
            if isinstance(event, Response):
                self._add(capture.details, event)
            else:
                self._add(capture.details)
                yield event
        self._add(capture.details)

    def _add(self, details: Details, response: Response | None = None) -> None:
        """Note a response, or with none, the settings that a request may have gone out with."""
        model = (response.model if response else None) or details.model
        signature = None
        if response and model != "<synthetic>":
            text = f"{response.id or ''} {model or ''}"[:400]
            signature = next(
                (name for name, pattern in _PROVIDER_SIGNATURES.items() if pattern.search(text)),
                None,
            )
        request = RecordedRequest(details.provider, details.credential, model, signature)
        self._seen.pop(request, None)
        self._seen[request] = None

    def __iter__(self) -> Iterator[RecordedRequest]:
        return iter(self._seen)


class ProviderMismatch(Exception):
    """A sign that the CLI would call another provider than the session did."""

    def __init__(self, sign: str, remedy: str | None = None) -> None:
        self.sign, self.remedy = sign, remedy


def project_folders(folder: str | None) -> list[Path]:
    """The main checkout, then each folder from the top of this one down to `folder`."""
    if not (folder and os.path.isabs(folder)):
        return []
    start = Path(folder)
    top = Path(checkout_of(start) or start)
    between = [parent for parent in reversed(start.parents) if parent.is_relative_to(top)]
    return list(dict.fromkeys([Path(repository_of(start)), *between, start]))


def beside_store(session: Session, name: str) -> list[Path]:
    """The settings of the store that holds the session, which may be another home's."""
    stores = {store.below for store in (*CLAUDE.stores, *CODEX.stores)}
    return [folder.parent / name for folder in session.path.parents if folder.name in stores][:1]


def parsed_settings(
    paths: list[Path], own_file: Path, parse: Callable[[str], Any], keys: str
) -> Iterator[tuple[Path, Any]]:
    """The files that exist, except the user's own. `keys` matches the settings that matter."""
    for path in paths:
        if not os.path.exists(path) or os.path.realpath(path) == os.path.realpath(own_file):
            continue
        try:
            # The agent followed any link, so we must. Nothing in the file is printed or sent.
            text = repository_files.read_text(path, _LARGEST_SETTINGS, inside=None)
        except OSError as error:
            raise ProviderMismatch(
                f"{path} may choose a provider, and cannot be read ({error.strerror})"
            ) from None
        try:
            settings = parse(text)
        except (ValueError, RecursionError):
            if re.search(keys, text):
                raise ProviderMismatch(f"{path} names a provider, and cannot be parsed") from None
        else:
            yield path, settings


def quoted(recorded: str) -> str:
    """A name from a transcript, as an error may show it."""
    return f'"{recorded}"' if PLAIN_NAME.fullmatch(recorded) else "with an unusual name"
