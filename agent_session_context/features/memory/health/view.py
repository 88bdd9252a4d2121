"""The health of instruction files, as text."""

from collections.abc import Iterator

from agent_session_context.features.memory.health.values import Health, HealthFinding
from agent_session_context.render.page import Page
from agent_session_context.text import wording
from agent_session_context.text.escaping import one_line


def health_lines(health: Health, page: Page) -> Iterator[str]:
    """The files that were read, then each finding under its `path:line`, which editors open."""
    if health.files:
        yield page.title(f"Instruction files of {health.project}")
        rows = [
            (one_line(file.path), wording.counted(file.lines, "line"), wording.size(file.bytes))
            for file in health.files
        ]
        yield from page.table(rows, "<>>")
    else:
        yield page.title(f"No instruction files were found for {health.project}.", "plain")
    for finding in health.findings:
        yield ""
        yield from _finding_lines(finding, page)
    if health.files or health.findings:
        yield ""
        yield f"{wording.counted(len(health.findings), 'finding')}. No file was changed."


def _finding_lines(finding: HealthFinding, page: Page) -> Iterator[str]:
    place = ":".join(str(part) for part in (finding.path, finding.line) if part) or "In no file"
    check = page.paint(
        finding.check.replace("_", " "), "red" if finding.check == "secret" else "yellow"
    )
    yield f"{page.title(place)}  {check}"
    yield from page.wrap(finding.message + (f" [{finding.fact_id}]" if finding.fact_id else ""), 2)
    for ref in finding.source_refs[-1:]:
        yield f"  {page.title(str(ref), 'dim')}"
