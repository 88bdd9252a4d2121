"""What a command prints, for the few commands whose output can be read from their text."""

import re

from agent_session_context.shell import paths
from agent_session_context.shell.command import MAX_BYTES, STANDARD_INPUT, Command, Unparsable
from agent_session_context.shell.find import read_find
from agent_session_context.shell.options import all_options
from agent_session_context.shell.quoting import unescape_c_style

_ECHO_OPTION = re.compile(r"-[neE]+")
_PRINTF_SLOT = re.compile(r"%[sbqd]")


def printed_by(command: Command) -> str:
    """Return the command's output, or an empty string if it is not known."""
    operands = all_options(command.args, valued=()).operands
    match command.program:
        case "echo":
            return _echo(list(command.args))
        case "printf" if operands:
            return _printf(operands[0], operands[1:])
        case "cat" if not operands or "-" in operands or STANDARD_INPUT in operands:
            return command.stdin
        case "tee" | "envsubst":
            return command.stdin
        case "find" if not (find := read_find(command.args)).actions:
            return "\n".join(find.found)
        case "pwd":
            return paths.WORKING_DIR
        case "mktemp":
            return _mktemp(command.args)
        case "ls" if all("*" in operand for operand in operands):
            return "\n".join(operands) or "*"
        case "git" if command.args == ("rev-parse", "--show-toplevel"):
            return paths.PROJECT_ROOT
        case "which" | "command" if len(operands) == 1:
            return operands[0]
    return ""


def _echo(args: list[str]) -> str:
    has_option = bool(args and _ECHO_OPTION.fullmatch(args[0]))
    text = " ".join(args[1:] if has_option else args)
    return unescape_c_style(text) if has_option and "e" in args[0] else text


def _mktemp(args: tuple[str, ...]) -> str:
    """A name that stands for the new one, if that lies in the temporary folder."""
    options = all_options(args, ("-p",))
    if options.first_of("-p", "--tmpdir") not in (None, "", paths.TEMPORARY):
        return ""
    if options.operands and options.first_of("-t", "-p", "--tmpdir") is None:
        return options.operands[0] if options.operands[0].startswith(paths.TEMPORARY + "/") else ""
    return f"{paths.TEMPORARY}/tmp.XXXXXXXXXX"


def _printf(template: str, values: list[str]) -> str:
    """Fill the template, and repeat it while values remain."""
    remaining = values[::-1]
    rounds: list[str] = []
    while True:
        if len(rounds) * len(template) > MAX_BYTES:
            raise Unparsable
        rounds.append(_PRINTF_SLOT.sub(lambda _: remaining.pop() if remaining else "", template))
        if not remaining or len(remaining) == len(values):
            break
    return unescape_c_style("".join(rounds))
