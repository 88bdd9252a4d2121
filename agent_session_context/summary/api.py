"""Runs one summary: reads the session, sets up the backend, and returns the snapshot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.model.errors import (
    ConfigurationError,
    InvalidSummary,
    SummarizerFailed,
    SummarizerUnavailable,
)
from agent_session_context.model.events import Response
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import SUMMARY_SECTIONS, Snapshot
from agent_session_context.snapshot import observed
from agent_session_context.summary.contract import Summarizer
from agent_session_context.summary.evidence import EvidenceLog
from agent_session_context.summary.map_reduce import MapReduce, first_round
from agent_session_context.summary.routing import Destination, RequestLog, choose_destination
from agent_session_context.system.configuration import (
    DEFAULT_TIMEOUT,
    LONGEST_TIMEOUT,
    SHORTEST_TIMEOUT,
    project_settings,
    user_settings,
)
from agent_session_context.system.environment import Environment
from agent_session_summarizers import (
    BACKENDS,
    BackendError,
    Codex,
    NoStructuredOutput,
    Unavailable,
    stop_on_signals,
)
from agent_session_summarizers.backend import Backend


class SummaryJob:
    """A session's evidence, read and ready to send. Making one sends nothing."""

    def __init__(self, session: Session, env: Environment) -> None:
        self._session, self._env = session, env
        capture, evidence = Capture(session), EvidenceLog(session.project_path)
        self._request_log = RequestLog()
        steps = Steps(capture, judged=True)
        for event in capture.with_responses():
            if isinstance(event, Response):
                self._request_log.add(capture.details, event)
            else:
                self._request_log.add(capture.details)
                for step in steps.add(event):
                    evidence.add(step)
        self._request_log.add(capture.details)
        self.observed = observed(steps, env.now())
        self._lines = evidence.lines(capture.undone, self.observed.files, self.observed.plans)
        self._injected_parts = evidence.injected_parts

    def requests(self) -> list[str]:
        """Exactly what the first round would send."""
        return [request.prompt for request in first_round(self._session.uid, self._lines)]

    def run_with(self, summarizer: Summarizer) -> Snapshot:
        """Summarize through the caller's own function."""
        return self._run("custom", summarizer, lambda: None, no_progress)

    def destination(
        self, using: str, *, profile: str | None = None, default_provider: bool = False
    ) -> Destination:
        """Where the session may be sent. Raises as `choose_destination` does."""
        with _backend_errors():
            return choose_destination(
                self._session,
                self._request_log,
                self._env,
                using,
                profile=profile,
                default_provider=default_provider,
            )

    def run_backend(
        self,
        destination: Destination,
        timeout: float | None = None,
        model: str | None = None,
        announce: Callable[[str], None] = lambda notice: None,
        progress: Progress = no_progress,
    ) -> Snapshot:
        """Summarize through an agent's CLI. `announce` is told the cost before the first call."""
        seconds = timeout_for(self._session, self._env, timeout)
        backend = _make_backend(destination, self._env, seconds, model)
        if count := len(self.requests()):
            with _backend_errors():
                backend.check()
            calls = "1 call" if count == 1 else f"{count} calls and a merge"
            announce(
                f"summarizing with {destination}: {calls}, with a timeout of {seconds:g} s each"
            )
        with stop_on_signals(backend.cancel):
            return self._run(destination.backend, backend, backend.cancel, progress)

    def _run(
        self, name: str, summarizer: Summarizer, cancel: Callable[[], None], progress: Progress
    ) -> Snapshot:
        run = MapReduce(self._session.uid, self._lines, summarizer, cancel, progress)
        with _backend_errors():
            items = run.items()
        sections: dict[str, Any] = {
            section: tuple(item for item in items if item.kind == kind)
            for section, kind in SUMMARY_SECTIONS.items()
        }
        metadata = {
            "backend": name,
            "chunks": run.chunks,
            "calls": run.calls,
            "injected_parts_filtered": self._injected_parts,
        }
        warnings = (*self.observed.warnings, *run.warnings)
        return replace(self.observed, **sections, warnings=warnings, summary_metadata=metadata)


def _make_backend(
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
def _backend_errors() -> Iterator[None]:
    """Raise a backend's errors as this package's."""
    try:
        yield
    except Unavailable as error:
        raise SummarizerUnavailable(str(error)) from error
    except NoStructuredOutput as error:
        raise InvalidSummary(str(error)) from error
    except BackendError as error:
        raise SummarizerFailed(str(error)) from error
