"""Picks the line of a command's output that says what went wrong, as a pattern that can recur."""

import re
from collections.abc import Iterable

from agent_session_context.extract.error_patterns import BLANK, SHELL_ERROR
from agent_session_context.extract.tool_output import DIRECTS, error_signature, read_report
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import has_secret, uncoloured

_SEARCHED = 4000
_LONGEST = 120
_LONGEST_LINE = 500
_FEW_LINES = 3
_NO_ERROR = re.compile(
    r"(?i)Exit code \d+$|[>$] |<\w|(?:\S+ )?(?:usage:|warn(?:ing)?\b)"
    r"|.*(?:no job control|terminal process group)"
)
_COMPLAINT = re.compile(
    r"(?i)\b(?:err(?:or)?|fatal|unknown|unrecogni[sz]ed|unexpected|unsupported|invalid|illegal"
    r"|missing|required|denied|refus\w+|blocked|cannot|can't|could not|unable|no|none|not)\b|^ERR_"
)
_EXCEPTION = re.compile(r"Traceback|\nE {3}")
_FAILURE = re.compile(r"(?i)(?:\S+: )?(?:error|fatal):|Traceback \(")
_ACCIDENT = re.compile(
    r"(?i)timed? ?out|connection (?:reset|closed)|ECONNRESET|resolve host|temporar|rate limit"
    r"|\b50[234]\b|\block(?:ed)?\b|\bbusy\b|already in use"
)
_PASSING = re.compile(  # globs, paths, file names, hashes and numbers
    r"(?<!\S)\S*[*?\[]\S*|={2,}|(?<![\w.-])(?:[~.]{0,2}/?[\w@.-]+(?:/[\w@.-]+)+/?"
    r"|[\w-]+(?:\.\w+)+|[a-f]*\d[\w.:-]*)|(?<=-)\d[\d.]*"
)
_QUOTED_NAME = re.compile(r"`([^\s`']+)[`']")
_BLANKS = re.compile(rf"['\"`]?{BLANK}['\"`]?(?:[ ,]*['\"`]?{BLANK}['\"`]?)*")
_CLAUSE = re.compile(r"(?<=[.;,!])\s+|\s+(?=[(\u2014\u2013]|- )")
_ORDINARY = re.compile(r"(?i)assert|expect|\bfail(?:ed|ures?)?\b|timed? ?out")


def error_line(output: str) -> tuple[str, bool] | None:
    """The line that names the error, and whether it is the shell's own. It is not masked."""
    lines = _opening_lines(output)
    for line in lines:
        if shell := SHELL_ERROR.match(line):
            return line[shell.end() :], True
    complaints = [line for line in lines[:_FEW_LINES] if _COMPLAINT.search(line)]
    if _EXCEPTION.search(output) or not complaints:
        complaints = [*filter(None, [error_signature(output)]), *complaints]
    complaints += lines if len(lines) <= _FEW_LINES else ()
    return (complaints[0], False) if complaints else None


def opens_with_error(output: str, program: str) -> bool:
    """Whether a program whose exit status was lost, as behind a pipe, began by complaining."""
    return any(
        _FAILURE.match(line) or (line.startswith(f"{program}: ") and _COMPLAINT.search(line))
        for line in _opening_lines(output[:_LONGEST_LINE])[:_FEW_LINES]
    )


def _opening_lines(output: str) -> list[str]:
    """Whole lines only, since a secret that is cut can no longer be told."""
    start = output if len(output) <= _SEARCHED else output[:_SEARCHED].rpartition("\n")[0]
    lines = (line.strip() for line in uncoloured(start).splitlines())
    return [line for line in lines if 0 < len(line) <= _LONGEST_LINE and not _NO_ERROR.match(line)]


def may_be_chance(output: str, line: str) -> bool:
    """Whether it could pass by itself when tried again, like a flaky test or a lost connection."""
    return bool(_ACCIDENT.search(line)) or "test" in read_report(output).failed


def is_ordinary_failure(output: str, line: str) -> bool:
    """Whether a check ran and found faults, which is its job. `line` is the `error_line`."""
    failed = read_report(output).failed - {"check"}
    return bool(failed - {"test"} or (failed and _ORDINARY.search(line)))


def pattern_of(line: str, arguments: Iterable[str]) -> str:
    """The line with blanks for paths, numbers, and these words of the command that failed."""
    for argument in sorted(filter(None, arguments), key=len, reverse=True):
        line = re.sub(rf"(?<![\w-]){re.escape(argument)}(?![\w-])", BLANK, line)
    return " ".join(_BLANKS.sub(BLANK, _PASSING.sub(BLANK, storable(line))).split())


def description_in(line: str) -> str:
    """A line up to the first clause that tells its reader what to do. Empty if it has a secret."""
    if has_secret(line):
        return ""
    line, end = _QUOTED_NAME.sub(r"'\1'", line), 0
    for gap in (*_CLAUSE.finditer(line), None):
        clause_end = gap.start() if gap else len(line)
        if DIRECTS.search(line[end:clause_end]):
            break
        end = clause_end
    text = " ".join(storable(line[:end]).split()).rstrip(".;,")
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + BLANK
