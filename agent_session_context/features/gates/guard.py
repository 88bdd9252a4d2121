"""The gates as they stand for one person in one folder."""

from __future__ import annotations

import os

from agent_session_context.features.gates.judge import judge_command, judge_edit, judge_tool
from agent_session_context.features.gates.rule_files import load_rules
from agent_session_context.features.gates.rules import ALLOW, STRONGEST_FIRST, RuleSet, Verdict
from agent_session_context.features.gates.throwaway import is_throwaway
from agent_session_context.system import folders
from agent_session_context.system.agents import MOVABLE_FOLDERS
from agent_session_context.system.deadline import Deadline, OutOfTime
from agent_session_context.system.git import checkout_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence

    from agent_session_context.system.environment import Environment

REPOSITORY_SECONDS = 2

_STRENGTHS = (*STRONGEST_FIRST, "allow")


class Guard:
    """Rules, with the folders that they refer to.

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
        """The rules in force in `cwd`. `root` stands in if that is in no lasting repository."""
        home, here = folders.user_home(variables), checkout_of(cwd)
        if here and here != root:
            root = root if root and is_throwaway(here, (home, root), variables) else here
        rules = load_rules(folders.config_folder(variables), root, isolated=isolated)
        for variable, folder in MOVABLE_FOLDERS.items():
            if moved := variables.get(variable, "").strip():
                rules = _also_in(rules, f"~/{folder}/", os.path.join(os.path.abspath(moved), ""))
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

    def judge(self, tool: str = "", command: str = "", paths: Iterable[str] = ()) -> Verdict:
        """The strongest verdict on a call: by its tool, its shell text and the files it edits."""
        return self.check(tool, command, tuple(paths))[0]

    def check(
        self, tool: str, command: str, paths: Sequence[str]
    ) -> tuple[Verdict, tuple[str, ...]]:
        """As `judge`, with a warning if some rules could not be checked.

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
    ) -> Iterator[Verdict]:
        where = (rules, self.cwd, self.home, self.root)
        if command:
            yield judge_command(command, *where, variables=self.variables, deadline=deadline)
        for path in paths:
            yield judge_edit(path, *where, deadline=deadline)
        if tool:
            yield judge_tool(tool, rules)


def _rank(verdict: Verdict) -> int:
    return _STRENGTHS.index(verdict.verdict)


def _also_in(rules: RuleSet, folder: str, moved: str) -> RuleSet:
    """Make what is said of the files in an agent's folder hold where it was moved to."""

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
