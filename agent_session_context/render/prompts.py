"""The view of `prompts` in each format, and the choice of prompts that fit a budget."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import Prompt, Prompts
from agent_session_context.render import json
from agent_session_context.render.blocks import MARKDOWN, TextWriter
from agent_session_context.render.budget import Limits, check_offset, fit
from agent_session_context.render.labels import cite, machine_label
from agent_session_context.render.page import Page
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.text.escaping import markdown_code, markdown_text, one_line
from agent_session_context.text.excerpts import between_cuts
from agent_session_context.text.lengths import tokens_in
from agent_session_context.text.wording import counted, timestamp

PromptsFormat = Literal["text", "markdown", "json", "jsonl"]


def lines(session: Session, prompts: Prompts, format: PromptsFormat, page: Page) -> Iterator[str]:
    """What `prompts` prints on stdout."""
    if format == "json":
        return json.array(prompts)
    if format == "jsonl":
        return json.lines(prompts)
    return _markdown(session, prompts) if format == "markdown" else _text(session, prompts, page)


def stderr_notes(session: Session, prompts: Prompts, format: PromptsFormat) -> list[str]:
    """The notes of a format that holds only prompts. They count against the budget even so."""
    return [*_origin(session), *prompts.notes] if format in ("json", "jsonl") else []


def latest(
    session: Session,
    every: Prompts,
    more: Suggestion,
    *,
    last: int | None,
    before: int | None,
    offset: int,
    budget: int | None,
    format: PromptsFormat,
) -> Prompts:
    """The newest prompts within the bounds, with a note on each thing that is left out.

    Raises ConfigurationError if the budget is too small, or there is nothing at `offset`.
    """
    earlier = every[: before - 1] if before else every
    if offset and not earlier:
        raise ConfigurationError("an offset needs a prompt, and there is none")
    wanted = earlier[::-1][: 1 if offset else last]
    for prompt in wanted:
        check_offset(offset, len(prompt.text))

    def build(limits: Limits) -> Prompts:
        shown, notes = [], []
        for rank, chars in reversed(limits.items()):
            prompt, end = wanted[rank], offset + chars
            shown.append(_excerpt(prompt, offset, end))
            if end < len(prompt.text):
                command = more.line("--before", prompt.index + 1, "--offset", end)
                notes.append(f"Prompt {prompt.index} is cut. For the rest: {command}")
        if shown and (first := shown[0].index) > 1 and not offset:
            command = more.line("--before", first)
            notes.append(f"{counted(first - 1, 'earlier prompt')} not shown. To read on: {command}")
        return Prompts(shown, every.warnings, every.partial, len(every) - len(shown), tuple(notes))

    def tokens(prompts: Prompts) -> int:
        aside = [f"note: {note}" for note in stderr_notes(session, prompts, format)]
        return tokens_in("\n".join([*lines(session, prompts, format, Page()), *aside, ""]))

    lengths = [len(prompt.text) - offset for prompt in wanted]
    if budget is None:
        return build(dict(enumerate(lengths)))
    return fit(lengths, build, tokens, budget)


def prompt_as_text(prompt: Prompt, uid: str, page: Page, digits: int) -> tuple[str, list[str]]:
    """A line with the prompt's number, time and reference; and the lines of its text."""
    facts = [timestamp(prompt.at)] if prompt.at else []
    facts.append(cite(prompt.source_refs, uid))
    number = page.paint(f"{prompt.index:>{digits}}", "cyan")
    marks = page.paint(", ".join(_marks(prompt)), "yellow")
    headline = f"  {number}  {page.paint('  '.join(facts), 'dim')}  {marks}".rstrip()
    return headline, page.wrap(prompt.text, digits + 4, "dim" if prompt.undone else "plain")


def prompt_as_markdown(prompt: Prompt, uid: str, level: int) -> Iterator[str]:
    """A prompt under a heading of this level, with its number, time and reference."""
    facts = [timestamp(prompt.at)] if prompt.at else []
    facts += [markdown_code(cite(prompt.source_refs, uid)), *_marks(prompt)]
    yield from MARKDOWN.heading(f"{prompt.index}. {' · '.join(facts)}", level=level)
    yield from MARKDOWN.quote(prompt.text)


def _text(session: Session, prompts: Prompts, page: Page) -> Iterator[str]:
    uid, write = session.uid, TextWriter(page)
    undone = sum(prompt.undone for prompt in prompts)
    total = counted(len(prompts) + prompts.omitted_prompts, "prompt")
    total += f", {len(prompts):,} shown" if prompts.omitted_prompts else ""
    yield page.title(uid)
    yield from write.remark(total + (f", {undone:,} undone" if undone else ""))
    for origin in _origin(session):
        yield from write.remark(one_line(origin))
    for prompt in prompts:
        headline, body = prompt_as_text(prompt, uid, page, len(str(prompts[-1].index)))
        yield from ("", headline, *body)
    yield from write.notes(prompts.notes)


def _markdown(session: Session, prompts: Prompts) -> Iterator[str]:
    yield from MARKDOWN.title("Prompts of", session.uid)
    for origin in _origin(session):
        yield from MARKDOWN.remark(markdown_text(origin))
    for prompt in prompts:
        yield from prompt_as_markdown(prompt, session.uid, level=2)
    if not prompts:
        yield from MARKDOWN.remark("None.")
    yield from MARKDOWN.notes(prompts.notes)


def _origin(session: Session) -> list[str]:
    machine = session.machine
    return [f"Typed on {machine_label(machine, session.foreign)}."] if machine else []


def _marks(prompt: Prompt) -> list[str]:
    marks = {
        prompt.kind: prompt.kind != "message",
        "undone": prompt.undone,
        "cut": prompt.omitted_chars,
    }
    return [mark for mark, holds in marks.items() if holds]


def _excerpt(prompt: Prompt, start: int, end: int) -> Prompt:
    shown, omitted = between_cuts(start, prompt.text[start:end], len(prompt.text))
    return replace(prompt, text=shown, omitted_chars=omitted) if omitted else prompt
