"""Unwraps the commands and shell text that another command runs, as `sudo` and `bash -c` do."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from agent_session_context.shell import paths
from agent_session_context.shell.command import (
    MAX_BYTES,
    STANDARD_INPUT,
    Command,
    Script,
    Unparsable,
    all_options,
    is_option,
    leading_options,
    program_name,
)
from agent_session_context.text.lazy_regex import lazy_regex

# Commands that have a wrapper among their subcommands, and their options that take a value.
_GROUPS = {
    "docker": "-H --host -c --context --config",
    "docker compose": "-f --file -p --project-name --profile --env-file --project-directory",
    "docker container": "",
    "git": "-C -c",
    "git submodule": "",
    "uv": "--directory --project",
    **dict.fromkeys(("npm", "poetry", "pipenv", "pipx", "pdm", "bundle"), ""),
    **dict.fromkeys(("conda", "micromamba", "direnv", "aws-vault"), ""),
}

_ALIASES = {
    "podman": "docker",
    "docker-compose": "docker compose",
    "gtimeout": "timeout",
    "mamba": "conda",
}

_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=")
_PYTHON = lazy_regex(r"python[\d.]*")
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "source", "."}

_FIND_ACTIONS = {"-exec", "-execdir", "-ok", "-okdir"}
_FIND_NON_FILTERS = {"-delete", "-depth", "-mindepth", "-maxdepth", "-xdev", "-print", "-print0"}
_MAX_FOUND = 64


class _Wrapper(NamedTuple):
    """How to find the wrapped command. Options are separated by spaces."""

    valued: str = ""  # options that take a value
    own_operands: int = 0  # such as a duration, a host or a container
    chdir: str = ""  # options whose value is the command's folder
    script: str = ""  # options whose value is shell text
    inert: str = ""  # options with which nothing is run
    joins: bool = False  # the remaining words are joined and given to a shell
    remote: bool = False  # the command runs in a folder that we cannot know


_CONTAINER = _Wrapper(
    "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network --net "
    "--entrypoint --platform --mount -l --label -m --memory --cpus -h --hostname --add-host "
    "--link --pull --index --cap-add --gpus",
    own_operands=1,
    remote=True,
)
_UV = _Wrapper(
    "-p --python --with --from --project --package --extra --group --env-file", chdir="--directory"
)
_NPX = _Wrapper("-p --package -w --workspace", script="-c --call")
_CONDA = _Wrapper("-n --name -p --prefix", chdir="--cwd")

_WRAPPERS = {
    "sudo": _Wrapper(
        "-u --user -g --group -h --host -p --prompt -C -R -r -t -T -U",
        chdir="-D --chdir",
        inert="-l --list -e --edit",
    ),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u --unset -P", chdir="-C --chdir", script="-S --split-string"),
    "timeout": _Wrapper("-s --signal -k --kill-after", own_operands=1),
    "time": _Wrapper("-f --format -o --output"),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c --class -n --classdata"),
    "stdbuf": _Wrapper("-i -o -e"),
    "taskset": _Wrapper(own_operands=1),
    "flock": _Wrapper("-w --timeout -E", own_operands=1, script="-c --command"),
    "script": _Wrapper("-T -I -O -B", own_operands=1, script="-c --command"),
    "chroot": _Wrapper(own_operands=1, remote=True),
    "command": _Wrapper(inert="-v -V"),
    "exec": _Wrapper("-a"),
    "eval": _Wrapper(joins=True),
    "watch": _Wrapper("-n --interval", joins=True),
    "sshpass": _Wrapper("-p -f -d"),
    "ssh": _Wrapper(
        "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
        own_operands=1,
        joins=True,
        remote=True,
    ),
    "xargs": _Wrapper("-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s"),
    "git submodule foreach": _Wrapper(joins=True, remote=True),
    "python": _Wrapper("-W -X", inert="-c"),
    "npx": _NPX,
    "bunx": _NPX,
    "npm exec": _NPX,
    "pnpm": _Wrapper("--filter -F", chdir="-C --dir"),
    "yarn": _Wrapper(chdir="--cwd"),
    "uv run": _UV,
    "uvx": _UV,
    "conda run": _CONDA,
    "micromamba run": _CONDA,
    "direnv exec": _Wrapper(own_operands=1),
    "aws-vault exec": _Wrapper("-d --duration --region", own_operands=1),
    "dotenv": _Wrapper("-e -f -v"),
    **dict.fromkeys(("docker exec", "docker run", "docker container exec"), _CONTAINER),
    **dict.fromkeys(("docker compose exec", "docker compose run"), _CONTAINER),
    **dict.fromkeys(("poetry run", "pipenv run", "pipx run", "pdm run", "bundle exec"), _Wrapper()),
    **dict.fromkeys(("nohup", "setsid", "builtin", "busybox", "caffeinate"), _Wrapper()),
    **dict.fromkeys(("dlx", "microk8s", "k3s"), _Wrapper()),
    # After `time`, and on a line that the grammar joined to the one before, keywords are words.
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "while", "until", "do"), _Wrapper()),
}


class Find(NamedTuple):
    """Words that stand for the selected paths, and the words of each command run on them."""

    found: list[str]
    actions: list[list[str]]


def command_from(words: Sequence[str], cwd: str, stdin: str) -> Command:
    """Make a command of words, dropping the assignments before the program."""
    program, *args = list(dropwhile(_ASSIGNMENT.match, words)) or [""]
    return Command(program_name(program), tuple(args), cwd, stdin)


def run_by(command: Command, roots: paths.Roots) -> Iterator[Command | Script]:
    """Yield what the command starts, one level down."""
    program, args, cwd, stdin, *_ = command
    if program in _SHELLS:
        yield from _run_by_shell(command)
    elif program == "find":
        yield from (command_from(action, cwd, "") for action in read_find(args).actions)
    elif program in ("su", "runuser"):
        script = all_options(args, ("-c", "--command")).first_of("-c", "--command")
        yield Script(script, cwd, stdin) if script else Script(stdin, cwd)
    elif program == "trap" and args:
        yield Script(args[0], paths.UNKNOWN)
    elif program in ("kubectl", "oc") and "--" in args:
        yield command_from(args[args.index("--") + 1 :], paths.UNKNOWN, stdin)
    else:
        name, args = _wrapper_name(command)
        if name in _WRAPPERS:
            yield from _run_by_wrapper(_WRAPPERS[name], command._replace(args=args), roots)


def read_find(args: Sequence[str]) -> Find:
    """Read the arguments of `find`. Its `-delete` is given as the equivalent `rm`."""
    args = list(dropwhile(lambda arg: arg in ("-H", "-L", "-P"), args))
    starts = list(takewhile(lambda arg: not is_option(arg) and arg not in ("(", "!"), args))
    tests = []
    actions = []
    remaining = iter(args[len(starts) :])
    for word in remaining:
        if word in _FIND_ACTIONS:
            actions.append(list(takewhile(lambda arg: arg not in (";", "+"), remaining)))
        else:
            tests.append(word)
    if "-delete" in tests:
        actions.append(["rm", "-r", "{}"])
    found = _selected(starts[:_MAX_FOUND] or ["."], tests)
    return Find(found, [_fill(action, found) for action in actions])


def _wrapper_name(command: Command) -> tuple[str, tuple[str, ...]]:
    """Return a name such as `docker compose exec`, and the arguments after it."""
    name = "python" if _PYTHON.fullmatch(command.program) else command.program
    name, args = _ALIASES.get(name, name), command.args
    while name in _GROUPS:
        subcommand, *rest = leading_options(args, _GROUPS[name].split()).operands or [""]
        name, args = f"{name} {subcommand}", tuple(rest)
    return name, args


def _run_by_wrapper(
    wrapper: _Wrapper, command: Command, roots: paths.Roots
) -> Iterator[Command | Script]:
    valued = f"{wrapper.valued} {wrapper.chdir} {wrapper.script}".split()
    options = leading_options(command.args, valued)
    words = options.operands
    if wrapper.own_operands:
        later = leading_options(words[wrapper.own_operands :], valued)
        options.values.update(later.values)
        words = later.operands
    if options.first_of(*wrapper.inert.split()) is not None:
        return
    folder = paths.UNKNOWN if wrapper.remote else options.first_of(*wrapper.chdir.split())
    cwd = paths.resolve(folder, command.cwd, roots) if folder else command.cwd
    if script := options.first_of(*wrapper.script.split()):
        yield Script(" ".join([script, *words]), cwd, command.stdin)
    elif wrapper.joins:
        yield Script(" ".join(words), cwd, command.stdin) if words else Script(command.stdin, cwd)
    elif command.program == "xargs":
        yield from _run_by_xargs(words, options.first_of("-I", "-J"), command)
    elif words:
        yield command_from(words, cwd, command.stdin)


def _run_by_xargs(words: list[str], slot: str | None, command: Command) -> Iterator[Command]:
    if not slot:
        yield command_from(words + (command.stdin.split() or [paths.UNKNOWN]), command.cwd, "")
        return
    for line in command.stdin.splitlines() or [paths.UNKNOWN]:
        if len(line) * sum(word.count(slot) for word in words) > MAX_BYTES:
            raise Unparsable
        yield command_from([word.replace(slot, line) for word in words], command.cwd, "")


def _run_by_shell(command: Command) -> Iterator[Command | Script]:
    args = ["-o" if arg == "+o" else arg for arg in command.args]
    options = leading_options(args, ("-o", "-O", "--rcfile", "--init-file"))
    first = options.operands[0] if options.operands else "-"
    if "-n" in options.values:
        return
    if "-c" in options.values:
        yield Script(first, command.cwd, command.stdin)
    elif "-s" in options.values or first in ("-", STANDARD_INPUT):
        yield Script(command.stdin, command.cwd)
    else:
        yield command_from(options.operands, command.cwd, command.stdin)


def _selected(starts: list[str], tests: list[str]) -> list[str]:
    filters = [test for test in tests if test not in _FIND_NON_FILTERS and not test.isdigit()]
    match [test for test in filters if test not in ("-type", "f", "d", "-prune")]:
        case [] if "d" not in filters:
            return starts
        case ["-name", name]:
            return [posixpath.join(start, name) for start in starts]
    return [posixpath.join(start, paths.UNKNOWN) for start in starts]


def _fill(action: list[str], found: list[str]) -> list[str]:
    return [path for word in action for path in (found if word == "{}" else [word])]
