"""Classifies a command by its words: a test, build or lint, a run of the project, or read-only.

No list of runners is complete, so the name of the task counts under any program: `mise run test`,
`make wheel` and `./ci.sh` are checks. `extract.outcomes` finds more by their output and use.
"""

import posixpath
from functools import lru_cache
from typing import NamedTuple, TypeVar

from agent_session_context.model.messages import Call
from agent_session_context.model.steps import CommandKind, PairedCall
from agent_session_context.shell.command import Command, is_option, leading_options
from agent_session_context.shell.splitter import split
from agent_session_context.text.lazy_regex import lazy_regex

_V = TypeVar("_V")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _by_word(words_by_value: dict[_V, str]) -> dict[str, _V]:
    return {word: value for value, words in words_by_value.items() for word in words.split()}


_TOOLS: dict[str, CommandKind] = _by_word(
    {
        "test": "pytest py.test unittest jest vitest mocha ava rspec phpunit pest ctest bats "
        "gotestsum ginkgo",
        "typecheck": "mypy pyright basedpyright ty tsc vue-tsc svelte-check tsgo",
        "lint": "ruff flake8 pylint eslint oxlint biome stylelint rubocop shellcheck staticcheck "
        "golangci-lint swiftlint ktlint phpstan actionlint markdownlint yamllint pre-commit",
        "format": "black isort prettier gofmt goimports rustfmt clang-format shfmt",
        "build": "cmake ninja webpack xcodebuild msbuild",
        "check": "tox nox",
        "run": "uvicorn gunicorn",
    }
)
# Of several words in a task's name, that of the earliest kind counts.
_TASKS: dict[str, CommandKind] = _by_word(
    {
        "run": "start dev serve server runserver watch up",
        "test": "test tests spec specs e2e nextest coverage",
        "typecheck": "typecheck types type",
        "lint": "lint clippy vet analyze validate",
        "format": "fmt format",
        "build": "build compile package assemble wheel sdist dist",
        "check": "check checks ci verify precommit",
    }
)
_WHOLE = frozenset(("all", "ci", "full", "fix", "run", "local"))
"""Words in a task's name that do not narrow it."""
_BEFORE_A_TASK = frozenset(("run", "run-script", "task", "exec", "x", "dlx", "clean", "compose"))
_RUNNERS = _set(
    "make just task mise rake npm pnpm yarn bun deno turbo nx poe composer gradle gradlew mvn mvnw "
    "tox nox pre-commit"
)
_INTERPRETERS = frozenset(("node", "bun", "deno", "tsx", "ts-node", "ruby", "php", "perl", "pwsh"))
_ECOSYSTEMS = _by_word(
    {
        "javascript": "npm pnpm yarn bun deno node turbo nx jest vitest mocha ava playwright tsc "
        "eslint biome prettier webpack vite",
        "python": "pytest py.test unittest tox nox poe mypy pyright ruff flake8 pylint black "
        "manage.py",
        "go": "go gofmt golangci-lint gotestsum staticcheck",
        "rust": "cargo rustfmt",
        "ruby": "rake rails rspec rubocop",
        "jvm": "gradle gradlew mvn mvnw sbt",
        "container": "docker podman",
    }
)

SEARCHES = frozenset(("grep", "egrep", "fgrep", "rg", "ag", "pgrep"))
_LOOKS = SEARCHES | _set(
    "ls tree cat head tail less wc find fd which type command test [ [[ stat file diff cmp pwd "
    "echo printf sort uniq nl cut tr awk sed jq yq column tee du df ps date basename dirname "
    "realpath readlink printenv true : export unset read source ."
)
_GIT_LOOKS = _set(
    "status log diff show grep blame ls-files ls-tree ls-remote rev-parse rev-list merge-base "
    "cat-file describe shortlog reflog show-ref for-each-ref check-ignore"
)
# What these are given and what they print is about something else, such as a file named `build`.
_NO_CHECKS = _set(
    "git gh glab curl wget mkdir rmdir rm cp mv ln touch chmod chown tar zip unzip rsync scp open "
    "code vim kill pkill pip pip3 brew apt apt-get tmux screen kubectl journalctl psql mysql "
    "sqlite3 createdb dropdb python python3 man exit sleep"
)
_VIEWS = _set(
    "log logs show view status list ls get cat read capture output tail info help version search "
    "diff wait install add init config linters where which whoami current"
)
_CHECKS_NOTHING = _set(
    "--help -h --version --collect-only --co --dry-run --list -list --listTests --no-run"
)
_CHANGES_FILES = lazy_regex(r"-(?:delete|exec(?:dir)?|-in-place.*|[nErsz]*i(?:\..*|[nErsz]*))")

COSMETIC_FLAGS = frozenset(("-q", "-qq", "-v", "-vv", "-x", "-s", "--quiet", "--verbose"))
_FILTERS = _set(
    "-k -m -t -g -p -F -run -skip --grep --filter --package --workspace --project --test --tests "
    "--ignore --exclude --deselect --testPathPattern --testNamePattern --test-name-pattern"
)
_FILTER_FLAGS = frozenset(("--lf", "--last-failed", "-short", "--lib", "--changed", "-o"))
_OTHER_VALUED = _set(
    "-C -c -f -j -n -tags -timeout -count --cwd --dir --prefix --config --reporter --timeout --tb "
    "--features --manifest-path --maxfail --workers"
)
_SCRIPT = lazy_regex(r".+\.(?:sh|bash|py|[cm]?[jt]s|rb|php|pl|ps1)")
_NAME_WORDS = lazy_regex(r"e2e|[A-Z]?[a-z]+|[A-Z]+")


class Purpose(NamedTuple):
    """What a command is for, and how much of the project it takes in."""

    kind: CommandKind | None = None
    task: str = ""
    """The subcommand, task or script that the program is asked for."""
    targets: frozenset[str] = frozenset()
    """The files, folders or names that it is limited to."""
    filters: frozenset[str] = frozenset()
    """Whatever else narrows it: the `Foo` of `-run Foo`, the `unit` of `test:unit`."""
    is_runner: bool = False
    """Whether the project defines what it does, as for a task or a script."""
    may_check: bool = False
    """False where a test summary in its output would be another run's, as for `gh run view`."""
    ecosystem: str | None = None


def only_looks(command: Command) -> bool:
    """Whether it changes nothing, so that a failure is often just the answer "no"."""
    program, args = command.program, command.args
    if any(not output.startswith("/dev/") for output in command.outputs):
        return False
    if program == "git":
        return not _GIT_LOOKS.isdisjoint(leading_options(args, ("-C", "-c")).operands[:1])
    if program in ("sed", "find"):
        return not any(map(_CHANGES_FILES.fullmatch, args))
    return program in _LOOKS and not (program == "tee" and args)


def is_lookup(call: Call | PairedCall) -> bool:
    """Whether a whole call only reads or searches the machine's files, or asks for help."""
    if call.command:
        commands = (segment.command for segment in split(call.command))
        return all(only_looks(command) or "--help" in command.args for command in commands)
    return call.tool_class in ("file_read", "file_search")


def essential_words(command: Command) -> tuple[str, ...]:
    """Its words, less the flags that only change how a run is reported or when it stops."""
    return command.program, *(arg for arg in command.args if arg not in COSMETIC_FLAGS)


@lru_cache(maxsize=1024)
def purpose_of(words: tuple[str, ...]) -> Purpose:
    """What the command with these words is for."""
    program, *args = words
    if program in _LOOKS or program in _NO_CHECKS or not _CHECKS_NOTHING.isdisjoint(args):
        return Purpose()
    operands, filters = _operands_and_filters(args)
    is_runner = program in _RUNNERS or bool(_SCRIPT.fullmatch(program))
    skipped = 0
    while operands[skipped:] and operands[skipped] in _BEFORE_A_TASK:
        skipped += 1
    before, task, rest = (
        operands[:skipped],
        "".join(operands[skipped:][:1]),
        operands[skipped + 1 :],
    )
    if task in _VIEWS or (task == "ci" and program in ("npm", "pnpm", "bun") and not before):
        return Purpose(task=task)
    kind, qualifiers = _kind_of_program(program, args)
    if kind:
        kind = "format" if task in ("format", "fmt") else kind
        task, rest = "", rest if task in _TASKS else operands[skipped:]
    elif task in _TOOLS and is_runner:  # `pnpm exec vitest` is that tool, whoever starts it
        tool = purpose_of((task, *args[args.index(task) + 1 :]))
        return tool._replace(filters=tool.filters | filters)
    elif program in _INTERPRETERS and _SCRIPT.fullmatch(task):
        is_runner = True
        kind, qualifiers = _kind_of_program(posixpath.basename(task), rest)
    elif "run" in before and program in ("go", "cargo", "dotnet", "swift", "flutter", "flask"):
        kind = "run"
    elif program != "docker" or "run" not in before:
        is_runner = is_runner or "run" in before
        kind, qualifiers = _kind_of_task(program, task)
        if qualifiers and _SCRIPT.fullmatch(program):  # its arguments may be anything
            kind = None
    targets = frozenset(filter(None, map(_target, rest)))
    return Purpose(
        kind, task, targets, filters | qualifiers, is_runner, True, _ECOSYSTEMS.get(program)
    )


def only_reports(words: tuple[str, ...]) -> bool:
    """Whether a subcommand at any depth is one such as `status` or `list`."""
    return not _VIEWS.isdisjoint(words[1:])


def task_words(words: tuple[str, ...]) -> list[str]:
    """The arguments that say what is to be done, without options and what it is done to."""
    purpose, (operands, _) = purpose_of(words), _operands_and_filters(list(words[1:]))
    if purpose.task in operands:
        return operands[: operands.index(purpose.task) + 1]
    return [word for word in operands if _target(word) not in (*purpose.targets, "")]


def _operands_and_filters(args: list[str]) -> tuple[list[str], frozenset[str]]:
    operands: list[str] = []
    filters: set[str] = set()
    remaining = iter(args)
    for arg in remaining:
        name, equals, value = arg.partition("=")
        if name in _FILTERS:
            filters.add(value if equals else next(remaining, ""))
        elif arg in _FILTER_FLAGS or arg.startswith("-k"):
            filters.add(arg)
        elif arg in _OTHER_VALUED:
            next(remaining, None)
        elif arg == "workspace" and not operands:
            filters.add(next(remaining, ""))
        elif not (is_option(arg) or equals or arg[:1] == "+" or arg.isdigit()):
            operands.append(arg)
    return operands, frozenset(filters)


def _kind_of_program(program: str, args: list[str]) -> tuple[CommandKind | None, frozenset[str]]:
    """A tool is known by its name, and a script if its name says nothing but what it checks."""
    if program == "tsc" and "--noEmit" not in args:
        return "build", frozenset()
    if program in _TOOLS or (program == "node" and "--test" in args):
        return _TOOLS.get(program, "test"), frozenset()
    stem = program.rpartition(".")[0] if _SCRIPT.fullmatch(program) else program
    kind, qualifiers = _kind_of_name(stem)
    is_plain = qualifiers <= {"unit", "integration", "smoke"} or stem.startswith("test_")
    return (kind, qualifiers) if kind and kind != "run" and is_plain else (None, frozenset())


def _kind_of_task(program: str, task: str) -> tuple[CommandKind | None, frozenset[str]]:
    if program == "make" and task in ("", "all"):
        return "build", frozenset()
    if program == "cargo" and task == "check":
        return "typecheck", frozenset()
    if "/" in task.lstrip("/") or "$" in task or _SCRIPT.fullmatch(task):
        return None, frozenset()
    return _kind_of_name(task)


def _kind_of_name(name: str) -> tuple[CommandKind | None, frozenset[str]]:
    """The kind that a name such as `test:unit` starts or ends with, and its other words."""
    words = [word.lower() for word in _NAME_WORDS.findall(name)]
    if _TASKS.keys().isdisjoint([*words[:1], *words[-1:]]):
        return None, frozenset()
    kind = next(kind for word, kind in _TASKS.items() if word in words)
    narrowing = (word for word in words if word == "e2e" or word not in _TASKS)
    return kind, frozenset(narrowing) - _WHOLE


def _target(operand: str) -> str:
    """`./pkg/...` is `pkg`, and the whole project is nothing."""
    path = posixpath.normpath(operand.removesuffix("..."))
    return "" if path == "." else path
