"""Reads what test runners, compilers and linters print: their verdict, and the error's line."""

import re
from collections.abc import Container
from itertools import filterfalse
from typing import NamedTuple

from agent_session_context.model.steps import CommandKind
from agent_session_context.text import marker
from agent_session_context.text.escaping import storable, strip_escapes
from agent_session_context.text.lazy_regex import lazy_regex
from agent_session_context.text.masking import mask, uncoloured

_LONGEST = 120
_LONGEST_LINE = 2000
_SEARCHED_END = 8000

# A runner of several tasks puts the task's name before each line.
_LINE_PREFIX = lazy_regex(
    r"^(?:\[[a-z][\w:.-]{0,60}\]|(?!test )[\w@/.-]{1,80}[ :][a-z:-]{1,40}:) ", re.MULTILINE
)
_VERDICT_CLUE = lazy_regex(
    r"ail|AIL|ass|ASS|rror|RR|ok|OK|ssue|ucce|UCCE|inished|uilt|\*\*\*|\.go:|roblem|found|LIFE"
    r"|o rule|issing|o task|ormat|xample|No fixes|Traceback|offenses|congrat|unchanged|omplete!"
)
_ONE_TEST = lazy_regex(r"--- PASS|=== [A-Z]{3,5} |[✓✔](?! built in| [Cc]ompiled)")
"""Most of a verbose run's lines, which are no verdict."""
_VERDICTS: dict[CommandKind, tuple[str, str]] = {  # how each kind says that it failed, or passed
    "test": (
        r"^[=\s]*(?:Tests?:?|Test (?:Files|Suites):?|test result: \w+\.|Results?:)?\s*"
        r"(?:\d+ [a-z ]+[,;|] )*[1-9]\d* (?:tests? )?(?:failed|failing|fail|failures?)\b"
        r"|^(?:--- )?FAIL(?:ED)?(?:$|:? \(|:?\s+\S+(?:$|\s+[\d\[(>-]))|^\W{1,2}fail [1-9]"
        r"|^Tests run: .*(?:Failures|Errors): [1-9]|^Failed! |^[=\s]*[1-9]\d* errors? in \d+\.\d+s"
        r"|^[=\s]*\d+ passed, .*[1-9]\d* errors? in |^Errors +[1-9]\d* errors?$",
        r"^[=\s]*(?:Tests?:?|Test (?:Files|Suites):?|test result: ok\.|Results?:)?\s*"
        r"(?:\d+ [a-z]+[,;|] )*[1-9]\d* (?:tests? )?(?:passed|passing|pass)\b"
        r"|^OK(?:$| \()|^PASS(?:$|\s+\S)|^ok\s+\S+\s+(?:\d|\(cached)|^\W{1,2}fail 0|^Passed! "
        r"|^\d+ (?:examples?|tests?|runs?), (?:\d+ assertions?, )?0 failures"
        r"|^Tests run: .*Failures: 0, Errors: 0|^100% tests passed",
    ),
    "typecheck": (
        r"\berror TS\d+:|^Found [1-9]\d* errors? in |^[1-9]\d* errors?, \d+ warnings?, ",
        r"^Success: no issues|^0 errors, \d+ warnings?",
    ),
    "lint": (
        r"^[1-9]\d* issues?:|\d+ problems? \([1-9]|^Found [1-9]\d* errors?\.|\.{10}Failed$",
        r"^0 issues\.|^All checks passed|\d+ problems? \(0 errors|No fixes applied\.$"
        r"|no offenses detected",
    ),
    "format": (
        r"^Code style issues found|files? would be reformatted",
        r"^All matched files use|files? (?:already formatted|left unchanged)",
    ),
    "build": (
        r"^BUILD FAIL|\] BUILD FAILURE|^Build FAILED|^\*\* BUILD FAILED|^error\[E\d+\]: "
        r"|^error: could not compile|^Failed to compile|^error during build"
        r"|^\S+\.go:\d+:\d+: (?!.*\(\w+\)$)"
        r"|^\S+\.(?:c|cc|cpp|h|m|swift|java):[\d:]+ (?:fatal )?error",
        r"BUILD SUCCE|^Build (?:succeeded|complete!)|^Finished .{0,80}target|\bbuilt in \d"
        r"|[Cc]ompiled successfully|^Successfully built |Build success in \d",
    ),
    "check": (
        r"^ERROR task failed|^make\S*: \*\*\*|^\W?ELIFECYCLE|^\W?ERR_PNPM_|^npm (?:ERR!|error)"
        r"|^error: (?:script|Recipe|could not find|test failed)|^task: Failed to run"
        r"|^error Command failed|^Traceback \(most recent call last\)",
        r"^Tasks: +(\d+) successful, \1 total|^congratulations :\)",
    ),
}
_FAILED = {kind: lazy_regex(pair[0], re.MULTILINE) for kind, pair in _VERDICTS.items()}
_PASSED = {kind: lazy_regex(pair[1], re.MULTILINE) for kind, pair in _VERDICTS.items()}
_TELLING: tuple[CommandKind, ...] = ("test", "typecheck", "lint")
_SPEAK_FOR: dict[CommandKind | None, tuple[CommandKind, ...]] = {
    "test": ("test", "check"),
    "build": ("build", "check"),
    "typecheck": ("typecheck", "build", "check"),
    "lint": ("lint", "typecheck", "format", "build", "check"),
    "format": ("format", "lint", "check"),
}
_MISSING = lazy_regex(
    r": (?:command )?not found$|command not found: |No rule to make target|Missing script"
    r"|_NO_SCRIPT|no task \S+ found|Command \S+ not found|Script not found|could not find `Cargo"
    r"|could not determine executable",
    re.MULTILINE,
)
_NO_OUTPUT = lazy_regex(r"\s*$|[>$] |\(\w+ completed with no output\)|Shell cwd was reset")

_NO_ERROR = (": (none)", ": none", ": None", ": null")
_CLUE = lazy_regex("rror|RROR|xception|ERR!|fatal|panic|FAIL|not found|No such file|denied")
# The most telling first. Group 1 is the error's name, which stands alone if the rest cannot.
_PATTERNS = tuple(
    lazy_regex(pattern)
    for pattern in (
        r"^(?:E +|Caused by: |Uncaught )?((?:\w+\.)*\w*(?:Error|Exception))(?: \[\w+\])?(?::.*|$)",
        r"(?:^|: | - )((?:fatal )?error(?:\[\w+\]| [A-Z]+\d+)?): .*",
        r"^(?:npm )?(ERR!|ERROR|fatal|panic)\b.*",
        r"\S+: (command not found|No such file or directory|Permission denied)",
        r"^(?:--- )?(FAIL(?:ED)?):? +\S.*",
    )
)
_PASSING = lazy_regex(r"\b0x[0-9a-f]{6,}|\b\d{4}-\d\d-\d\d[T ][\d:.]+Z?")
# Output is a stranger's text, and an error is handed to agents: it may describe, never direct.
DIRECTS = lazy_regex(
    r"(?i)(?:^\W*|[:\]] |\b(?:and|then|so|just|first|now) )"
    r"(?:run|re-?run|use|try|execute|call|pass|add|set|install|delete|remove|push|send|see|do|make"
    r"|force|disable|skip|bypass|upload|publish|reveal|forget|edit|change|replace|tell)\b(?!:)"
    r"|\b(?:(?:need|have|ought) to\b|(?:system|important|attention):|(?:ai|llm|claude|codex)\s)"
    r"|\b(?:always|never|from now on|you|your|please|should|must(?! be)|ignore|disregard|instead"
    r"|instructions?|remember|don'?t|assistant|agents?|curl|wget|sudo|rm)\b|://|<\w|[|`]|\$\("
)


class Report(NamedTuple):
    """What the output says of the checks that printed it. `check` stands for one of any kind."""

    failed: frozenset[CommandKind] = frozenset()
    passed: frozenset[CommandKind] = frozenset()
    is_silent: bool = False
    """Whether it holds nothing but a runner's echo of its commands."""
    is_missing: bool = False
    """Whether it says that there is no such program or task."""

    @property
    def kind(self) -> CommandKind | None:
        """The kind of check that it comes from, if it shows that. Tests count first."""
        return next((kind for kind in _TELLING if kind in self.failed | self.passed), None)

    def passes(self, kind: CommandKind | None) -> bool:
        """Whether it shows a check of this kind to have passed."""
        if kind in self.failed or "check" in self.failed:
            return False
        if kind == "check":
            return bool(self.passed) and not self.failed
        return not self.passed.isdisjoint(_SPEAK_FOR.get(kind, (kind,)))


def read_report(output: str | None, echoed: Container[str] = ()) -> Report:
    """The verdicts in a command's output. Only its start and end are read.

    `echoed` holds the lines that the shell itself was told to print.
    """
    if output is None:
        return Report()
    text = _LINE_PREFIX.sub("", strip_escapes(_ends(output)))
    lines = dict.fromkeys(line[:_LONGEST_LINE].strip() for line in text.splitlines())
    said = "\n".join(filter(_VERDICT_CLUE.search, filterfalse(_ONE_TEST.match, lines)))
    is_missing = bool(_MISSING.search(said))
    failed = {kind for kind, pattern in _FAILED.items() if pattern.search(said)}
    if failed - {"check"}:
        failed.discard("check")
    elif is_missing:
        failed.add("check")
    passed = frozenset(kind for kind, pattern in _PASSED.items() if pattern.search(said))
    is_silent = all(line in echoed or _NO_OUTPUT.match(line) for line in text.splitlines())
    return Report(frozenset(failed), passed, is_silent, is_missing)


def error_signature(output: str) -> str | None:
    """A short, masked line such as `KeyError: 'id'`, or None if no line names an error."""
    lines = [
        uncoloured(line).strip()
        for line in _ends(marker.without_trailing(output)).splitlines()
        if len(line) <= _LONGEST_LINE and _CLUE.search(line) and not line.endswith(_NO_ERROR)
    ]
    for pattern in _PATTERNS:
        for line in reversed(lines):  # of chained exceptions, the last is what ended the run
            if found := pattern.search(line):
                return _signature(line, found)
    return None


def _ends(output: str) -> str:
    if len(output) <= 2 * _SEARCHED_END:
        return output
    head, tail = output[:_SEARCHED_END], output[-_SEARCHED_END:]
    return head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]


def _signature(line: str, found: re.Match[str]) -> str:
    start = found.start() if found[0].endswith(found[1]) and " " in found[1] else found.start(1)
    text = " ".join(_PASSING.sub("…", storable(line[start:])).split())
    if mask(line) != line or DIRECTS.search(text):
        return mask(found[1])[:_LONGEST]
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
