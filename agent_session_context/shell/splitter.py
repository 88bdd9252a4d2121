"""A quick split of recorded shell text into simple commands, for reading sessions in bulk.

The parser in `parser` follows everything that a line could run, and costs far more. This leaves
substitutions unread and stops at text that it does not understand, so no gate may rely on it.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from agent_session_context.shell import paths, quoting
from agent_session_context.shell.command import MAX_BYTES, MAX_NESTING, Command, Script, Unparsable
from agent_session_context.shell.quoting import Heredoc, lift_heredocs
from agent_session_context.shell.wrappers import command_from, run_by
from agent_session_context.system.deadline import Deadline
from agent_session_context.text.lazy_regex import lazy_regex

_MOST_HEREDOCS = 100
_MOST_TOKENS = 2000
_NOWHERE = paths.Roots("~", None, None)

_PLAIN = r"""[^()'"\\]++|\\.|'[^']*+'"""
_SUBSTITUTION = r"\((?:[^()])*+\)"
for _ in range(2):  # each round allows one more level of nesting
    _IN_QUOTES = rf'"(?:[^"\\$]++|\\.|\${_SUBSTITUTION}|\$(?!\())*+"'
    _SUBSTITUTION = rf"\((?:{_PLAIN}|{_IN_QUOTES}|{_SUBSTITUTION})*+\)"
_IN_QUOTES = rf'"(?:[^"\\$]++|\\.|\${_SUBSTITUTION}|\$(?!\())*+"'
_TOKEN = lazy_regex(
    r"(?:[ \t\r]|\\\n|#[^\n]*+)*+(?:"
    r"(?P<redirection>\d*+(?:&>>?|>[>|&]?|<<<|<<-?|<&?)(?!\())|(?P<joint>&&|\|\||\|&?|;+|[&\n()])"
    rf"""|(?P<word>(?:[$<>=]{_SUBSTITUTION}|[^\s;|&()<>'"\\`$=]++|[$=](?!\()|\\.|'[^']*+'"""
    rf"|`[^`]*+`|{_IN_QUOTES})++))",
    re.DOTALL,
)
_QUOTING = lazy_regex(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\\n|\\(.)""", re.DOTALL)
_PRINTED_HEREDOC = lazy_regex(r'"\$\(\s*+cat\s*+(<_)\s*+\)"')
# No one who writes for a POSIX shell escapes a letter, so these backslashes are separators.
_WINDOWS_PATH = lazy_regex(r"(?:[A-Za-z]:|\.\.?|[\w.-]++(?=\\\w\w))(?:\\[\w.-]++)++\\?")

_GROUP_STARTS = frozenset(("(", "{", "if", "while", "until", "for", "select", "case"))
_GROUP_ENDS = frozenset((")", "}", "fi", "done", "esac"))
_KEYWORDS = _GROUP_STARTS | _GROUP_ENDS | {"then", "elif", "else", "do"}
_CHANGES_FOLDER = ("cd", "pushd", "popd", "set-location", "push-location", "pop-location")
_LIST_ENDS = (";", "&", "")
# These take the name of a script or a task, which is not a program.
_NO_WRAPPERS = frozenset(("source", ".", "find", "trap", "pnpm", "yarn"))


class Segment(NamedTuple):
    """A simple command, less its wrappers, and its place in the line.

    `command.cwd` is relative to where the line starts, unless it changes to an absolute folder.
    """

    command: Command
    is_reported: bool
    """Whether its failure would fail the line. That of `pytest` in `pytest | tail` would not."""
    is_conditional: bool = False
    """Whether it is in a branch or a loop, or after `||`, so that it may not have run."""
    is_filter: bool = False
    """Whether it reads from a pipe."""
    is_background: bool = False


@dataclass(slots=True)
class _Node:
    """A simple command, or a group of nodes."""

    opener: str = ""
    nodes: list["_Node"] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    stdin: str = ""
    joint: str = ""
    """The operator that follows it."""


@lru_cache(maxsize=512)
def split(text: str) -> tuple[Segment, ...]:
    """The commands in the text, in order, without `cd` and `set`.

    `cd api && CI=1 uv run pytest -x 2>&1` has the one command `pytest -x`, in the folder `api`.
    """
    line = Segment(Command("", (), ""), is_reported=True)
    return tuple(_Shell(".", count(1)).run(_parse(text), line, depth=0))


class WrittenCommand(NamedTuple):
    """A simple command with its wrappers, and its words as they were written, quotes and all."""

    words: list[str]
    is_filter: bool


def written_commands(text: str) -> list[WrittenCommand]:
    """The commands up to any here-document, less their redirections."""
    commands = [WrittenCommand([], is_filter=False)]
    redirection, position = "", 0
    for _ in range(_MOST_TOKENS):
        if not (token := _TOKEN.match(text, position)) or "<<" in (redirection or ""):
            break
        if token["joint"]:
            commands.append(WrittenCommand([], is_filter=token["joint"] in ("|", "|&")))
        elif token["word"] and not redirection:
            commands[-1].words.append(token["word"])
        redirection, position = token["redirection"], token.end()
    return [command for command in commands if command.words]


def _parse(text: str) -> list[_Node]:
    text, heredocs = _without_heredocs(text)
    groups = [_Node(nodes=[_Node()])]
    redirection, position = "", 0
    for _ in range(_MOST_TOKENS):
        if not (token := _TOKEN.match(text, position)):
            break
        position, nodes = token.end(), groups[-1].nodes
        word, joint, node = token["word"], token["joint"], nodes[-1]
        if word and redirection:
            _redirect(node, redirection, unquoted(word), heredocs, text, position)
        elif joint in ("(", ")") or (word in _KEYWORDS and not node.words):
            _enter_or_leave(groups, joint or word)
        elif word:
            node.words.append(_word(word, heredocs, text, token.start("word")))
        elif joint and (node.words or node.nodes or node.outputs):
            node.joint = ";" if joint[0] in ";\n" else "|" if joint == "|&" else joint
            nodes.append(_Node())
        redirection = token["redirection"]
    return groups[0].nodes


def _without_heredocs(text: str) -> tuple[str, dict[int, Heredoc]]:
    operators = text.count("<<")
    if len(text) > MAX_BYTES or operators > _MOST_HEREDOCS:
        return text[:MAX_BYTES].partition("<<")[0], {}
    if not operators:
        return text, {}
    lifted, heredocs = lift_heredocs(text.encode(errors="replace"), set(), Deadline(math.inf))
    return lifted.decode(), heredocs


def _word(word: str, heredocs: dict[int, Heredoc], text: str, start: int) -> str:
    """Agents pass a message of several lines as `"$(cat <<EOF ...)"`, which stands for its text."""
    if heredocs and (found := _PRINTED_HEREDOC.fullmatch(word)):
        heredoc = heredocs.get(len(text[: start + found.start(1)].encode()))
        if heredoc:
            return heredoc.body.rstrip("\n")
    return unquoted(word)


def _redirect(
    node: _Node, operator: str, target: str, heredocs: dict[int, Heredoc], text: str, end: int
) -> None:
    if ">" in operator and not operator.endswith("&"):
        node.outputs.append(target)
    elif heredocs and target == "_":
        start = len(text[:end].encode()) - len("<_")
        node.stdin = heredocs[start].body if start in heredocs else ""


def _enter_or_leave(groups: list[_Node], keyword: str) -> None:
    if keyword in _GROUP_STARTS and len(groups) < MAX_NESTING:
        group = groups[-1].nodes[-1]
        is_function = bool(group.words or group.nodes)
        # What follows `for` or `case` is a name and its values, so the keyword stays as a program.
        header = ["for"] if keyword in ("for", "select", "case") else []
        group.opener, group.words = "if" if is_function else keyword, []
        group.nodes.append(_Node(words=header))
        groups.append(group)
    elif keyword in _GROUP_ENDS and len(groups) > 1:
        if keyword == ")" and groups[-1].opener == "case":  # it ends a pattern
            groups[-1].nodes[-1].words.clear()
        else:
            groups.pop()


def unquoted(word: str) -> str:
    """A word as the program gets it, but with nothing expanded."""
    if "\\" in word and _WINDOWS_PATH.fullmatch(word):
        return word.replace("\\", "/")
    return _QUOTING.sub(_quoted_text, word) if "'" in word or '"' in word or "\\" in word else word


def _quoted_text(found: re.Match[str]) -> str:
    return found[1] or found[3] or quoting.unescape_double_quoted(found[2] or "")


@dataclass(slots=True)
class _Shell:
    """The state that one command leaves for the next."""

    cwd: str
    chains: Iterator[int]
    errexit: bool = False
    pipefail: bool = False
    is_remote: bool = False
    """On another machine or in a container, even an absolute folder is not ours."""

    def run(self, nodes: list[_Node], outer: Segment, depth: int) -> Iterator[Segment]:
        nodes = [node for node in nodes if node.words or node.nodes or node.outputs]
        start, chain = 0, outer.command.chain
        for end, node in enumerate(nodes, 1):
            if node.joint in _LIST_ENDS or end == len(nodes):
                yield from self._run_list(nodes[start:end], end == len(nodes), chain, outer, depth)
                start, chain = end, next(self.chains)

    def _run_list(
        self, nodes: list[_Node], is_last: bool, chain: int, outer: Segment, depth: int
    ) -> Iterator[Segment]:
        """Run commands that are joined by `&&`, `||` and `|`."""
        is_background = nodes[-1].joint == "&"
        rescues = [place for place, node in enumerate(nodes[:-1]) if node.joint == "||"]
        exits = bool(rescues) and _exits(nodes[-1])
        last_rescued = rescues[-1] if rescues and not exits else -1
        last_and = max((place for place, n in enumerate(nodes) if n.joint == "&&"), default=-1)
        for place, node in enumerate(nodes):
            ends_the_line = is_last or exits or (self.errexit and place > last_and)
            is_hidden = is_background or place <= last_rescued
            is_hidden = is_hidden or (node.joint == "|" and not self.pipefail)
            context = Segment(
                Command("", (), "", chain=chain),
                outer.is_reported and ends_the_line and not is_hidden,
                outer.is_conditional or (bool(rescues) and place > rescues[0]),
                nodes[place - 1].joint == "|" if place else outer.is_filter,
                outer.is_background or is_background,
            )
            if node.nodes:
                yield from self._run_group(node, context, depth)
            else:
                command = command_from(node.words, self.cwd, node.stdin)
                yield from self._run_command(command, tuple(node.outputs), context, depth)

    def _run_group(self, group: _Node, context: Segment, depth: int) -> Iterator[Segment]:
        if group.opener not in ("(", "{"):
            context = context._replace(is_reported=False, is_conditional=True)
        shell = replace(self) if group.opener == "(" else self
        yield from shell.run(group.nodes, context, depth)

    def _run_command(
        self, command: Command, outputs: tuple[str, ...], context: Segment, depth: int
    ) -> Iterator[Segment]:
        program, args = command.program, command.args
        if program in _CHANGES_FOLDER:
            is_known = args and not (args[-1].startswith(("-", "~")) or self.is_remote)
            self.cwd = paths.resolve(args[-1] if is_known else paths.UNKNOWN, self.cwd, _NOWHERE)
        elif program == "set":
            self.errexit |= any(re.fullmatch(r"-[a-z]*e[a-z]*|errexit", arg) for arg in args)
            self.pipefail |= "pipefail" in args
        elif isinstance(inner := _wrapped(command) if depth < MAX_NESTING else None, Script):
            shell = _Shell(inner.cwd, self.chains, "-e" in args, "pipefail" in args)
            shell.is_remote = inner.cwd == paths.UNKNOWN
            yield from shell.run(_parse(inner.text), context, depth + 1)
        elif inner:
            if program == "!":
                context = context._replace(is_reported=False)
            yield from self._run_command(inner, outputs, context, depth + 1)
        elif (program or outputs) and program != "for":
            whole = command._replace(outputs=outputs, chain=context.command.chain)
            yield context._replace(command=whole)


def _exits(node: _Node) -> bool:
    """Whether it is `exit`, alone or in a group."""
    commands = (inner.words for inner in node.nodes or [node])
    return any(words[:1] == ["exit"] and words[1:] != ["0"] for words in commands)


def _wrapped(command: Command) -> Command | Script | None:
    if command.program in _NO_WRAPPERS:
        return None
    try:
        inner = next(run_by(command, _NOWHERE), None)
    except Unparsable:
        return None
    return None if inner is None or inner[0] in ("", "-") else inner
