"""What a session did to files, commands, packages, branches, errors and ids, for the timeline.

| Kind      | Statuses                                                  |
|-----------|-----------------------------------------------------------|
| `file`    | `modified`                                                |
| `command` | The call's: `ok`, `error`, `rejected` and so on           |
| `package` | `installed`, `removed`, `failed`                          |
| `branch`  | `entered`                                                 |
| `error`   | `seen`, at the place of the command that failed with it   |
| `issue`   | `mentioned`                                               |
| `cve`     | `mentioned`                                               |
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from agent_session_context.features.memory.learning.findings import Happening, Spot
from agent_session_context.features.memory.learning.work import Action
from agent_session_context.shell.splitter import split
from agent_session_context.system.git import checkout_of
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import short_path

_LONGEST_NAME = 200
_MOST_MENTIONS = 20
_PACKAGE_VERBS = re.compile(r" (?:install|add|i|get|require|uninstall|remove|rm|sync|ci)\b")
_PACKAGE_COMMAND = re.compile(
    r"(?:npm|pnpm|yarn|bun|pip3?|uv(?: pip)?|poetry|pdm|cargo|go|gem|bundle|composer|brew"
    r"|apt(?:-get)?|conda) (?:(install|add|i|get|require|sync|ci)|uninstall|remove|rm)(?: (.*))?$"
)
_FLAGS_WITH_VALUE = frozenset(
    {"-r", "-e", "-c", "-p", "-i", "-n", "-F", "--filter", "--group", "--features", "--python"}
    | {"--index-url", "--extra-index-url", "--registry", "--prefix", "--target", "--path"}
    | {"--extra", "--requirement", "--version", "--git"}
)
_PACKAGE = re.compile(r"(@?[A-Za-z][\w./-]*)(?:[@=<>~!\[].*)?")
_ID_CLUE = re.compile(r"[-#/ ]\d")
_IDS = re.compile(
    r"(?P<cve>\bCVE-\d{4}-\d{4,}\b)|(?<![\w/.-])(?P<key>[A-Z]{2,10}-\d{1,6})(?![\w-]|\.\d)"
    r"|(?:(?<![\w&])#(?!\d{6})|/(?:issues|pull)/|\b(?i:issue|PR) )(?P<number>[1-9]\d{0,5})\b"
)
_STANDARDS = frozenset(
    {"UTF", "SHA", "ISO", "AES", "RFC", "GPT", "PEP", "CRC", "GPL", "BSD", "RSA"}
)
_PATH = re.compile(r"(?<![\w/.~-])(?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,7}\b")


class Paths:
    """Names files as every worktree of a project does: from the top of the checkout."""

    def __init__(self, folder: str, project: str) -> None:
        self._folder = folder
        self._root = checkout_of(folder) or folder if folder != project else project
        if self._root != folder and os.path.realpath(folder) == project:
            self._root = folder  # the repository above it holds dotfiles

    def name(self, path: str) -> str:
        """A path from the top, or the whole of one that lies outside."""
        return short_path(path, self._root)

    def mentioned(self, text: str, edited: set[str]) -> tuple[str, ...]:
        """The paths in a sentence that are known to be, or to have been, files of the project."""
        names = (self.name(os.path.join(self._folder, found)) for found in _PATH.findall(text))
        return tuple(n for n in names if n in edited or os.path.isfile(os.path.join(self._root, n)))


def of_action(action: Action, paths: Paths) -> Iterator[Happening]:
    """What one edit or command touched."""
    for path in action.call.changed:
        yield happening(action.asked, "file", paths.name(path), "modified")
    if not action.command:
        return
    yield happening(action.asked, "command", action.command, action.status)
    if action.call.outcome.signature and action.status == "error":
        yield happening(action.asked, "error", action.call.outcome.signature, "seen")
    if action.status in ("ok", "error"):
        for name, change in _packages(action.command):
            yield happening(
                action.asked, "package", name, change if action.status == "ok" else "failed"
            )
    yield from mentions(action.asked, action.command)


def mentions(spot: Spot, text: str) -> Iterator[Happening]:
    """The issue and CVE ids in a text."""
    if not (_ID_CLUE.search(text) and _IDS.search(text)):
        return
    for found in list(_IDS.finditer(mask(text)))[:_MOST_MENTIONS]:
        if found["cve"]:
            yield happening(spot, "cve", found["cve"], "mentioned")
        elif found["number"] or found["key"].partition("-")[0] not in _STANDARDS:
            yield happening(spot, "issue", found["key"] or f"#{found['number']}", "mentioned")


def happening(spot: Spot, kind: str, name: str, status: str) -> Happening:
    """An event, with its name masked and on one line."""
    name = _entity_name(name)
    return Happening(spot.message, spot.part, spot.at, kind, name, status, spot.event)


def changes_packages(command: str) -> bool:
    """Whether all that a command does is to install or remove packages."""
    if not (_PACKAGE_VERBS.search(command) and command.isprintable()):
        return False
    return all(map(_PACKAGE_COMMAND.match, _commands(command)))


@lru_cache(maxsize=2048)
def _entity_name(text: str) -> str:
    """Only a command's first line: what follows is often the content of a file."""
    line, more, _ = storable(mask(text)).partition("\n")
    return line[:_LONGEST_NAME] + ("…" if more or len(line) > _LONGEST_NAME else "")


def _commands(line: str) -> list[str]:
    return [" ".join((part.command.program, *part.command.args)) for part in split(line)]


def _packages(command: str) -> Iterator[tuple[str, str]]:
    if not _PACKAGE_VERBS.search(command):
        return
    for found in filter(None, map(_PACKAGE_COMMAND.match, _commands(mask(command)))):
        words = [word.strip("'\"") for word in (found[2] or "").split()]
        for before, word in zip(["", *words], words, strict=False):
            if before not in _FLAGS_WITH_VALUE and (package := _PACKAGE.fullmatch(word)):
                yield package[1], "installed" if found[1] else "removed"
