"""Checks that Claude Code would call the provider that a session went to."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agent_session_context.model.session import Session
from agent_session_context.summary.routing import (
    CUSTOM,
    Destination,
    ProviderMismatch,
    RecordedRequest,
    RequestLog,
    beside_store,
    parsed_settings,
    project_folders,
    quoted,
)
from agent_session_context.system.agents import CLAUDE
from agent_session_context.system.environment import Environment
from agent_session_context.text import jsonc
from agent_session_summarizers import Claude, claude_config
from agent_session_summarizers.claude_config import ROUTE_VARIABLES, SERVICES, Route, route_of

_SERVICE_HOST = re.compile(
    r"https://[\w.-]+\.(anthropic\.com|amazonaws\.com|api\.aws|azure\.com|googleapis\.com)\b(?![.@-])"
)
# Which routes give responses with each signature. A gateway can stand before any provider.
_ROUTES_BY_SIGNATURE = {
    "bedrock": {"bedrock", "mantle", "gateway"},
    "vertex": {"vertex", "anthropicGoogleCloud", "gateway"},
    CUSTOM: {CUSTOM, "foundry", "gateway"},
    "anthropic": {CUSTOM, *SERVICES} - {"bedrock", "vertex"},
}


def claude_destination(session: Session, requests: RequestLog, env: Environment) -> Destination:
    """Claude Code has one provider at a time, so this only checks that it is the session's."""
    settings = claude_config.settings_variables(env.variables)
    variables = {**env.variables, **settings}
    route = route_of(variables)
    own_file = claude_config.config_folder(env.variables) / "settings.json"

    then = dict(variables)
    if any(map(env.variable, CLAUDE.markers)):
        then = _without_callers_provider(env, settings, own_file)
    cause = None
    files = [*beside_store(session, "settings.json"), *_project_files(session.project_path)]
    for path, found in _variables_by_file(files, own_file):
        if route_of(then | found) != route_of(then):
            cause = path, ", ".join(sorted(found.keys() & ROUTE_VARIABLES))
        then |= found
    if route_of(then) != route:
        if cause is None:
            raise ProviderMismatch(
                "the Claude Code that runs this command has a provider of its own",
                "run the command in a terminal",
            )
        raise ProviderMismatch(
            f"{cause[0]} chooses a provider, and only your own settings are followed",
            f"check that you trust that file, and copy its {cause[1]} to {own_file}, "
            "or to your shell if nothing there overrides it",
        )

    names = _recorded_names(route)
    if claude_config.signs_in_to_gateway(env.variables):
        names.add("gateway")
    for request in requests:
        _check_request(request, route, names)
    return Destination(Claude.name)


def _without_callers_provider(
    env: Environment, settings: Mapping[str, str], own_file: Path
) -> dict[str, str]:
    """Claude Code hands its variables to its shell, with those from its project and its flags."""
    handed = {name: value for name, value in env.variables.items() if name in ROUTE_VARIABLES}
    folder = env.variable(str(CLAUDE.project_variable)) or str(env.cwd)
    for _, found in _variables_by_file(_project_files(folder), own_file):
        handed = {name: value for name, value in handed.items() if found.get(name) != value}
    return {**settings, **handed}


def _project_files(folder: str | None) -> list[Path]:
    folders = project_folders(folder)
    return [
        f / str(CLAUDE.project_folder) / name
        for name in ("settings.json", "settings.local.json")
        for f in folders
    ]


def _variables_by_file(paths: list[Path], own_file: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    for path, settings in parsed_settings(
        paths, own_file, _parse_settings, "|".join(ROUTE_VARIABLES)
    ):
        yield path, claude_config.variables_in(settings)


def _parse_settings(text: str) -> Any:
    """Claude Code ignores a file with comments or trailing commas, but may have used it before.

    So one that chooses a provider must be plain JSON, or we cannot tell where the session went.
    """
    settings = jsonc.loads(text)
    return (
        json.loads(text)
        if claude_config.variables_in(settings).keys() & ROUTE_VARIABLES
        else settings
    )


def _recorded_names(route: Route) -> set[str]:
    """What Claude Code may record for a route. A service's regional host counts as the service."""
    if not route.addresses:
        return set(route.services)
    if all(map(_SERVICE_HOST.match, route.addresses.values())):
        return {CUSTOM, *route.services}
    return {CUSTOM, *route.services & {"gateway"}}


def _check_request(request: RecordedRequest, route: Route, names: set[str]) -> None:
    if request.provider is not None and request.provider not in names:
        raise _other_service("went to", request.provider, route)
    to_cloud = request.credential == "cloud"
    on_cloud = any(SERVICES[name].login for name in route.services)
    if to_cloud and not on_cloud:
        raise ProviderMismatch(
            f"the session went to a cloud provider, but claude would call {_describe(route)}",
            "set that cloud's CLAUDE_CODE_USE_… switch and its variables as they were",
        )
    if request.provider == CUSTOM and request.credential in ("key", "token") and on_cloud:
        raise ProviderMismatch(
            f"the session went to no cloud provider, but claude would call {_describe(route)}",
            "unset that cloud's CLAUDE_CODE_USE_… switch",
        )
    # With a recorded route, a signature only tells what was behind it, or which cloud it was.
    is_evidence = request.provider is None or (
        to_cloud and request.signature in ("bedrock", "vertex")
    )
    possible = route.services | names
    if request.signature and is_evidence and not _ROUTES_BY_SIGNATURE[request.signature] & possible:
        raise _other_service("has the message ids or model names of", request.signature, route)


def _other_service(verb: str, name: str, route: Route) -> ProviderMismatch:
    service = SERVICES.get(name)
    if name == CUSTOM:
        title, remedy = "a custom endpoint", "set ANTHROPIC_BASE_URL, or its cloud's, as it was"
    elif service is None:
        title, remedy = f"the provider {quoted(name)}", None
    else:
        switches = [SERVICES[other].switch for other in sorted(route.services - {name})]
        unset = " and ".join(filter(None, [*switches, *route.addresses]))
        steps = [f"unset {unset}"] if unset else []
        if service.switch and name not in route.services:
            steps.append(f"set {service.switch}=1 and that provider's variables")
        title, remedy = service.title, " and ".join(steps)
    return ProviderMismatch(
        f"the session {verb} {title}, but claude would call {_describe(route)}", remedy
    )


def _describe(route: Route) -> str:
    if route.addresses:  # An address can hold a password, so it is never printed.
        return f"the endpoint in {next(iter(route.addresses))}"
    return " and ".join(SERVICES[name].title for name in sorted(route.services))
