"""Archives a session when it ends."""

import subprocess
import sys
from contextlib import suppress

from agent_session_context.integrations.hooks.protocol import HookEvent

# Claude Code kills the hook after about 1.5 s, and a large session takes longer to copy. So
# `archive_sessions` is called through the command line, in a process of its own.
_WAIT_SECONDS = 0.6


def handle(event: HookEvent, room: int) -> None:
    """Start `archive` in a process that may outlast the hook, and give it a moment to finish."""
    if not (name := event.session_name):
        return
    program = [sys.executable, "-P", "-m", "agent_session_context"]
    archiver = subprocess.Popen(
        [*program, "archive", "add", "--agent", event.agent, "--", name],
        env=event.variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with suppress(subprocess.TimeoutExpired):
        archiver.wait(_WAIT_SECONDS)
