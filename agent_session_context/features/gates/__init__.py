"""Gates: rules that stop an agent's accidents before a command, an edit or an MCP call runs.

A hook imports this package before every tool call. It therefore uses named tuples and `os.path`
in place of dataclasses and pathlib, and loads the shell parser only when a rule could match.
"""

from agent_session_context.features.gates.judge import judge_command, judge_edit, judge_tool
from agent_session_context.features.gates.rule_files import PROJECT_FILE, USER_FILE, load_rules
from agent_session_context.features.gates.rule_format import rule_to_toml
from agent_session_context.features.gates.rules import Match, Rule, RuleSet, Verdict

__all__ = [
    "PROJECT_FILE",
    "USER_FILE",
    "Match",
    "Rule",
    "RuleSet",
    "Verdict",
    "judge_command",
    "judge_edit",
    "judge_tool",
    "load_rules",
    "rule_to_toml",
]
