"""What a session has to show: its commits and pull requests, its checks, and the checkout now."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from agent_session_context.extract.files import is_document
from agent_session_context.extract.outcomes import covers
from agent_session_context.features.handoff.record import (
    CD,
    FileAccess,
    SessionRecord,
    masked_line,
    place_of,
    shown_folder,
)
from agent_session_context.features.handoff.values import (
    Achievement,
    BriefCall,
    CheckResult,
    WorkingTree,
)
from agent_session_context.model.messages import RAN, Status
from agent_session_context.model.references import SourceRef
from agent_session_context.model.steps import Effect, PairedCall, Run
from agent_session_context.shell.purposes import purpose_of
from agent_session_context.system.environment import Environment
from agent_session_context.system.git import (
    branch_of,
    checkout_of,
    is_temporary,
    is_within,
    normalised_remote,
    repository_of,
)
from agent_session_context.text.excerpts import GAP
from agent_session_context.text.masking import mask, mask_start
from agent_session_context.text.paths import has_drive

_LONGEST_COMMAND = 120
_LONGEST_LINE = 5000
_FIRST_CD = re.compile(r"^cd [\w/.~@+-]+ && ")
_FIRST_COMMENTS = re.compile(r"^(?:#.*\n\s*)+")
_RESET = re.compile(r"HEAD(?:\^|~(\d{0,3}))")
_JOINT = re.compile(r" && |; |\n")
_FILTERS = re.compile(r"(?: 2>&1)?(?: \| (?:head|tail)(?: -n)?(?: -?\d+)?)?$")
_MOST_CHECKS = 12
_MOST_COMMANDS = 20
_MOST_ALIKE = 2
_MOST_CHANGES = 40
# These say nothing of the project, or are of use only once.
_EVERYDAY = frozenset(
    (
        "git",
        "cd",
        "mkdir",
        "mktemp",
        "rmdir",
        "rm",
        "mv",
        "cp",
        "cat",
        "echo",
        "sed",
        "sleep",
        "kill",
        "pkill",
        "trap",
    )
)


def achievements(record: SessionRecord, edits: list[FileAccess]) -> tuple[Achievement, ...]:
    """The commits, pull requests and each branch's latest push, newest first."""
    project = record.capture.session.project_path
    own = record.steps.worktree or project
    folders = _git_folders(record)
    found: dict[object, Achievement] = {}
    gone, committed = Counter[str](), set[str]()
    for call in reversed(record.calls):
        for effect in reversed(call.outcome.effects):
            if effect.kind == "branch" or (
                _is_scratch(effect.cwd, project) and not _went_out(effect)
            ):
                continue
            checkout, is_stale = _checkout_with(effect.cwd, record, folders), False
            if effect.kind == "commit":
                if gone[checkout]:
                    gone[checkout] -= 1
                    continue
                later = (edit.path for edit in edits if edit.place > place_of(call))
                is_stale = checkout not in committed and any(is_within(p, checkout) for p in later)
                committed.add(checkout)
            name = effect.branch if effect.kind == "push" else effect.name
            title = effect.title and masked_line(effect.title)
            is_elsewhere = own and checkout != own and effect.kind != "pull_request"
            folder = masked_line(checkout) if is_elsewhere and "$" not in checkout else None
            refs = (call.ref,)
            made = Achievement(
                effect.kind, name and mask(name), title, effect.inferred, refs, is_stale, folder
            )
            is_unnamed = name is None and effect.kind == "commit"
            found.setdefault((effect.kind, call.span if is_unnamed else name, folder), made)
        for run in call.outcome.runs:
            if count := _commits_taken_back(run):
                gone[_checkout_with(run.cwd, record, folders)] += count
    return tuple(found.values())


def standing_achievements(
    record: SessionRecord, edits: list[FileAccess]
) -> tuple[Achievement, ...]:
    """The achievements, less the commits that a rebase made again under another hash."""
    folders = _git_folders(record)
    latest: dict[tuple[str, str], tuple[SourceRef, str | None]] = {}
    remade: set[tuple[SourceRef, str | None]] = set()
    for call in record.calls:
        for effect in call.outcome.effects:
            if effect.kind != "commit" or not effect.title:
                continue
            key = (masked_line(effect.title), _checkout_with(effect.cwd, record, folders))
            is_rebase = any(run.words[:2] == ("git", "rebase") for run in call.outcome.runs)
            if is_rebase and not effect.branch and key in latest:
                remade.add(latest[key])
            latest[key] = (call.ref, effect.name)
    return tuple(
        made
        for made in achievements(record, edits)
        if made.kind != "commit" or (made.source_refs[0], made.name) not in remade
    )


def check_results(record: SessionRecord, edits: list[FileAccess]) -> tuple[CheckResult, ...]:
    """The latest result of each check, less those that a later pass covers.

    Failures and checks of the whole project come first, and then the others, each newest first.
    """
    project = record.capture.session.project_path
    code = (e for e in edits if not (is_document(e.path) or _is_scratch(e.path, project)))
    edited = next((edit.place for edit in code), (0, 0))
    results: list[CheckResult] = []
    variants: list[CheckResult] = []
    later: list[Run] = []
    alike = Counter[tuple[str, ...]]()
    for call in reversed(record.calls):
        ran = [run for run in call.outcome.checks if run.status in RAN]
        wanted = (run for run in ran if run.status == "error" or alike[run.family] < _MOST_ALIKE)
        news = [run for run in wanted if _is_news(run, later)]
        for text, status in _by_result(call, ran, news):
            is_variant = status != "error" and all(map(_is_narrow, news))
            is_stale, folder = edited > place_of(call), shown_folder(call, record, text)
            result = CheckResult(text, status, is_stale, (call.ref,), folder)
            (variants if is_variant else results).append(result)
        later += ran
        alike.update(run.family for run in news)
        if len(results) >= _MOST_CHECKS:
            break
    return tuple([*results, *variants][:_MOST_CHECKS])


def other_commands(record: SessionRecord) -> tuple[BriefCall, ...]:
    """The project's commands, other than checks, that are not known to have failed."""
    calls = (call for call in record.calls if not call.outcome.checks)
    return _one_of_each_kind(record, list(calls), ("ok", "unknown"))


def working_commands(record: SessionRecord) -> tuple[BriefCall, ...]:
    """The checks and other commands of the project that are known to have succeeded."""
    return _one_of_each_kind(record, record.calls, ("ok",))


def working_tree(
    project: str | None, edits: list[FileAccess], env: Environment
) -> WorkingTree | None:
    """The session's checkout as it is now. None if it is not on this machine, or git fails."""
    if env.isolated or not (project and os.path.isabs(project) and os.path.isdir(project)):
        return None
    if (tree := checkout_of(project)) is None:
        return None
    edited = checkout_of(os.path.dirname(edits[0].path)) if edits else None
    if edited and repository_of(edited) == repository_of(tree):  # it may have moved to a worktree
        tree = edited
    from agent_session_context.system.working_tree import uncommitted_changes

    if (changes := uncommitted_changes(Path(tree), env)) is None:
        return None
    lines = tuple(masked_line(f"{code} {path}") for code, path in changes[:_MOST_CHANGES])
    branch = branch_of(tree)
    folder = None if tree == project else masked_line(tree)
    return WorkingTree(branch and mask(branch), len(changes), lines, folder)


def _one_of_each_kind(
    record: SessionRecord, calls: list[PairedCall], statuses: tuple[Status, ...]
) -> tuple[BriefCall, ...]:
    """The latest command of each kind, newest first, and then some variants."""
    seen: set[tuple[str, ...]] = set()
    alike = Counter[tuple[str, ...]]()
    firsts: list[BriefCall] = []
    variants: list[BriefCall] = []
    for call in reversed(calls):
        runs = [run for run in call.outcome.runs if _is_worth_knowing(run)]
        if call.outcome.status != "ok" or any(run.status not in statuses for run in runs):
            seen.update(run.words for run in runs if run.status == "error")  # it no longer works
            continue
        if news := [r for r in runs if r.words not in seen and alike[r.family] < _MOST_ALIKE]:
            text = _as_written(call, news)
            status: Status = "ok" if all(run.status == "ok" for run in runs) else "unknown"
            ran = BriefCall(text, status, None, None, (call.ref,), shown_folder(call, record, text))
            (variants if all(alike[run.family] for run in news) else firsts).append(ran)
            seen.update(run.words for run in news)
            alike.update(run.family for run in news)
        if len(firsts) == _MOST_COMMANDS:
            break
    return tuple([*firsts, *variants][:_MOST_COMMANDS])


def _is_worth_knowing(run: Run) -> bool:
    """Not so a request for help, or a script on standard input."""
    is_inline = run.words[1:2] == ("-",)
    return not (run.words[0] in _EVERYDAY or "--help" in run.words or is_inline)


def _commits_taken_back(run: Run) -> int:
    """How many of the latest commits it replaced or removed."""
    if run.status != "ok" or run.words[0] != "git":
        return 0
    if run.words[1:2] == ("reset",) and (back := _RESET.fullmatch(run.words[-1])):
        return int(back[1] or 1)
    return run.words[1:2] == ("commit",) and "--amend" in run.words


def _git_folders(record: SessionRecord) -> set[str]:
    return {effect.cwd for call in record.calls for effect in call.outcome.effects}


def _checkout_with(folder: str, record: SessionRecord, known: Iterable[str]) -> str:
    """The session's worktree or project if the folder is of that checkout.

    Else the highest of the `known` folders that holds it but not the project, or the folder itself.
    """
    project, worktree = record.capture.session.project_path or "", record.steps.worktree
    if worktree and is_within(folder, worktree):
        return worktree
    if not folder or is_within(folder, project) or is_within(project, folder):
        return project
    tops = (top for top in known if is_within(folder, top) and not is_within(project, top))
    return min(tops, key=len, default=folder)


def _went_out(effect: Effect) -> bool:
    """A push or a pull request that reached a server counts, even from a temporary clone."""
    name = effect.name or ""
    address = None if effect.inferred or has_drive(name) else normalised_remote(name)
    return address is not None and not address.startswith("/")


def _is_scratch(path: str, project: str | None) -> bool:
    """Agents try things out in files and repositories that they make for the purpose."""
    if project and is_within(path, project):
        return False
    return "$" in path or is_temporary(path)


def _is_narrow(run: Run) -> bool:
    purpose = purpose_of(run.words)
    return bool(purpose.targets or purpose.filters)


def _is_news(run: Run, later: list[Run]) -> bool:
    """A run with no known result does not hide an earlier pass."""
    if not run.was_found:
        return False
    for newer in later:
        if newer.words == run.words and newer.cwd == run.cwd:
            if newer.status != "unknown" or run.status != "ok":
                return False
        elif newer.status == "ok":
            is_of_interest = run.status == "ok" and newer.family != run.family
            if not is_of_interest and covers(newer, run):
                return False
    return True


def _by_result(call: PairedCall, ran: list[Run], news: list[Run]) -> Iterator[tuple[str, Status]]:
    """A line whose checks all ended alike is one result. Any other gives one for each."""
    if news and len({run.status for run in ran}) == 1:
        yield _as_written(call, news), news[0].status
    else:
        for run in reversed(news):
            if run.status != "unknown" and (piece := _piece_with(call, [run])):
                yield piece, run.status


def _as_written(call: PairedCall, runs: list[Run]) -> str:
    """The line, less a first `cd` and a final `| tail`. Of a long one, the piece for these runs."""
    line = _trimmed(call)
    if len(line) <= _LONGEST_COMMAND:
        return masked_line(line)
    return _piece_with(call, runs) or _start_of(line)


def _piece_with(call: PairedCall, runs: list[Run]) -> str | None:
    """The stretch of the line from the first of these runs to the last, with its cuts marked."""
    line = _trimmed(call)
    joints = [(0, 0), *(joint.span() for joint in _JOINT.finditer(line)), (len(line), 0)]
    pieces = [(start, end) for (_, start), (end, _) in pairwise(joints)]
    found = [
        next((p for p in pieces if all(word in line[slice(*p)] for word in run.words[:3])), None)
        for run in runs
    ]
    if not (kept := [piece for piece in found if piece]):
        return None
    start, end = min(kept)[0], max(kept)[1]
    if line.count("'", 0, start) % 2 or line.count('"', 0, start) % 2:
        return None  # it is inside another command, such as `ssh`
    text = _start_of(_FILTERS.sub("", line[start:end]), is_cut=end < len(line))
    return GAP + text if start else text


def _trimmed(call: PairedCall) -> str:
    line = _FILTERS.sub("", mask_start(call.command or "", _LONGEST_LINE))
    line = _FIRST_COMMENTS.sub("", line)
    return line if CD.search(rest := _FIRST_CD.sub("", line)) else rest


def _start_of(line: str, *, is_cut: bool = False) -> str:
    start = masked_line(line[:_LONGEST_COMMAND])
    return f"{start} {GAP}".rstrip() if is_cut or len(line) > _LONGEST_COMMAND else start
