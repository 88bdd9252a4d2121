"""Finds the commands and shell text that a command runs in its turn."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from agent_session_context.shell import paths
from agent_session_context.shell.command import (
    MAX_BYTES,
    STANDARD_INPUT,
    Command,
    Script,
    Unparsable,
    program_name,
)
from agent_session_context.shell.find import read_find
from agent_session_context.shell.options import all_options, leading_options
from agent_session_context.shell.wrapper_table import GROUPS, OTHER_NAMES, WRAPPERS, Wrapper

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=")
_PYTHON = re.compile(r"python[\d.]*")
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "source", "."}


def command_from(words: Sequence[str], cwd: str, stdin: str) -> Command:
    """Make a command of words, dropping the assignments before the program."""
    program, *args = list(dropwhile(_ASSIGNMENT.match, words)) or [""]
    return Command(program_name(program), tuple(args), cwd, stdin)


def run_by(command: Command, places: paths.Places) -> Iterator[Command | Script]:
    """Yield what the command starts, one level down."""
    program, args, cwd, stdin, *_ = command
    if program in _SHELLS:
        yield from _run_by_shell(command)
    elif program == "find":
        yield from (command_from(action, cwd, "") for action in read_find(args).actions)
    elif program in ("su", "runuser"):
        script = all_options(args, ("-c", "--command")).first_of("-c", "--command")
        yield Script(script, cwd, stdin) if script else Script(stdin, cwd)
    elif program == "trap" and args:
        yield Script(args[0], paths.UNKNOWN)
    elif program in ("kubectl", "oc") and "--" in args:
        yield command_from(args[args.index("--") + 1 :], paths.UNKNOWN, stdin)
    else:
        name, args = _wrapper_name(command)
        if name in WRAPPERS:
            yield from _run_by_wrapper(WRAPPERS[name], command._replace(args=args), places)


def _wrapper_name(command: Command) -> tuple[str, tuple[str, ...]]:
    """Return a name such as `docker compose exec`, and the arguments after it."""
    name = "python" if _PYTHON.fullmatch(command.program) else command.program
    name, args = OTHER_NAMES.get(name, name), command.args
    while name in GROUPS:
        subcommand, *rest = leading_options(args, GROUPS[name].split()).operands or [""]
        name, args = f"{name} {subcommand}", tuple(rest)
    return name, args


def _run_by_wrapper(
    wrapper: Wrapper, command: Command, places: paths.Places
) -> Iterator[Command | Script]:
    valued = f"{wrapper.valued} {wrapper.chdir} {wrapper.script}".split()
    options = leading_options(command.args, valued)
    words = options.operands
    if wrapper.own_operands:
        later = leading_options(words[wrapper.own_operands :], valued)
        options.values.update(later.values)
        words = later.operands
    if options.first_of(*wrapper.inert.split()) is not None:
        return
    folder = paths.UNKNOWN if wrapper.remote else options.first_of(*wrapper.chdir.split())
    cwd = paths.resolve(folder, command.cwd, places) if folder else command.cwd
    if script := options.first_of(*wrapper.script.split()):
        yield Script(" ".join([script, *words]), cwd, command.stdin)
    elif wrapper.joins:
        yield Script(" ".join(words), cwd, command.stdin) if words else Script(command.stdin, cwd)
    elif command.program == "xargs":
        yield from _run_by_xargs(words, options.first_of("-I", "-J"), command)
    elif words:
        yield command_from(words, cwd, command.stdin)


def _run_by_xargs(words: list[str], slot: str | None, command: Command) -> Iterator[Command]:
    if not slot:
        yield command_from(words + (command.stdin.split() or [paths.UNKNOWN]), command.cwd, "")
        return
    for line in command.stdin.splitlines() or [paths.UNKNOWN]:
        if len(line) * sum(word.count(slot) for word in words) > MAX_BYTES:
            raise Unparsable
        yield command_from([word.replace(slot, line) for word in words], command.cwd, "")


def _run_by_shell(command: Command) -> Iterator[Command | Script]:
    args = ["-o" if arg == "+o" else arg for arg in command.args]
    options = leading_options(args, ("-o", "-O", "--rcfile", "--init-file"))
    first = options.operands[0] if options.operands else "-"
    if "-n" in options.values:
        return
    if "-c" in options.values:
        yield Script(first, command.cwd, command.stdin)
    elif "-s" in options.values or first in ("-", STANDARD_INPUT):
        yield Script(command.stdin, command.cwd)
    else:
        yield command_from(options.operands, command.cwd, command.stdin)
