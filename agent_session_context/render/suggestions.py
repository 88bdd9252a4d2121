"""The commands that views suggest for reading more, each with a budget for an agent's shell."""

import shlex
from dataclasses import dataclass

from agent_session_context.system.environment import Environment

SHELL_BUDGET = 6000
"""18 kB. Claude Code and Codex each passed on 19 kB of a command's output, and neither 64 kB."""
# A later page has more notes than the first, and must still fit.
_LEAST_BUDGET = 500
_LEAST_FOR_JSON = 1000


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A `prompts` or `inspect` command for one session, in the stores of `env`."""

    command: str
    session: str
    options: tuple[str, ...] = ()
    budget: int | None = None
    """The caller's own, which is kept if it is neither too large nor too small."""
    env: Environment | None = None
    names_homes: bool = True
    """False for output that must hold no paths."""

    def line(self, *arguments: object) -> str:
        """The command with these arguments, to paste into a shell."""
        least = _LEAST_FOR_JSON if "json" in self.options else _LEAST_BUDGET
        budget = max(least, min(self.budget or SHELL_BUDGET, SHELL_BUDGET))
        words = [self.command, self.session, *arguments, *self.options, "--budget", budget]
        return shlex.join(["agent-session-context", *self._stores(), *map(str, words)])

    def _stores(self) -> list[str]:
        env = self.env
        if env is None:
            return []
        if env.cli_options:
            return list(env.cli_options)
        if not self.names_homes or [home.path for home in env.homes] == [env.user_home]:
            return []
        return [word for home in env.homes for word in ("--home", str(home.path))]


def options_for(format: str, **flags: bool) -> tuple[str, ...]:
    """The options that ask for this format, and the flags that are set."""
    given = [f"--{name.replace('_', '-')}" for name, is_set in flags.items() if is_set]
    return tuple(given) if format == "text" else (*given, "--format", format)
