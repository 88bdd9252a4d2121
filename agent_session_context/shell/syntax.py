"""Parses shell text with tree-sitter, within limits on size and time."""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from agent_session_context.shell.command import MAX_BYTES, Unparsable
from agent_session_context.shell.heredocs import Heredoc, lift_heredocs
from agent_session_context.system.deadline import Deadline

# The grammar's cost grows with the square of a pipeline's length, and the deadline can only
# stop a parse that is still reading.
MAX_PIPES = 1000

_CHUNK_BYTES = 512


def _load_grammar() -> Language:
    """Load the compiled grammar alone if we can find it.

    The package around it imports `importlib.resources`, which the hook cannot afford.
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


_BASH = _load_grammar()


class Syntax(NamedTuple):
    """A tree, the bytes that it describes, and the here-documents that were taken out of them."""

    root: Node
    source: bytes
    heredocs: dict[int, Heredoc]


def parse(text: str, deadline: Deadline) -> Syntax:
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
    return Syntax(root, source, heredocs)


def _parse_bytes(source: bytes, deadline: Deadline) -> Node:
    if len(source) > MAX_BYTES or source.count(b"|") > MAX_PIPES:
        raise Unparsable
    # The grammar takes what follows `==` for a regular expression, even in `echo == a ==`.
    # Words are cut from the real source, so only the parser sees this stand-in.
    source = source.replace(b" ==", b" !=")

    def read(offset: int, _point: object) -> bytes:
        return b"" if deadline.has_passed() else source[offset : offset + _CHUNK_BYTES]

    root = Parser(_BASH).parse(read).root_node
    deadline.check()
    return root


def _is_redirection(root: Node, offset: int) -> bool:
    node = root.descendant_for_byte_range(offset, offset + 1)
    return node is not None and node.parent is not None and node.parent.type == "file_redirect"
