"""The errors that a caller can handle. Each message says what failed and what to try."""


class AgentContextError(Exception):
    """The base of every error that this package raises on purpose."""


class SessionNotFound(AgentContextError):
    """No recorded session has the given id or path."""


class ReferenceNotFound(AgentContextError):
    """A reference or span is not well formed, or its session has nothing at that place."""


class AmbiguousSession(AgentContextError):
    """More than one session fits; the message lists them."""


class CurrentSessionUnavailable(AgentContextError):
    """The variables conflict, or there is no session to choose."""


class UnsupportedAgent(AgentContextError):
    """No reader exists for the named agent."""


class UnreadableStore(AgentContextError):
    """An agent's file or database exists but cannot be read."""


class ConfigurationError(AgentContextError, ValueError):
    """A setting, or the file that holds it, is not valid."""


class SummarizerUnavailable(AgentContextError):
    """The backend cannot run here: it is missing, logged out or sandboxed."""


class SummarizerFailed(AgentContextError):
    """The backend ran and failed, or ran out of time."""


class InvalidSummary(AgentContextError):
    """The backend's answer is not the JSON that was asked for."""


def missing_extra(feature: str, extra: str) -> str:
    """The message for an extra that is not installed. We are on no index, so it names the clone."""
    return (
        f"{feature} needs the `{extra}` extra; in the clone, install again with it and any others "
        f"that you use: uv tool install --force '.[{extra}]', or pip install '.[{extra}]'"
    )
