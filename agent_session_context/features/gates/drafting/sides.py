"""Splits an English rule into what it forbids and what it prefers, each as it was written.

Memory's own reading of a sentence keeps only stems, and a gate needs exact names and flags.
"""

import re
from typing import NamedTuple

_CODE = re.compile(r"`[^`]*`|\"[^\"]*\"|(?<!\w)'[^']*'(?!\w)")
_STAND_IN = re.compile(r"\0(\d+)\0")
_REASON = re.compile(r"\b(?:because|since|so that|otherwise)\b.*|\([^()]*\)", re.IGNORECASE)
_FRAME = re.compile(
    r"(?<!\S)(?:from now on|going forward|remember(?: to| that)?|please|ever|again|anymore|here|"
    r"directly|manually|by hand|yourself|at all|under any circumstances|thanks|"
    r"(?:in|for|on) (?:this|the|our|any|every|all) (?:repo|project|codebase)\w*)(?!\S*\w)",
    re.IGNORECASE,
)
_PERMISSION = re.compile(
    r"\b(?:without (?:first )?(?:asking|checking with|(?:my )?(?:permission|approval|consent))|"
    r"(?:unless|until) (?:I|you are|asked|told|explicitly))\b[^,;]*",
    re.IGNORECASE,
)
_ASK_FIRST = re.compile(
    r"\b(?:ask|check with|confirm with)(?: me)?(?: first)? before(?: you)? ", re.I
)
_CONDITION = re.compile(r"\b(?:if|when|whenever|while|unless|until|except|before|after|without)\b")
_CLAUSE_END = re.compile(r"[,;:.!](?:\s+|$)|\s[-\u2013\u2014]\s|\u2014|\sbut\s")
_NEGATION = re.compile(
    r"(?:^|\s)(?:and\s)?(?:never|not|no|don['\u2019]?t|\w+n['\u2019]t|avoid|stop|"
    r"instead of|rather than|in place of|over)\s",
    re.IGNORECASE,
)
_BANNED = re.compile(
    r"(.+) (?:is|are) (?:banned|forbidden|prohibited|not allowed|off[- ]limits|read-only)|"
    r"leave (.+) (?:alone|untouched)",
    re.IGNORECASE,
)
_NEW_ORDER = re.compile(r"\b(?:always|use|prefer|run|instead|only|just|it|they|we)\b", re.I)


class Sides(NamedTuple):
    """`asks` where the person's leave lifts the rule; `conditional` where something else does."""

    refused: list[str]
    preferred: list[str]
    asks: bool
    conditional: bool


def sides_of(text: str) -> Sides:
    """Return the phrases that a rule is against and for. Quoted text comes back in backticks."""
    quoted: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        quoted.append(found[0][1:-1])
        return f"\0{len(quoted) - 1}\0"

    def restored(phrases: list[str]) -> list[str]:
        return [_STAND_IN.sub(lambda found: f"`{quoted[int(found[1])]}`", p) for p in phrases]

    prose = _CODE.sub(set_aside, text.replace("\0", ""))
    prose, permissions = _PERMISSION.subn("", _FRAME.sub("", _REASON.sub("", prose)))
    prose, questions = _ASK_FIRST.subn("never ", prose)
    refused, preferred = _split(" ".join(prose.split()))
    is_conditional = _CONDITION.search(prose.lower()) is not None
    return Sides(
        restored(refused), restored(preferred), permissions + questions > 0, is_conditional
    )


def _split(prose: str) -> tuple[list[str], list[str]]:
    refused: list[str] = []
    preferred: list[str] = []
    is_listing = False
    for clause in filter(None, map(str.strip, _CLAUSE_END.split(prose))):
        before, *negated = _NEGATION.split(clause)
        if banned := _BANNED.fullmatch(clause):
            refused.append(banned[1] or f"touch {banned[2]}")
        elif is_listing and not negated and _goes_on(clause):
            refused[-1] += f" or {clause}"
        else:
            preferred += [before] if before else []
            refused += negated
            is_listing = bool(negated)
    return refused, preferred


def _goes_on(clause: str) -> bool:
    """Tell the rest of "never npm, yarn or bun" from that of "never npm, use pnpm"."""
    items = re.split(r"(?:^| )(?:or|nor|and) ", clause)
    return not _NEW_ORDER.search(clause) and all(" " not in item for item in items)
