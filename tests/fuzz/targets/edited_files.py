"""Files that people edit: gate rules, our configuration, and the agents' settings."""

import re
from contextlib import suppress

from agent_session_context import AgentContextError
from agent_session_context.features.gates import rule_files
from agent_session_context.features.gates.guard import judge_command, judge_edit, judge_tool
from agent_session_context.features.gates.rule_files import rule_to_toml
from agent_session_context.features.gates.shipped_rules import SHIPPED_RULES
from agent_session_context.integrations.install.api import Setup
from agent_session_context.system import configuration
from agent_session_context.system.environment import Environment
from tests.fuzz.engine import Target
from tests.fuzz.mutations import mutate_records, mutate_text
from tests.fuzz.workbench import TESTS, cases, fresh_home, write

_FEW_STEPS = (1, 1, 1, 2, 2, 3)
_COMMAND = "git push -f origin main; rm -rf ~/a > .env; psql -c 'drop table a'"
_HOOKS = '{"model": "a", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "a"}]}]}}'
_SERVERS = '{\n  "mcpServers": {\n    "db": {"command": "db", "args": []}\n  }\n}\n'
_COMMENTED = '// mine\r\n{\r\n\t"mcp": { /* none */ },\r\n\t"a": [1, "//",], // last\r\n}'
_TABLES = '''#:schema a.json
model = "a" # mine
notes = """
[mcp_servers.inside]
"""

# The database
[mcp_servers.db]
args = [
  ["a"],
]

[[hooks.Stop]]
a.b = 1
'''


def _rule_seeds():
    heading, rules = "version = 1\n\n", list(map(rule_to_toml, SHIPPED_RULES))
    renamed = [rule.replace('id = "', 'id = "my-') for rule in rules]
    return cases(*(heading + rule for rule in rules + renamed))


def _check_rules(case):
    for name, folders in (
        (rule_files.USER_FILE, ("user", None)),
        (rule_files.PROJECT_FILE, (None, "user")),
    ):
        folder = write(f"user/{name}", case.data).parent
        rules = rule_files.load_rules(*(folder if given else None for given in folders))
        judge_command(_COMMAND, rules, folder, folder.parent, folder)
        judge_edit(".env", rules, folder, folder.parent, folder)
        judge_tool("mcp__a__b", rules)
    for rule in rules.rules:
        rule_to_toml(rule)


def _configuration_seeds():
    example = (TESTS.parent / ".agent-context.yml.example").read_text("utf-8")
    whole = re.sub(r"(?m)^# (?=[a-z]+:| )", "", example)
    return cases(*(re.sub(r" *#.*", "", text) for text in (example, whole, whole)))


def _check_configuration(case):
    """The files are only loaded, so no probe is run."""
    env = Environment.load()
    write(env.config_dir / configuration.USER_FILE, case.data)
    with suppress(AgentContextError):
        configuration.user_settings(env)
    configuration.project_settings(str(write(configuration.PROJECT_FILE, case.data).parent))


def _json_seeds():
    return [
        *cases(_HOOKS, "{}", label="claude .claude/settings.json"),
        *cases(_HOOKS, label="codex .codex/hooks.json"),
        *cases(_SERVERS, _COMMENTED, label="gemini .gemini/settings.json"),
        *cases(_COMMENTED, label="opencode .config/opencode/opencode.jsonc"),
    ]


def _toml_seeds():
    inline = 'mcp_servers = { db = { command = "db" } }\r\n'
    dotted = 'mcp_servers.db.command = "db"\n[a]'
    return cases(_TABLES, _TABLES, inline, dotted, label="codex .codex/config.toml")


def _mutate_settings(random, data):
    return random.choice((mutate_text, mutate_records))(random, data)


def _check_install(case):
    """A file is refused and left alone, or installing and uninstalling gives its bytes back."""
    agent, name = case.label.split()
    fresh_home()
    path, env = write(name, case.data), Environment.load()
    try:
        Setup("install", agent, env).apply()
    except AgentContextError:
        assert path.read_bytes() == case.data, "a refused file was changed"
        return
    try:
        assert not Setup("install", agent, env).preview().changes, "installing again changes it"
        Setup("uninstall", agent, env).apply()
    except AgentContextError as error:
        raise AssertionError("installing broke the file") from error
    assert path.read_bytes() == case.data, "uninstalling did not restore the file"


TARGETS = {
    "rules": Target(_rule_seeds, mutate_text, _check_rules, _FEW_STEPS),
    "configuration": Target(_configuration_seeds, mutate_text, _check_configuration, _FEW_STEPS),
    "jsonc": Target(_json_seeds, _mutate_settings, _check_install, _FEW_STEPS),
    "toml": Target(_toml_seeds, mutate_text, _check_install, _FEW_STEPS),
}
