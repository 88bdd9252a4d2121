"""Rule files: loading the user's and the repository's, checking each rule, and writing one.

A fault never raises. It is a warning, and costs its own rule, or its file if that is not TOML.
"""

import os
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from agent_session_context.features.gates.rules import (
    MERGED,
    STRONGEST_FIRST,
    THROWAWAY,
    Match,
    Origin,
    Rule,
    RuleSet,
)
from agent_session_context.features.gates.shipped_rules import SHIPPED_RULES
from agent_session_context.system.repository_files import read_text

USER_FILE = "gates.toml"
PROJECT_FILE = ".agent-context-gates.toml"

_MAX_FILE_BYTES = 1 << 16
# tomllib is quadratic in the length of a dotted key, which has to fit on one line.
_MAX_DOTS_PER_LINE = 200
_MAX_WARNINGS_PER_FILE = 10

_LONGEST_CAUSE = 120
_ALL_OFF = "all the rules in this file are off"
_PASTED_FENCES = ("```", "```toml")
_RULE_HEADING = r"[ \t]*\[\[[ \t]*rule[ \t]*\]\]"
_ERROR_PLACE = r" \(at (?:line (\d+), column \d+|end of document)\)"

FORMAT_VERSION = 1
MAX_ENTRIES = 64
MAX_PATTERN_LENGTH = 200

_Table = dict[str, Any]

_TEXT_KEYS = ("id", "action", "reason", "instead", "source")
_RULE_KEYS = (*_TEXT_KEYS, "enabled", "match", *Match._fields)
_KINDS = ("program", "removes", "deletes", "paths", "tools")
_CASELESS = ("program", "sql", "unless_sql")
_ID = r"[\w.-]{1,64}"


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
    rules = list(SHIPPED_RULES)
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


def rule_to_toml(rule: Rule) -> str:
    """Return the rule as text that can be appended to a rule file."""
    values = rule._asdict()
    lines = ["[[rule]]", *(f"{key} = {_quoted(values[key])}" for key in _TEXT_KEYS if values[key])]
    if not rule.enabled:
        lines.append("enabled = false")
    for match in rule.matches:
        if len(rule.matches) > 1:
            lines += ["", "[[rule.match]]"]
        for key, entries in match.conditions().items():
            lines.append(f"{key} = [{', '.join(map(_quoted, entries))}]")
    return "\n".join(lines) + "\n"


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
        if (rest := len(self._faults) - _MAX_WARNINGS_PER_FILE) <= 1:
            return self._faults
        return [*self._faults[:_MAX_WARNINGS_PER_FILE], f"{self._path}: {rest:,} more faults."]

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
                    rules[index] = _rule_from_table(table, self._origin, base=rules[index])
                else:
                    rules.append(_rule_from_table(table, self._origin))
            except _InvalidRule as error:
                is_override = index is not None and self._origin == "project"
                hint = " (a repository can add rules, but not change them)" if is_override else ""
                self._warn(self._line_of(error.key, lines), f"{error}{hint}. This entry is ignored")

    def _tables(self) -> Iterator[tuple[_Table, range]]:
        """Yield each rule's table, with the lines that it stands on."""
        if not (text := self._read()):
            return
        lines = text.split("\n")
        self._lines = [_without_paste_artifacts(line) for line in lines]
        is_heading = re.compile(_RULE_HEADING).match
        starts = [index for index, line in enumerate(self._lines) if is_heading(line)]
        preamble, *sections = (range(*ends) for ends in pairwise([0, *starts, len(self._lines)]))
        whole = range(len(self._lines))
        document = self._decode()
        if self._has_known_version(document, preamble):
            sections = sections or [whole]
            for index, table in enumerate(self._rule_tables(document, whole)):
                yield table, sections[min(index, len(sections) - 1)]

    def _read(self) -> str:
        try:
            return read_text(self._path, _MAX_FILE_BYTES, inside=self._repository)
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except OSError as error:
            self._warn(None, f"{error.strerror}; its rules are off")
            return ""

    def _decode(self) -> _Table:
        """Return the file's tables, or none with a warning if it is not valid TOML."""
        import tomllib  # slow to import, and most people have no rule file

        for index, line in enumerate(self._lines):
            if line.count(".") > _MAX_DOTS_PER_LINE:
                self._warn(index, f"too many dots on one line; {_ALL_OFF}")
                return {}
        try:
            return tomllib.loads("\n".join(self._lines) + "\n")
        except RecursionError:
            self._warn(None, f"nested too deeply; {_ALL_OFF}")
        except ValueError as error:
            place = re.search(_ERROR_PLACE, str(error))
            line_index = int(place[1]) - 1 if place and place[1] else None
            cause = re.sub(_ERROR_PLACE, "", str(error))[:_LONGEST_CAUSE]
            self._warn(line_index, f"not valid TOML: {cause}; {_ALL_OFF}")
        return {}

    def _has_known_version(self, document: _Table, preamble: range) -> bool:
        if document.get("version", FORMAT_VERSION) in (FORMAT_VERSION, str(FORMAT_VERSION)):
            return True
        message = f"this release reads only version = {FORMAT_VERSION}; upgrade to use these rules"
        self._warn(self._line_of("version", preamble), message)
        return False

    def _rule_tables(self, document: _Table, lines: range) -> list[_Table]:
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


class _InvalidRule(Exception):
    """A rule table that cannot be used. `key` names the entry at fault, if one is."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


def _without_paste_artifacts(line: str) -> str:
    """Undo copying from a web page: a code fence, and no-break spaces before a value."""
    if line.strip() in _PASTED_FENCES:
        return ""
    start = line.partition('"')[0].partition("'")[0]
    return start.replace("\xa0", " ") + line.removeprefix(start)


def _rule_from_table(table: _Table, origin: Origin, base: Rule | None = None) -> Rule:
    """Check a table and return its rule, taking what it leaves out from `base`.

    Raises `_InvalidRule`.
    """
    _reject_unknown_keys(table, _RULE_KEYS)
    fields: _Table = base._asdict() if base else {}
    fields |= {key: _text(table, key) for key in _TEXT_KEYS if key in table}
    fields["enabled"] = table.get("enabled", fields.get("enabled", True))
    fields["matches"] = _matches(table) or fields.get("matches")
    fields["origin"] = origin
    for key in ("id", "action", "reason", "instead"):
        if not fields.get(key):
            raise _InvalidRule(f'the rule needs {key} = "..."')
    if not re.fullmatch(_ID, fields["id"], re.ASCII):
        raise _InvalidRule("id must be up to 64 letters, digits, dots or dashes", "id")
    fields["action"] = fields["action"].lower()
    if fields["action"] not in STRONGEST_FIRST:
        raise _InvalidRule('action must be "deny", "ask" or "warn"', "action")
    if not isinstance(fields["enabled"], bool):
        raise _InvalidRule("enabled must be true or false, without quotes", "enabled")
    if not fields["matches"]:
        raise _InvalidRule(f"the rule matches nothing; give it one of {', '.join(_KINDS)}")
    return Rule(**fields)


def _quoted(text: str) -> str:
    escaped = _printable(text).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _printable(text: str) -> str:
    """Make one plain line of text, since a repository's words reach terminals and prompts."""
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return " ".join(text.split())


def _text(table: _Table, key: str) -> str:
    if not isinstance(table[key], str):
        raise _InvalidRule(f"{key} must be text in quotes", key)
    return _printable(table[key])


def _reject_unknown_keys(table: _Table, known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise _InvalidRule(f"unknown key {key[:40]!r}; use {', '.join(known)}", key)


def _matches(table: _Table) -> tuple[Match, ...]:
    tables = table.get("match", [])
    if isinstance(tables, dict):
        tables = [tables]
    if not isinstance(tables, list) or not all(isinstance(entry, dict) for entry in tables):
        raise _InvalidRule("write each match under a [[rule.match]] heading", "match")
    inline = {key: value for key, value in table.items() if key in Match._fields}
    if inline and tables:
        raise _InvalidRule("put every condition under a [[rule.match]] heading, or none")
    return tuple(map(_match, [inline] if inline else tables))


def _match(table: _Table) -> Match:
    _reject_unknown_keys(table, Match._fields)
    kinds = [kind for kind in _KINDS if kind in table]
    if len(kinds) != 1:
        raise _InvalidRule(f"a match needs exactly one of {', '.join(_KINDS)}")
    if kinds != ["program"] and len(table) > 1:
        raise _InvalidRule(f"{kinds[0]} takes no other conditions", kinds[0])
    return Match(**{key: _entries(key, value) for key, value in table.items()})


def _entries(key: str, value: object) -> tuple[str, ...]:
    entries: list[Any] = value if isinstance(value, list) else [value]
    if not 0 < len(entries) <= MAX_ENTRIES:
        raise _InvalidRule(f"{key} must have 1 to {MAX_ENTRIES} entries", key)
    for entry in entries:
        if not isinstance(entry, str) or not entry.strip() or len(entry) > MAX_PATTERN_LENGTH:
            raise _InvalidRule(f"{key} takes text of 1 to {MAX_PATTERN_LENGTH} characters", key)
        if key.endswith("flags") and not all(flag.startswith("-") for flag in entry.split()):
            raise _InvalidRule(f'write {key} with their dashes, as in "--force"', key)
        if key == "unless" and entry not in (THROWAWAY, MERGED):
            raise _InvalidRule(f'unless takes "{THROWAWAY}" or "{MERGED}"', key)
        if key == "program" and (" " in entry or "/" in entry):
            raise _InvalidRule("program is a bare name; put further words in subcommand", key)
    if key in _CASELESS:
        return tuple(" ".join(entry.lower().split()) for entry in entries)
    return tuple(entries)
