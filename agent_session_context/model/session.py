"""A recorded session, as far as it is known without reading it through."""

import re
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from agent_session_context.text.masking import mask

if TYPE_CHECKING:
    from agent_session_context.system.environment import Home

StoreFormat = Literal["jsonl", "json", "sqlite"]
Fidelity = Literal["full", "messages"]


def escape_id(name: str) -> str:
    """An id with each byte that is not UTF-8 as `%E9`, so that it can be stored, shown and typed.

    Many ids are file names, which Python gives with a lone surrogate for each such byte.
    """
    if name.isascii():
        return name
    return "".join(f"%{ord(c) & 0xFF:X}" if "\udc80" <= c <= "\udcff" else c for c in name)


def split_uid(uid: str) -> tuple[str, str]:
    """The agent's name and the id, which for some subagents is itself `PARENT:CHILD`."""
    agent, _, session_id = uid.partition(":")
    return agent, session_id


def main_id(session_id: str) -> str:
    """The `PARENT` of a subagent's `PARENT:CHILD`. Any other id is its own."""
    return session_id.partition(":")[0]


def unescape_id(name: str) -> str:
    """The id that `escape_id` may have made this from."""
    if "%" not in name:
        return name
    return re.sub("%([89A-F][0-9A-F])", lambda byte: chr(0xDC00 + int(byte[1], 16)), name)


class _InHome:
    """Holds a home outside the dataclass fields, so that no JSON, repr or comparison has it."""

    __slots__ = ("_home",)

    @property
    def home(self) -> "Home | None":
        """Internal: the home that it was found in, if any. `dataclasses.replace` drops this."""
        return getattr(self, "_home", None)

    def found_in(self, home: "Home | None") -> Self:
        """Internal: set the home of a session that has just been made, and return it."""
        object.__setattr__(self, "_home", home)
        return self


@dataclass(frozen=True, slots=True, kw_only=True)
class Session(_InHome):
    """Where a session is kept and when it was active. What is not recorded is None."""

    agent: str
    id: str
    uid: str = field(init=False)
    """`agent:id`, by which every command knows it."""
    path: Path
    """Its main file, or the database that it shares with others."""
    project_path: str | None = None
    """The folder in which it ran."""
    started_at: datetime | None = None
    updated_at: datetime | None = None
    bytes: int = 0
    """The size of its main file, or of its rows in a database."""
    format: StoreFormat = "jsonl"
    fidelity: Fidelity = "full"
    """`messages` where the store keeps no tool results."""
    title: str | None = None
    """One short, masked line: the recorded title, else the start of the first prompt."""
    subagent: bool = False
    parent_uid: str | None = None
    """For a subagent, the session that started it, if that is recorded."""
    empty: bool = False
    """Whether neither a person nor the model has said anything in it."""
    archived: bool = False
    """Whether some or all of it is read from the archive. `path` then leads there."""
    machine: str | None = None
    """The machine that it was pulled from. None if it ran on this one."""
    foreign: bool = False
    """Whether it was pulled from a machine that the user has not called their own."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "uid", escape_id(f"{self.agent}:{self.id}"))
        if self.parent_uid:
            object.__setattr__(self, "parent_uid", escape_id(self.parent_uid))
        if self.project_path and "\0" in self.project_path:  # the system refuses such a path
            object.__setattr__(self, "project_path", self.project_path.replace("\0", "\ufffd"))

    @property
    def in_database(self) -> bool:
        """Internal: whether it is rows in a database, whose time and size say nothing of it."""
        return self.format == "sqlite"

    @property
    def is_loose_file(self) -> bool:
        """Internal: whether it is an ATIF file, whose words and paths may be anyone's."""
        return self.agent == "atif"

    @property
    def local_folder(self) -> str | None:
        """Internal: `project_path`, if we may look there for a checkout or for settings."""
        return None if self.is_loose_file or self.machine else self.project_path

    def __reduce__(self) -> tuple[Any, ...]:
        given = {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        return _unpickled, (type(self), given, self.home)


@dataclass(frozen=True, slots=True)
class Failure:
    """A store or session that could not be read, in a command that went on with the others."""

    agent: str
    message: str
    """Masked, since it names a path."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", mask(self.message))


def _unpickled(kind: type[Session], given: dict[str, Any], home: "Home | None") -> Session:
    return kind(**given).found_in(home)
