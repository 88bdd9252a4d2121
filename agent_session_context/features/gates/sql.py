"""The SQL statements that a database client is given."""

import re
from collections.abc import Iterator

from agent_session_context.shell.command import Command

_ATTACHED_OPTION = re.compile(r"\A(?:--[\w-]+=|-[A-Za-z]{0,8}?[ceqQ](?=\S++\s))")
_NOT_CODE = re.compile(
    r"""
      (?P<quoted> '(?:[^'\\]|\\.)*+'? | "[^"]*+"? | `[^`]*+`? )
    | --[^\n]* | /\*.*?(?:\*/|\Z)
    | (?P<client_command> ^[ \t]*+[\\.][a-z][^\n;]* )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_STATEMENT_BREAK = re.compile(r";|\b(?:begin|then|loop)\s(?!truncate\s*\()|^go$", re.MULTILINE)


def statements(command: Command) -> Iterator[str]:
    """Yield each statement in the arguments and input: lower case, single-spaced, no literals."""
    texts = [_ATTACHED_OPTION.sub("", argument) for argument in command.args]
    for text in (*texts, command.stdin):
        code = _NOT_CODE.sub(_blank, text.lower())
        for statement in _STATEMENT_BREAK.split(code):
            yield " ".join(statement.split())


def _blank(found: re.Match[str]) -> str:
    if found["client_command"]:
        return ";"
    return " ? " if found["quoted"] else " "
