"""Classifies a client's error text: failed model requests and failed MCP connections."""

import re
from typing import TYPE_CHECKING

from agent_session_context.model.messages import Stop
from agent_session_context.text.lazy_regex import lazy_regex

if TYPE_CHECKING:
    from agent_session_context.model.mcp import McpFailure

BY_OUR_GATE = lazy_regex(r"(?:Blocked|Held) by (?:the|this repository's) gate `")
"""The start of a refusal that some agents record as any other error."""
_RATE_LIMIT = lazy_regex(
    r"\b429\b|(?:rate|usage|weekly|session)[ _-]?limit|hit your limit|quota|too many requests",
    re.IGNORECASE,
)
_AUTH = lazy_regex(r"\b401\b|unauthori[sz]ed|authentication|invalid api key", re.IGNORECASE)

_STATUS = r"\b(?:http|status|code|error)\W{0,4}(?:code\W{1,3})?"

# The first match wins, so causes come before their symptoms: a 401 is `auth`, not `http_status`.
_MCP_PATTERNS: dict["McpFailure", str] = {
    "policy": r"\bpolicy\b|allow-?list|deny-?list|not approved|(?:blocked|disabled) by",
    "auth": rf"{_STATUS}40[13]\b|^40[13]\b|unauthori[sz]ed|forbidden|authenticat|authoriz|oauth"
    r"|invalid.token|needs.auth|credential",
    "timeout": r"timed?[ _]?out|deadline",
    "spawn": r"\bspawn|enoent|eacces|(?:command|executable) not found|no such file"
    r"|permission denied|exited with|cannot find binary",
    "http_status": rf"{_STATUS}[45]\d\d\b|^[45]\d\d\b|bad gateway|service unavailable",
    "network": r"econn|enotfound|eai_again|unreach|connection ?(?:refused|reset)|\bdns\b"
    r"|tcp connect"
    r"|unable to connect|fetch failed|error sending request|certificate|\b(?:tls|ssl)\b|socket",
    "protocol": r"protocol|json|handshake|initiali[sz]|connection[ _]closed|mcp error|parse"
    r"|content.type",
}
_URL = lazy_regex(r"\w{1,10}://\S+")
_LONGEST_REASON = 2000


def client_failure(text: str, code: object = None) -> Stop:
    """Classify a client's own error record. `code` is its status or error type, if it has one."""
    evidence = f"{code} {text}"
    if _RATE_LIMIT.search(evidence):
        return Stop("rate_limit", text)
    return Stop("auth_error" if _AUTH.search(evidence) else "api_error", text)


def failure_category(reason: str) -> "McpFailure":
    """Classify the reason for a failed MCP connection. The category is safe to share."""
    words = _URL.sub("", reason[:_LONGEST_REASON]).strip().lower()
    matches = (name for name, pattern in _MCP_PATTERNS.items() if re.search(pattern, words))
    return next(matches, "unknown")
