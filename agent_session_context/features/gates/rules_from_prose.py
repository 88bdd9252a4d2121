"""Reads a rule in English as a gate's conditions.

`split_rule` splits it into the phrases that it forbids and prefers, and `matches_of` reads a phrase
such as "run `git push --force`". Memory's own parser keeps only stems, and a gate needs exact names
and flags.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from agent_session_context.features.gates.rules import Match

_CODE = re.compile(r"`[^`]*`|\"[^\"]*\"|(?<!\w)'[^']*'(?!\w)")
_PLACEHOLDER = re.compile(r"\0(\d+)\0")
_REASON = re.compile(r"\b(?:because|since|so that|otherwise)\b.*|\([^()]*\)", re.IGNORECASE)
_FILLER = re.compile(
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

_PROGRAMS = frozenset(
    """npm pnpm yarn bun npx deno node pip pip3 uv poetry pipenv pdm conda python python3 pytest tox
    black ruff isort flake8 mypy jest vitest mocha eslint prettier tsc webpack vite git gh svn
    docker podman docker-compose kubectl helm terraform tofu pulumi ansible aws gcloud az heroku
    cargo rustup mvn gradle bazel cmake dotnet composer gem rails rake prisma alembic psql mysql
    sqlite3 brew apt apt-get sudo rm chmod chown sed awk grep rg curl wget ssh scp rsync pkill
    killall systemctl""".split()  # noqa: SIM905 - a list of one name a line would fill pages
)
_GIT_IDIOMS = {
    r"force[- ]push(?:ing|es)?": "git push --force",
    r"amend(?:ing)?(?: commits?)?": "git commit --amend",
    r"rebas(?:e|ing)": "git rebase",
    r"commit(?:ting)?(?: (?:anything|changes))?": "git commit",
    r"push(?:ing)?(?: (?:anything|changes))?": "git push",
    r"--no-verify": "git --no-verify",
}
_PUSH_TO = re.compile(r"push(?:ing)? (?:straight )?to (?:the )?(.+?)(?: branch(?:es)?)?", re.I)
_FLAG_SPELLINGS = {"--force": ("--force", "-f"), "-g": ("-g", "--global")}
_SUBJECT = re.compile(r"^(?:(?:we|you|i|always|only|just|do|must|should|to|and) )*", re.I)
_RUNS = re.compile(
    r"(?:(run|running|execute|invoke)|us(?:e|ing)|call|prefer|pass|do) (?:the )?", re.I
)
_EDITS = re.compile(
    r"(?:hand-)?(?:touch|edit|modify|chang|alter|updat|overwrit|rewrit|writ|delet|remov)(?:e|ing)? "
    r"(?:to )?",
    re.IGNORECASE,
)
_FILES = re.compile(
    r"(?:(?:any |the )?(?:anything|files?|code) (?:in|under|inside) )?(?:the |any |our )?"
    r"(?:(?:files?|folder|directory) )?"
    r"(?P<name>`[^`]+`|\S+)(?P<kind> (?:files?|folder|directory))?",
    re.IGNORECASE,
)
_PATH = re.compile(r"[\w~*./@-]*(?:/|\.\w)[\w*./@-]*|Makefile|Dockerfile|LICENSE")
_WORD = re.compile(r"[\w./][\w./:@*=+-]*|--?\w[\w=-]*|[/~]")
_TRAILING = re.compile(
    r" (?:instead|flag|option|command|tool|(?:for|to) (?:install|manag|dep|pack).*)$"
)
_PROSE = frozenset(
    {"a", "an", "the", "in", "on", "for", "to", "with", "as", "at", "of", "from", "is", "are"}
)
_ALTERNATIVES = re.compile(r" (?:or|nor|and) (?=[^`]*(?:`[^`]*`[^`]*)*$)")
_MOST_BARE_WORDS = 3


class RulePhrases(NamedTuple):
    """`asks` if the person's permission lifts the rule; `conditional` if something else does."""

    refused: list[str]
    preferred: list[str]
    asks: bool
    conditional: bool


def split_rule(text: str) -> RulePhrases:
    """Return the phrases that a rule is against and for. Quoted text comes back in backticks."""
    quoted: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        quoted.append(found[0][1:-1])
        return f"\0{len(quoted) - 1}\0"

    def restored(phrases: list[str]) -> list[str]:
        return [_PLACEHOLDER.sub(lambda found: f"`{quoted[int(found[1])]}`", p) for p in phrases]

    prose = _CODE.sub(set_aside, text.replace("\0", ""))
    prose, permissions = _PERMISSION.subn("", _FILLER.sub("", _REASON.sub("", prose)))
    prose, questions = _ASK_FIRST.subn("never ", prose)
    refused, preferred = _split(" ".join(prose.split()))
    is_conditional = _CONDITION.search(prose.lower()) is not None
    return RulePhrases(
        restored(refused), restored(preferred), permissions + questions > 0, is_conditional
    )


def matches_of(phrase: str, preferred: list[Match]) -> list[Match] | None:
    """Return the conditions that a phrase names, or None unless all of it is understood.

    A flag that stands alone belongs to the `preferred` command, if there is one.
    """
    phrase = _TRAILING.sub("", _SUBJECT.sub("", phrase.strip()))
    if pushing := _PUSH_TO.fullmatch(phrase):
        return _pushes_to(_items(pushing[1]))
    if editing := _EDITS.match(phrase):
        paths = [_path(_EDITS.sub("", item)) for item in _verb_objects(phrase[editing.end() :])]
        return [Match(paths=tuple(filter(None, paths)))] if paths and all(paths) else None
    running = _RUNS.match(phrase)
    items = _items(phrase[running.end() :] if running else phrase)
    is_run = bool(running and running[1])
    found = [_match_for(item, preferred, is_run=is_run, is_bare=not running) for item in items]
    return list(filter(None, found)) if all(found) else None


def example_of(match: Match) -> str:
    """Return a command that meets a match on a program."""
    parts = (match.program, match.subcommand, match.flags, match.args)
    return " ".join(part[0] for part in parts if part)


def _split(prose: str) -> tuple[list[str], list[str]]:
    refused: list[str] = []
    preferred: list[str] = []
    is_listing = False
    for clause in filter(None, map(str.strip, _CLAUSE_END.split(prose))):
        before, *negated = _NEGATION.split(clause)
        if banned := _BANNED.fullmatch(clause):
            refused.append(banned[1] or f"touch {banned[2]}")
        elif is_listing and not negated and _continues_list(clause):
            refused[-1] += f" or {clause}"
        else:
            preferred += [before] if before else []
            refused += negated
            is_listing = bool(negated)
    return refused, preferred


def _continues_list(clause: str) -> bool:
    """Tell the rest of "never npm, yarn or bun" from that of "never npm, use pnpm"."""
    items = re.split(r"(?:^| )(?:or|nor|and) ", clause)
    return not _NEW_ORDER.search(clause) and all(" " not in item for item in items)


def _items(phrase: str) -> list[str]:
    return [re.sub("^(?:or|nor|and) ", "", item) for item in _ALTERNATIVES.split(phrase)]


def _verb_objects(phrase: str) -> Iterator[str]:
    """In "edit or delete a.py", the first verb has no object of its own."""
    return (item for item in _items(re.sub("^(?:or|and) ", "", phrase)) if not _is_verb(item))


def _is_verb(word: str) -> bool:
    return _EDITS.fullmatch(f"{word} ") is not None


def _pushes_to(branches: list[str]) -> list[Match] | None:
    names = [branch.strip("`") for branch in branches]
    if not all(map(_WORD.fullmatch, names)) or {"remote", "origin", "upstream"} & set(names):
        return None
    args = tuple(form for name in names for form in (name, f"*:{name}", f"*refs/heads/{name}"))
    return [Match(program=("git",), subcommand=("push",), args=args)]


def _path(item: str) -> str | None:
    found = _FILES.fullmatch(item)
    if found is None:
        return None
    name, kind = found["name"].strip("`"), (found["kind"] or "").strip().lower()
    if kind == "files" and re.fullmatch(r"\.(?!env)\w+", name):
        return f"*{name}"
    return name if _PATH.fullmatch(name) or kind in ("folder", "directory") else None


def _match_for(item: str, preferred: list[Match], *, is_run: bool, is_bare: bool) -> Match | None:
    text = item.strip("`")
    if text.startswith("mcp__") and _WORD.fullmatch(text):
        return Match(tools=(text,))
    if text.startswith("-") and len(preferred) == 1 and preferred[0].program:
        text = f"{example_of(preferred[0]._replace(flags=(), args=()))} {text}"
    idioms = (line for idiom, line in _GIT_IDIOMS.items() if re.fullmatch(idiom, text, re.I))
    words = next(idioms, text).split()
    if not words or not all(map(_WORD.fullmatch, words)) or words[0].startswith("-"):
        return None
    is_quoted, program = item.startswith("`"), words[0].rpartition("/")[2].lower()
    operands = [word for word in words if not word.startswith("-")]
    if not is_quoted and (len(operands) > _MOST_BARE_WORDS or _PROSE.intersection(words)):
        return None
    is_script = program.endswith((".sh", ".py"))
    is_spelled_out = (is_run and (is_quoted or is_script)) or len(operands) < len(words)
    if program in _PROGRAMS or is_spelled_out or (is_quoted and program == "make"):
        return _command(program, words[1:])
    return Match(paths=(text,)) if is_bare and not preferred and _PATH.fullmatch(text) else None


def _command(program: str, words: list[str]) -> Match:
    subcommand = list(takewhile(lambda word: word[0].isalpha() and "." not in word, words))
    rest = words[len(subcommand) :]
    flags = " ".join(word for word in rest if word.startswith("-"))
    # A bundle such as -rf is matched letter by letter, in any order.
    if program in ("rm", "git") and re.fullmatch(r"-[a-zA-Z]{2,}", flags):
        flags = " ".join(f"-{letter}" for letter in flags[1:])
    return Match(
        program=("pip", "pip3") if program == "pip" else (program,),
        subcommand=(" ".join(subcommand),) if subcommand else (),
        flags=_FLAG_SPELLINGS.get(flags, (flags,)) if flags else (),
        args=tuple(word for word in rest if not word.startswith("-"))[-1:],
    )
