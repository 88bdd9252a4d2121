"""Reads a JSON file that this program wrote, and that may have been copied or edited since."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from agent_session_context.features.memory.values import InvalidFact
from agent_session_context.render.json import SCHEMA_VERSION

T = TypeVar("T")


def read_document(file: Path, shape: type[T], expected: str) -> T:
    """The file's content, checked. Raises InvalidFact, which names the line or the key at fault."""
    try:
        # This parser tells UTF-8 from UTF-16 and skips a BOM. As text, a NaN is refused by its key.
        document = json.loads(file.read_bytes(), parse_constant=str)
        version = document.get("schema_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > SCHEMA_VERSION:
            problem = f"it has format {version}, which needs a later release; upgrade"
        elif version != SCHEMA_VERSION:
            problem = f"it has no schema_version; give {expected}"
        else:
            return msgspec.json.decode(json.dumps(document), type=shape)
    except OSError as error:
        problem = f"it cannot be read: {error.strerror}"
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: {error.msg}; give {expected}"
    except UnicodeError:
        problem = "it is not UTF-8 text; save it as that"
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        problem = f"{error}; give {expected}"
    raise InvalidFact(f"{file}: {problem}. Nothing was changed")
