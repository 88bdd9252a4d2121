"""The public function `memory_health`."""

from pathlib import Path

from agent_session_context.features.memory.health import checks
from agent_session_context.features.memory.health.documents import (
    Document,
    Tree,
    instruction_paths,
    read_document,
    shown_name,
)
from agent_session_context.features.memory.health.references import dead_references
from agent_session_context.features.memory.health.values import (
    Health,
    HealthFinding,
    InstructionFile,
)
from agent_session_context.features.memory.instructions import working_tree
from agent_session_context.features.memory.refresh import open_caught_up
from agent_session_context.features.memory.values import HOLDING
from agent_session_context.system.environment import EnvLike
from agent_session_context.text.masking import mask


def memory_health(project: str | Path | None = None, *, env: EnvLike = None) -> Health:
    """Check a project's instruction files, and the user's own, against the disk and memory.

    Raises ConfigurationError, DataDamaged or DataTooNew.
    """
    warnings: list[str] = []
    with open_caught_up(project, env, warnings.append) as memory:
        facts = memory.facts(kinds=("rule", "decision", "gotcha", "note"), states=HOLDING)
    env, tree = memory.env, Tree(working_tree(memory.env, memory.folder))
    if not tree.is_whole:
        warnings.append(f"only the first {len(tree.folders):,} folders were looked at")
    documents: list[Document] = []
    findings: list[HealthFinding] = []
    for path, is_global in instruction_paths(env, memory.folder, tree).items():
        try:
            documents.append(document := read_document(path, env, tree, is_global=is_global))
        except OSError as error:
            name = shown_name(path, env, tree)
            findings.append(HealthFinding("unreadable", name, None, str(error.strerror)))
            continue
        findings += [*checks.secrets(document), *checks.size(document)]
        findings += dead_references(document, tree, env.user_home)
    findings += [*checks.duplicates(documents), *checks.clashes(documents, facts)]
    findings += checks.repeated_rules(documents, facts)
    if tree.budget.is_out_of_time():
        warnings.append("the project's files took too long, and were checked only in part")
    ordered = sorted(dict.fromkeys(findings), key=lambda f: (not f.path, f.path, f.line or 0))
    files = tuple(InstructionFile(d.name, d.line_count, d.size) for d in documents)
    return Health(mask(memory.folder), files, tuple(ordered), tuple(warnings))
