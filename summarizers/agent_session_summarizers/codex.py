"""Codex as a summarizer.

The user's configuration stays in force and is overridden key by key. `--ignore-user-config`
would be shorter, but it drops a custom provider and so sends the transcript to OpenAI.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from agent_session_summarizers.backend import CliBackend, parse_json
from agent_session_summarizers.codex_config import read_config
from agent_session_summarizers.environment import minimal_environment
from agent_session_summarizers.supervisor import OUTPUT_LIMIT, ProcessResult, TooMuchOutput

_SCHEMA_FILE = "schema.json"
_ANSWER_FILE = "answer.json"
# These keep the model from acting. A version that refuses one is not used.
_REQUIRED = {
    "approval_policy": '"never"',
    "web_search": '"disabled"',
    "project_doc_max_bytes": "0",
    "notify": "[]",
    "features.shell_tool": "false",
    "features.view_image": "false",
    "features.hooks": "false",
    "features.plugins": "false",
    "features.apps": "false",
    "features.multi_agent": "false",
}
# A version that refuses one of these runs without it.
_OPTIONAL = {
    "agents.enabled": "false",  # Before this key, features.multi_agent did its job.
    "project_root_markers": "[]",  # Or a repository above the temporary folder would count.
    "skills.include_instructions": "false",
    "developer_instructions": '""',
    "include_environment_context": "false",
    "include_permissions_instructions": "false",
    "features.goals": "false",
    "features.memories": "false",
    "features.sleep_tool": "false",
    "features.image_generation": "false",
    "features.shell_snapshot": "false",
    "features.unbounded_connection_retries": "false",
}
# OPENAI_API_KEY is not here: only a provider that names it as its env_key reads it.
_VARIABLES = (
    "CODEX_ACCESS_TOKEN",
    "CODEX_API_KEY",
    "CODEX_CA_CERTIFICATE",
    "CODEX_HOME",
    "CODEX_OSS_*",
    "CODEX_SQLITE_HOME",
    "OPENAI_BASE_URL",
    "OPENAI_ORGANIZATION",
    "OPENAI_PROJECT",
)
_UNKNOWN_FLAG = re.compile(r"unexpected argument\W{1,3}?(--[\w-]+)")
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


class Codex(CliBackend):
    """`codex exec`, read-only, with no shell, web, hooks, MCP servers or saved session.

    `profile` and `provider` choose among the user's own settings, as Codex's `--profile` and
    `model_provider` do.
    """

    name = "codex"
    _package = "@openai/codex"
    _login = "run `codex login`, or set CODEX_API_KEY"

    def __init__(
        self,
        *,
        timeout: float,
        model: str | None = None,
        env: Mapping[str, str],
        profile: str | None = None,
        provider: str | None = None,
    ) -> None:
        super().__init__(timeout=timeout, model=model, env=env)
        self._profile, self._provider = profile, provider

    def _ask(self, prompt: bytes, schema: Mapping[str, Any], deadline: float) -> str:
        config = read_config(self._env, self._profile, self._provider)
        env = minimal_environment(self._env, (*_VARIABLES, *config.provider_variables))
        with self._supervisor.folder({_SCHEMA_FILE: json.dumps(dict(schema))}) as folder:
            while True:
                settings = self._settings(config.mcp_servers)
                arguments = self._arguments(folder, settings)
                finished = self._run(arguments, prompt, env, deadline)
                refused = _refused_option(finished, arguments, settings)
                if refused is None:
                    return self._answer(finished, folder / _ANSWER_FILE)
                if refused not in _OPTIONAL:
                    raise self._unsupported(refused)
                self._refused |= {refused}

    def _settings(self, mcp_servers: Sequence[str]) -> dict[str, str]:
        optional = {key: value for key, value in _OPTIONAL.items() if key not in self._refused}
        return {**_REQUIRED, **optional, **_servers_off(mcp_servers)}

    def _arguments(self, folder: Path, settings: Mapping[str, str]) -> list[str]:
        overrides = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
        if self._provider is not None:
            overrides += ["-c", f"model_provider={json.dumps(self._provider, ensure_ascii=False)}"]
        return [
            "exec",
            *(() if self._profile is None else (f"--profile={self._profile}",)),
            "--ephemeral",
            *("--sandbox", "read-only"),
            "--ignore-rules",
            "--skip-git-repo-check",
            "--json",  # Without it, stderr repeats the whole prompt.
            *("--output-schema", str(folder / _SCHEMA_FILE)),
            *("--output-last-message", str(folder / _ANSWER_FILE)),
            *overrides,
            *self._model_flag,
            "-",
        ]

    def _answer(self, finished: ProcessResult, path: Path) -> str:
        error_text = _turn_failure(finished.stdout)
        if finished.status or error_text:
            raise self._failure(error_text or finished.stderr, finished)
        answer = _read_answer(path)
        if not isinstance(parse_json(answer), dict):
            raise self._not_json()
        return answer


def _servers_off(names: Sequence[str]) -> dict[str, str]:
    if all(_BARE_KEY.fullmatch(name) for name in names):
        return {f"mcp_servers.{name}.enabled": "false" for name in names}
    # Codex splits a key at every dot, quoted or not, but merges a table that is given as a value.
    entries = [f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in names]
    return {"mcp_servers": "{" + ",".join(entries) + "}"}


def _refused_option(
    finished: ProcessResult, arguments: Sequence[str], keys: Iterable[str]
) -> str | None:
    """Name the flag or key of ours that Codex refused before it made any request."""
    if finished.status == 0 or finished.stdout.strip():
        return None
    flag = _UNKNOWN_FLAG.search(finished.stderr)
    if flag and flag[1] in arguments:
        return flag[1]
    # Versions that know [agents] only as a table of roles name the table, not the key.
    error_text = finished.stderr.replace("`agents`", "`agents.enabled`")
    words = {word.strip(".") for word in re.findall(r"[\w.-]+", error_text)}
    return next((key for key in keys if key in words), None)


def _turn_failure(stdout: str) -> str:
    for line in reversed(stdout.split("\n")):
        match parse_json(line):
            case {"type": "turn.failed", "error": {"message": body}} if parse_json(body):
                return f"status 400 {body}"  # Only for a 400 does Codex print the body alone.
            case {"type": "turn.failed", **event}:
                return str(event.get("error"))
    return ""


def _read_answer(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        answer = file.read(OUTPUT_LIMIT + 1)
    if len(answer) > OUTPUT_LIMIT:
        raise TooMuchOutput
    return answer.decode(errors="replace")
