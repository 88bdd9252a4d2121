"""Verdicts on shell commands, edits and MCP calls."""

import os
from collections.abc import Iterator, Mapping

from agent_session_context.features.gates import path_patterns
from agent_session_context.features.gates.precheck import Precheck, loose_words
from agent_session_context.features.gates.rules import (
    ALLOW,
    STRONGEST_FIRST,
    Match,
    Rule,
    RuleSet,
    Verdict,
)
from agent_session_context.shell import paths
from agent_session_context.system.deadline import Deadline, OutOfTime
from agent_session_context.system.repository_files import real_path
from agent_session_context.text import globs

StrPath = str | os.PathLike[str]

# For each of the precheck, parsing, matching, and looking through what could not be parsed.
SECONDS_PER_STEP = 0.7


def judge_command(
    command: str,
    rules: RuleSet,
    cwd: StrPath,
    home: StrPath,
    project_root: StrPath | None,
    *,
    variables: Mapping[str, str] | None = None,
    deadline: Deadline | None = None,
) -> Verdict:
    """Return the strongest verdict that any rule gives to any command in the shell text.

    Text that cannot be parsed, or not in time, gets `ask` if it holds a stopping rule's words.
    `variables` are those of the shell that is about to run it. Without them it is taken for a past
    command, of which today's branches say nothing. A `deadline` holds for all steps together.
    """
    cwd, roots = os.path.abspath(cwd), _roots(rules, home, project_root)
    precheck = Precheck(command, cwd, roots, _step(deadline))
    possible = [(rule, match) for rule, match in _matches(rules) if precheck.could_meet(match)]
    if not possible:
        return ALLOW
    return _judge_parsed(command, possible, cwd, roots, variables, deadline)


def judge_edit(
    path: StrPath,
    rules: RuleSet,
    cwd: StrPath,
    home: StrPath,
    project_root: StrPath | None,
    *,
    deadline: Deadline | None = None,
) -> Verdict:
    """Return the verdict on an edit tool's change to a file, by its given and its real name.

    Raises `OutOfTime` if a `deadline` passes.
    """
    roots = _roots(rules, home, project_root)
    name = os.fspath(path).replace("\0", "")
    if name.startswith("~/"):
        name = roots.home + name.removeprefix("~")
    name = paths.resolve(os.path.join(os.path.abspath(cwd), name), paths.UNKNOWN, roots)
    real_roots = paths.Roots(os.path.realpath(roots.home), *map(_real, roots[1:]))
    views = {(name, roots), (real_path(name), real_roots)}
    for rule, match in _matches(rules):
        for pattern in match.paths:
            if deadline:
                deadline.check()
            if any(path_patterns.covers(pattern, *view) for view in views):
                return Verdict(rule.action, rule)
    return ALLOW


def judge_tool(name: str, rules: RuleSet) -> Verdict:
    """Return the verdict on a call to the tool of this name, such as `mcp__broker__place_order`."""
    # Codex writes the hyphens in a server's name as underscores, and Claude Code keeps them.
    name = name.replace("-", "_")
    for rule, match in _matches(rules):
        if any(globs.matches_stars(pattern.replace("-", "_"), name) for pattern in match.tools):
            return Verdict(rule.action, rule)
    return ALLOW


def _matches(rules: RuleSet) -> Iterator[tuple[Rule, Match]]:
    """Yield the matches of enabled rules: by strength, and a repository's last among equals."""
    for action in STRONGEST_FIRST:
        for rule in rules.rules:
            if rule.enabled and rule.action == action:
                yield from ((rule, match) for match in rule.matches)


def _roots(rules: RuleSet, home: StrPath, project_root: StrPath | None) -> paths.Roots:
    project = None if project_root is None else os.path.abspath(project_root)
    return paths.Roots(os.path.abspath(home), project, rules.config_dir)


def _real(folder: str | None) -> str | None:
    return folder and os.path.realpath(folder)


def _step(overall: Deadline | None) -> Deadline:
    return overall or Deadline(SECONDS_PER_STEP)


def _judge_parsed(
    text: str,
    possible: list[tuple[Rule, Match]],
    cwd: str,
    roots: paths.Roots,
    variables: Mapping[str, str] | None,
    overall: Deadline | None,
) -> Verdict:
    from agent_session_context.features.gates.matching import ParsedCommand
    from agent_session_context.shell.command import Script
    from agent_session_context.shell.parser import parse_script

    commands, unparsed = parse_script(Script(text, cwd), roots, _step(overall))
    deadline = _step(overall)
    distinct = dict.fromkeys(command._replace(chain=0) for command in commands)
    candidates = [ParsedCommand(command, roots, deadline) for command in distinct]
    unread = "\n".join(script.text for script in unparsed)
    hits = []
    try:
        for rule, match in possible:
            if met := {candidate.command for candidate in candidates if candidate.meets(match)}:
                hits.append((rule, match.unless, met))
                if not match.unless:
                    break
    except OutOfTime:
        unread = text
    verdict = ALLOW
    if hits:
        from agent_session_context.features.gates.exemptions import Exemptions

        exemptions = Exemptions(text, commands, roots, variables, overall)
        standing = (rule for rule, unless, met in hits if not exemptions.cover(met, unless))
        verdict = next((Verdict(rule.action, rule) for rule in standing), ALLOW)
    if not unread or verdict.verdict in ("deny", "ask"):
        return verdict
    return _judge_unparsed(unread, possible, cwd, roots, _step(overall)) or verdict


def _judge_unparsed(
    text: str,
    possible: list[tuple[Rule, Match]],
    cwd: str,
    roots: paths.Roots,
    deadline: Deadline,
) -> Verdict | None:
    from agent_session_context.features.gates.matching import UnparsedText

    candidate = UnparsedText(loose_words(text), cwd, roots, deadline)
    for rule, match in possible:
        try:
            holds_words = candidate.meets(match)
        except OutOfTime:
            # The precheck saw some of this rule's words, and there is no time to learn more.
            holds_words = True
        if holds_words:
            return Verdict("warn" if rule.action == "warn" else "ask", rule, unparsed=True)
    return None
