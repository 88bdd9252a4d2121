"""The value that extraction returns."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Statement:
    """One whole sentence, exactly as it was written.

    `all_projects` is true only where a person said that it holds in every project.
    """

    kind: Literal["rule", "decision", "gotcha"]
    text: str
    all_projects: bool = False
