"""The programs that run the rest of their arguments as a command, and their own options."""

from typing import NamedTuple


class Wrapper(NamedTuple):
    """How to find the wrapped command. Options are separated by spaces."""

    valued: str = ""  # options that take a value
    own_operands: int = 0  # such as a duration, a host or a container
    chdir: str = ""  # options whose value is the command's folder
    script: str = ""  # options whose value is shell text
    inert: str = ""  # options with which nothing is run
    joins: bool = False  # the remaining words are joined and given to a shell
    remote: bool = False  # the command runs in a folder that we cannot know


_CONTAINER = Wrapper(
    "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network --net "
    "--entrypoint --platform --mount -l --label -m --memory --cpus -h --hostname --add-host "
    "--link --pull --index --cap-add --gpus",
    own_operands=1,
    remote=True,
)
_UV = Wrapper(
    "-p --python --with --from --project --package --extra --group --env-file", chdir="--directory"
)
_NPX = Wrapper("-p --package -w --workspace", script="-c --call")
_CONDA = Wrapper("-n --name -p --prefix", chdir="--cwd")

WRAPPERS = {
    "sudo": Wrapper(
        "-u --user -g --group -h --host -p --prompt -C -R -r -t -T -U",
        chdir="-D --chdir",
        inert="-l --list -e --edit",
    ),
    "doas": Wrapper("-u -C"),
    "env": Wrapper("-u --unset -P", chdir="-C --chdir", script="-S --split-string"),
    "timeout": Wrapper("-s --signal -k --kill-after", own_operands=1),
    "time": Wrapper("-f --format -o --output"),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c --class -n --classdata"),
    "stdbuf": Wrapper("-i -o -e"),
    "taskset": Wrapper(own_operands=1),
    "flock": Wrapper("-w --timeout -E", own_operands=1, script="-c --command"),
    "script": Wrapper("-T -I -O -B", own_operands=1, script="-c --command"),
    "chroot": Wrapper(own_operands=1, remote=True),
    "command": Wrapper(inert="-v -V"),
    "exec": Wrapper("-a"),
    "eval": Wrapper(joins=True),
    "watch": Wrapper("-n --interval", joins=True),
    "sshpass": Wrapper("-p -f -d"),
    "ssh": Wrapper(
        "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w",
        own_operands=1,
        joins=True,
        remote=True,
    ),
    "xargs": Wrapper("-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s"),
    "git submodule foreach": Wrapper(joins=True, remote=True),
    "python": Wrapper("-W -X", inert="-c"),
    "npx": _NPX,
    "bunx": _NPX,
    "npm exec": _NPX,
    "pnpm": Wrapper("--filter -F", chdir="-C --dir"),
    "yarn": Wrapper(chdir="--cwd"),
    "uv run": _UV,
    "uvx": _UV,
    "conda run": _CONDA,
    "micromamba run": _CONDA,
    "direnv exec": Wrapper(own_operands=1),
    "aws-vault exec": Wrapper("-d --duration --region", own_operands=1),
    "dotenv": Wrapper("-e -f -v"),
    **dict.fromkeys(("docker exec", "docker run", "docker container exec"), _CONTAINER),
    **dict.fromkeys(("docker compose exec", "docker compose run"), _CONTAINER),
    **dict.fromkeys(("poetry run", "pipenv run", "pipx run", "pdm run", "bundle exec"), Wrapper()),
    **dict.fromkeys(("nohup", "setsid", "builtin", "busybox", "caffeinate"), Wrapper()),
    **dict.fromkeys(("dlx", "microk8s", "k3s"), Wrapper()),
    # After `time`, and on a line that the grammar joined to the one before, keywords are words.
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "while", "until", "do"), Wrapper()),
}

# Commands that have a wrapper among their subcommands, and their options that take a value.
GROUPS = {
    "docker": "-H --host -c --context --config",
    "docker compose": "-f --file -p --project-name --profile --env-file --project-directory",
    "docker container": "",
    "git": "-C -c",
    "git submodule": "",
    "uv": "--directory --project",
    **dict.fromkeys(("npm", "poetry", "pipenv", "pipx", "pdm", "bundle"), ""),
    **dict.fromkeys(("conda", "micromamba", "direnv", "aws-vault"), ""),
}

OTHER_NAMES = {
    "podman": "docker",
    "docker-compose": "docker compose",
    "gtimeout": "timeout",
    "mamba": "conda",
}
