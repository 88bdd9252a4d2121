"""One row of facts for each agent: its names, variables, folders, files and tools.

The hook imports this before every tool call, so it must not import `pathlib` or `dataclasses`.
Nor does it postpone annotations: `NamedTuple` would compile each field's, at a cost of 1.5 ms.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from agent_session_context.model.errors import UnsupportedAgent
from agent_session_context.system.folders import APP_NAME, DATA_VARIABLE

if TYPE_CHECKING:
    from pathlib import Path

    from agent_session_context.system.environment import Home


class Folder(NamedTuple):
    """A folder in a home: `below`, in the folder that `variable` names or else in `default`."""

    default: str
    variable: str = ""
    below: str = ""

    def __truediv__(self, name: str) -> "Folder":
        return self._replace(below=f"{self.below}/{name}" if self.below else name)

    def at(self, home: "Home") -> "Path":
        """Where the folder is in this home, whether or not it exists."""
        base = home.moved(self.variable) if self.variable else None
        return (base or home.path / self.default) / self.below

    def matches(self, home: "Home") -> "list[Path]":
        """Like `at`, where `default` may also be NO_DEFAULT or end in `*`."""
        if self.default == NO_DEFAULT:
            return [self.at(home)] if home.moved(self.variable) else []
        if not self.default.endswith("*"):
            return [self.at(home)]
        return [found / self.below for found in home.folders_like(self.default)]


class PatchFormat(NamedTuple):
    """A patch that an agent gives to a tool, or through its shell to a program."""

    tool: str
    programs: tuple[str, ...]
    start: str
    file_headings: tuple[str, ...]


class Agent(NamedTuple):
    """What is known about an agent without loading its reader."""

    name: str
    title: str
    folder: Folder
    """Its own folder in a home."""
    stores: tuple[Folder, ...]
    """Every folder that may hold its sessions. With none of them there, no reader is loaded."""
    aliases: tuple[str, ...] = ()

    id_variables: tuple[str, ...] = ()
    """Variables in its shell that hold the session's id; the first one set is used."""
    markers: tuple[str, ...] = ()
    """Variables in its shell that only say which agent is running."""
    borrowed_markers: tuple[str, ...] = ()
    """Other agents' markers that its shell sets too."""
    process_variable: str | None = None
    """The variable in its shell that holds the id of the process which runs the session."""
    project_variable: str | None = None
    """The variable in its shell that holds the folder in which the session started."""

    database_variable: str | None = None
    """A variable that names its database, which may then lie outside `stores`."""
    transcript_variable: str | None = None
    """A variable that names the running session's file, which may lie outside `stores`."""
    log_variables: tuple[str, ...] = ()
    """Variables that move the logs which are read along with a session."""
    project_store: str | None = None
    """A folder in a project that may hold sessions."""

    settings_folder: Folder | None = None
    """Where the user's settings and skills are, if not in `folder`."""
    hook_file: str | None = None
    """The file among its settings that registers hooks, if our hook supports the agent."""
    project_folder: str | None = None
    """The folder in a project that holds its settings, and its skills under `skills`."""
    shared_folder: str | None = None
    """Another folder, in a project or a home, from which it loads `skills`."""
    instruction_files: tuple[str, ...] = ()
    """The files of a project that it loads by itself. It loads the first from `folder` too."""

    hook_has_dialect: bool = False
    """Whether its hook's events and answers differ from Claude Code's, and need translating."""
    hook_can_ask: bool = False
    """Whether a hook can have the person confirm a call. If not, our `ask` blocks the call."""
    hook_counts_bytes: bool = False
    """Whether it measures a hook's output in bytes of UTF-8, and not in UTF-16 units."""
    defers_compaction_hook: bool = False
    """Whether its hook hears of a compaction only at the next turn."""
    hook_hears_failures: bool = False
    """Whether a failed call has an event of its own. If not, a hook cannot tell how one ended."""
    trusts_hooks_by_position: bool = False
    """Whether taking a hook out makes the person approve those after it again."""
    shell_tools: tuple[str, ...] = ()
    """The tools that run a command, as its hooks name them."""
    edit_tools: tuple[tuple[str, str], ...] = ()
    """The tools that change one file, each with the argument that holds the path."""
    plan_mode_tool: str | None = None
    """The tool by which the model starts to plan."""

    @property
    def store_variables(self) -> list[str]:
        """The variables that bear on where its sessions are."""
        names = (store.variable for store in self.stores)
        files = (self.database_variable, self.transcript_variable)
        return list(dict.fromkeys(filter(None, (*names, *files))))

    def stores_in(self, home: "Home") -> "list[Path]":
        """Its `stores` in this home, each once, whether or not they exist."""
        return list(dict.fromkeys(path for store in self.stores for path in store.matches(home)))

    def settings_in(self, home: "Home") -> "Path":
        """The folder of the user's settings in this home."""
        return (self.settings_folder or self.folder).at(home)


NO_DEFAULT = "-"
"""The `default` of a store that is used only if its variable is set."""

XDG_CONFIG = Folder(".config", "XDG_CONFIG_HOME")
XDG_DATA = Folder(".local/share", "XDG_DATA_HOME")
MACOS_DATA = Folder("Library/Application Support")
WINDOWS_DATA = Folder("AppData/Roaming", "APPDATA")

CLAUDE = Agent(
    "claude",
    "Claude Code",
    folder=(_folder := Folder(".claude", "CLAUDE_CONFIG_DIR")),
    stores=(_folder / "projects",),
    aliases=("claude-code",),
    id_variables=("CLAUDE_CODE_SESSION_ID",),
    markers=("CLAUDECODE",),
    process_variable="CLAUDE_PID",
    project_variable="CLAUDE_PROJECT_DIR",
    hook_file="settings.json",
    project_folder=".claude",
    instruction_files=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    hook_can_ask=True,
    hook_hears_failures=True,
    shell_tools=("Bash", "Monitor", "PowerShell"),
    edit_tools=(
        ("Edit", "file_path"),
        ("MultiEdit", "file_path"),
        ("Write", "file_path"),
        ("NotebookEdit", "notebook_path"),
    ),
    plan_mode_tool="EnterPlanMode",
)
CODEX = Agent(
    "codex",
    "Codex",
    folder=(_folder := Folder(".codex", "CODEX_HOME")),
    stores=(_folder / "sessions", _folder / "archived_sessions", _folder / "attachments"),
    id_variables=("CODEX_SESSION_ID", "CODEX_THREAD_ID"),
    hook_file="hooks.json",
    project_folder=".codex",
    shared_folder=".agents",
    instruction_files=("AGENTS.md",),
    hook_can_ask=False,  # it takes `ask` for a failed hook, and then runs the call
    hook_counts_bytes=True,
    defers_compaction_hook=True,
    trusts_hooks_by_position=True,
    shell_tools=("Bash",),
)
CODEX_PATCH = PatchFormat(
    tool="apply_patch",
    programs=("apply_patch", "applypatch"),
    start="*** Begin Patch",
    file_headings=("*** Add File", "*** Update File", "*** Delete File", "*** Move to"),
)
DEVIN = Agent(
    "devin",
    "Devin",
    folder=XDG_DATA / "devin",
    stores=tuple(base / "devin/cli" for base in (XDG_DATA, MACOS_DATA, WINDOWS_DATA)),
    aliases=("devin-cli",),
    markers=("CHISEL_SESSION_DB",),
    database_variable="CHISEL_SESSION_DB",
)
OPENCODE = Agent(
    "opencode",
    "OpenCode",
    folder=(_folder := XDG_DATA / "opencode"),
    stores=(_folder,),
    aliases=("open-code",),
    id_variables=("OPENCODE_SESSION_ID",),
    markers=("OPENCODE", "OPENCODE_PID"),
    database_variable="OPENCODE_DB",
    settings_folder=XDG_CONFIG / "opencode",
    hook_file="plugins/agent-session-context.js",
    project_folder=".opencode",
    hook_has_dialect=True,
    hook_hears_failures=True,
    shell_tools=("bash",),
    edit_tools=(("edit", "filePath"), ("multiedit", "filePath"), ("write", "filePath")),
)
GROK = Agent(
    "grok",
    "Grok Build",
    folder=(_folder := Folder(".grok", "GROK_HOME")),
    stores=(_folder / "sessions",),
    aliases=("xai", "grok-build"),
    id_variables=("GROK_SESSION_ID",),
    markers=("GROK_AGENT",),
)
ANTIGRAVITY = Agent(
    "antigravity",
    "Antigravity",
    folder=Folder(".gemini"),
    stores=tuple(Folder(f".gemini/antigravity{end}") for end in ("", "-ide", "-cli", "*")),
    aliases=("agy",),
    id_variables=("ANTIGRAVITY_CONVERSATION_ID",),
    markers=("ANTIGRAVITY_AGENT",),
    settings_folder=Folder(".gemini/config"),
)
_CURSOR_CLI = (Folder(NO_DEFAULT, "CURSOR_CONFIG_DIR"), XDG_CONFIG / "cursor", Folder(".cursor"))
_CURSOR_DESKTOP = (
    Folder(NO_DEFAULT, "VSCODE_PORTABLE", "user-data"),
    Folder(NO_DEFAULT, "VSCODE_APPDATA", "Cursor"),
    *(base / "Cursor" for base in (XDG_CONFIG, MACOS_DATA, WINDOWS_DATA)),
)
CURSOR = Agent(
    "cursor",
    "Cursor",
    folder=Folder(".cursor"),
    stores=(
        *(root / "chats" for root in _CURSOR_CLI),
        *(root / "projects" for root in (Folder(NO_DEFAULT, "CURSOR_DATA_DIR"), *_CURSOR_CLI)),
        *(root / "User/globalStorage" for root in _CURSOR_DESKTOP),
    ),
    aliases=("cursor-agent",),
    id_variables=("CURSOR_CONVERSATION_ID",),
    markers=("CURSOR_AGENT",),
    log_variables=("TMPDIR", "TMP", "TEMP"),
    project_folder=".cursor",
)
GEMINI = Agent(
    "gemini",
    "Gemini CLI",
    folder=(_folder := Folder("", "GEMINI_CLI_HOME", ".gemini")),
    stores=(_folder / "tmp", _folder._replace(below=".cache/.gemini/tmp")),
    aliases=("gemini-cli",),
    markers=("GEMINI_CLI",),
    hook_file="settings.json",
    project_folder=".gemini",
    instruction_files=("GEMINI.md",),
    hook_has_dialect=True,
    shell_tools=("run_shell_command",),
    edit_tools=(("replace", "file_path"), ("write_file", "file_path")),
    plan_mode_tool="enter_plan_mode",
)
QWEN = Agent(
    "qwen",
    "Qwen Code",
    folder=(_folder := Folder(".qwen", "QWEN_HOME")),
    stores=(Folder(NO_DEFAULT, "QWEN_RUNTIME_DIR", "projects"), _folder / "projects"),
    aliases=("qwen-code",),
    id_variables=("QWEN_CODE_SESSION_ID",),
    markers=("QWEN_CODE",),
    hook_file="settings.json",
    hook_has_dialect=True,
    hook_can_ask=True,
    hook_hears_failures=True,
    shell_tools=("run_shell_command", "monitor"),
    edit_tools=(
        ("edit", "file_path"),
        ("write_file", "file_path"),
        ("notebook_edit", "notebook_path"),
    ),
    plan_mode_tool="enter_plan_mode",
)
COPILOT = Agent(
    "copilot",
    "Copilot CLI",
    folder=(_folder := Folder(".copilot", "COPILOT_HOME")),
    stores=(_folder / "session-state",),
    aliases=("copilot-cli",),
    id_variables=("COPILOT_AGENT_SESSION_ID",),
    markers=("COPILOT_CLI",),
    hook_file="hooks/agent-session-context.json",
    project_folder=".github",
    hook_has_dialect=True,
    hook_can_ask=True,
    hook_counts_bytes=True,
    shell_tools=("Bash",),
    edit_tools=(("Edit", "path"), ("Write", "path")),
)
PI = Agent(
    "pi",
    "pi",
    folder=(_folder := Folder(".pi/agent", "PI_CODING_AGENT_DIR")),
    stores=(Folder(NO_DEFAULT, "PI_CODING_AGENT_SESSION_DIR"), _folder / "sessions"),
    id_variables=("PI_SESSION_ID",),
    markers=("PI_CODING_AGENT",),
    transcript_variable="PI_SESSION_FILE",
    hook_file="extensions/agent-session-context.js",
    hook_has_dialect=True,
    hook_can_ask=True,
    hook_hears_failures=True,
    shell_tools=("bash", "powershell"),
    edit_tools=(("edit", "path"), ("write", "path")),
)
AMP = Agent(
    "amp",
    "Amp",
    folder=(_folder := XDG_DATA / "amp"),
    stores=(_folder / "threads",),
    id_variables=("AMP_CURRENT_THREAD_ID",),
    borrowed_markers=("CLAUDECODE",),
)
FREEBUFF = Agent(
    "freebuff",
    "Freebuff",
    folder=(_folder := Folder(".config/manicode")),  # the CLI ignores XDG_CONFIG_HOME
    stores=(
        _folder / "projects",
        Folder(".config/manicode-*") / "projects",  # development builds
        Folder(".config/freebuff-desktop") / "projects",
    ),
    aliases=("manicode", "codebuff"),
    project_store=".freebuff",
)

AGENTS = (
    CLAUDE,
    CODEX,
    DEVIN,
    OPENCODE,
    GROK,
    ANTIGRAVITY,
    CURSOR,
    GEMINI,
    QWEN,
    COPILOT,
    PI,
    AMP,
    FREEBUFF,
)

SESSION_VARIABLES = (
    "AGENT_SESSION_ID",
    "AGENT_NAME",
    *(name for agent in AGENTS for name in (*agent.id_variables, *agent.markers)),
)
"""Every variable that bears on which session is the current one."""

MOVABLE_FOLDERS = {
    folder.variable: folder.default
    for agent in AGENTS
    for folder in (agent.folder, agent.settings_folder, *agent.stores)
    if folder and folder.variable and folder.default != NO_DEFAULT
} | {DATA_VARIABLE: f"{XDG_DATA.default}/{APP_NAME}"}
"""The variables that move an agent's files or ours, and where in the home those are otherwise."""

ATIF = Agent("atif", "ATIF", folder=Folder(NO_DEFAULT), stores=())
"""Stands for whatever wrote an ATIF file. It has no store, and so is not among `AGENTS`."""

_BY_NAME = {name: agent for agent in (*AGENTS, ATIF) for name in (agent.name, *agent.aliases)}


def is_agent(name: str) -> bool:
    """Whether `name` is an agent's name or alias."""
    return name.strip().lower() in _BY_NAME


def agent_named(name: str) -> Agent:
    """The agent with this name or alias. Raises UnsupportedAgent."""
    if agent := _BY_NAME.get(name.strip().lower()):
        return agent
    known = ", ".join(agent.name for agent in AGENTS)
    raise UnsupportedAgent(f'"{name}" is not an agent that can be read; use one of: {known}')


def agents_named(names: Iterable[str] = ()) -> list[Agent]:
    """The named agents, each once, or all of them if none is named."""
    return list(dict.fromkeys(map(agent_named, names))) or list(AGENTS)
