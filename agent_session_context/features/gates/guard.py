"""Verdicts on shell commands, edits and MCP calls.

The hook runs this before every tool call, so each costly step is imported only when it is reached:
the prefilter for a command, the parser if a rule could match, and the exemptions if one does.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from agent_session_context.features.gates import path_patterns
from agent_session_context.features.gates.rule_files import load_rules
from agent_session_context.features.gates.rules import (
    ALLOW,
    STRONGEST_FIRST,
    Match,
    Rule,
    RuleSet,
    RuleVerdict,
)
from agent_session_context.shell import paths
from agent_session_context.system import folders
from agent_session_context.system.agents import MOVABLE_FOLDERS
from agent_session_context.system.deadline import Deadline, OutOfTime
from agent_session_context.system.git import checkout_of, is_throwaway
from agent_session_context.system.repository_files import real_path
from agent_session_context.text import globs
from agent_session_context.text.paths import is_absolute, is_foreign

if TYPE_CHECKING:
    from agent_session_context.system.environment import Environment

REPOSITORY_SECONDS = 2

_STRENGTHS = (*STRONGEST_FIRST, "allow")

StrPath = str | os.PathLike[str]

# For each of the prefilter, parsing, matching, and looking through what could not be parsed.
SECONDS_PER_STEP = 0.7


class Guard:
    """The rules in force in one folder, with the folders that they refer to.

    `root` is None outside a repository, and `variables` is None for calls that lie in the past.
    """

    __slots__ = ("cwd", "home", "root", "rules", "variables")

    def __init__(
        self,
        rules: RuleSet,
        cwd: str,
        home: str,
        root: str | None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.rules = rules
        self.cwd = cwd
        self.home = home
        self.root = root
        self.variables = variables

    @classmethod
    def load(
        cls,
        variables: Mapping[str, str],
        cwd: str,
        root: str | None = None,
        *,
        isolated: bool = False,
    ) -> Guard:
        """The rules in force in `cwd`, with those of `root` if it is in no lasting repository."""
        home, here = folders.user_home(variables), checkout_of(cwd)
        if here and here != root:
            root = root if root and is_throwaway(here, (home, root), variables) else here
        rules = load_rules(folders.config_folder(variables), root, isolated=isolated)
        for variable, folder in MOVABLE_FOLDERS.items():
            if moved := variables.get(variable, "").strip():
                place = os.path.abspath(folders.expand_home(moved, variables))
                rules = _with_moved_folder(
                    rules, posixpath.join("~", folder, ""), os.path.join(place, "")
                )
        return cls(rules, cwd, home, root, variables)

    def with_rules(self, rules: RuleSet) -> Guard:
        """A guard of the same folders with other rules."""
        return Guard(rules, self.cwd, self.home, self.root, self.variables)

    def in_mode(self, env: Environment, name: str | None = None) -> Guard:
        """The guard with the gates of this mode, or else of the one that the environment names.

        Raises ConfigurationError if there is no such mode, or the configuration is broken.
        """
        from agent_session_context.system.configuration import chosen_mode

        mode = chosen_mode(env, name)
        return self.with_rules(self.rules.enabling(mode.gates)) if mode else self

    def check(
        self, tool: str, command: str, paths: Sequence[str]
    ) -> tuple[RuleVerdict, tuple[str, ...]]:
        """The strongest verdict on a call, and a warning if some rules could not be checked.

        The repository's rules come last and have a time limit of their own, so that they can
        neither hold up nor break the others.
        """
        trusted = self.rules.without_repository()
        verdict = min(self._verdicts(trusted, tool, command, paths), key=_rank, default=ALLOW)
        added = tuple(rule for rule in self.rules.rules if rule.origin == "project")
        if verdict.verdict == "deny" or not added:
            return verdict, ()
        rules, deadline = self.rules._replace(rules=added), Deadline(REPOSITORY_SECONDS)
        try:
            for found in self._verdicts(rules, tool, command, paths, deadline):
                verdict = min(verdict, found, key=_rank)
        except Exception as error:  # noqa: BLE001 - whatever it is, the verdict so far stands
            cause = "they took too long" if isinstance(error, OutOfTime) else type(error).__name__
            return verdict, (f"this repository's gates could not be checked: {cause}.",)
        return verdict, ()

    def _verdicts(
        self,
        rules: RuleSet,
        tool: str,
        command: str,
        paths: Sequence[str],
        deadline: Deadline | None = None,
    ) -> Iterator[RuleVerdict]:
        where = (rules, self.cwd, self.home, self.root)
        if command:
            yield judge_command(command, *where, variables=self.variables, deadline=deadline)
        for path in paths:
            yield judge_edit(path, *where, deadline=deadline)
        if tool:
            yield judge_tool(tool, rules)


def judge_command(
    command: str,
    rules: RuleSet,
    cwd: StrPath,
    home: StrPath,
    project_root: StrPath | None,
    *,
    variables: Mapping[str, str] | None = None,
    deadline: Deadline | None = None,
) -> RuleVerdict:
    """Return the strongest verdict that any rule gives to any command in the shell text.

    Text that cannot be parsed, or not in time, gets `ask` if it holds a stopping rule's words.
    `variables` are those of the shell that is about to run it. Without them it is taken for a past
    command, of which today's branches say nothing. A `deadline` holds for all steps together.
    """
    cwd, roots = _absolute(cwd), _roots(rules, home, project_root)
    readings = [command]
    if roots.on_windows:  # the text alone does not tell Git Bash from PowerShell or cmd
        from agent_session_context.shell.windows import as_posix_text

        readings.append(as_posix_text(command))
    verdicts = (
        _judge_text(text, rules, cwd, roots, variables, deadline)
        for text in dict.fromkeys(readings)
    )
    return min(verdicts, key=_rank)


def judge_edit(
    path: StrPath,
    rules: RuleSet,
    cwd: StrPath,
    home: StrPath,
    project_root: StrPath | None,
    *,
    deadline: Deadline | None = None,
) -> RuleVerdict:
    """Return the verdict on an edit tool's change to a file, by its given and its real name.

    Raises `OutOfTime` if a `deadline` passes.
    """
    roots = _roots(rules, home, project_root)
    name = os.fspath(path).replace("\0", "")
    if name.startswith("~/"):
        name = roots.home + name.removeprefix("~")
    name = paths.resolve(name if is_absolute(name) else f"./{name}", _absolute(cwd), roots)
    real_roots = paths.Roots(os.path.realpath(roots.home), *map(_real, roots[1:]))
    views = {(name, roots), (real_path(name), real_roots)}
    for rule, match in _matches(rules):
        for pattern in match.paths:
            if deadline:
                deadline.check()
            if any(path_patterns.covers(pattern, *view) for view in views):
                return RuleVerdict(rule.action, rule)
    return ALLOW


def judge_tool(name: str, rules: RuleSet) -> RuleVerdict:
    """Return the verdict on a call to the tool of this name, such as `mcp__broker__place_order`."""
    # Codex writes the hyphens in a server's name as underscores, and Claude Code keeps them.
    name = name.replace("-", "_")
    for rule, match in _matches(rules):
        if any(globs.matches_stars(pattern.replace("-", "_"), name) for pattern in match.tools):
            return RuleVerdict(rule.action, rule)
    return ALLOW


def _rank(verdict: RuleVerdict) -> int:
    return _STRENGTHS.index(verdict.verdict)


def _with_moved_folder(rules: RuleSet, folder: str, moved: str) -> RuleSet:
    """Extend the patterns for an agent's usual folder to the one that it was moved to."""

    def widened(patterns: tuple[str, ...]) -> tuple[str, ...]:
        inside = (path.removeprefix(folder) for path in patterns if path.startswith(folder))
        return (*patterns, *(moved + name for name in inside))

    changed = (
        rule._replace(
            matches=tuple(
                m._replace(paths=widened(m.paths), deletes=widened(m.deletes)) for m in rule.matches
            )
        )
        for rule in rules.rules
    )
    return rules._replace(rules=tuple(changed))


def _matches(rules: RuleSet) -> Iterator[tuple[Rule, Match]]:
    """Yield the matches of enabled rules: by strength, and a repository's last among equals."""
    for action in STRONGEST_FIRST:
        for rule in rules.rules:
            if rule.enabled and rule.action == action:
                yield from ((rule, match) for match in rule.matches)


def _roots(rules: RuleSet, home: StrPath, project_root: StrPath | None) -> paths.Roots:
    project = None if project_root is None else _absolute(project_root)
    return paths.Roots(_absolute(home), project, rules.config_dir)


def _absolute(folder: StrPath) -> str:
    """A past command's folder may be from another kind of machine."""
    name = os.fspath(folder)
    return name.replace(os.sep, "/") if is_foreign(name) else os.path.abspath(name)


def _real(folder: str | None) -> str | None:
    return folder and os.path.realpath(folder)


def _step_deadline(overall: Deadline | None) -> Deadline:
    return overall or Deadline(SECONDS_PER_STEP)


def _judge_text(
    text: str,
    rules: RuleSet,
    cwd: str,
    roots: paths.Roots,
    variables: Mapping[str, str] | None,
    overall: Deadline | None,
) -> RuleVerdict:
    from agent_session_context.features.gates.prefilter import Prefilter

    prefilter = Prefilter(text, cwd, roots, _step_deadline(overall))
    possible = [(rule, match) for rule, match in _matches(rules) if prefilter.could_meet(match)]
    return _judge_parsed(text, possible, cwd, roots, variables, overall) if possible else ALLOW


def _judge_parsed(
    text: str,
    possible: list[tuple[Rule, Match]],
    cwd: str,
    roots: paths.Roots,
    variables: Mapping[str, str] | None,
    overall: Deadline | None,
) -> RuleVerdict:
    from agent_session_context.features.gates.matching import ParsedCommand
    from agent_session_context.shell.command import Script
    from agent_session_context.shell.parser import parse_script

    commands, unparsed = parse_script(Script(text, cwd), roots, _step_deadline(overall))
    deadline = _step_deadline(overall)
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
        unexempted = (rule for rule, unless, met in hits if not exemptions.cover(met, unless))
        verdict = next((RuleVerdict(rule.action, rule) for rule in unexempted), ALLOW)
    if not unread or verdict.verdict in ("deny", "ask"):
        return verdict
    return _judge_unparsed(unread, possible, cwd, roots, _step_deadline(overall)) or verdict


def _judge_unparsed(
    text: str,
    possible: list[tuple[Rule, Match]],
    cwd: str,
    roots: paths.Roots,
    deadline: Deadline,
) -> RuleVerdict | None:
    from agent_session_context.features.gates.matching import UnparsedText
    from agent_session_context.features.gates.prefilter import loose_words

    candidate = UnparsedText(loose_words(text, roots), cwd, roots, deadline)
    for rule, match in possible:
        try:
            holds_words = candidate.meets(match)
        except OutOfTime:
            # The prefilter saw some of this rule's words, and there is no time to learn more.
            holds_words = True
        if holds_words:
            return RuleVerdict("warn" if rule.action == "warn" else "ask", rule, unparsed=True)
    return None
