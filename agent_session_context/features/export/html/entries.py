"""The conversation: an element for each entry, whose id is its short reference."""

from collections.abc import Iterator

from agent_session_context.features.export import labels
from agent_session_context.features.export.html.markup import block, prose, text, verbatim
from agent_session_context.features.export.reading import excerpt_line
from agent_session_context.features.export.transcript import Diff, Entry, Output, ToolUse
from agent_session_context.model.references import SourceRef

_LINE_CLASSES = {"+": "added", "-": "removed", "@": "gap", "*": "gap"}
_FOLDED = ("thinking", "injected", "result")
_PREVIEW_CHARS = 160


def conversation(entries: list[Entry]) -> Iterator[str]:
    """The entries, in order."""
    prompts = 0
    for entry in entries:
        prompts += entry.kind == "prompt"
        if isinstance(entry, ToolUse):
            yield _call(entry)
        elif entry.kind in _FOLDED:
            yield _folded(entry)
        else:
            yield _open(entry, prompts)


def undone_badge(entry: Entry) -> str:
    """The mark of a turn that the person took back."""
    return '<span class="badge">undone</span>' if entry.undone else ""


def _open(entry: Entry, prompts: int) -> str:
    name = text(labels.label(entry))
    heading = f"<h2>{prompts}. {name}</h2>" if entry.kind == "prompt" else f"<b>{name}</b>"
    body = (
        (prose if entry.kind in ("reply", "plan") else verbatim)(entry.text) if entry.text else ""
    )
    header = f"<header>{heading}{undone_badge(entry)}{_time(entry)}{_link(entry.ref)}</header>"
    return f"<article {_attributes(entry)}>{header}{body}</article>"


def _folded(entry: Entry) -> str:
    preview = text(excerpt_line(entry.text, _PREVIEW_CHARS))
    summary = f'<b>{text(labels.label(entry))}</b><span class="subject">{preview}</span>'
    body = _caption("Text", entry.ref) + block(entry.text)
    return _details(_attributes(entry), summary + undone_badge(entry), body)


def _call(use: ToolUse) -> str:
    status = use.status
    summary = [
        f'<b title="{status}">{text(use.name)}</b>',
        f'<code class="subject">{text(use.subject)}</code>',
        undone_badge(use),
        _line_counts(use.diffs) if use.diffs else "",
        "" if status == "ok" else f'<span class="outcome">{labels.outcome(use)}</span>',
        f'<span class="took">{labels.took(use)}</span>',
    ]
    body = [
        _caption(f"Input{_time(use)}", use.ref),
        block(use.text) if use.text else "",
        *map(_diff, use.diffs),
        *map(_output, use.outputs),
    ]
    attributes = _attributes(use, status, "nested" * use.outcome.nested, "edit" * bool(use.diffs))
    return _details(attributes, "".join(summary), "".join(body))


def _diff(diff: Diff) -> str:
    lines = "".join(
        f'<span class="{_LINE_CLASSES.get(line[:1], "same")}">{line}\n</span>'
        for line in text(diff.text).split("\n")
    )
    caption = f"<figcaption><code>{text(diff.path)}</code>{_line_counts([diff])}</figcaption>"
    return f'<figure class="diff">{caption}<pre>{lines}</pre></figure>'


def _line_counts(diffs: list[Diff]) -> str:
    added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
    return f'<span class="counts"><ins>+{added:,}</ins> <del>−{removed:,}</del></span>'


def _output(output: Output) -> str:
    has_text = bool(output.text.strip())
    detail = output.detail or ("" if has_text else "empty")
    caption = _caption(f"Output ({text(detail)})" if detail else "Output", output.ref)
    return f'<div id="{output.ref.short}">{caption}{block(output.text) if has_text else ""}</div>'


def _details(attributes: str, summary: str, body: str) -> str:
    content = f'<summary>{summary}</summary><div class="body">{body}</div>'
    return f"<details {attributes}>{content}</details>"


def _caption(title: str, ref: SourceRef) -> str:
    return f"<header>{title}{_link(ref)}</header>"


def _attributes(entry: Entry, *more: str) -> str:
    classes = filter(None, ("entry", entry.kind, *more, "undone" * entry.undone))
    return f'id="{entry.ref.short}" class="{" ".join(classes)}"'


def _time(entry: Entry) -> str:
    if entry.at is None:
        return ""
    return f'<time title="{labels.day_and_time(entry.at)}">{entry.at:%H:%M:%S}</time>'


def _link(ref: SourceRef) -> str:
    return f'<a class="ref" href="#{ref.short}">{ref.short}</a>'
