"""The public functions for one session."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from agent_session_context import snapshot
from agent_session_context.extract.snapshot_redaction import redact_prompts, redact_snapshot
from agent_session_context.model.errors import ConfigurationError, SummarizerUnavailable
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import Prompts, Snapshot
from agent_session_context.render import FORMATS
from agent_session_context.render.budget import check_bounds, check_format
from agent_session_context.render.prompts import PromptsFormat, latest
from agent_session_context.render.suggestions import Suggestion, options_for
from agent_session_context.sessions.resolve import (
    SessionLike,
    name_of,
    resolve_given,
    resolve_session,
)
from agent_session_context.system.environment import Environment, EnvLike

if TYPE_CHECKING:  # `show` and `prompts` start sooner without these
    from agent_session_context.model.loop import Loop
    from agent_session_context.summary.contract import Summarizer


class SummaryPreview(NamedTuple):
    """The first round of a summary: its prompts, and the schema that goes with each."""

    prompts: list[str]
    schema: dict[str, Any]
    destination: str | SummarizerUnavailable
    """Where they would be sent, or why they would not be."""
    warnings: tuple[str, ...]
    partial: bool


def resolve(session: SessionLike, agent: str | None = None, env: EnvLike = None) -> Session:
    """Find a session by uid, id, unique prefix of six or more characters, path, or `latest`.

    `env` holds the variables to consult; None means `os.environ`.
    Raises SessionNotFound, AmbiguousSession, UnsupportedAgent or UnreadableStore.
    """
    return resolve_given(session, agent, env).session


def current(
    agent: str | None = None, env: EnvLike = None, *, project: str | Path | None = None
) -> Session:
    """The session that the variables name, else the newest within `agent` and `project`.

    Raises CurrentSessionUnavailable, and what `resolve` raises.
    """
    folder = None if project is None else Path(project)
    return resolve_session(Environment.load(env), None, agent, folder).session


def show(
    session: SessionLike,
    include_injected: bool = False,
    *,
    redact: bool = False,
    agent: str | None = None,
    env: EnvLike = None,
) -> Snapshot:
    """The session's prompts, injected context, files and tool activity. No model is used.

    Raises what `resolve` raises; SessionNotFound also if the session has gone.
    """
    now = datetime.now(UTC) if env is None else Environment.load(env).now()
    taken = snapshot.take_snapshot(
        resolve(session, agent, env), now, include_injected=include_injected
    )
    return redact_snapshot(taken) if redact else taken


def prompts(
    session: SessionLike,
    *,
    redact: bool = False,
    last: int | None = None,
    before: int | None = None,
    offset: int = 0,
    budget: int | None = None,
    format: PromptsFormat = "json",
    agent: str | None = None,
    env: EnvLike = None,
) -> Prompts:
    """All that the person typed, exactly and in order, unless a bound is given.

    `last` keeps the newest, and `before` those with a lower index. `offset` keeps only the newest
    of them, from that character on. `budget` keeps the newest that can be printed in so many tokens
    of `format`, and cuts one that is too long by itself: see `omitted_chars` and `notes`.
    Raises ConfigurationError for a bound that is too small, and as `show` does.
    """
    check_bounds(last=last, before=before, budget=budget)
    check_bounds(0, offset=offset)
    check_format(format, FORMATS)
    found = resolve(session, agent, env)
    taken = snapshot.take_prompts(found)
    taken = redact_prompts(taken) if redact else taken
    if not (last or before or offset or budget):
        return taken
    loaded, options = Environment.load(env), options_for(format, redact=redact)
    more = Suggestion("prompts", name_of(found, loaded), options, budget, loaded)
    return latest(
        found,
        taken,
        more,
        last=last,
        before=before,
        offset=offset,
        budget=budget,
        format=format,
    )


def loop(session: SessionLike, *, agent: str | None = None, env: EnvLike = None) -> "Loop":
    """The round trips, calls and ending, with names and sizes only. Raises as `show` does."""
    return snapshot.take_loop(resolve(session, agent, env))


def summarize(
    session: SessionLike,
    using: str = "auto",
    timeout: float | None = None,
    *,
    summarizer: "Summarizer | None" = None,
    model: str | None = None,
    profile: str | None = None,
    default_provider: bool = False,
    url: str | None = None,
    context_tokens: int | None = None,
    api_key_variable: str | None = None,
    verify: bool = False,
    announce: Callable[[str], None] = lambda notice: None,
    progress: Progress = no_progress,
    agent: str | None = None,
    env: EnvLike = None,
) -> Snapshot:
    """A model's summary, in which every item cites the record.

    `using` is `auto`, `claude`, `codex` or `local`. A `summarizer` of your own takes its place, and
    keeps its own time; whatever it raises is passed on. The session's own agent calls only the
    provider that the session used, unless a Codex `profile` or `default_provider` chooses another.
    `local` is the OpenAI-compatible server at `url`, which runs `model` with `context_tokens` and
    may want the key in `api_key_variable`; each of these defaults to the user's configuration.
    `verify` adds a call, with another schema, that checks each item which is the person's.
    With a backend, `announce` is told the cost first, and `progress` the calls done and due.
    Raises ConfigurationError, SummarizerUnavailable, SummarizerFailed, InvalidSummary, and what
    `resolve` raises.
    """
    from agent_session_context.summary.api import SummaryJob
    from agent_session_context.summary.backends import BackendOptions

    options = BackendOptions(
        using=using,
        timeout=timeout,
        model=model,
        profile=profile,
        default_provider=default_provider,
        url=url,
        context_tokens=context_tokens,
        api_key_variable=api_key_variable,
    )
    if summarizer is not None and options != BackendOptions(using=using):
        raise ConfigurationError(
            "a custom summarizer cannot be given a timeout or a model, nor a provider or a server"
        )
    job = SummaryJob(resolve(session, agent, env), Environment.load(env), verify=verify)
    if summarizer is not None:
        return job.run_with(summarizer)
    return job.run_backend(job.choose_backend(options), announce, progress)


def preview_summary(session: Session, *, env: Environment, **options: Any) -> SummaryPreview:
    """What `summarize` would send first, with the same options. Raises ConfigurationError."""
    from agent_session_context.summary.api import SummaryJob
    from agent_session_context.summary.backends import BackendOptions
    from agent_session_context.summary.contract import summary_schema

    job = SummaryJob(session, env)
    destination: str | SummarizerUnavailable
    try:
        backend, destination, _ = job.choose_backend(BackendOptions(**options))
    except SummarizerUnavailable as refusal:
        backend, destination = None, refusal
    read = job.observed
    return SummaryPreview(
        job.requests(backend), summary_schema(), destination, read.warnings, read.partial
    )
