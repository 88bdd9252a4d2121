"""Find secrets in text and replace each with `[REDACTED:kind]`, in linear time."""

from agent_session_context.text.masking.api import (
    mask,
    mask_data,
    mask_end,
    mask_identifier,
    mask_path,
    mask_start,
    uncoloured,
    unmask_path,
)
from agent_session_context.text.masking.scanner import find_secrets, has_secret
from agent_session_context.text.masking.secret import Secret

__all__ = [
    "Secret",
    "find_secrets",
    "has_secret",
    "mask",
    "mask_data",
    "mask_end",
    "mask_identifier",
    "mask_path",
    "mask_start",
    "uncoloured",
    "unmask_path",
]
