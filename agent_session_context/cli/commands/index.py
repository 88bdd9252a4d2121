from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.search import view
from agent_session_context.features.search.api import build_index


def command(
    ctx: typer.Context,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Start from nothing.")] = False,
    download_model: Annotated[
        bool,
        typer.Option(
            "--download-model",
            help="First fetch the model for search by meaning (23 MB, from huggingface.co).",
        ),
    ] = False,
    output_format: options.DataFormat = "text",
) -> None:
    """Build the search index ahead of time.

    A search keeps it up to date from then on. It holds no secret, and can be deleted at any time.
    """
    env = options.environment(ctx)
    with output.progress("Indexing") as progress:
        built = build_index(
            rebuild=rebuild, download_model=download_model, progress=progress, env=env
        )
    output.show(built, view.report(built, output.page()), output_format)
    output.finish_with_failures(built.failures, built.warnings)
