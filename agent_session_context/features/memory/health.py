"""Checks the instruction files that agents load. It only reads them, and fetches no link."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from agent_session_context.features.memory.api import open_caught_up
from agent_session_context.features.memory.instructions import (
    CODE,
    IMPORT,
    LARGEST_FILE,
    PROJECT_FILES,
    Line,
    boundary,
    prose_lines,
    shown_name,
    user_files,
    working_tree,
)
from agent_session_context.features.memory.language.comparison import conflicts, subject_keys
from agent_session_context.features.memory.text_matching import RepeatIndex
from agent_session_context.features.memory.values import (
    HOLDING,
    Fact,
    Health,
    HealthFinding,
    InstructionFile,
)
from agent_session_context.system.agents import AGENTS, CLAUDE, CODEX
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.system.git import is_repository
from agent_session_context.system.repository_files import Budget, read_text, real_path
from agent_session_context.system.run_program import ProgramFailed, git_options, git_output
from agent_session_context.text import wording
from agent_session_context.text.masking import find_secrets, mask

T = TypeVar("T")

_FILE_NAMES = (*(name for name in PROJECT_FILES if "/" not in name), "MEMORY.md")
_NOT_OURS = frozenset({"node_modules", "vendor", "venv", "target", "dist", "build", "__pycache__"})
_EXAMPLE_FOLDER = re.compile(
    r"(?:.*[-_])?(?:examples|samples|fixtures|templates?|test[-_]?data)_*", re.IGNORECASE
)
_MOST_FOLDERS = 20_000
_DEEPEST = 100
_MOST_BYTES = 8 << 20
_SECONDS = 10

_MEMORY_LINES = 200
_ADVISED_LINES = 200
_CODEX_BYTES = 32 * 1024
_FEWEST_WORDS = 3
_REPEATED = 2
_READ_BY = {name: agent.name for agent in AGENTS for name in agent.instruction_files}

_LINK = re.compile(r"\]\((?:<([^<>]+)>|((?:[^()\s]|\([^()\s]*\))+))[^()]*\)|^\[[^^\]]+\]: +(\S+)")
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]*:|//")
_PATH = re.compile(r"(?:\.{1,2}/)*[\w.][\w./-]*")
_PLACE_IN_FILE = re.compile(r"(?::\d+)+$|::.*|#.*")
_EXTENSION = re.compile(r"\w\.[A-Za-z]\w{0,7}$")
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|ai|app)/")
_EXAMPLE = re.compile(r"path/to|\b(?:foo|bar|your|my)\b|\.\.\.|NN|YYYY|[Xx]{3}|^\d+/$")
_SOURCE_FILE = re.compile(r"[\w-]+\.(?:md|py|sh|ts|tsx|go|rs|rb|java|sql|toml|ya?ml)")
# A file that is forbidden, generated or only an example need not be there.
_NEED_NOT_EXIST = re.compile(
    r"\b(?:e\.g|example|such as|generate[sd]?|gitignored|no such file"
    r"|(?:never|not|n't) (?:create|add|commit))\b",
    re.IGNORECASE,
)
_MADE_BY_TOOLS = (
    "node_modules",
    "dist",
    "build",
    "target",
    "coverage",
    "tmp",
    "out",
    ".venv",
    ".git",
)


def memory_health(project: str | Path | None = None, *, env: EnvLike = None) -> Health:
    """Check a project's instruction files, and the user's own, against the disk and memory.

    Raises ConfigurationError, DataDamaged or DataTooNew.
    """
    warnings: list[str] = []
    with open_caught_up(project, env, warnings.append) as memory:
        facts = memory.facts(kinds=("rule", "decision", "gotcha", "note"), states=HOLDING)
    env, tree = memory.env, _ProjectTree(working_tree(memory.env, memory.folder))
    if not tree.is_whole:
        warnings.append(f"only the first {len(tree.folders):,} folders were looked at")
    documents: list[_Document] = []
    in_force: list[_Document] = []
    findings: list[HealthFinding] = []
    for path, is_global in _instruction_paths(env, memory.folder, tree).items():
        try:
            documents.append(document := _read_document(path, env, tree, is_global=is_global))
        except OSError as error:
            name = shown_name(path, env, tree.top)
            findings.append(HealthFinding("unreadable", name, None, str(error.strerror)))
            continue
        findings += _secret_findings(document)
        if not tree.is_example(path):
            in_force.append(document)
            findings += [*_size_findings(document), *_dead_references(document, tree, env)]
    findings += [*_duplicates(in_force), *_clashes(in_force, facts)]
    findings += _repeated_rules(in_force, facts)
    if tree.budget.is_out_of_time():
        warnings.append("the project's files took too long, and were checked only in part")
    ordered = sorted(dict.fromkeys(findings), key=lambda f: (not f.path, f.path, f.line or 0))
    files = tuple(InstructionFile(d.name, d.line_count, d.size) for d in documents)
    return Health(mask(memory.folder), files, tuple(ordered), tuple(warnings))


@dataclass(frozen=True)
class _Document:
    """An instruction file. One that `is_global` is for every project.

    A repository's has a `budget`, and gives no more lines once that is out of time.
    """

    path: Path
    name: str
    text: str
    size: int
    modified: float
    is_global: bool
    budget: Budget | None

    @property
    def lines(self) -> Iterator[Line]:
        """Its prose."""
        return self.in_time(prose_lines(self.text))

    def in_time(self, items: Iterable[T]) -> Iterator[T]:
        """The items, for as long as there is time to check this file."""
        return self.budget.in_time(items) if self.budget else iter(items)

    def statements(self) -> Iterator[tuple[int, str]]:
        """Each sentence, with its line's number."""
        return ((line.number, one) for line in self.lines for one in self.in_time(line.sentences))

    @property
    def line_count(self) -> int:
        """As an editor counts them."""
        return len(self.text.removesuffix("\n").split("\n")) if self.text else 0


class _ProjectTree:
    """One walk of a project, which leaves out hidden folders, dependencies and other checkouts."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self.folders: list[Path] = []
        self.file_names: set[str] = set()
        self.is_whole = True
        for folder, below, files in os.walk(top):
            self.folders.append(Path(folder))
            self.file_names.update(files)
            below[:] = sorted(name for name in below if _is_own(folder, name))
            if below and folder.count(os.sep) - str(top).count(os.sep) >= _DEEPEST:
                self.is_whole = False
                below.clear()
            if len(self.folders) == _MOST_FOLDERS:
                self.is_whole = False
                break
        self.budget = Budget(top, _MOST_BYTES, _SECONDS)

    def is_example(self, path: Path) -> bool:
        """Whether a file is in a folder of examples, and so is about some other project."""
        folders = path.parent.relative_to(self.top).parts if path.is_relative_to(self.top) else ()
        return any(map(_EXAMPLE_FOLDER.fullmatch, folders))

    def ignored(self, paths: Iterable[str], env: Environment) -> set[str]:
        """Those of these paths from the top that git ignores, and so no checkout need have."""
        # Git answers for none if one leads out, through a link or, by its index, into a submodule.
        top = os.path.realpath(self.top)
        inside = [path for path in paths if ".." not in path.split("/")]
        inside = [p for p in inside if os.path.realpath(Path(top, p)) == str(Path(top, p))]
        if not (inside and is_repository(str(self.top))):
            return set()
        asked = [
            *git_options(["core.quotePath=false"]),
            "check-ignore",
            "--no-index",
            "--",
            *inside,
        ]
        try:
            answer = git_output(asked, self.top, env.variables, _SECONDS, _MOST_BYTES)
        except ProgramFailed:  # as it does if it ignores none
            return set()
        return set(os.fsdecode(answer).splitlines())


def _instruction_paths(env: Environment, project: str, tree: _ProjectTree) -> dict[Path, bool]:
    """Each file once, however it is linked, with whether it is for every project."""
    found = {folder / name: False for folder in tree.folders for name in _FILE_NAMES}
    for home in env.homes:
        slug = re.sub("[^A-Za-z0-9]", "-", project)
        found[CLAUDE.folder.at(home) / "projects" / slug / "memory" / "MEMORY.md"] = False
    found |= dict.fromkeys(user_files(env), True)
    present = sorted(filter(os.path.lexists, found), key=os.path.islink)
    firsts = set({real_path(path): path for path in reversed(present)}.values())
    return {path: found[path] for path in present if path in firsts}


def _read_document(
    path: Path, env: Environment, tree: _ProjectTree, *, is_global: bool
) -> _Document:
    """Raises OSError."""
    is_the_users = (
        is_global
        or not path.is_relative_to(tree.top)
        or (boundary(env, tree.top) is None and path.parent == tree.top)
    )
    if is_the_users:
        budget, text = None, read_text(path, LARGEST_FILE, inside=None, cut=True)
    else:
        budget, text = tree.budget, tree.budget.read_text(path, LARGEST_FILE)
    status, name = path.stat(), shown_name(path, env, tree.top)
    return _Document(path, name, text, status.st_size, status.st_mtime, is_global, budget)


def _is_own(folder: str, name: str) -> bool:
    is_hidden = name.startswith(".") and name != CLAUDE.project_folder
    return not (is_hidden or name in _NOT_OURS or os.path.exists(f"{folder}/{name}/.git"))


def _size_findings(document: _Document) -> Iterator[HealthFinding]:
    """The finding is at the first line that is too many."""
    name, count = document.path.name, document.line_count
    if name == "MEMORY.md" and count > _MEMORY_LINES:
        message = f"Claude Code loads only the first {_MEMORY_LINES} of these {count:,} lines"
        yield HealthFinding("size", document.name, _MEMORY_LINES + 1, message)
    elif name in CODEX.instruction_files and document.size > _CODEX_BYTES:
        ends = accumulate(len(line.encode()) + 1 for line in document.text.split("\n"))
        line = next((n for n, end in enumerate(ends, 1) if end > _CODEX_BYTES), count)
        message = f"by default Codex loads only the first 32 KiB of {wording.size(document.size)}"
        yield HealthFinding("size", document.name, line, message)
    elif count > _ADVISED_LINES or document.size > _CODEX_BYTES:
        amount = f"{wording.counted(count, 'line')}, {wording.size(document.size)}"
        message = f"all of it ({amount}) goes into every session; move details to other files"
        yield HealthFinding("size", document.name, min(count, _ADVISED_LINES + 1), message)
    if document.size > LARGEST_FILE:
        yield HealthFinding("size", document.name, count, "only the first 1 MiB was checked")


def _secret_findings(document: _Document) -> Iterator[HealthFinding]:
    """The value itself is never shown."""
    for secret in document.in_time(find_secrets(document.text)):
        line = document.text.count("\n", 0, secret.start) + 1
        message = f"a secret ({secret.kind}) goes to the model; remove it, and rotate it"
        yield HealthFinding("secret", document.name, line, message)


def _duplicates(documents: Sequence[_Document]) -> Iterator[HealthFinding]:
    """Files for different agents may well say the same, so only one agent's are compared."""
    said: defaultdict[str, RepeatIndex[tuple[str, int]]] = defaultdict(RepeatIndex)
    for document in documents:
        earlier = said[_READ_BY.get(document.path.name, CLAUDE.name)]
        for line, sentence in document.statements():
            is_lead_in = sentence.startswith(("|", "<")) or sentence.endswith(":")
            if is_lead_in or len(sentence.split()) < _FEWEST_WORDS:
                continue
            if first := earlier.like(sentence):
                place = f"line {first[1]}" if first[0] == document.name else "{}:{}".format(*first)
                yield HealthFinding("duplicate", document.name, line, f"repeats {place}")
            else:
                earlier.add(sentence, (document.name, line))


def _clashes(documents: Sequence[_Document], facts: Sequence[Fact]) -> Iterator[HealthFinding]:
    """A file's time says nothing of a line's age after a checkout, so older facts count too."""
    by_subject: defaultdict[str, list[Fact]] = defaultdict(list)
    for fact in facts:
        for subject in subject_keys(fact.text):
            by_subject[subject].append(fact)
    for document in documents:
        for line, sentence in document.statements():
            near = {f.id: f for key in sorted(subject_keys(sentence)) for f in by_subject[key]}
            for fact in near.values():
                if conflicts(sentence, fact.text):
                    message = _clash(document, fact)
                    refs = fact.source_refs[-1:]
                    yield HealthFinding("clash", document.name, line, message, fact.id, refs)


def _repeated_rules(
    documents: Sequence[_Document], facts: Sequence[Fact]
) -> Iterator[HealthFinding]:
    """Rules that the person gave in several sessions, in the same words or in others."""
    written = RepeatIndex(
        (sentence, (document.name, line))
        for document in documents
        for line, sentence in document.statements()
    )
    wordings: RepeatIndex[str] = RepeatIndex()
    groups: dict[str, list[Fact]] = {}
    for rule in (fact for fact in facts if fact.kind == "rule"):
        groups.setdefault(wordings.like(rule.text) or rule.id, []).append(rule)
        if rule.id in groups:
            wordings.add(rule.text, rule.id)
    for rule, *others in groups.values():
        own = {evidence.session_uid for evidence in rule.evidence}
        more = {e.session_uid for other in others for e in other.evidence} - own - {None}
        if (sessions := rule.sessions + len(more)) >= _REPEATED:
            path, line = written.like(rule.text) or (None, None)
            advice = "although this line says it" if path else "and no file says it"
            message = f'you said "{rule.text}" in {sessions} sessions, {advice}'
            yield HealthFinding("repeated_rule", path, line, message, rule.id, rule.source_refs)


def _clash(document: _Document, fact: Fact) -> str:
    day = f" of {fact.last_at:%Y-%m-%d}" if fact.last_at else ""
    is_newer = fact.last_at and fact.last_at.timestamp() > document.modified
    return f'a {"newer " if is_newer else ""}{fact.kind}{day} says otherwise: "{fact.text}"'


def _dead_references(
    document: _Document, tree: _ProjectTree, env: Environment
) -> Iterator[HealthFinding]:
    """A link is relative to its file. A path may be from any folder of the project."""
    folder, missing = document.path.parent, list[tuple[int, str]]()
    for line in document.lines:
        prose = CODE.sub(" ", line.text)
        targets = ["".join(found) for found in _LINK.findall(prose)] + IMPORT.findall(prose)
        for target in dict.fromkeys(targets):
            if _is_dead_link(target, folder, tree, env.user_home):
                message = mask(f"the link to {target} leads nowhere")
                yield HealthFinding("dead_link", document.name, line.number, message)
        if document.is_global or _NEED_NOT_EXIST.search(prose):
            continue
        for path in document.in_time(dict.fromkeys(_paths_in(line.text))):
            if path not in targets and _is_dead_path(path, folder, tree):
                missing.append((line.number, path))
    own = folder.relative_to(tree.top).as_posix() if folder.is_relative_to(tree.top) else "."
    places = {path: (path, f"{own}/{path}") for _, path in missing}
    ignored = tree.ignored(chain.from_iterable(places.values()), env)
    for number, path in missing:
        if ignored.isdisjoint(places[path]):
            yield HealthFinding("dead_path", document.name, number, mask(f"{path} does not exist"))


def _is_dead_link(target: str, folder: Path, tree: _ProjectTree, home: Path) -> bool:
    path = unquote(re.sub("[#?].*", "", target))
    if not path or _ADDRESS.match(target):
        return False
    if path.startswith("~/"):
        return not os.path.exists(home / path[2:])
    return not (os.path.exists(folder / path) or os.path.exists(tree.top / path.lstrip("/")))


def _paths_in(text: str) -> Iterator[str]:
    """Outside code, only what has both a folder and an extension."""
    for code in CODE.findall(text):
        for word in code.split():
            path = _PLACE_IN_FILE.sub("", word)
            if "/" in path or (word == code and _SOURCE_FILE.fullmatch(path)):
                yield path
    for word in CODE.sub(" ", text).split():
        path = _PLACE_IN_FILE.sub("", word.strip("(*\"'").rstrip(".,;:)*\"'"))
        if "/" in path and _EXTENSION.search(path) and not _EXTENSION.search(path.split("/")[0]):
            yield path


def _is_dead_path(path: str, folder: Path, tree: _ProjectTree) -> bool:
    first = path.removeprefix("./").partition("/")[0]
    if not _PATH.fullmatch(path) or _HOST.match(path) or _EXAMPLE.search(path):
        return False
    if "/" not in path:
        is_here = path in tree.file_names or os.path.lexists(folder / path)
        is_ending = path[0] == "_" and any(name.endswith(path) for name in tree.file_names)
        return tree.is_whole and not (is_here or is_ending)
    has_shape = _EXTENSION.search(path) or path.endswith("/") or path.startswith("./")
    # Without that shape, `origin/main` and `and/or` would be paths.
    if first in _MADE_BY_TOOLS or not (has_shape or os.path.isdir(tree.top / first)):
        return False
    return not any(os.path.lexists(base / path) for base in (folder, *tree.folders))
