"""The public function `export_session`."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from agent_session_context.features.export import destination
from agent_session_context.features.export.markdown import GITHUB_LIMIT
from agent_session_context.features.export.reading import Scope, read_transcript
from agent_session_context.features.export.transcript import Transcript
from agent_session_context.features.export.values import DocumentFormat, SessionExport
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.readers.registry import reader_for
from agent_session_context.sessions.output_guard import OutputGuard
from agent_session_context.sessions.resolve import SessionLike, resolve_given
from agent_session_context.system.environment import Environment, EnvLike

_MODULES = {"html": "html.page", "markdown": "markdown", "atif": "atif"}
_MAX_CHARS = {"html": 20_000, "markdown": 2000, "atif": 0}
_ENDINGS: dict[str, DocumentFormat] = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".json": "atif",
    ".atif": "atif",
}


def export_session(
    session: SessionLike,
    format: DocumentFormat | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    redact: bool = True,
    include_thinking: bool = False,
    include_injected: bool = False,
    max_chars: int | None = None,
    agent: str | None = None,
    env: EnvLike = None,
) -> SessionExport:
    """A session as a document to share, written to `output` if that is given.

    Without `format`, the ending of `output` decides; without either, it is Markdown.
    `max_chars` bounds each text but prompts, replies and plans: None is the format's default, and
    0 is no bound. Raises ConfigurationError, DataUnwritable, and what `resolve` raises.
    """
    chosen = format or format_for(output)
    if chosen not in _MODULES:
        raise ConfigurationError(
            f'"{chosen}" is no format for a session; use html, markdown or atif'
        )
    if max_chars is not None and max_chars < 0:
        raise ConfigurationError(f"max_chars must be 0 or more, not {max_chars}")
    loaded = Environment.load(env)
    found = resolve_given(session, agent, loaded).session
    path = None
    if output is not None:
        files = [found.path, *reader_for(found.agent).files(found)]
        path = OutputGuard(loaded).checked(output, files)
    bound = _MAX_CHARS[chosen] if max_chars is None else max_chars
    scope = Scope(
        redact=redact, thinking=include_thinking, injected=include_injected, max_chars=bound or None
    )
    transcript = read_transcript(found, scope)
    text = _renderer(chosen)(transcript)
    if path:
        with destination.writing(path, private=not redact) as stream:
            stream.write(text.encode(errors="replace"))
    return SessionExport(
        text=text,
        format=chosen,
        path=path,
        masked_secrets=transcript.masked_secrets,
        notes=transcript.notes,
        warnings=(*transcript.warnings, *_size_warnings(chosen, text)),
        partial=transcript.partial,
    )


def format_for(output: str | os.PathLike[str] | None) -> DocumentFormat:
    """The format that a file's ending stands for. Raises ConfigurationError."""
    if output is None:
        return "markdown"
    if known := _ENDINGS.get(Path(output).suffix.lower()):
        return known
    raise ConfigurationError(
        f"cannot tell the format from the name {os.fspath(output)}; end it in .html, .md or "
        ".json, or add --format html, markdown or atif"
    )


def _renderer(format: DocumentFormat) -> Callable[[Transcript], str]:
    render: Callable[[Transcript], str] = import_module(f"{__package__}.{_MODULES[format]}").render
    return render


def _size_warnings(format: DocumentFormat, text: str) -> list[str]:
    if format != "markdown" or len(text) <= GITHUB_LIMIT:
        return []
    return [
        f"this is {len(text):,} characters, and GitHub takes {GITHUB_LIMIT:,} in a pull request "
        "or comment; lower --max-chars, or attach it as a file"
    ]
