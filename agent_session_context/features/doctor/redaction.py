"""Decides how much of a path, an error or a recorded name may appear in a bug report."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agent_session_context.features.activity.session_activity import cause_of
from agent_session_context.model.session import Failure
from agent_session_context.system.environment import Environment
from agent_session_context.text.masking import has_secret

_LONGEST_NAME = 48
_WORD = "[a-z]+(?:[A-Z][a-z]+){0,3}"
_TYPE_NAME = re.compile(rf"(?:{_WORD}[:/])?{_WORD}(?:[_.-]{_WORD}){{0,4}}(?:_?v\d)?")
_VERSION = re.compile(r"v?\d+(?:\.\d+){1,3}(?:-(?:alpha|beta|rc|preview|nightly|dev|g)?[.\da-f]*)?")


@dataclass(frozen=True, slots=True)
class ReportRedactor:
    """Makes texts safe to share. With `local` it only shortens paths."""

    env: Environment
    local: bool = False

    def shortened(self, text: str | Path) -> str:
        """A path, or a message that holds paths, with the home folder as `~`."""
        home = str(self.env.user_home).rstrip(os.sep)
        if not home:
            return str(text)
        return re.sub(rf"(?<!\S){re.escape(home)}(?=[/\\,;\s]|$)", "~", str(text))

    def reason(self, reason: str) -> str:
        """Why a session was chosen, without the name of the current folder."""
        if not self.local:
            reason = reason.replace(f"session in {self.env.cwd}", "session in this project")
        return self.shortened(reason)

    def failure(self, failure: Failure, locations: Iterable[Path], uid: str | None) -> Failure:
        """The failure by its cause and its store's folder, since paths below that name projects."""
        if self.local:
            return Failure(failure.agent, self.shortened(failure.message))
        named = [str(folder) for folder in locations if str(folder) in failure.message]
        where = self.shortened(max(named, key=len, default="its files"))
        subject = f"{uid} in {where}" if uid else f"all or part of {where}"
        cause = cause_of(failure)
        return Failure(failure.agent, f"cannot read {subject}" + (f": {cause}" if cause else ""))

    def may_show_type(self, name: str) -> bool:
        """Whether it reads as a programmer's name for a record. The field can hold any text."""
        if self.local:
            return bool(name)
        is_plain = len(name) <= _LONGEST_NAME and _TYPE_NAME.fullmatch(name)
        return bool(is_plain) and not has_secret(name)

    def version(self, recorded: str | None) -> str | None:
        """As much of a recorded version as is a version number."""
        if self.local or recorded is None:
            return recorded
        found = _VERSION.match(recorded[:_LONGEST_NAME])
        return found[0].rstrip("-.") if found else None
