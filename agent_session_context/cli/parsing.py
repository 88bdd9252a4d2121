"""Parsing of free-text arguments, and hints for common usage errors.

Typer does not export its click types, hence the `Any`s.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import typer
import typer.core

from agent_session_context.cli.commands import GUESSES

_BEFORE_THE_COMMAND = {"--demo": "--demo", "--home": "--home DIR"}
_FORMATS = ("--json", "--jsonl", "--markdown", "--html")
_GLUED_OPTION = re.compile(r"-n\d+|-f(?:text|json)")
_LARGEST_NUMBER = 10**12
_EXTRA_ARGUMENTS = "Got unexpected extra argument"


@contextmanager
def advising(root: Any) -> Iterator[None]:
    """Add a hint to a usage error, where there is one."""
    try:
        yield
    except typer.TyperException as raised:
        error: Any = raised
        option, ctx = getattr(error, "option_name", None), getattr(error, "ctx", None)
        if ctx and option and (advice := _advice_on(option, ctx, root)):
            ctx.fail(advice)
        if ctx and error.message.startswith(_EXTRA_ARGUMENTS):
            ctx.fail(f"{error.message}. Put quotes around a value that has spaces.")
        if ctx and option and any(parameter.metavar == "TEXT" for parameter in _arguments(ctx)):
            ctx.fail(f"{error.format_message()}. If it is part of TEXT, put all of that in quotes.")
        raise


def did_you_mean(name: str, group: Any) -> str:
    """For a command that a group's context lacks, a sentence to add on what was meant, if any."""
    from difflib import get_close_matches

    names = group.command.list_commands(group) if hasattr(group.command, "list_commands") else []
    guesses = GUESSES if group.parent is None else {}
    meant = [line for line, words in guesses.items() if name.lower() in words]
    meant += get_close_matches(name.lower(), names, n=1)
    return f" Did you mean {meant[0]!r}?" if meant else ""


def cap_numbers(command: Any) -> None:
    """Clamp each integer option of a command and its subcommands, so that huge means unlimited.

    Slices, floats and SQLite all refuse an integer beyond some size.
    """
    for parameter in command.params:
        if isinstance(parameter, typer.core.TyperOption) and "int" in parameter.type.name:
            parameter.callback = partial(_capped, parameter.callback)
    for subcommand in getattr(command, "commands", {}).values():
        cap_numbers(subcommand)


def _capped(callback: Any, ctx: Any, parameter: Any, value: Any) -> Any:
    value = min(value, _LARGEST_NUMBER) if isinstance(value, int) else value
    return callback(ctx, parameter, value) if callback else value


def _arguments(ctx: Any) -> list[Any]:
    return [each for each in ctx.command.params if isinstance(each, typer.core.TyperArgument)]


def _advice_on(option: str, ctx: Any, root: Any) -> str | None:
    if ctx is root:
        is_format = option in ("--format", "-f", *_FORMATS)
        return "--format goes after the command, as in `list --format json`." if is_format else None
    if option in _BEFORE_THE_COMMAND:
        command = ctx.command_path.removeprefix(root.command_path).strip()
        line = f"{root.command_path} {_BEFORE_THE_COMMAND[option]} {command}"
        return f"{option} goes before the command: {line}"
    if option in _FORMATS and "--format" in _options_of(ctx):
        return f"No such option: {option}. The form of the output is chosen with --format."
    return None


def _options_of(ctx: Any) -> dict[str, bool]:
    """Each spelling of the command's options, and whether it takes a value."""
    return {
        name: not parameter.is_flag
        for parameter in ctx.command.get_params(ctx)
        for name in parameter.opts
        if name.startswith("-")
    }


def words_last(ctx: Any, args: list[str]) -> list[str]:
    """The command's own options, `--`, and then the words of a query, such as `-rf` or `--force`.

    Beside other words, one that starts with `--` is more likely a mistyped option, and is refused.
    """
    options, remaining = _options_of(ctx), iter(args)
    own: list[str] = []
    words: list[str] = []
    for word in remaining:
        if word == "--":
            break
        if options.get(word):
            own += [word, *islice(remaining, 1)]
        elif word.partition("=")[0] in options or _GLUED_OPTION.fullmatch(word):
            own.append(word)
        else:
            words.append(word)
    doubtful = [word.partition("=")[0] for word in words if word.startswith("--")]
    if doubtful and len(words) > 1 and not ctx.resilient_parsing:
        ctx.fail(
            _advice_on(doubtful[0], ctx, ctx.find_root())
            or f"No such option: {doubtful[0]!r}. If it is part of the query, put the whole query "
            "in quotes."
        )
    words += remaining
    return [*own, "--", *words] if words else own


class TakesQuery(typer.core.TyperCommand):
    """A command whose arguments are any words."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, words_last(ctx, args))


class TakesShellCommand(typer.core.TyperCommand):
    """A command whose argument is a shell command. Unquoted, that one's flags are read as ours."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_unquoted = len(args) > 1 and args[0].isalnum()
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            if is_unquoted:
                ctx.fail(f"{str(error).rstrip('.')}. Put the whole shell command in quotes.")
            raise
