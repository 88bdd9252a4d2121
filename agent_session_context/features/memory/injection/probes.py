"""Runs the probes of the user's own configuration."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agent_session_context.features.memory.injection.recent import Recent
from agent_session_context.features.memory.storage.schema import key_of
from agent_session_context.system.environment import Environment
from agent_session_context.system.run_program import ProgramFailed, output_of
from agent_session_context.system.settings import Probe
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.masking import mask

_MOST_READ = 1 << 16
_MOST_SHOWN = 400


def probe_outputs(
    probes: Mapping[str, Probe], env: Environment, tree: Path, warn: Callable[[str], None]
) -> dict[str, str]:
    """By name, the masked and capped output of each that gave any. They run side by side."""
    cache = Recent(env, "probes")
    keys = {name: key_of(tree, *probe.command) for name, probe in probes.items()}
    outputs: dict[str, str] = {}
    for name, probe in probes.items():
        entry = cache.get(keys[name])
        if entry and 0 <= env.now().timestamp() - entry.at < probe.cache_seconds:
            outputs[name] = "".join(entry.lines)
    with ThreadPoolExecutor(len(probes)) as pool:
        runs = {n: pool.submit(_run, p, env, tree) for n, p in probes.items() if n not in outputs}
    for name, run in runs.items():
        try:
            outputs[name] = run.result()
        except ProgramFailed as error:
            warn(f"the probe {name} {error}")
        else:
            cache.put(keys[name], [outputs[name]])
    return {name: outputs[name] for name in probes if outputs.get(name)}


def _run(probe: Probe, env: Environment, tree: Path) -> str:
    output = output_of(probe.command, tree, env.variables, probe.timeout_seconds, _MOST_READ)
    return shorten(mask(output.decode(errors="replace")).strip(), _MOST_SHOWN)[0]
