"""One summary, from reading the session to the finished snapshot."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.model.events import Response
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import SUMMARY_SECTIONS, Snapshot
from agent_session_context.snapshot import observed
from agent_session_context.summary.backends import backend_errors, make_backend, timeout_for
from agent_session_context.summary.contract import Summarizer
from agent_session_context.summary.evidence import EvidenceLog
from agent_session_context.summary.rounds import Rounds, first_round
from agent_session_context.summary.routing import Destination, RequestLog, choose_destination
from agent_session_context.system.environment import Environment
from agent_session_summarizers import stop_on_signals


class SummaryJob:
    """A session's evidence, read and ready to send. Making one sends nothing."""

    def __init__(self, session: Session, env: Environment) -> None:
        self._session, self._env = session, env
        capture, evidence = Capture(session), EvidenceLog()
        self._request_log = RequestLog()
        steps = Steps(capture)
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
        with backend_errors():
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
        backend = make_backend(destination, self._env, seconds, model)
        if count := len(self.requests()):
            with backend_errors():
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
        rounds = Rounds(self._session.uid, self._lines, summarizer, cancel, progress)
        with backend_errors():
            items = rounds.run()
        sections: dict[str, Any] = {
            section: tuple(item for item in items if item.kind == kind)
            for section, kind in SUMMARY_SECTIONS.items()
        }
        metadata = {
            "backend": name,
            "chunks": rounds.chunks,
            "calls": rounds.calls,
            "injected_parts_filtered": self._injected_parts,
        }
        warnings = (*self.observed.warnings, *rounds.warnings)
        return replace(self.observed, **sections, warnings=warnings, summary_metadata=metadata)
