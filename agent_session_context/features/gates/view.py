"""The text of the `gate` commands."""

from collections.abc import Iterator

from agent_session_context.features.gates.rule_files import FORMAT_VERSION
from agent_session_context.features.gates.values import (
    GateList,
    GateLog,
    GateVerdict,
    Replay,
    Suggestions,
)
from agent_session_context.render.page import Page, Style, pad
from agent_session_context.text.escaping import one_line
from agent_session_context.text.wording import counted, tally, timestamp

_STYLES: dict[str, Style] = {
    **dict.fromkeys(("deny", "blocked"), "red"),
    **dict.fromkeys(("ask", "asked", "warn", "warned"), "yellow"),
    **dict.fromkeys(("allow", "allowed"), "green"),
    "off": "dim",
}
_HEADINGS = {"shipped": "Shipped", "user": "Yours", "project": "This repository's"}
_ACTION_WIDTH = len("deny  ")
_OUTCOME_WIDTH = len("blocked  ")
_MOST_LINES = 4


def rule_list(listed: GateList, page: Page) -> Iterator[str]:
    """Each rule with its reason, under the file that it comes from."""
    files = {"shipped": "", "user": listed.user_file, "project": listed.project_file}
    rules = listed.rules
    yield page.title(f"{counted(sum(rule.enabled for rule in rules), 'gate')} in force")
    for origin, file in files.items():
        if file is None:
            continue
        yield from page.heading(_HEADINGS[origin], str(file))
        own = [rule for rule in rules if rule.origin == origin]
        for rule in own:
            yield "  " + _labelled(rule.action if rule.enabled else "off", rule.id, page)
            yield from page.wrap(rule.reason, 2 + _ACTION_WIDTH, "dim")
        if not own:
            yield page.paint("  none", "dim")


def verdict(found: GateVerdict, page: Page) -> Iterator[str]:
    """The verdict, and the rule behind it."""
    if found.rule is None:
        yield f"{page.paint('allow', 'green')}  no gate matches"
        return
    yield _labelled(found.verdict, found.rule, page, len("Instead  "))
    facts = {"Why": found.reason, "Instead": found.instead, "Source": found.source}
    if found.unparsed:
        facts["Note"] = "The command could not be parsed, and holds this rule's words."
    yield from page.facts((name, text) for name, text in facts.items() if text)


def replayed(replay: Replay, page: Page) -> Iterator[str]:
    """Each hit with its reference, then the totals."""
    for hit in replay.hits:
        when = page.paint(timestamp(hit.at), "dim") if hit.at else ""
        yield f"{_labelled(hit.verdict, hit.rule, page)}  {when}".rstrip()
        yield from _subject(hit.subject, _ACTION_WIDTH, page)
        yield " " * _ACTION_WIDTH + page.title(str(hit.source_refs[0]), "dim")
        yield ""
    verdicts = ", ".join(tally(hit.verdict for hit in replay.hits)) or "no gate matches"
    yield f"{counted(replay.calls, 'call')} in {counted(replay.sessions, 'session')}: {verdicts}"


def log(logged: GateLog, page: Page) -> Iterator[str]:
    """Each entry, with the session that it happened in."""
    for number, entry in enumerate(logged.entries):
        yield from [""] if number else []
        when = page.paint(timestamp(entry.at), "dim")
        yield f"{_labelled(entry.outcome, entry.rule, page, _OUTCOME_WIDTH)}  {when}"
        yield from _subject(entry.subject, _OUTCOME_WIDTH, page)
        yield " " * _OUTCOME_WIDTH + page.title(entry.session_uid or entry.cwd, "dim")


def drafts(found: Suggestions, page: Page) -> Iterator[str]:
    """TOML that can be appended to a rule file, with what has no draft in comments."""
    # A key here would land in the last rule of the file that this is appended to.
    yield f"# Drafts for a rule file of version {FORMAT_VERSION}. None of this is in force."
    for suggestion in found.suggestions:
        yield ""
        if suggestion.toml:
            yield from suggestion.toml.rstrip().split("\n")
            continue
        said = f'Fact {suggestion.fact_id}, "{one_line(suggestion.text)}"'
        lines = Page(page.width - 2).wrap(f"{said}, cannot be a gate: {suggestion.problem}.")
        yield from (f"# {line}" for line in lines)


def _labelled(label: str, name: str, page: Page, width: int = _ACTION_WIDTH) -> str:
    return pad(page.paint(label, _STYLES[label]), width) + page.title(name)


def _subject(text: str, indent: int, page: Page) -> list[str]:
    lines = page.wrap(text.strip(), indent)
    if len(lines) <= _MOST_LINES:
        return lines
    rest = counted(len(lines) - _MOST_LINES + 1, "more line")
    return [*lines[: _MOST_LINES - 1], " " * indent + page.paint(f"… {rest}", "dim")]
