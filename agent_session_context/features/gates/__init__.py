"""Gates: rules that stop an agent's accidents before a command, an edit or an MCP call runs.

`guard` gives the verdict, by `matching` a call against `shipped_rules` and `rule_files`.
The hook imports `hook_api` before every tool call, so what that uses to reach a verdict must not
import `dataclasses` or `pathlib`.
"""
