"""Parses shell text with tree-sitter into words, redirections and separators.

The tree is trusted for what is quoted, substituted or a comment, but not for where a command ends:
the grammar joins lines after some pipelines, hangs a redirection on a whole list, and splits a
word at a line continuation. Those boundaries are taken from the text between the leaves.
"""

import re
from collections.abc import Iterator, Set
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from agent_session_context.shell import paths, quoting
from agent_session_context.shell.command import MAX_BYTES, MAX_NESTING, STANDARD_INPUT, Unparsable
from agent_session_context.shell.quoting import Heredoc, lift_heredocs
from agent_session_context.system.deadline import Deadline

_SEPARATORS = {
    *("|", "|&", "&&", "||", ";", "&", ";;", ";&", ";;&", "(", ")", "{", "}", "!", "``"),
    *("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac"),
}
_REDIRECTIONS = {"<", "<&", "<<<", ">", ">>", ">|", ">&", "&>", "&>>"}
_SKIPPED = {"comment", "file_descriptor", ">&-", "<&-", "$(", "<(", ">(", "`", "$`"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_VARIABLES = {"simple_expansion", "expansion"}
_OPAQUE = {"arithmetic_expansion", "array", "test_command"}
_WHOLE_WORDS = {"string", *_SUBSTITUTIONS, *_VARIABLES, *_OPAQUE}
_TILDE = re.compile(r"~(\w*)(?=/|$)")
_PLAIN_VARIABLE = re.compile(r"\$\{?(\w+)(?::?[?=-].*)?\}?")
_KNOWN_VARIABLES = {"HOME": paths.HOME, "PWD": paths.WORKING_DIR}

# The grammar's cost grows with the square of a pipeline's length, and the deadline can only
# stop a parse that is still reading.
_MAX_PIPES = 1000

_CHUNK_BYTES = 512


class Word(NamedTuple):
    """A word without its quotes, the commands of its substitutions, and its first variable."""

    text: str
    substitutions: tuple[list["Token"], ...] = ()
    variable: str = ""


class Redirection(NamedTuple):
    """An operator whose target is the next word."""

    operator: str
    heredoc: Heredoc | None


class Separator(NamedTuple):
    """An operator, keyword or line break that ends a simple command."""

    text: str


Token = Word | Redirection | Separator


def tokenize(text: str, deadline: Deadline) -> list[Token]:
    """Return the tokens in the order of the text. Raises `Unparsable` or `OutOfTime`."""
    syntax = _parse(text, deadline)
    return _Tokenizer(syntax, deadline).tokens(syntax.root, depth=0)


class _Syntax(NamedTuple):
    """A tree, the bytes that it describes, and the here-documents that were taken out of them."""

    root: Node
    source: bytes
    heredocs: dict[int, Heredoc]


class _Tokenizer:
    def __init__(self, syntax: _Syntax, deadline: Deadline) -> None:
        self._syntax = syntax
        self._deadline = deadline

    def tokens(self, parent: Node, depth: int) -> list[Token]:
        if depth > MAX_NESTING:
            raise Unparsable
        tokens: list[Token] = []
        position = parent.start_byte
        for node in self._leaves(parent, stop_at=_WHOLE_WORDS):
            # A word that starts with a backslash includes the line break before it.
            start = node.end_byte - len(self._text(node).lstrip().encode())
            gap = self._between(position, start).replace("\\\n", "")
            position = node.end_byte
            if "\n" in gap:
                tokens.append(Separator("\n"))
            if node.type not in _SKIPPED:
                self._append(tokens, node, depth, is_adjacent=not gap)
        return tokens

    def _append(self, tokens: list[Token], node: Node, depth: int, *, is_adjacent: bool) -> None:
        if node.type == "heredoc_start":
            raise Unparsable
        if node.type in _SEPARATORS:
            tokens.append(Separator(node.type))
        elif node.type in _REDIRECTIONS:
            tokens.append(Redirection(node.type, self._syntax.heredocs.get(node.start_byte)))
        elif is_adjacent and tokens and isinstance(tokens[-1], Word):
            tokens[-1] = _join([tokens[-1], self._word(node, depth)])
        else:
            tokens.append(self._first_piece(node, depth))

    def _first_piece(self, node: Node, depth: int) -> Word:
        word = self._word(node, depth)
        tilde = _TILDE.match(self._text(node))
        if tilde is None:
            return word
        # Another user's home is taken to lie beside ours.
        home = f"{paths.HOME}/../{tilde[1]}" if tilde[1] else paths.HOME
        return Word(home + word.text[tilde.end() :])

    def _word(self, node: Node, depth: int) -> Word:
        text = self._text(node).lstrip()
        if node.type == "string":
            return self._double_quoted(node, depth)
        if node.type == "raw_string":
            return Word(text[1:-1])
        if node.type == "ansi_c_string":
            return Word(quoting.unescape_c_style(text[2:-1]))
        if node.type in _SUBSTITUTIONS:
            value = STANDARD_INPUT if text.startswith("<(") else paths.UNKNOWN
            return Word(value, (self.tokens(node, depth + 1),))
        plain = _PLAIN_VARIABLE.fullmatch(text) if node.type in _VARIABLES else None
        name = plain[1] if plain else "?"
        if name in _KNOWN_VARIABLES:
            return Word(_KNOWN_VARIABLES[name])
        if node.type in _WHOLE_WORDS:
            inner = [n for n in self._leaves(node, _SUBSTITUTIONS) if n.type in _SUBSTITUTIONS]
            return Word(paths.VARIABLE, tuple(self.tokens(n, depth + 1) for n in inner), name)
        return Word(quoting.unescape_bare(text))

    def _double_quoted(self, node: Node, depth: int) -> Word:
        pieces = []
        position = node.start_byte + 1
        for child in node.children:
            self._deadline.check()
            if child.type in _WHOLE_WORDS:
                start = self._syntax.source.find(self._text(child).lstrip().encode(), position)
                literal = self._between(position, start)
                pieces += [Word(quoting.unescape_double_quoted(literal)), self._word(child, depth)]
                position = child.end_byte
        literal = self._between(position, node.end_byte - 1)
        return _join([*pieces, Word(quoting.unescape_double_quoted(literal))])

    def _leaves(self, parent: Node, stop_at: Set[str]) -> Iterator[Node]:
        """Walk without recursion, since a list of commands is as deep as it is long."""
        pending = parent.children[::-1]
        while pending:
            self._deadline.check()
            node = pending.pop()
            if node.type in stop_at or not node.child_count:
                yield node
            else:
                pending += reversed(node.children)

    def _text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte)

    def _between(self, start: int, end: int) -> str:
        return self._syntax.source[start:end].decode(errors="replace")


def _join(pieces: list[Word]) -> Word:
    text = "".join(piece.text for piece in pieces)
    substitutions = tuple(inner for piece in pieces for inner in piece.substitutions)
    return Word(text, substitutions, next((p.variable for p in pieces if p.variable), ""))


@cache
def _grammar() -> Language:
    """Load the compiled grammar alone if we can find it.

    The package around it imports `importlib.resources`, which takes almost as long as starting
    Python, and would put the hook over its time limit.
    """
    package = find_spec("tree_sitter_bash")
    folders = package.submodule_search_locations if package else None
    binding = PathFinder.find_spec("tree_sitter_bash._binding", folders) if folders else None
    if binding is not None and binding.loader is not None:
        module = module_from_spec(binding)
        binding.loader.exec_module(module)
        return Language(module.language())
    import tree_sitter_bash

    return Language(tree_sitter_bash.language())


def _parse(text: str, deadline: Deadline) -> _Syntax:
    """Return the text's syntax. Raises `Unparsable` or `OutOfTime`."""
    original = text.replace("\r\n", "\n").encode(errors="replace") + b"\n"
    ignored: set[int] = set()
    while True:
        source, heredocs = lift_heredocs(original, ignored, deadline)
        root = _parse_bytes(source, deadline)
        false_offset = next((at for at in heredocs if not _is_redirection(root, at)), None)
        if false_offset is None:
            break
        ignored.add(heredocs[false_offset].origin)
    if root.has_error:
        raise Unparsable
    return _Syntax(root, source, heredocs)


def _parse_bytes(source: bytes, deadline: Deadline) -> Node:
    if len(source) > MAX_BYTES or source.count(b"|") > _MAX_PIPES:
        raise Unparsable
    # The grammar takes what follows `==` for a regular expression, even in `echo == a ==`.
    # Words are cut from the real source, so only the parser sees this stand-in.
    source = source.replace(b" ==", b" !=")

    def read(offset: int, _point: object) -> bytes:
        return b"" if deadline.has_passed() else source[offset : offset + _CHUNK_BYTES]

    root = Parser(_grammar()).parse(read).root_node
    deadline.check()
    return root


def _is_redirection(root: Node, offset: int) -> bool:
    node = root.descendant_for_byte_range(offset, offset + 1)
    return node is not None and node.parent is not None and node.parent.type == "file_redirect"
