"""The command's entry point."""

import atexit
import gc
import os
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
_INTERRUPTED = 130


def main() -> None:
    """Run the command line, and exit with its code."""
    # Importing and reading make many lasting objects, which the default would scan over and over.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    if sys.stderr is None:  # it is closed, and `print` would send warnings to stdout in its place
        sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    code = 1  # Python's own, after a traceback
    atexit.register(lambda: _leave(code))  # registered first, so it runs last
    try:
        code = _run(sys.argv[1:])
    except KeyboardInterrupt:  # once typer is imported, it handles Ctrl-C itself
        code = _INTERRUPTED
    sys.exit(code)


def _leave(code: int) -> None:
    """Exit without freeing memory that is about to go anyway: a fifteenth of a hook's time."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(code)


def _run(arguments: list[str]) -> int:
    if _is_hook_call(arguments):
        # Typer is slow to import, and exits 2 on a usage error, which would block the agent.
        from agent_session_context.integrations.hooks.entry import run_hook

        return run_hook(arguments)

    from agent_session_context.cli.app import run

    return run(arguments)


def _is_hook_call(arguments: list[str]) -> bool:
    if "--help" in arguments or "-h" in arguments:
        return False
    for previous, word in zip(["", *arguments], arguments, strict=False):
        if previous != "--home" and not word.startswith("-"):
            return word == "hook"
    return False


if __name__ == "__main__":
    main()
