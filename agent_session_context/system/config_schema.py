"""What each configuration file may hold, and a YAML loader that is safe on untrusted files."""

import re
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.configuration import LONGEST_TIMEOUT, SHORTEST_TIMEOUT
from agent_session_context.system.repository_files import read_bytes

Timeout = Annotated[float, Field(ge=SHORTEST_TIMEOUT, le=LONGEST_TIMEOUT, allow_inf_nan=False)]
Word = Annotated[str, Field(min_length=1, pattern="^[^\0]*$")]

Settings = TypeVar("Settings", bound=BaseModel)
_LONGEST_PROBE = 5

_LARGEST_FILE = 1 << 20
_MOST_VALUES = 1000
_LONGEST_VALUE = 1000
# What text picks up when it is copied from a page: a fence, and no-break spaces around a key.
_PASTED = re.compile(rb"(?m)^```(?:ya?ml)?(?=\r?$)|^(?: |\xc2\xa0)*+(?:[\w-]++:\xc2\xa0)?")
_MESSAGES = {
    "extra_forbidden": "is not a known setting",
    "model_type": "should hold `key: value` lines",
}


class Section(BaseModel):
    """A mapping with fixed keys and exact types."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, value: Any) -> Any:
        """A file or section whose lines are all commented out reads as null."""
        return {} if value is None else value


class SummarizeSettings(Section):
    timeout_seconds: Timeout | None = None


class LocalSettings(Section):
    """The OpenAI-compatible server that `--using local` calls."""

    url: Word | None = None
    model: Word | None = None
    context_tokens: int | None = None
    api_key_variable: Word | None = None


class Mode(Section):
    """The skills that are always offered, and the gates that are turned on, under one name."""

    skills: list[Word] = []
    gates: list[Word] = []


class Probe(Section):
    """A program whose output `inject` gives as live state. No shell runs it."""

    command: Annotated[list[Word], Field(min_length=1)]
    timeout_seconds: Annotated[float, Field(gt=0, le=_LONGEST_PROBE)] = 2
    cache_seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 60


def _valid_pattern(pattern: str) -> str:
    try:
        # Python only warns of `[[:digit:]]`, and then matches something else than was meant.
        with warnings.catch_warnings(action="error", category=FutureWarning):
            re.compile(pattern)
    except (re.error, FutureWarning, OverflowError, RecursionError) as error:
        details = {"error": str(error)}
        raise PydanticCustomError(
            "regex", "is not a regular expression: {error}", details
        ) from None
    return pattern


class EntitySettings(Section):
    """By kind, the user's own patterns for entities; and by name, an entity's other names."""

    patterns: dict[Word, Annotated[Word, AfterValidator(_valid_pattern)]] = {}
    aliases: dict[Word, list[Word]] = {}


def _absolute_folder(folder: str) -> str:
    if not re.match(r"[/\\]|~(?:/|$)|[A-Za-z]:", folder):
        raise PydanticCustomError("relative", "should start with / or ~/, as ~/clients/** does")
    return folder


class MemorySettings(Section):
    exclude: list[Annotated[Word, AfterValidator(_absolute_folder)]] = []
    """Folders or globs, absolute or from `~`, in and below which nothing is learned."""


class ProjectSettings(Section):
    """A project's file comes from a repository, so it can never name a program or a provider."""

    version: Literal[1] = 1
    summarize: SummarizeSettings = SummarizeSettings()


class UserSettings(ProjectSettings):
    """The user's own file."""

    local: LocalSettings = LocalSettings()
    memory: MemorySettings = MemorySettings()

    modes: dict[Word, Mode] = {}
    probes: dict[Word, Probe] = {}
    entities: EntitySettings = EntitySettings()


def load(path: Path, settings: type[Settings], *, inside: str | None = None) -> Settings:
    """Read and check the user's file, or one `inside` a repository.

    Raises ConfigurationError, naming the file and the key or line.
    """
    document = _parse(path, _read(path, inside), _BoundedLoader if inside else _PlainLoader)
    try:
        return settings.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"])) or "the file"
        reason = _MESSAGES.get(fault["type"]) or fault["msg"].removeprefix("Input ")
        if fault["type"] == "extra_forbidden" and key in UserSettings.model_fields:
            reason += " in a project's file; it is taken only from your own config.yml"
        elif key == "version" and isinstance(fault["input"], str):
            reason += ", without quotes"
        elif key == "version":
            reason += "; a file of a later version needs a later release"
        raise ConfigurationError(f"{path}: {key} {reason}") from None


class _PlainLoader(yaml.SafeLoader):
    """Refuses aliases, which can expand without bound, and keys that hide an earlier value."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            key = f" (at {index.value})" if isinstance(index, yaml.ScalarNode) else ""
            problem = f"YAML aliases are not allowed{key}; write the value out"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen: set[str] = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _BoundedLoader(_PlainLoader):
    """For a repository's file. PyYAML is slow on many values, and quadratic on `1:1:1:...`."""

    _values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES:
            problem = f"there are over {_MOST_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        if isinstance(node, yaml.ScalarNode) and len(node.value) > _LONGEST_VALUE:
            problem = f"a value has over {_LONGEST_VALUE:,} characters"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        return node


def _read(path: Path, inside: str | None) -> bytes:
    try:
        return read_bytes(path, _LARGEST_FILE, inside=inside)
    except OSError as error:
        raise ConfigurationError(f"cannot read {path}: {error.strerror}") from None


def _without_paste_marks(pasted: re.Match[bytes]) -> bytes:
    return b"" if pasted[0].startswith(b"`") else pasted[0].replace(b"\xc2\xa0", b" ")


def _parse(path: Path, data: bytes, loader: type[_PlainLoader]) -> object:
    try:
        return yaml.load(_PASTED.sub(_without_paste_marks, data), loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigurationError(f"{path}{line}: {error.problem}") from None
    except yaml.YAMLError:
        raise ConfigurationError(f"{path} is not plain UTF-8 text; save it as that") from None
    except (
        ValueError,
        ArithmeticError,
        LookupError,
        AttributeError,
        RecursionError,
    ):  # PyYAML's constructors leak these
        raise ConfigurationError(f"{path} holds a value that cannot be read") from None
