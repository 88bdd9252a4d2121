"""Some or all of a session's prompts, in each format and within a budget."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.snapshot import Prompt, Prompts
from agent_session_context.render import json
from agent_session_context.render.budget import Limits, check_offset, fit
from agent_session_context.render.suggestions import Suggestion, notes_as_markdown, notes_as_text
from agent_session_context.render.text import prompts as text
from agent_session_context.render.text.page import Page
from agent_session_context.render.wording import counted
from agent_session_context.text.excerpts import between_cuts
from agent_session_context.text.lengths import tokens_in

PromptsFormat = Literal["text", "markdown", "json", "jsonl"]

WITHOUT_NOTES = ("json", "jsonl")
"""These hold only prompts, so their notes go to stderr. They count against the budget even so."""


def lines(uid: str, prompts: Prompts, format: PromptsFormat, page: Page) -> Iterator[str]:
    """What `prompts` prints on stdout."""
    if format == "json":
        yield from json.array(prompts)
    elif format == "jsonl":
        yield from json.lines(prompts)
    elif format == "markdown":
        from agent_session_context.render import markdown

        yield from markdown.prompts(uid, prompts)
        yield from notes_as_markdown(prompts.notes)
    else:
        yield from text.view(uid, prompts, page)
        yield from notes_as_text(prompts.notes, page)


def latest(
    uid: str,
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
        for place, chars in reversed(limits.items()):
            prompt, end = wanted[place], offset + chars
            shown.append(_stretch(prompt, offset, end))
            if end < len(prompt.text):
                command = more.line("--before", prompt.index + 1, "--offset", end)
                notes.append(f"Prompt {prompt.index} is cut. For the rest: {command}")
        if shown and (first := shown[0].index) > 1 and not offset:
            command = more.line("--before", first)
            notes.append(f"{counted(first - 1, 'earlier prompt')} not shown. To read on: {command}")
        return Prompts(shown, every.warnings, every.partial, len(every) - len(shown), tuple(notes))

    def tokens(prompts: Prompts) -> int:
        aside = [f"note: {note}" for note in prompts.notes if format in WITHOUT_NOTES]
        return tokens_in("\n".join([*lines(uid, prompts, format, Page()), *aside, ""]))

    lengths = [len(prompt.text) - offset for prompt in wanted]
    if budget is None:
        return build(dict(enumerate(lengths)))
    return fit(lengths, build, tokens, budget)


def _stretch(prompt: Prompt, start: int, end: int) -> Prompt:
    shown, omitted = between_cuts(start, prompt.text[start:end], len(prompt.text))
    return replace(prompt, text=shown, omitted_chars=omitted) if omitted else prompt
