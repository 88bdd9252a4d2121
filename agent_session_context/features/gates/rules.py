"""Rules and verdicts. The hook loads these, so they are named tuples and not dataclasses."""

from collections.abc import Collection
from typing import Literal, NamedTuple

Action = Literal["warn", "ask", "deny"]
Origin = Literal["shipped", "user", "project"]

STRONGEST_FIRST: tuple[Action, ...] = ("deny", "ask", "warn")
# What `unless` can ask about the repository that a command acts on.
THROWAWAY, MERGED = "throwaway", "merged"


class Match(NamedTuple):
    """One way to trigger a rule: every field that is set must hold, through any of its entries."""

    program: tuple[str, ...] = ()
    subcommand: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    sql: tuple[str, ...] = ()
    unless_flags: tuple[str, ...] = ()
    unless_args: tuple[str, ...] = ()
    unless_sql: tuple[str, ...] = ()
    removes: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    deletes: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()

    def conditions(self) -> dict[str, tuple[str, ...]]:
        """Return the fields that are set, by name."""
        return {key: entries for key, entries in self._asdict().items() if entries}


class Rule(NamedTuple):
    """What to stop, why, and what to do instead. `source` cites where the rule was stated."""

    id: str
    action: Action
    reason: str
    instead: str
    matches: tuple[Match, ...]
    source: str | None = None
    enabled: bool = True
    origin: Origin = "user"


class RuleSet(NamedTuple):
    """Every loaded rule, switched on or not, and what was wrong with the rule files."""

    rules: tuple[Rule, ...]
    warnings: tuple[str, ...] = ()
    config_dir: str | None = None

    def enabling(self, names: Collection[str]) -> "RuleSet":
        """Return the set with these rules switched on. An unknown name becomes a warning."""
        known = {rule.id for rule in self.rules}
        unknown = [f"there is no gate {name!r} to switch on" for name in names if name not in known]
        rules = (rule._replace(enabled=True) if rule.id in names else rule for rule in self.rules)
        return RuleSet(tuple(rules), (*self.warnings, *unknown), self.config_dir)

    def without_repository(self) -> "RuleSet":
        """Return the set with only the shipped rules and the user's."""
        return self._replace(rules=tuple(rule for rule in self.rules if rule.origin != "project"))


class RuleVerdict(NamedTuple):
    """The answer for one call. `rule` is None exactly when the verdict is `allow`.

    `unparsed` is true when the text could not be read as shell and merely holds the rule's words.
    """

    verdict: Literal["allow", "warn", "ask", "deny"]
    rule: Rule | None = None
    unparsed: bool = False


ALLOW = RuleVerdict("allow")
