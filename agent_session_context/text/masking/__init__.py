"""Find secrets in text and replace each with `[REDACTED:kind]`, in linear time."""

from agent_session_context.text.masking.data import mask_data
from agent_session_context.text.masking.identifiers import mask_identifier, mask_path, unmask_path
from agent_session_context.text.masking.long_text import mask_end, mask_start
from agent_session_context.text.masking.secret import Secret
from agent_session_context.text.masking.text import find_secrets, has_secret, mask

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
    "unmask_path",
]
