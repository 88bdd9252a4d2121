"""Loads the shipped rules, the user's and the repository's. A fault costs only its own rule."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from agent_session_context.features.gates.rule_format import (
    FORMAT_VERSION,
    InvalidRule,
    Table,
    rule_from_table,
)
from agent_session_context.features.gates.rules import Origin, Rule, RuleSet
from agent_session_context.features.gates.shipped import shipped_rules
from agent_session_context.system.repository_files import read_text

USER_FILE = "gates.toml"
PROJECT_FILE = ".agent-context-gates.toml"

MAX_FILE_BYTES = 1 << 16
# tomllib is quadratic in the length of a dotted key, which has to fit on one line.
MAX_DOTS_PER_LINE = 200
MAX_WARNINGS_PER_FILE = 10

_LONGEST_CAUSE = 120
_PASTED_FENCES = ("```", "```toml")
_RULE_HEADING = r"[ \t]*\[\[[ \t]*rule[ \t]*\]\]"
_ERROR_PLACE = r" \(at (?:line (\d+), column \d+|end of document)\)"


def load_rules(
    config_dir: str | os.PathLike[str] | None,
    project_root: str | os.PathLike[str] | None,
    *,
    isolated: bool = False,
) -> RuleSet:
    """Return all rules. Missing files are fine, and faults become the set's `warnings`.

    With `isolated`, the user's file is not read.
    """
    config = None if config_dir is None else os.path.abspath(config_dir)
    files = []
    if config is not None and not isolated:
        files.append(_RuleFile(os.path.join(config, USER_FILE)))
    if project_root is not None:
        files.append(_RuleFile(os.path.join(project_root, PROJECT_FILE), os.fspath(project_root)))
    rules = shipped_rules()
    for file in files:
        file.add_to(rules)
    warnings = [warning for file in files for warning in file.warnings]
    return RuleSet(tuple(rules), tuple(warnings), config)


def load_draft(path: str | os.PathLike[str], base: RuleSet) -> RuleSet:
    """Return the rules that a file would add to `base`, or change in it, as the user's file."""
    file, rules = _RuleFile(os.fspath(path)), list(base.rules)
    file.add_to(rules)
    own = tuple(rule for rule in rules if not any(rule is earlier for earlier in base.rules))
    return RuleSet(own, tuple(file.warnings), base.config_dir)


def _as_typed(line: str) -> str:
    """Take out what a line picks up on a page: a fence, and no-break spaces before its value."""
    if line.strip() in _PASTED_FENCES:
        return ""
    start = line.partition('"')[0].partition("'")[0]
    return start.replace("\xa0", " ") + line.removeprefix(start)


class _RuleFile:
    """The user's file, or that of the `repository`."""

    def __init__(self, path: str, repository: str | None = None) -> None:
        self._faults: list[str] = []
        self._path = path
        self._repository = repository
        self._origin: Origin = "user" if repository is None else "project"
        self._lines: list[str] = []

    @property
    def warnings(self) -> list[str]:
        """The first faults, and a count of the rest."""
        if (rest := len(self._faults) - MAX_WARNINGS_PER_FILE) <= 1:
            return self._faults
        return [*self._faults[:MAX_WARNINGS_PER_FILE], f"{self._path}: {rest:,} more faults."]

    def add_to(self, rules: list[Rule]) -> None:
        """Append this file's rules. The user's replace earlier ones of the same id."""
        try:
            self._add_to(rules)
        except Exception as error:  # noqa: BLE001 - no file may take the other files' rules down
            self._warn(None, f"reading it failed with {type(error).__name__}; its rules may be off")

    def _add_to(self, rules: list[Rule]) -> None:
        earlier = {rule.id: index for index, rule in enumerate(rules)}
        for table, lines in self._tables():
            name = table.get("id")
            index = earlier.get(name) if isinstance(name, str) else None
            try:
                if index is not None and self._origin == "user":
                    rules[index] = rule_from_table(table, self._origin, base=rules[index])
                else:
                    rules.append(rule_from_table(table, self._origin))
            except InvalidRule as error:
                is_override = index is not None and self._origin == "project"
                hint = " (a repository can add rules, but not change them)" if is_override else ""
                self._warn(self._line_of(error.key, lines), f"{error}{hint}. This entry is ignored")

    def _tables(self) -> Iterator[tuple[Table, range]]:
        """Yield each rule's table, with the lines that it stands on."""
        if not (text := self._read()):
            return
        lines = text.split("\n")
        self._lines = [_as_typed(line) for line in lines]
        is_heading = re.compile(_RULE_HEADING).match
        starts = [index for index, line in enumerate(self._lines) if is_heading(line)]
        preamble, *sections = (range(*ends) for ends in pairwise([0, *starts, len(self._lines)]))
        whole = range(len(self._lines))
        try:
            documents = [(self._decode(whole), sections or [whole])]
        except (ValueError, RecursionError):
            documents = [(self._decode_or_warn(part), [part]) for part in (preamble, *sections)]
        if not self._has_known_version(documents[0][0], preamble):
            return
        for document, parts in documents:
            lines_read = whole if len(documents) == 1 else parts[0]
            for index, table in enumerate(self._rule_tables(document, lines_read)):
                yield table, parts[min(index, len(parts) - 1)]

    def _read(self) -> str:
        try:
            return read_text(self._path, MAX_FILE_BYTES, inside=self._repository)
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except OSError as error:
            self._warn(None, f"{error.strerror}; its rules are off")
            return ""

    def _decode(self, part: range) -> Table:
        import tomllib

        lines = self._lines[part.start : part.stop]
        for number, line in enumerate(lines, start=1):
            if line.count(".") > MAX_DOTS_PER_LINE:
                raise ValueError(f"Too many dots on one line (at line {number}, column 1)")
        return tomllib.loads("\n".join(lines) + "\n")

    def _decode_or_warn(self, part: range) -> Table:
        try:
            return self._decode(part)
        except RecursionError:
            self._warn(part.start, "nested too deeply. This entry is ignored")
        except ValueError as error:
            place = re.search(_ERROR_PLACE, str(error))
            line = part.start + int(place[1]) - 1 if place and place[1] else part.start
            cause = re.sub(_ERROR_PLACE, "", str(error))[:_LONGEST_CAUSE]
            self._warn(line, f"not valid TOML: {cause}. This entry is ignored")
        return {}

    def _has_known_version(self, document: Table, preamble: range) -> bool:
        if document.get("version", FORMAT_VERSION) in (FORMAT_VERSION, str(FORMAT_VERSION)):
            return True
        message = f"this release reads only version = {FORMAT_VERSION}; upgrade to use these rules"
        self._warn(self._line_of("version", preamble), message)
        return False

    def _rule_tables(self, document: Table, lines: range) -> list[Table]:
        tables = document.get("rule", [])
        is_list = isinstance(tables, list) and all(isinstance(table, dict) for table in tables)
        strays = [key for key in document if key != "version" and (key != "rule" or not is_list)]
        if strays:
            line = self._line_of(strays[0], lines)
            self._warn(line, f"{strays[0][:40]!r} is ignored; start each rule with [[rule]]")
        return tables if is_list else []

    def _line_of(self, key: str | None, lines: range) -> int:
        """Return the index of the line that sets the key, or else of the first line."""
        for index in lines:
            if self._lines[index].partition("=")[0].strip(" \t[]\"'") == key:
                return index
        return lines.start

    def _warn(self, line_index: int | None, message: str) -> None:
        place = "" if line_index is None else f", line {line_index + 1}"
        self._faults.append(f"{self._path}{place}: {message}.")
