"""Works out how a call really ended, and whether a later call cleared a failure.

The recorded status is that of a whole line, so `pytest | tail` succeeds whatever the tests do. The
judge splits the line, believes the exit status for the commands that decide it, and reads the
output for the others. Where neither tells, the answer is `unknown`.
"""

import ntpath
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent_session_context.capture import Capture
from agent_session_context.extract.effects import branch_seen, folder_of, git_effects
from agent_session_context.extract.tool_output import Report, error_signature, read_report
from agent_session_context.model.messages import RAN, Call, Result, Status
from agent_session_context.model.steps import CommandKind, Effect, Outcome, PairedCall, Run
from agent_session_context.shell.purposes import (
    SEARCHES,
    Purpose,
    essential_words,
    only_looks,
    purpose_of,
)
from agent_session_context.shell.splitter import Segment, split
from agent_session_context.system.git import is_temporary, is_within

_NO_MATCH = 1
_SHOWS_ALL = ("head", "tail", "tee", "cat")
"""Filters that print something if there is anything to print."""
_PUSH_FAILED = "error: failed to push"
_NO_FOLDER = re.compile(r"\bcd:.*(?:o such file or directory|can't cd to).*$")
_LONGEST_COMPLAINT = 500
_HEAD_LINES = 10
_SILENT_IF_SOUND = ("build", "typecheck", "lint", "format")
_COMPILED = ("go", "rust", "jvm")
_TAKES_IN_ALL = re.compile(r"\b(?:ci|all|full)\b")

_Command = tuple[str, ...]


class Judge:
    """Gives each call of one session its outcome, and learns which commands are its checks."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._asked: dict[str, Call] = {}
        self._learned: dict[_Command, CommandKind] = {}
        self._unnamed: defaultdict[_Command, list[Run]] = defaultdict(list)
        self._edits = 0
        self._failed_at: dict[_Command, int] = {}
        """How many edits there had been when each command last failed."""
        self._entered: tuple[str | None, str | None] = (None, None)
        """The recorded branch, and the one that a command entered while that was recorded."""
        self._branches: set[str | None] = {"main", "master"}
        self._other_checkouts: dict[str, str] = {}
        """The branch that was last seen in each folder that is not of the project's checkout."""
        self._last_edited = ""

    @property
    def branch(self) -> str | None:
        """The branch that is checked out. Some agents record only the one that they started on."""
        if worktree := self.worktree:
            return self._other_checkouts[worktree]
        recorded = self._capture.details.branch
        recorded_then, entered = self._entered
        return entered if entered and recorded == recorded_then else recorded

    @property
    def worktree(self) -> str | None:
        """The folder of the latest edit, if commands showed it to be another checkout."""
        around = (path for path in self._other_checkouts if is_within(self._last_edited, path))
        return min(around, key=len, default=None) if self._last_edited else None

    def note_call(self, paired: PairedCall, call: Call) -> None:
        """Take a call, whose outcome is pending."""
        paired.command, paired.todos = call.command, call.plan
        if call.command:
            asked = Call(None, "", command=call.command, cwd=call.cwd, background=call.background)
            self._asked[paired.span] = asked

    def note_result(self, paired: PairedCall, result: Result) -> None:
        """Take a result. A second one for the same call corrects the first."""
        if result.plan is not None:
            paired.todos = result.plan
        if call := self._asked.get(paired.span):
            paired.outcome = self._judge(call, result, paired)
        else:
            paired.outcome = Outcome(paired.status, paired.exit_code)
        self._edits += bool(paired.changed)
        self._last_edited = next(
            (p for p in paired.changed if not is_temporary(p)), self._last_edited
        )

    def _judge(self, call: Call, result: Result, paired: PairedCall) -> Outcome:
        segments = split(call.command or "")
        work = [(s, self._run_of(s, call)) for s in segments if not only_looks(s.command)]
        runs, status = tuple(run for _, run in work), paired.status
        if (call.background or result.background) and status == "ok" and result.exit_code is None:
            return Outcome("unknown", runs=runs)  # it started, which says nothing of how it ended
        if status not in RAN:
            for run in runs:
                run.status = status
            return Outcome(status, paired.exit_code, runs)

        is_in_doubt = any(status != "ok" or _needs_output(*each) for each in work)
        report = _report_on(segments, result.printed or result.text) if is_in_doubt else Report()
        self._learn(runs, report)
        found_nothing = status == "error" and _found_nothing(segments, paired, result)
        _settle(work, "ok" if found_nothing else status, report)
        _discount_stashed(runs)
        _discount_idle(runs, result.output)
        self._branches.add(self.branch)
        effects = tuple(git_effects(call, segments, result, self._branches))
        effects = effects or paired.outcome.effects
        self._follow(runs, effects)
        if seen := branch_seen(call, segments, result):
            self._enter(*seen)

        hidden = [run.status for segment, run in work if run.is_check and not segment.is_reported]
        for run in runs:
            if run.words[:2] == ("git", "push") and _PUSH_FAILED in result.output:
                run.status = "error"
                hidden.append("error")
        exit_code = paired.exit_code
        if hidden and (status != "error" or found_nothing):
            worst: tuple[Status, ...] = ("error", "unknown", "ok")
            status = next(candidate for candidate in worst if candidate in hidden)
            exit_code, found_nothing = None, False
        signature = paired.outcome.signature
        if status == "error" and work:
            signature = error_signature(result.output) or signature
        return Outcome(status, exit_code, runs, effects, signature, found_nothing)

    def _run_of(self, segment: Segment, call: Call) -> Run:
        words = essential_words(segment.command)
        purpose = purpose_of(words)
        learned = self._learned.get((words[0], purpose.task)) if purpose.may_check else None
        kind = purpose.kind or learned
        run = Run(words, folder_of(segment.command, call), kind, "unknown")
        if kind is None and purpose.may_check:
            self._unnamed[words[0], purpose.task].append(run)
        return run

    def _learn(self, runs: Sequence[Run], report: Report) -> None:
        """A command is a check if it prints a check's summary, or is retried after an edit."""
        unnamed = [run for run in runs if run.kind is None and purpose_of(run.words).may_check]
        is_alone = len(unnamed) == 1 and not any(run.is_check for run in runs)
        for run in unnamed:
            purpose = purpose_of(run.words)
            is_retried = self._failed_at.get(run.words, self._edits) < self._edits
            kind = report.kind if is_alone else None
            if kind := kind or ("check" if is_retried and _is_task(run, purpose) else None):
                self._learned[run.words[0], purpose.task] = kind
                for earlier in self._unnamed.pop((run.words[0], purpose.task), ()):
                    earlier.kind = kind

    def _follow(self, runs: Sequence[Run], effects: Sequence[Effect]) -> None:
        for run in runs:
            if run.status == "error":
                self._failed_at[run.words] = self._edits
            elif run.status == "ok":
                self._failed_at.pop(run.words, None)
        for effect in effects:
            if effect.branch and effect.kind in ("branch", "commit"):
                self._enter(effect.cwd, effect.branch)

    def _enter(self, cwd: str, branch: str) -> None:
        """A worktree inside the project has a branch of its own."""
        project = self._capture.session.project_path
        if project is None or (is_within(cwd, project) and "worktree" not in cwd[len(project) :]):
            self._entered = (self._capture.details.branch, branch)
        elif not ("$" in cwd or is_within(project, cwd)):
            self._other_checkouts[cwd] = branch


def _needs_output(segment: Segment, run: Run) -> bool:
    """Whether, in a line that succeeded, the output could change what we make of this run."""
    return not segment.is_reported if run.is_check else purpose_of(run.words).may_check


def _is_task(run: Run, purpose: Purpose) -> bool:
    """A script with subcommands is a tool, and an agent retries those while it learns them."""
    return purpose.is_runner and not (purpose.task and "." in run.words[0])


def _found_nothing(segments: Sequence[Segment], paired: PairedCall, result: Result) -> bool:
    if paired.exit_code != _NO_MATCH or not segments:
        return False
    deciding = [segment.command for segment in segments if segment.is_reported]
    return any(c.program in SEARCHES for c in deciding) and all(map(only_looks, deciding))


def _settle(work: list[tuple[Segment, Run]], status: Status, report: Report) -> None:
    """Give each run its own status, from that of the line and from what the output reports."""
    decided = [
        run
        for segment, run in work
        if status != "unknown" and segment.is_reported and not segment.is_conditional
    ]
    if status == "error":
        decided = decided or [run for segment, run in work if segment.is_reported]
        failed = _blame(decided, report)
        is_told = report.failed or report.passed
        # The commands before the one that failed have passed, and those after it never ran.
        decided = decided[: decided.index(failed[0])] if failed and is_told else []
    for run in decided:
        run.status = "ok"

    hidden = [
        (segment, run)
        for segment, run in work
        if run.is_check
        and not segment.is_background
        and (status == "unknown" or not segment.is_reported)
    ]
    if report.failed and not any(run.is_check and run.status == "error" for _, run in work):
        _blame([run for _, run in hidden], report)
    for segment, run in hidden:
        is_quiet = report.is_silent and not (segment.command.outputs or segment.is_conditional)
        is_sound = is_quiet and status == "ok" and run.kind in _SILENT_IF_SOUND
        if run.status == "unknown" and (is_sound or report.passes(run.kind)):
            run.status = "ok"


def _discount_stashed(runs: Sequence[Run]) -> None:
    """A check between `git stash` and `git stash pop` is of the code without the changes."""
    stashes = [place for place, run in enumerate(runs) if run.words[:2] == ("git", "stash")]
    for run in runs[stashes[0] : stashes[-1]] if stashes else ():
        if run.is_check:
            run.status = "unknown"


def _discount_idle(runs: Sequence[Run], output: str) -> None:
    """A check that found nothing to check has not passed.

    A missing program never ran, and nor did one after a failed `cd` if nothing else was printed.
    """
    is_missing = "command not found" in output
    for run in runs:
        names = (f"{run.words[0]}: command not found", f"command not found: {run.words[0]}")
        if is_missing and run.status == "unknown" and any(name in output for name in names):
            run.status, run.was_found = "error", False
        elif run.status == "error" and _NO_FOLDER.search(output.rstrip()[-_LONGEST_COMPLAINT:]):
            run.was_found = False
        elif run.is_check and run.status == "ok" and "matched no packages" in output:
            run.status = "unknown"


def _blame(suspects: list[Run], report: Report) -> list[Run]:
    """Mark the runs that may have failed, and return them."""
    checks = [run for run in suspects if run.is_check and not report.passes(run.kind)]
    if report.failed:
        failed = [run for run in suspects if run.kind in report.failed] or checks
    else:  # with nothing to go by, `make && ./app` is no failed build
        failed = checks if checks[-1:] == suspects[-1:] else [r for r in suspects if not r.is_check]
    for run in failed or suspects:
        run.status, run.was_found = "error", not report.is_missing
    return failed or suspects


def _report_on(segments: Sequence[Segment], output: str | None) -> Report:
    """Silence says nothing if a filter may have caused it. What the line echoes is no output."""
    echoed = [" ".join(s.command.args) for s in segments if s.command.program == "echo"]
    report = read_report(output, echoed)
    shows_all = all(s.command.program in _SHOWS_ALL for s in segments if s.is_filter)
    if "test" in report.passed and _is_cut_by_head(segments, output or ""):
        report = report._replace(passed=report.passed - {"test"})  # a later package may have failed
    return report if shows_all else report._replace(is_silent=False)


def _is_cut_by_head(segments: Sequence[Segment], output: str) -> bool:
    heads = (s.command.args for s in segments if s.is_filter and s.command.program == "head")
    limits = (re.search("[0-9]{1,9}", " ".join(args)) for args in heads)
    lines = len(output.splitlines())
    return any(lines >= (int(limit[0]) if limit else _HEAD_LINES) for limit in limits)


def covers(later: Run, earlier: Run) -> bool:
    """Whether a pass of `later` shows that `earlier` would pass now too.

    It errs toward yes: telling an agent of a failure that is over is worse than missing one.
    """
    if later.words == earlier.words:
        return _may_be_one_folder(later.cwd, earlier.cwd)
    if not (later.is_check and earlier.is_check and _may_be_one_folder(later.cwd, earlier.cwd)):
        return False
    if not earlier.was_found:
        return later.kind == earlier.kind
    wide, narrow = purpose_of(later.words), purpose_of(earlier.words)
    return _checks_the_same(later, wide, earlier, narrow) and _takes_in(
        later, wide, earlier, narrow
    )


def repeats_part_of(later: Run, earlier: Run) -> bool:
    """Whether `later` runs at least some of `earlier`, be it with or without a task runner."""
    if later.family == earlier.family:
        return True
    is_alike = later.is_check and later.kind == earlier.kind
    if not (is_alike and _may_be_one_folder(later.cwd, earlier.cwd)):
        return False
    return _checks_the_same(later, purpose_of(later.words), earlier, purpose_of(earlier.words))


def _may_be_one_folder(first: str, second: str) -> bool:
    """Two packages side by side each have checks of their own."""
    return "$" in first + second or is_within(first, second) or is_within(second, first)


def _checks_the_same(later: Run, wide: Purpose, earlier: Run, narrow: Purpose) -> bool:
    if wide.ecosystem and narrow.ecosystem and wide.ecosystem != narrow.ecosystem:
        return False
    is_same_program = later.words[0] == earlier.words[0]
    if later.kind != earlier.kind:
        if later.kind == "check":
            skips_tests = later.words[0] == "pre-commit" and earlier.kind == "test"
            return wide.kind == "check" and wide.is_runner and not skips_tests
        compiles = later.kind != "format" and narrow.ecosystem in _COMPILED
        return compiles and earlier.kind in ("build", "typecheck")
    if is_same_program and wide.task != narrow.task and wide.is_runner:
        # `test` need not include `test:integration`, whereas `test:all` does.
        is_named = wide.kind is not None or later.kind == "test"
        return (is_named and narrow.filters <= wide.filters) or bool(
            _TAKES_IN_ALL.search(wide.task)
        )
    return is_same_program or wide.is_runner or narrow.is_runner


def _takes_in(later: Run, wide: Purpose, earlier: Run, narrow: Purpose) -> bool:
    """A filter may name a package, which the earlier run chose by changing to its folder."""
    said = (*earlier.words, ntpath.basename(earlier.cwd))
    if not all(any(name.rpartition("/")[2] in word for word in said) for name in wide.filters):
        return False
    if not wide.targets:
        return True
    return all(
        any(is_within(path, scope) for scope in _paths(later, wide))
        for path in _paths(earlier, narrow)
    )


def _paths(run: Run, purpose: Purpose) -> list[str]:
    targets = purpose.targets or {""}
    return [posixpath.join(run.cwd, target.replace("::", "/")) for target in targets]


def uncleared_failures(calls: Sequence[PairedCall]) -> Iterator[tuple[int, PairedCall]]:
    """The failed calls that no later success made up for, newest first, each with its age in calls.

    Of those that failed at the same thing, only the latest is given.
    """
    passed: dict[tuple[_Command, str], Run] = {}
    done: set[_Command] = set()
    given: set[_Command] = set()
    for age, call in enumerate(reversed(calls)):
        outcome = call.outcome
        if outcome.status == "error" and not outcome.found_nothing:
            failed = [run for run in outcome.runs if run.status == "error"]
            failed = [run for run in failed if run.is_check] or failed
            needed = [run.words for run in failed] or _subjects(call)
            if failed:
                is_cleared = all(_is_covered(run, passed) for run in failed)
            else:
                is_cleared = done.issuperset(needed)
            if not is_cleared and needed[-1] not in given:
                given.add(needed[-1])
                yield age, call
        passed |= {(run.words, run.cwd): run for run in outcome.runs if run.status == "ok"}
        if outcome.status == "ok":
            done.update(_subjects(call), [("tool", call.name)])
            done.update(("file", path) for path in call.changed)


def _is_covered(failed: Run, passed: dict[tuple[_Command, str], Run]) -> bool:
    if (failed.words, failed.cwd) in passed:
        return True
    return any(covers(later, failed) for later in passed.values())


def _subjects(call: PairedCall) -> list[_Command]:
    """What a call worked on, which a later success has to work on too."""
    if commands := [essential_words(segment.command) for segment in split(call.command or "")]:
        return commands
    if call.edits:
        return [("edit", path) for path in call.edits]
    return [("file", path) for path in call.paths] or [("tool", call.name)]
