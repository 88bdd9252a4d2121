"""Finds the way in which the user's Codex settings lead to the provider of a session."""

import re
import tomllib

from agent_session_context.model.session import Session
from agent_session_context.summary.routing import (
    PLAIN_NAME,
    Destination,
    ProviderMismatch,
    RequestLog,
    beside_store,
    parsed_settings,
    project_folders,
    quoted,
)
from agent_session_context.system.agents import CODEX
from agent_session_context.system.environment import Environment
from agent_session_summarizers import Codex, codex_config
from agent_session_summarizers.codex_config import CodexConfig

_LOCAL_PROVIDERS = ("lmstudio", "ollama")  # built into Codex, for `--oss`
_OPENAI_MODEL = re.compile(r"gpt-(?!oss)|o\d|codex|chatgpt|ft:")


def codex_destination(session: Session, requests: RequestLog, env: Environment) -> Destination:
    """Codex records a provider's id, and neither its address nor the profile that chose it."""
    providers = list(dict.fromkeys(request.provider for request in requests if request.provider))
    if len(providers) > 1:
        raise ProviderMismatch(f"the session went to {' and '.join(map(quoted, providers))}")
    provider = providers[0] if providers else None
    models = [request.model for request in requests if request.model]
    model = models[-1] if models and PLAIN_NAME.fullmatch(models[-1]) else None

    folder = codex_config.config_folder(env.variables)
    own_file = folder / "config.toml"
    candidates = _candidates(provider, model, env)
    if not candidates:
        raise ProviderMismatch(
            f"the session went to the provider {quoted(provider or '')}, "
            "which your own Codex settings do not define",
            f"choose it as the model_provider of a profile, {folder / 'NAME.config.toml'}",
        )
    if len({(config.provider, config.address) for _, config in candidates}) > 1:
        flags = [f"--profile {found.profile}" for found, _ in candidates if found.profile]
        raise ProviderMismatch(
            "your Codex profiles lead to different providers, "
            "and the session does not record which it used",
            f"add {' or '.join(flags)} if it used that",
        )
    destination, config = candidates[0]

    files = [
        f / str(CODEX.project_folder) / "config.toml" for f in project_folders(session.project_path)
    ]
    files += beside_store(session, "config.toml")
    for path, layer in parsed_settings(files, own_file, tomllib.loads, "provider|base_url"):
        then = config.overlaid(layer).overlaid({"model_provider": provider} if provider else {})
        if (then.provider, then.address) != (config.provider, config.address):
            raise ProviderMismatch(
                f"{path} chooses a provider, and only your own settings are followed",
                f"check that you trust that file, and copy the provider to {own_file}",
            )

    if config.provider == "openai" and not (config.address or env.variable("OPENAI_BASE_URL")):
        for name in models:
            if not _OPENAI_MODEL.match(name) and name != config.model:
                raise ProviderMismatch(
                    f"the session used the model {quoted(name)}, but codex would call OpenAI",
                    f"name its provider in {own_file} as it was",
                )
    return destination


def _candidates(
    provider: str | None, model: str | None, env: Environment
) -> list[tuple[Destination, CodexConfig]]:
    """Each way in which the user's settings lead to the provider, the plainest first."""
    default = codex_config.read_config(env.variables)
    ways = [Destination(Codex.name)]
    for name in codex_config.profile_names(env.variables):
        ways.append(Destination(Codex.name, name, model=model))
    if provider and (default.defines(provider) or provider in _LOCAL_PROVIDERS):
        ways.append(Destination(Codex.name, provider=provider, model=model))
    configs = [codex_config.read_config(env.variables, way.profile, way.provider) for way in ways]
    pairs = zip(ways, configs, strict=True)
    return [(way, config) for way, config in pairs if provider in (None, config.provider)]
