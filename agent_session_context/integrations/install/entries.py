"""Our entries in an agent's settings: the hook, the MCP server and the skill."""

import json
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar

from agent_session_context.integrations.hooks.dialects import DIALECTS
from agent_session_context.integrations.hooks.handlers import (
    NO_MEMORY,
    events_to_register,
    flags_in,
    is_our_hook,
)
from agent_session_context.integrations.install import launch_command, toml
from agent_session_context.integrations.install.values import Kind
from agent_session_context.integrations.mcp import ToolSet
from agent_session_context.system.agents import agent_named
from agent_session_context.text.jsonc import JsonDocument, KeyPath

_HOOK_TIMEOUT_SECONDS = 30
_SHORTER_TIMEOUTS = {"SessionEnd": 3}  # given a longer one, Codex shows an error at every start
# Codex begins without the tools of a server that takes over a second to start, as ours can.
# Marking ours `required` would instead keep Codex from starting at all, should we go missing.
_GRACE_KEY = "mcp_optional_startup_grace_ms"
_GRACE_LINE = f"{_GRACE_KEY} = 5000 # for {launch_command.NAME}"
_OUR_GRACE = re.compile(rf"^{re.escape(_GRACE_LINE)}\r?\n", re.MULTILINE)
_SCHEMA_DIRECTIVE = re.compile(r"(?:#:schema .*\n)?")
_MODULE_MARK = f"// Written by {launch_command.NAME}."
_MODULE_COMMAND = re.compile(r"const HOOK = \[(.*?)\];?\s*$", re.MULTILINE | re.DOTALL)
_SKILL_MARK = f"<!-- Written by {launch_command.NAME}."


@dataclass(frozen=True)
class SettingsEntry(ABC):
    """Our part of the file at `path`. A missing file's text is "".

    Each method raises ValueError if the text cannot be parsed.
    """

    kind: ClassVar[Kind]
    path: Path

    @abstractmethod
    def added(self, text: str) -> str:
        """The text with our part in it and up to date."""

    @abstractmethod
    def removed(self, text: str) -> str:
        """The text without our part; "" if that leaves nothing."""

    @abstractmethod
    def shown(self, text: str) -> str:
        """Our part alone, or "". Diffs are made of this, so they hold nobody else's settings."""

    def missing_events(self, text: str) -> tuple[str, ...]:
        """The events that `added` would register, if our part is otherwise up to date."""
        return ()


@dataclass(frozen=True)
class ServerEntry(SettingsEntry):
    """The MCP server. With no `tools`, a new entry gets the core ones and an old one keeps its own.

    One of the `values` is a list of words that ends in `mcp`.
    """

    kind = "mcp"
    values: Mapping[str, object]
    tools: ToolSet | None = field(default=None, kw_only=True)

    def wanted(self, present: Mapping[str, object] | None) -> dict[str, object]:
        """The values, with the option that chooses the tools."""
        wanted = dict(self.values)
        for key, words in self.values.items():
            if isinstance(words, list) and words[-1:] == ["mcp"]:
                wanted[key] = [*words, *self._tools_option(present, key)]
        return wanted

    def _tools_option(self, present: Mapping[str, object] | None, key: str) -> list[object]:
        if self.tools or not present:
            return [] if self.tools == "all" else ["--tools", "core"]
        words = present.get(key)
        if not (isinstance(words, list) and "mcp" in words):
            return []
        rest = words[words.index("mcp") + 1 :]
        return rest if rest and str(rest[0]).startswith("--tools") else []


@dataclass(frozen=True)
class JsonServer(ServerEntry):
    """The MCP server in a JSON file. Keys that the person adds to it, such as `env`, stay."""

    def added(self, text: str) -> str:
        document = _document(text)
        place = self._place(document)
        if not (present := document.get(place, dict)):
            document.put(place, self.wanted(None))
            return document.text
        for key, value in self.wanted(present).items():
            if present.get(key) != value:
                document.put((*place, key), value)
        return document.text

    def removed(self, text: str) -> str:
        if not self.shown(text):
            return text
        document = _document(text)
        document.remove(self._place(document))
        return "" if document.is_empty else document.text

    def shown(self, text: str) -> str:
        document = _document(text)
        place = self._place(document)
        if not (present := document.get(place, dict)):
            return ""
        return f"{'.'.join(place)}:\n" + "".join(
            f"  {key}: {json.dumps(present[key], ensure_ascii=False)}\n"
            for key in self.values
            if key in present
        )

    def _place(self, document: JsonDocument) -> tuple[str, ...]:
        return ("mcpServers", launch_command.NAME)


@dataclass(frozen=True)
class OpenCodeServer(JsonServer):
    """Both versions of OpenCode read `mcp`; a file that is laid out for 2.x has `mcp.servers`."""

    def _place(self, document: JsonDocument) -> tuple[str, ...]:
        section = document.get(("mcp",), dict)
        is_nested = "servers" in section and launch_command.NAME not in section
        return (
            ("mcp", "servers", launch_command.NAME) if is_nested else ("mcp", launch_command.NAME)
        )


@dataclass(frozen=True)
class TomlServer(ServerEntry):
    """The MCP server in Codex's `config.toml`. `trusted` are the keys that approve our hooks."""

    trusted: Sequence[str] = ()
    _PLACE = ("mcp_servers", launch_command.NAME)

    def added(self, text: str) -> str:
        values = self.wanted(toml.table_at(text, self._PLACE))
        text = toml.with_table(text, self._PLACE, values, _newline(text))
        if _GRACE_KEY in text:  # the person's own value stays
            return text
        return _SCHEMA_DIRECTIVE.sub(rf"\g<0>{_GRACE_LINE}{_newline(text)}", text, count=1)

    def removed(self, text: str) -> str:
        text = _OUR_GRACE.sub("", text)
        for place in [*(("hooks", "state", key) for key in self.trusted), self._PLACE]:
            text = toml.without_table(text, place)
        return text

    def shown(self, text: str) -> str:
        grace = f"{_GRACE_LINE}\n" if _OUR_GRACE.search(text) else ""
        if (present := toml.table_at(text, self._PLACE)) is None:
            return grace
        ours = {key: present[key] for key in self.values if key in present}
        return grace + toml.render(self._PLACE, ours)


@dataclass(frozen=True)
class Hooks(SettingsEntry):
    """Our hook, once for each event. `switches` turn features on or off; the rest stay as is."""

    kind = "hooks"
    agent: str
    switches: Mapping[str, bool]
    timeout_units: int = 1
    """How many of the agent's units of time make a second."""
    line: str = "{}"
    """The hook's line, with `{}` for our command."""

    def added(self, text: str) -> str:
        document = _document(text)
        present = _our_hooks(document)
        flags = _flags(present.values(), self.switches)
        command = self.line.format(launch_command.hook_command(self.agent, flags))
        events = events_to_register(self.agent, flags)
        if dialect := DIALECTS.get(self.agent):
            events = dialect.registered(events)
        if agent_named(self.agent).trusts_hooks_by_position:  # so a needless one stays, and idles
            events = {str(place[1]): None for place in present} | events
        # A hook is updated where it stands, because Codex trusts hooks by their position.
        kept = {event: next((p for p in present if p[1] == event), None) for event in events}
        for event, place in kept.items():
            if place is None:
                timeout = _SHORTER_TIMEOUTS.get(event, _HOOK_TIMEOUT_SECONDS) * self.timeout_units
                hook = {"type": "command", "command": command, "timeout": timeout}
                end = len(document.get(("hooks", event), list))
                matcher = {"matcher": events[event]} if events[event] else {}
                document.put(("hooks", event, end), {**matcher, "hooks": [hook]})
            elif present[place] != command:
                document.put((*place, "command"), command)
        _remove_hooks(document, [place for place in present if place not in kept.values()])
        return document.text

    def removed(self, text: str) -> str:
        document = _document(text)
        if not (places := list(_our_hooks(document))):
            return text
        _remove_hooks(document, places)
        return "" if document.is_empty else document.text

    def shown(self, text: str) -> str:
        found = _our_hooks(_document(text))
        return "".join(f"hooks.{place[1]}: {command}\n" for place, command in found.items())

    def missing_events(self, text: str) -> tuple[str, ...]:
        present, wanted = (_our_hooks(_document(each)) for each in (text, self.added(text)))
        if not present or not present.items() <= wanted.items():
            return ()
        return tuple(str(place[1]) for place in wanted if place not in present)

    def trust_keys(self, text: str) -> list[str]:
        """The names under which Codex records that the person trusts these hooks."""
        return [
            f"{self.path}:{re.sub('(?<=.)(?=[A-Z])', '_', str(event)).lower()}:{group}:{index}"
            for _, event, group, _, index in _our_hooks(_document(text))
        ]


@dataclass(frozen=True)
class HookModule(SettingsEntry):
    """The JavaScript file that calls our hook for an agent that takes no command.

    A file without our mark is the person's own, and is left alone.
    """

    kind = "hooks"
    agent: str
    switches: Mapping[str, bool]

    def added(self, text: str) -> str:
        if text.strip() and not self.shown(text):
            return text
        flags = _flags([" ".join(_module_command(text))], self.switches)
        command = json.dumps(launch_command.hook_words(self.agent, flags))
        head = f"{_MODULE_MARK} To keep your edits, delete this line.\nconst HOOK = {command};\n"
        module = "\n".join([head, _shipped("call_hook.js"), _shipped(f"{self.agent}.js")])
        return module.replace("\n", _newline(text))

    def removed(self, text: str) -> str:
        return "" if self.shown(text) else text

    def shown(self, text: str) -> str:
        return f"runs: {shlex.join(_module_command(text))}\n" if _MODULE_MARK in text else ""


@dataclass(frozen=True)
class SkillFile(SettingsEntry):
    """The skill. A file without our mark is the person's own, and is left alone."""

    kind = "skill"

    def added(self, text: str) -> str:
        if text and not self.shown(text):
            return text
        return skill_text().replace("\n", _newline(text))

    def removed(self, text: str) -> str:
        return "" if self.shown(text) else text

    def shown(self, text: str) -> str:
        return text if _SKILL_MARK in text else ""


def skill_text() -> str:
    """The skill that tells an agent when to use us."""
    return _shipped("SKILL.md")


def _shipped(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _flags(commands: Iterable[str], switches: Mapping[str, bool]) -> set[str]:
    """Memory is on unless a flag says not, as in the commands that earlier releases wrote."""
    wanted = {flag: True for command in commands for flag in flags_in(command)}
    wanted |= switches
    if "memory" in wanted:
        wanted[NO_MEMORY] = not wanted.pop("memory")
    return {flag for flag, is_on in wanted.items() if is_on}


def _module_command(text: str) -> list[str]:
    """The words in a module's `HOOK`, even if a formatter has been over it."""
    found = _MODULE_COMMAND.search(text)
    return [word for _, word in re.findall(r"""(["'])(.*?)\1""", found[1])] if found else []


def _our_hooks(document: JsonDocument) -> dict[KeyPath, str]:
    """The command of each hook of ours, by its place."""
    return {
        ("hooks", event, group_index, "hooks", index): hook["command"]
        for event, groups in document.get(("hooks",), dict).items()
        for group_index, group in _objects_in(groups)
        for index, hook in _objects_in(group.get("hooks"))
        if is_our_hook(hook.get("command"))
    }


def _objects_in(value: object) -> list[tuple[int, dict[str, Any]]]:
    items = value if isinstance(value, list) else []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]


def _remove_hooks(document: JsonDocument, places: Sequence[KeyPath]) -> None:
    for place in reversed(places):
        _, event, group, _, _ = place
        is_alone = len(document.data["hooks"][event][group]["hooks"]) == 1
        document.remove(("hooks", event, group) if is_alone else place)


def _document(text: str) -> JsonDocument:
    return JsonDocument(text, _newline(text))


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
