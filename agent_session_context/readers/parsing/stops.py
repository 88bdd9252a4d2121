"""Why a client could not reach its model."""

import re

from agent_session_context.model.messages import Stop

_RATE_LIMIT = re.compile(
    r"\b429\b|(?:rate|usage|weekly|session)[ _-]?limit|hit your limit|quota|too many requests",
    re.IGNORECASE,
)
_AUTH = re.compile(r"\b401\b|unauthori[sz]ed|authentication|invalid api key", re.IGNORECASE)


def client_failure(text: str, code: object = None) -> Stop:
    """Classify a client's own error record. `code` is its status or error type, if it has one."""
    evidence = f"{code} {text}"
    if _RATE_LIMIT.search(evidence):
        return Stop("rate_limit", text)
    return Stop("auth_error" if _AUTH.search(evidence) else "api_error", text)
