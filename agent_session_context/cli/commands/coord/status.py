import typer

from agent_session_context.cli import options, output
from agent_session_context.cli.commands.coord.session import Session
from agent_session_context.features.coord.identity import identify
from agent_session_context.features.coord.status import take_status
from agent_session_context.features.coord.view import View
from agent_session_context.model.errors import AgentContextError
from agent_session_context.render import json


def status(
    ctx: typer.Context, session: Session = None, output_format: options.DataFormat = "text"
) -> None:
    """Show who is live here, doing what and holding what."""
    env = options.environment(ctx)
    try:
        caller = identify(env, session)
    except AgentContextError as error:
        output.warn([str(error)])
        caller = None
    found = take_status(env, caller)
    if output_format == "json":
        output.write(json.document(found))
    else:
        uids = [live.uid for live in found.sessions]
        uids += [finding.author for finding in found.findings]
        uids += [task.author for task in found.tasks]
        output.write(View(output.page(), env.now(), uids).status(found))
    output.finish(found.warnings, partial=found.partial)
