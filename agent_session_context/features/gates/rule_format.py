"""One rule as a TOML table: checking it, and writing it."""

import re
from collections.abc import Collection
from typing import Any

from agent_session_context.features.gates.rules import (
    MERGED,
    STRONGEST_FIRST,
    THROWAWAY,
    Match,
    Origin,
    Rule,
)

FORMAT_VERSION = 1
MAX_ENTRIES = 64
MAX_PATTERN_LENGTH = 200

Table = dict[str, Any]

_TEXT_KEYS = ("id", "action", "reason", "instead", "source")
_RULE_KEYS = (*_TEXT_KEYS, "enabled", "match", *Match._fields)
_KINDS = ("program", "removes", "deletes", "paths", "tools")
_CASELESS = ("program", "sql", "unless_sql")
_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


class InvalidRule(Exception):
    """A rule table that cannot be used. `key` names the entry at fault, if one is."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


def rule_from_table(table: Table, origin: Origin, base: Rule | None = None) -> Rule:
    """Check a table and return its rule, taking what it leaves out from `base`.

    Raises `InvalidRule`.
    """
    _reject_unknown_keys(table, _RULE_KEYS)
    fields: Table = base._asdict() if base else {}
    fields |= {key: _text(table, key) for key in _TEXT_KEYS if key in table}
    fields["enabled"] = table.get("enabled", fields.get("enabled", True))
    fields["matches"] = _matches(table) or fields.get("matches")
    fields["origin"] = origin
    for key in ("id", "action", "reason", "instead"):
        if not fields.get(key):
            raise InvalidRule(f'the rule needs {key} = "..."')
    if not _ID.fullmatch(fields["id"]):
        raise InvalidRule("id must be up to 64 letters, digits, dots or dashes", "id")
    fields["action"] = fields["action"].lower()
    if fields["action"] not in STRONGEST_FIRST:
        raise InvalidRule('action must be "deny", "ask" or "warn"', "action")
    if not isinstance(fields["enabled"], bool):
        raise InvalidRule("enabled must be true or false, without quotes", "enabled")
    if not fields["matches"]:
        raise InvalidRule(f"the rule matches nothing; give it one of {', '.join(_KINDS)}")
    return Rule(**fields)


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


def _quoted(text: str) -> str:
    escaped = _printable(text).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _printable(text: str) -> str:
    """Make one plain line of text, since a repository's words reach terminals and prompts."""
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return " ".join(text.split())


def _text(table: Table, key: str) -> str:
    if not isinstance(table[key], str):
        raise InvalidRule(f"{key} must be text in quotes", key)
    return _printable(table[key])


def _reject_unknown_keys(table: Table, known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise InvalidRule(f"unknown key {key[:40]!r}; use {', '.join(known)}", key)


def _matches(table: Table) -> tuple[Match, ...]:
    tables = table.get("match", [])
    if isinstance(tables, dict):
        tables = [tables]
    if not isinstance(tables, list) or not all(isinstance(entry, dict) for entry in tables):
        raise InvalidRule("write each match under a [[rule.match]] heading", "match")
    inline = {key: value for key, value in table.items() if key in Match._fields}
    if inline and tables:
        raise InvalidRule("put every condition under a [[rule.match]] heading, or none")
    return tuple(map(_match, [inline] if inline else tables))


def _match(table: Table) -> Match:
    _reject_unknown_keys(table, Match._fields)
    kinds = [kind for kind in _KINDS if kind in table]
    if len(kinds) != 1:
        raise InvalidRule(f"a match needs exactly one of {', '.join(_KINDS)}")
    if kinds != ["program"] and len(table) > 1:
        raise InvalidRule(f"{kinds[0]} takes no other conditions", kinds[0])
    return Match(**{key: _entries(key, value) for key, value in table.items()})


def _entries(key: str, value: object) -> tuple[str, ...]:
    entries: list[Any] = value if isinstance(value, list) else [value]
    if not 0 < len(entries) <= MAX_ENTRIES:
        raise InvalidRule(f"{key} must have 1 to {MAX_ENTRIES} entries", key)
    for entry in entries:
        if not isinstance(entry, str) or not entry.strip() or len(entry) > MAX_PATTERN_LENGTH:
            raise InvalidRule(f"{key} takes text of 1 to {MAX_PATTERN_LENGTH} characters", key)
        if key.endswith("flags") and not all(flag.startswith("-") for flag in entry.split()):
            raise InvalidRule(f'write {key} with their dashes, as in "--force"', key)
        if key == "unless" and entry not in (THROWAWAY, MERGED):
            raise InvalidRule(f'unless takes "{THROWAWAY}" or "{MERGED}"', key)
        if key == "program" and (" " in entry or "/" in entry):
            raise InvalidRule("program is a bare name; put further words in subcommand", key)
    if key in _CASELESS:
        return tuple(" ".join(entry.lower().split()) for entry in entries)
    return tuple(entries)
