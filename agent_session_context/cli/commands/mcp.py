import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.integrations.mcp import MISSING_EXTRA, ToolSet
from agent_session_context.model.errors import ConfigurationError


def command(
    ctx: typer.Context,
    tools: Annotated[
        ToolSet, typer.Option(help="core offers only the main tools, for less of the context.")
    ] = "all",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Offer no tool that changes memory or the board.")
    ] = False,
    http: Annotated[
        str | None,
        typer.Option(metavar="[HOST:]PORT", help="Serve Streamable HTTP, by default on loopback."),
    ] = None,
    projects: Annotated[
        list[Path] | None,
        typer.Option(
            "--project",
            metavar="DIR",
            help="With --http: a project to serve, in place of this one. Repeatable.",
        ),
    ] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="With --http: the bearer token. Left out, it is AGENT_CONTEXT_MCP_TOKEN, "
            "or else one that is made for you.",
        ),
    ] = None,
    hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host",
            metavar="NAME",
            help="With --http: another name that clients use, such as a proxy's. Repeatable.",
        ),
    ] = None,
) -> None:
    """Serve the sessions to an MCP client, over stdio or HTTP. `install` has the agent run this.

    Every answer is masked, and a long one comes in pages. It needs the `mcp` extra.
    """
    if http is None and (projects or token_file or hosts):
        raise typer.BadParameter("--project, --token-file and --allow-host need --http")
    try:
        from agent_session_context.integrations.mcp.server import Server
    except ImportError as error:
        if not (error.name or "").startswith("mcp"):
            raise
        raise ConfigurationError(MISSING_EXTRA) from None
    env = options.environment(ctx)
    if http is None:
        if sys.stdin.isatty():
            output.note("waiting for an MCP client on stdin; Ctrl-D ends it")
        _let_interrupt_kill()
        Server(env, tools, read_only=read_only).run()
        return

    from agent_session_context.integrations.mcp.access import Address, load_token
    from agent_session_context.integrations.mcp.http import http_server, url_of
    from agent_session_context.integrations.mcp.remote import ServedProjects

    with options.blamed_on(ctx, None):
        address, served = Address.parse(http), ServedProjects(env, projects or ())
        names = address.names(hosts or ())
    token = load_token(env, token_file, output.note)
    server = Server(served.env, tools, read_only=read_only, served=served)
    with address.listen() as listener:
        if not address.is_loopback:
            output.warn(["the token and the answers cross the network in clear; use TLS or SSH"])
        output.note(f"serving {', '.join(served.by_name)} at {url_of(address.host, listener)}")
        _let_interrupt_kill()
        http_server(server, token, names).run([listener])


def _let_interrupt_kill() -> None:
    """Python's own handler would wait for the threads that read or work. A kill loses nothing."""
    handler = signal.getsignal(signal.SIGTERM)  # the demo has one, which removes its folder
    signal.signal(signal.SIGINT, handler if callable(handler) else signal.SIG_DFL)
