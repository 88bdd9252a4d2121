"""From a backend's name and settings to a backend that can be called, for any prompt and schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from agent_session_context.model.errors import (
    ConfigurationError,
    InvalidSummary,
    SummarizerFailed,
    SummarizerUnavailable,
)
from agent_session_context.model.session import Session
from agent_session_context.summary.claude_routing import claude_destination
from agent_session_context.summary.codex_routing import codex_destination
from agent_session_context.summary.routing import Destination, ProviderMismatch, RequestLog
from agent_session_context.system.configuration import (
    DEFAULT_TIMEOUT,
    LONGEST_TIMEOUT,
    SHORTEST_TIMEOUT,
    USER_FILE,
    project_settings,
    user_settings,
)
from agent_session_context.system.environment import Environment
from agent_session_context.text.masking import mask
from agent_session_summarizers import (
    BACKENDS,
    BackendError,
    Codex,
    Local,
    NoStructuredOutput,
    Unavailable,
)
from agent_session_summarizers.backend import Backend
from agent_session_summarizers.codex_config import read_config
from agent_session_summarizers.http_client import Address
from agent_session_summarizers.local import DEFAULT_URL

_SERVER_OPTIONS = ("url", "context_tokens", "api_key_variable")


@dataclass(frozen=True, slots=True, kw_only=True)
class BackendOptions:
    """The person's flags or arguments. None leaves a setting to the configuration."""

    using: str = "auto"
    timeout: float | None = None
    model: str | None = None
    profile: str | None = None
    default_provider: bool = False
    url: str | None = None
    context_tokens: int | None = None
    api_key_variable: str | None = None


class ChosenBackend(NamedTuple):
    """A backend that may read a session."""

    backend: Backend
    destination: str
    """Where its calls go, in words for the person."""
    timeout: float


def choose_backend(
    session: Session, requests: RequestLog, env: Environment, options: BackendOptions
) -> ChosenBackend:
    """The backend for a session's text. Nothing is started or sent.

    Raises ConfigurationError; or SummarizerUnavailable, with what to type, at any sign that the
    session's own agent would now call another provider than it did.
    """
    for name in _SERVER_OPTIONS:
        if getattr(options, name) is not None and options.using != Local.name:
            raise ConfigurationError(f"--{name.replace('_', '-')} needs --using {Local.name}")
    with backend_errors():
        destination = _destination(session, requests, env, options)
    timeout = timeout_for(session, env, options.timeout)
    model = options.model or destination.model
    backend: Backend
    if destination.backend == Local.name:
        backend = _local_backend(options, env, timeout)
        return ChosenBackend(backend, str(backend), timeout)
    if destination.backend == Codex.name:
        backend = Codex(
            timeout=timeout,
            model=model,
            env=env.variables,
            profile=destination.profile,
            provider=destination.provider,
        )
    else:
        backend = BACKENDS[destination.backend](timeout=timeout, model=model, env=env.variables)
    return ChosenBackend(backend, str(destination), timeout)


def _destination(
    session: Session, requests: RequestLog, env: Environment, options: BackendOptions
) -> Destination:
    """Where the session went, unless the person picks another agent, a profile or the default."""
    backend = session.agent if options.using == "auto" else options.using
    others = " or ".join(f"--using {name}" for name in BACKENDS if name != backend)
    others += f", or --using {Local.name} for a server of your own, such as Ollama"
    if backend not in (*BACKENDS, Local.name):
        raise SummarizerUnavailable(
            f"{backend} is not a summarizer; choose who may read this session with {others}"
        )
    if options.profile is not None:
        if backend != Codex.name or options.default_provider:
            raise ConfigurationError("--profile needs --using codex, and no --default-provider")
        read_config(env.variables, options.profile)  # to find a mistake before any call
        return Destination(backend, options.profile)
    if backend != session.agent or options.default_provider:
        return Destination(backend)
    find = codex_destination if backend == Codex.name else claude_destination
    try:
        return find(session, requests, env)
    except ProviderMismatch as mismatch:
        remedy = f" To send it where it went, {mismatch.remedy}." if mismatch.remedy else ""
        raise SummarizerUnavailable(
            f"{mismatch.sign}, so the session is not sent.{remedy} To send it elsewhere, "
            f"add --default-provider for the one that {backend} uses now, or {others}"
        ) from None


def _local_backend(options: BackendOptions, env: Environment, timeout: float) -> Local:
    """Its settings are as given, else the user's. A project has no say in them."""
    user = user_settings(env)
    settings: dict[str, Any] = user.local.model_dump(exclude_none=True) if user else {}
    given = {name: getattr(options, name) for name in ("model", *_SERVER_OPTIONS)}
    try:
        if options.url is not None and "api_key_variable" in settings:
            configured = Address.parse(settings.get("url", DEFAULT_URL))
            if Address.parse(options.url) != configured:
                del settings["api_key_variable"]  # that key is another server's
        settings |= {name: value for name, value in given.items() if value is not None}
        if not settings.get("model", "").strip():
            raise ValueError("--using local needs a model, such as one that `ollama list` shows")
        return Local(timeout=timeout, env=env.variables, **settings)
    except ValueError as error:
        raise ConfigurationError(
            f"{error}; set it with a flag, or under `local` in {env.config_dir / USER_FILE}"
        ) from None


def timeout_for(session: Session, env: Environment, given: float | None) -> float:
    """Seconds for each call: as given, else the project's, else the user's, else the default."""
    is_number = isinstance(given, int | float) and not isinstance(given, bool)
    if given is not None and not (is_number and SHORTEST_TIMEOUT <= given <= LONGEST_TIMEOUT):
        raise ConfigurationError(
            f"the timeout must be a number of seconds from {SHORTEST_TIMEOUT} to {LONGEST_TIMEOUT}"
        )
    files = (project_settings(session.local_folder), user_settings(env))
    configured = [settings.summarize.timeout_seconds for settings in files if settings]
    return next(filter(None, [given, *configured]), DEFAULT_TIMEOUT)


@contextmanager
def backend_errors() -> Iterator[None]:
    """Raise a backend's errors as this package's, masked, since one may quote a server."""
    try:
        yield
    except Unavailable as error:
        raise SummarizerUnavailable(mask(str(error))) from None
    except NoStructuredOutput as error:
        raise InvalidSummary(mask(str(error))) from None
    except BackendError as error:
        raise SummarizerFailed(mask(str(error))) from None
