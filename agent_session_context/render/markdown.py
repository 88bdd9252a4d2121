"""Markdown views of one session. Recorded text appears only in fences, code spans or escaped."""

from collections.abc import Iterable, Iterator, Sequence

from agent_session_context.model.loop import Loop, PartSize
from agent_session_context.model.snapshot import Item, Prompt, Snapshot
from agent_session_context.render import outline, plans, wording
from agent_session_context.text.escaping import markdown_block, markdown_code, markdown_text


def prompts(uid: str, values: Sequence[Prompt]) -> Iterator[str]:
    """The prompts of a session."""
    yield f"# Prompts of {markdown_code(uid)}"
    yield from _prompts(uid, values, "##") if values else ["", "None."]


def snapshot(value: Snapshot) -> Iterator[str]:
    """A snapshot, with or without a summary."""
    uid, session = value.session_uid, value.session
    yield f"# Session {markdown_code(uid)}"
    yield ""
    if value.project_path:
        yield f"- **Project:** {markdown_code(value.project_path)}"
    start, end = wording.timestamp(session.started_at), wording.timestamp(session.updated_at)
    yield f"- **Active:** {start} to {end}"
    yield f"- **Totals:** {', '.join(outline.snapshot_totals(value))}"
    for section, items in value.summary.items():
        yield from _section(outline.heading_of(section), [_claim(item, uid) for item in items])
    yield from _section("Plans: the agent's words", list(_plans(value))[1:])
    if value.prompts:
        yield from ("", "## Prompts", *_prompts(uid, value.prompts, "###"))
    yield from _section("Files", list(_files(value)))
    uses = outline.snapshot_tool_uses(value)
    rows = [(markdown_text(use.name), f"{use.calls:,}", use.not_ok) for use in uses]
    yield from _section("Tools", table(("Tool", "Calls", "Not ok"), rows))
    yield from _section("Injected context", list(_injected(value)))
    yield from warnings(value.warnings)


def loop(value: Loop) -> Iterator[str]:
    """A loop, as a table of round trips and a table of calls."""
    yield f"# Loop of {markdown_code(value.session.uid)}"
    yield ""
    for name, fact in outline.loop_facts(value):
        yield f"- **{name}:** {markdown_text(fact)}"
    trips = [
        (
            trip.source_refs[0].short,
            trip.speaker,
            ", ".join(map(_part, trip.parts)) + " (undone)" * trip.undone,
        )
        for trip in value.round_trips
    ]
    yield from _section("Round trips", table(("Reference", "Speaker", "Parts"), trips))
    calls = [
        (
            call.source_refs[0].short,
            markdown_text(call.name) + " (nested)" * call.nested + " (undone)" * call.undone,
            wording.outcome(call.status, call.cancelled),
            wording.size(call.input_bytes),
            call.source_refs[-1].short if call.answered else "",
            "" if call.result_bytes is None else wording.size(call.result_bytes),
        )
        for call in value.tool_calls
    ]
    headings = ("Reference", "Tool", "Status", "Input", "Result", "Output")
    yield from _section("Calls", table(headings, calls))
    yield from warnings(value.warnings)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """A table of cells that are already escaped; nothing if there are no rows."""
    lines = [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]
    return lines if rows else []


def warnings(lines: Iterable[str]) -> Iterator[str]:
    """A section of warnings, if there are any."""
    return _section("Warnings", [f"- {markdown_text(line)}" for line in lines])


def _section(heading: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", f"## {heading}", "", *lines)


def _prompts(uid: str, values: Sequence[Prompt], level: str) -> Iterator[str]:
    for prompt in values:
        facts = [wording.timestamp(prompt.at)] if prompt.at else []
        facts += [
            markdown_code(wording.cite(prompt.source_refs, uid)),
            *outline.prompt_marks(prompt),
        ]
        yield from ("", f"{level} {prompt.index}. {' · '.join(facts)}", "")
        yield markdown_block(prompt.text)


def _plans(value: Snapshot) -> Iterator[str]:
    for plan in value.plans:
        verdict = markdown_text(plans.verdict(plan, value.session_uid))
        yield from ("", f"### {plan.index}. `{plan.source_refs[0].short}` · {verdict}", "")
        yield markdown_block(plans.shown_text(plan, value.plans))


def _claim(item: Item, uid: str) -> str:
    text = markdown_text(item.label)
    text = f"**{text}**: {markdown_text(item.detail)}" if item.detail else text
    refs = markdown_code(wording.cite(item.source_refs, uid, len(item.source_refs)))
    quote = item.attributes["quote"]
    quoted = f"\n  > {markdown_text(quote)}" if quote else ""
    return f"- {text} ({item.attributes['origin']}, {item.evidence}, {refs}){quoted}"


def _files(value: Snapshot) -> Iterator[str]:
    for action, files in outline.files_by_action(value.files).items():
        for file in files:
            path = markdown_code(wording.short_path(file.label, value.project_path))
            refs = markdown_code(wording.cite(file.source_refs, value.session_uid))
            yield f"- {path}: {', '.join([action, *outline.file_marks(file)])} ({refs})"


def _injected(value: Snapshot) -> Iterator[str]:
    kinds = outline.injections(value.injected_context)
    rows = [(markdown_text(k.kind), f"{k.occurrences:,}", wording.size(k.bytes)) for k in kinds]
    yield from table(("Kind", "Times", "Size"), rows)
    for context in value.injected_context:
        if context.text is not None:
            refs = markdown_code(wording.cite(context.source_refs, value.session_uid))
            yield from ("", f"### {markdown_text(context.kind)} · {refs}", "")
            yield markdown_block(context.text)


def _part(part: PartSize) -> str:
    words = [part.type, part.name, None if part.bytes is None else wording.size(part.bytes)]
    return markdown_text(" ".join(filter(None, words)))
