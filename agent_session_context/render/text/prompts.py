"""Prompts as text."""

from collections.abc import Iterator

from agent_session_context.model.snapshot import Prompt, Prompts
from agent_session_context.render import outline, wording
from agent_session_context.render.suggestions import SHELL_BUDGET
from agent_session_context.render.text.page import Page


def view(uid: str, prompts: Prompts, page: Page) -> Iterator[str]:
    """The prompts, under their count."""
    yield page.title(uid)
    undone = sum(prompt.undone for prompt in prompts)
    total = wording.counted(len(prompts) + prompts.omitted_prompts, "prompt")
    total += f", {len(prompts):,} shown" if prompts.omitted_prompts else ""
    yield page.paint(total + (f", {undone:,} undone" if undone else ""), "dim")
    for prompt in prompts:
        yield ""
        yield from entry(prompt, uid, page, len(str(prompts[-1].index)))


def entry(
    prompt: Prompt, uid: str, page: Page, digits: int, most_lines: int | None = None
) -> Iterator[str]:
    """One prompt under its number, time and reference."""
    facts = [wording.timestamp(prompt.at)] if prompt.at else []
    facts.append(wording.cite(prompt.source_refs, uid))
    number = page.paint(f"{prompt.index:>{digits}}", "cyan")
    marks = page.paint(", ".join(outline.prompt_marks(prompt)), "yellow")
    yield f"  {number}  {page.paint('  '.join(facts), 'dim')}  {marks}".rstrip()

    indent = digits + 4
    lines = page.wrap(prompt.text, indent, "dim" if prompt.undone else "plain")
    if most_lines is not None and len(lines) > most_lines + 1:
        command = f"prompts SESSION --before {prompt.index + 1} --budget {SHELL_BUDGET}"
        note = f"… {len(lines) - most_lines:,} more lines; `{command}` has them"
        lines[most_lines:] = page.wrap(note, indent, "dim")
    yield from lines
