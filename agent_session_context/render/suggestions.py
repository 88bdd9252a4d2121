"""The commands that we suggest for reading on. Each prints no more than an agent's shell takes."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agent_session_context.render.text.page import Page
from agent_session_context.system.environment import Environment
from agent_session_context.text.escaping import markdown_code, printable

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

    def line(self, *arguments: object) -> str:
        """The command with these arguments, to paste into a shell."""
        least = _LEAST_FOR_JSON if "json" in self.options else _LEAST_BUDGET
        budget = max(least, min(self.budget or SHELL_BUDGET, SHELL_BUDGET))
        words = [self.command, self.session, *arguments, *self.options, "--budget", budget]
        return shlex.join(["agent-session-context", *self._stores(), *map(str, words)])

    def _stores(self) -> list[str]:
        env = self.env
        if env is not None and env.cli_options:
            return list(env.cli_options)
        if env is None or [home.path for home in env.homes] == [env.user_home]:
            return []
        return [word for home in env.homes for word in ("--home", str(home.path))]


def options_for(format: str, **flags: bool) -> tuple[str, ...]:
    """The options that ask for this format, and the flags that are set."""
    given = [f"--{name.replace('_', '-')}" for name, is_set in flags.items() if is_set]
    return tuple(given) if format == "text" else (*given, "--format", format)


def notes_as_text(notes: Iterable[str], page: Page) -> Iterator[str]:
    """Notes of the form `remark: command`. The command is never wrapped, so it can be copied."""
    for remark, _, command in (note.partition(": ") for note in notes):
        line = printable(command).replace("\n", "\\n")
        yield from ("", page.paint(f"{remark}:", "dim"), f"  {line}")


def notes_as_markdown(notes: Iterable[str]) -> Iterator[str]:
    """Notes of the form `remark: command`."""
    for remark, _, command in (note.partition(": ") for note in notes):
        yield from ("", f"{remark}: {markdown_code(command)}")
