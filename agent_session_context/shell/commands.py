"""What a shell command is for: to test, build, lint or run a project, or only to look around."""

import re
from typing import Literal

CommandKind = Literal["test", "build", "lint", "run"]

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*+\""""
_TOKEN = re.compile(rf"&&|\|\||[;|\n]|(?:{_QUOTED}|\\.|&(?!&)|[^\s;|&])++", re.DOTALL)
_SEPARATORS = frozenset(("&&", "||", ";", "|", "\n"))
_REDIRECTION = re.compile(r"[\d&]?>")
_SETS_ERREXIT = re.compile(r"set (?:-\w*e|.*errexit)")
_LAUNCHERS = re.compile(
    r"(?:(?:\w+=\S*|env|time|sudo|nice|timeout \S+|npx|bunx|uvx|(?:\S*/)?python[\d.]* -m"
    r"|(?:uv|poetry|pdm|pipenv|hatch) run|(?:bundle|pnpm|npm) exec) )*"
)
_TASK = (
    r"(?:(?:npm|pnpm|yarn|bun|deno|composer)(?: run| task)?|make|just|task|rake|cargo|go|dotnet"
    r"|swift|mix|zig|bazel|sbt|stack|cabal|flutter|dart|mvnw?|gradlew?)(?: -\S+| clean)*"
)
_PATTERNS: dict[CommandKind, str] = {
    "test": rf"{_TASK} (?:tests?|spec|verify|nextest|e2e)|(?:make|just|gradlew?) check|pytest"
    r"|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|node --test"
    r"|(?:playwright|rails|manage\.py|python[\d.]* manage\.py) test"
    r"|(?:(?:ba)?sh |python[\d.]* |node )?(?:\S*/)?(?:run[-_])?(?:tests?|checks?)"
    r"(?:[-_]\w+)?\.(?:sh|py|js)",
    "lint": rf"{_TASK} (?:lint|fmt|format|clippy|vet|check|type-?check|analyze)|ruff|mypy|pyright"
    r"|flake8|pylint|black|isort|eslint|prettier|biome|rubocop|shellcheck|golangci-lint"
    r"|pre-commit|tsc --noEmit",
    "build": rf"{_TASK} (?:build|compile|package|assemble)|make(?: -\S+)*(?: all|$)|cmake|ninja"
    r"|tsc|webpack|xcodebuild|build|(?:docker(?: compose)?|vite|next|uv|poetry) build",
    "run": rf"{_TASK} (?:start|dev|serve)|(?:cargo|go|dotnet|swift|flutter|flask) run|uvicorn"
    r"|gunicorn|docker[ -]compose up|rails s(?:erver)?|(?:python[\d.]* )?manage\.py runserver",
}
_KINDS = {kind: re.compile(rf"(?:{pattern})(?![\w.])") for kind, pattern in _PATTERNS.items()}
_LOOKS = re.compile(
    r"(?:ls|cat|head|tail|wc|find|fd|[ef]?grep|rg|which|type|test|\[|stat|file|diff|cmp|pwd|echo"
    r"|pgrep|sort|nl|sed -n|command -v|git (?:status|log|diff|show|grep))(?: |$)"
)


def steps(command: str) -> list[str]:
    """The simple commands in a line, without `cd`, redirections, launchers and programs' folders.

    `cd api && CI=1 uv run pytest -x 2>&1` has the one step `pytest -x`. The body of a
    here-document is data, and is left out.
    """
    return [step for step, _ in _split(command) if step]


def unreported_steps(command: str) -> list[str]:
    """The steps that can fail though the line succeeds, such as `pytest` in `pytest | tail`."""
    found = [(step, joint) for step, joint in _split(command) if step]
    stops_at_failure = any(_SETS_ERREXIT.match(step) for step, _ in found)
    pipes_fail = any(step.startswith("set ") and "pipefail" in step for step, _ in found)
    unreported: list[str] = []
    pending: list[str] = []
    for step, joint in found[:-1]:
        pending.append(step)
        if joint == "|" and not pipes_fail:
            unreported.append(pending.pop())
        elif joint == "||" or (joint in (";", "\n") and not stops_at_failure):
            unreported += pending
            pending = []
    return unreported


def command_kind(command: str) -> CommandKind | None:
    """What the line is for. Of several steps, a test counts first, then a lint, then a build."""
    found = steps(command)
    return next((kind for kind, known in _KINDS.items() if any(map(known.match, found))), None)


def only_looks(command: str) -> bool:
    """Whether every step is a search or a listing, for which a failure is often just "no"."""
    return all(map(_LOOKS.match, steps(command)))


def _split(command: str) -> list[tuple[str, str]]:
    """Each step, or "" for none, with the separator that follows it."""
    groups: list[list[str]] = [[]]
    joints = []
    tokens = iter(_TOKEN.findall(command.replace("\\\n", " ")))
    for token in tokens:
        if token == "\n" and any(word.startswith("<<") for word in groups[-1]):
            break
        if token in _SEPARATORS:
            groups.append([])
            joints.append(token)
        elif not _REDIRECTION.match(token):
            groups[-1].append(token)
        elif token.endswith(">"):
            next(tokens, None)
    found = (_bare(words) if words and words[0] != "cd" else "" for words in groups)
    return list(zip(found, [*joints, ""], strict=True))


def _bare(words: list[str]) -> str:
    program, space, arguments = _LAUNCHERS.sub("", " ".join(words), count=1).partition(" ")
    return program.rpartition("/")[2] + space + arguments
