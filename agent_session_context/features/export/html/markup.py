"""The only ways in which recorded text enters the page."""

from functools import cache
from html import escape

from markdown_it import MarkdownIt

from agent_session_context.text.escaping import printable

# With no rule for HTML, links or images, those stay text.
_RULES = ("backticks", "blockquote", "emphasis", "fence", "heading", "list", "newline", "table")
_HIGHEST_HEADING = "h3"


def text(recorded: str) -> str:
    """Text that is safe in an element or a quoted attribute."""
    return escape(printable(recorded))


def block(recorded: str) -> str:
    """Text with its lines and spaces."""
    trimmed = recorded.strip("\n")
    return f"<pre>{text(trimmed)}</pre>"


def verbatim(recorded: str) -> str:
    """Prose exactly as it was written."""
    trimmed = recorded.strip("\n")
    return f'<div class="verbatim">{text(trimmed)}</div>'


def prose(recorded: str) -> str:
    """A reply, with the lists, tables and code that agents write in Markdown."""
    parser, source = _parser(), printable(recorded)
    tokens = parser.parse(source)
    # Markdown drops what is nested too deeply, and the extra cells of a table's row.
    if sum(_letters(token.content + token.info) for token in tokens) != _letters(source):
        return verbatim(recorded)
    for token in tokens:
        token.attrs.pop("style", None)
        if token.type == "fence":
            token.info = ""
        elif token.type.startswith("heading"):
            token.tag = _HIGHEST_HEADING
    return f'<div class="prose">{parser.renderer.render(tokens, parser.options, {})}</div>'


def _letters(source: str) -> int:
    return sum(map(str.isalpha, source))


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("zero", {"breaks": True}).enable(_RULES)
