"""Makes the backend, chooses its timeout, and turns its errors into ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from agent_session_context.model.errors import (
    ConfigurationError,
    InvalidSummary,
    SummarizerFailed,
    SummarizerUnavailable,
)
from agent_session_context.model.session import Session
from agent_session_context.summary.routing import Destination
from agent_session_context.system.configuration import (
    DEFAULT_TIMEOUT,
    LONGEST_TIMEOUT,
    SHORTEST_TIMEOUT,
    project_settings,
    user_settings,
)
from agent_session_context.system.environment import Environment
from agent_session_summarizers import BACKENDS, BackendError, Codex, NoStructuredOutput, Unavailable
from agent_session_summarizers.backend import Backend


def make_backend(
    destination: Destination, env: Environment, timeout: float, model: str | None
) -> Backend:
    """The backend that calls `destination`, with `model` if the person chose one."""
    model = model or destination.model
    if destination.backend != Codex.name:
        return BACKENDS[destination.backend](timeout=timeout, model=model, env=env.variables)
    return Codex(
        timeout=timeout,
        model=model,
        env=env.variables,
        profile=destination.profile,
        provider=destination.provider,
    )


def timeout_for(session: Session, env: Environment, given: float | None) -> float:
    """Seconds for each call: as given, else the project's, else the user's, else the default."""
    is_number = isinstance(given, int | float) and not isinstance(given, bool)
    if given is not None and not (is_number and SHORTEST_TIMEOUT <= given <= LONGEST_TIMEOUT):
        raise ConfigurationError(
            f"the timeout must be a number of seconds from {SHORTEST_TIMEOUT} to {LONGEST_TIMEOUT}"
        )
    files = (project_settings(session.project_path), user_settings(env))
    configured = [settings.summarize.timeout_seconds for settings in files if settings]
    return next(filter(None, [given, *configured]), DEFAULT_TIMEOUT)


@contextmanager
def backend_errors() -> Iterator[None]:
    """Raise a backend's errors as this package's."""
    try:
        yield
    except Unavailable as error:
        raise SummarizerUnavailable(str(error)) from error
    except NoStructuredOutput as error:
        raise InvalidSummary(str(error)) from error
    except BackendError as error:
        raise SummarizerFailed(str(error)) from error
