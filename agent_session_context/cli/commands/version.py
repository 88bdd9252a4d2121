from agent_session_context.cli import output
from agent_session_context.system.version import VERSION


def command() -> None:
    """Print the version."""
    output.write([VERSION])
