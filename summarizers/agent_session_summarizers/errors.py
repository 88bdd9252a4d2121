"""The exceptions that a backend raises, and which one a CLI's error output calls for.

That output can quote the prompt, so it is only searched. Every message is fixed text.
"""

import re

ESCALATE = "run this command again with escalated permissions, outside the sandbox"


class BackendError(Exception):
    """A call failed. The message names the cause and what to do."""


class Unavailable(BackendError):
    """The backend cannot be used here: it is missing, too old, logged out or sandboxed."""


class TooLong(BackendError):
    """The prompt is more than the model takes. A shorter one may work."""


class NoStructuredOutput(BackendError):
    """The model answered, but not with the JSON that was asked for."""


_STATUS = re.compile(r"\b(?:status|HTTP|API Error):? ([45]\d\d)\b", re.IGNORECASE)
# The first match wins: "too many tokens" is a rate limit when it comes with a 429.
_CAUSES: tuple[tuple[str, type[BackendError], str], ...] = (
    (
        r"request too large",  # It comes with a 429, but waiting never helps.
        TooLong,
        "the prompt is more than {name}'s provider takes from your account in one request; "
        "choose a model with a higher limit",
    ),
    (
        r"status 429|rate.?limit|usage.?limit|too many requests|quota|credit balance|hit your",
        BackendError,
        "{name} hit a rate limit or usage limit; wait and try again, or check your plan",
    ),
    (
        r"status 413|too.long|input_too_large|context.(window|length)|exceeds the maximum length",
        TooLong,
        "the prompt is too long for {name}'s model; choose one with a larger context window",
    ),
    (
        r"missing environment variable",
        Unavailable,
        "{name} is not logged in: the variable that holds its provider's key is not set; "
        "set the one that `env_key` names in its config.toml",
    ),
    (
        r"status 403",
        Unavailable,
        "{name}'s provider refused access; renew your credentials if they have expired, and check "
        "that your account may use this model from this region",
    ),
    (
        r"status 401|not logged in|/login|unauthorized|invalid.{0,3}api.key|(log|sign) in again",
        Unavailable,
        "{name} is not logged in, or its key was refused; {login}",
    ),
    (
        r"read-only file system|operation not permitted|\bEROFS\b",
        Unavailable,
        "{name} cannot write its own files, as happens inside a sandbox; " + ESCALATE,
    ),
    (
        r"status 404|model.not.found|issue with the selected model",
        BackendError,
        "{name}'s provider does not offer this model to your account; check the model's name",
    ),
    (
        r"status 400",
        BackendError,
        "{name}'s provider refused the request or the model (HTTP 400); "
        "choose a model that your account has, and that takes a JSON Schema, with --model",
    ),
    (
        r"status 5\d\d|overloaded|high demand",
        BackendError,
        "{name}'s provider is overloaded or down; try again later",
    ),
    (
        r"connection (error|refused|failed)|unable to connect|error sending request|disconnected",
        BackendError,
        "{name} could not reach its provider; check the network and the proxy variables",
    ),
    (
        r"error loading config|config\.toml|CODEX_HOME",
        Unavailable,
        "{name} could not load its configuration; run `{name}` by itself to see why",
    ),
)


def diagnose(error_text: str, *, name: str, login: str, exit_status: int) -> BackendError:
    """Return the error for a failed run of the CLI `name`. `login` says how to log in to it."""
    http = _STATUS.search(error_text)
    searched = f"status {http[1]} {error_text}" if http else error_text
    for pattern, error, message in _CAUSES:
        if re.search(pattern, searched, re.IGNORECASE):
            return error(message.format(name=name, login=login))
    if http:
        cause = f"HTTP {http[1]} from its provider"
    elif exit_status < 0:
        cause = f"signal {-exit_status}"
    else:
        cause = f"exit status {exit_status}"
    return BackendError(
        f"{name} failed with {cause}. Its output can quote the transcript, so it is not shown; "
        f"run `{name}` by itself to check that it works"
    )
