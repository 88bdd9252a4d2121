"""Reads a YAML file that may come from a stranger's repository."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.repository_files import read_bytes

Settings = TypeVar("Settings", bound=BaseModel)

_LARGEST_FILE = 1 << 20
_MOST_VALUES = 1000
_LONGEST_VALUE = 1000
# What text picks up when it is copied from a page: a fence, and no-break spaces around a key.
_PASTED = re.compile(rb"(?m)^```(?:ya?ml)?(?=\r?$)|^(?: |\xc2\xa0)*+(?:[\w-]++:\xc2\xa0)?")
_PLAINER = {
    "extra_forbidden": "is not a known setting",
    "model_type": "should hold `key: value` lines",
}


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
        reason = _PLAINER.get(fault["type"]) or fault["msg"].removeprefix("Input ")
        if key == "version" and isinstance(fault["input"], str):
            reason += ", without quotes"
        elif key == "version":
            reason += "; a file of a later version needs a later release"
        raise ConfigurationError(f"{path}: {key} {reason}") from None


def _read(path: Path, inside: str | None) -> bytes:
    try:
        return read_bytes(path, _LARGEST_FILE, inside=inside)
    except OSError as error:
        raise ConfigurationError(f"cannot read {path}: {error.strerror}") from None


def _as_typed(pasted: re.Match[bytes]) -> bytes:
    return b"" if pasted[0].startswith(b"`") else pasted[0].replace(b"\xc2\xa0", b" ")


def _parse(path: Path, data: bytes, loader: type[_PlainLoader]) -> object:
    try:
        return yaml.load(_PASTED.sub(_as_typed, data), loader)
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
