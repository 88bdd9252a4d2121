"""Puts the commonest forms of PowerShell and cmd in a POSIX shell's terms, for the gates.

This is no parser of either language: it knows their paths, a few variables, and the commands that
change files. It is loaded only for a command that runs on Windows.
"""

import posixpath
import re
import shlex
from collections.abc import Set

from agent_session_context.shell import paths
from agent_session_context.shell.command import Command

_EQUIVALENTS = {
    **dict.fromkeys(("remove-item", "ri", "del", "erase", "rd", "rmdir"), "rm"),
    **dict.fromkeys(("move-item", "move", "mi", "rename-item", "ren", "rni"), "mv"),
    **dict.fromkeys(("copy-item", "copy", "cpi"), "cp"),
    **dict.fromkeys(("set-content", "add-content", "clear-content", "out-file"), "tee"),
    **dict.fromkeys(("new-item", "ni"), "tee"),
    **dict.fromkeys(("set-location", "sl", "chdir", "cd"), "cd"),
    "push-location": "pushd",
    "pop-location": "popd",
}
_SHELLS = ("cmd", "powershell", "pwsh")
_SCRIPT_OPTIONS = ("/c", "//c", "/k", "-c", "-command")
_FILTERS = ("-filter", "-include", "-exclude")
_VALUED = (*_FILTERS, "-value", "-encoding", "-erroraction", "-ea", "-inputobject", "-itemtype")
_PATHS = ("-path", "-literalpath", "-filepath")
_TARGETS = ("-destination", "-newname")
_SHELL_VALUED = ("-executionpolicy", "-ep", "-windowstyle", "-workingdirectory")
_FOLDERS = {
    "userprofile": paths.HOME,
    "home": paths.HOME,
    "appdata": f"{paths.HOME}/AppData/Roaming",
    "localappdata": f"{paths.HOME}/AppData/Local",
    "pwd": paths.WORKING_DIR,
    "cd": paths.WORKING_DIR,
    "temp": paths.TEMPORARY,
}
_VARIABLE = re.compile(r"(?i)%(\w+)%|\$(?:env:)?(\w+)|\$\{(?:env:)?(\w+)\}")
# Not the backslash after `<<`, or before a quote, `$(` or a line break: that is Git Bash's.
_SEPARATOR = re.compile(r"(?<!<)\\+(?=[\w.*%])|(?<=[\w:~.}])\\(?=[ ;]|\$\w|\Z)")
_SWITCHES = re.compile(r"(?://?[a-z])+")


def as_posix_text(text: str) -> str:
    """The text with slashes in its paths, and a POSIX shell's words for the usual folders."""

    def folder(found: re.Match[str]) -> str:
        return _FOLDERS.get((found[1] or found[2] or found[3]).lower(), found[0])

    return _SEPARATOR.sub("/", _VARIABLE.sub(folder, text)).replace("`\n", "\\\n")


def implied_words(words: Set[str]) -> set[str]:
    """The words that `as_posix_command` could add to a text with these."""
    lowered = {word.lower() for word in words}
    programs = {_EQUIVALENTS[word] for word in lowered & _EQUIVALENTS.keys()}
    return programs | {"-r"} if "rm" in programs and lowered & {"-recurse", "/s"} else programs


def as_posix_command(command: Command) -> Command:
    """The command that does the same, such as `rm -r X` for `rd /s X`, or else the one given."""
    if command.program in _SHELLS:
        return command._replace(program="sh", args=("-c", _script(command.args)))
    is_alias = command.program == "rm" and "-recurse" in map(str.lower, command.args)
    if (program := "rm" if is_alias else _EQUIVALENTS.get(command.program)) is None:
        return command
    options, operands = _parameters(command.args, program)
    if "-whatif" in options:
        return command
    if not options.isdisjoint(_FILTERS):
        operands = [posixpath.join(path.removesuffix("*"), paths.UNKNOWN) for path in operands]
    flags = []
    if program == "rm" and any("-recurse".startswith(o) or o == "/s" for o in options):
        flags.append("-r")
    if command.program == "add-content" or "-append" in options:
        flags.append("-a")
    return command._replace(program=program, args=(*flags, *operands))


def _script(args: tuple[str, ...]) -> str:
    """What follows the option that gives a script. PowerShell needs none after its own options."""
    start = next((at + 1 for at, arg in enumerate(args) if arg.lower() in _SCRIPT_OPTIONS), 0)
    if not start:
        while start < len(args) and args[start].startswith("-"):
            start += 2 if args[start].lower() in _SHELL_VALUED else 1
    return args[start] if len(args) == start + 1 else shlex.join(args[start:])


def _parameters(args: tuple[str, ...], program: str) -> tuple[set[str], list[str]]:
    """The options in lower case, and the paths, with a target that is named last."""
    options: set[str] = set()
    operands: list[str] = []
    targets: list[str] = []
    words = iter(args)
    for word in words:
        name = word.lower()
        if name.startswith("-") and name != "-":
            name, value = name.partition(":")[0], word.partition(":")[2]
            if not (name == "-whatif" and value):  # which may be `$false`
                options.add(name)
            if name in _VALUED or name in _TARGETS:
                value = value or next(words, "")
            if value and name in (*_PATHS, *_TARGETS):
                (targets if name in _TARGETS else operands).append(value)
        # In Git Bash, `cd /d` leads to a drive.
        elif _SWITCHES.fullmatch(name) and (program != "cd" or len(args) > 1):
            options.update(f"/{letter}" for letter in name.replace("/", ""))
        else:
            operands.append(word)
    if program == "rm":
        operands = [path for listed in operands for path in listed.split(",") if path]
    return options, operands + targets
