"""Masks the secrets in recorded names, ids and paths, for output that is shared."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, overload

from agent_session_context.model.session import Session
from agent_session_context.text.masking import mask, mask_identifier

_S = TypeVar("_S", bound=Session)

_LONGEST_NAME = 200


@overload
def safe_name(name: str) -> str: ...
@overload
def safe_name(name: None) -> None: ...
def safe_name(name: str | None) -> str | None:
    """A recorded name, masked and bounded: a model can call a tool by any name it likes."""
    return name and _masked_name(name)


def safe_id(recorded: str | None) -> str | None:
    """A recorded id, masked so that it still differs from the others."""
    return recorded and mask_identifier(recorded)


def safe_path(path: str | None) -> str | None:
    """A recorded path, masked and whole."""
    return path and mask(path)


def safe_session(session: _S) -> _S:
    """A session to be shown and no longer read, since its masked path may lead nowhere."""
    return replace(
        session,
        path=Path(mask(str(session.path))),
        project_path=safe_path(session.project_path),
        parent_uid=safe_id(session.parent_uid),
    )


@lru_cache(maxsize=1024)
def _masked_name(name: str) -> str:
    return mask(name)[:_LONGEST_NAME]
