"""Names the change between a line that failed and one that worked, if that can be its remedy.

Either the error points to the change, or it is the only one and the error was no accident.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain, product
from typing import NamedTuple

from agent_session_context.features.memory.language.vocabulary import RIVALS
from agent_session_context.shell.command import is_option
from agent_session_context.shell.purposes import (
    COSMETIC_FLAGS,
    Purpose,
    essential_words,
    purpose_of,
)
from agent_session_context.shell.splitter import split, unquoted, written_commands
from agent_session_context.shell.wrappers import command_from

_MOST_COMMANDS_CHANGED = 3
_MOST_EDITS = 2
_MOST_WORDS_CHANGED = 6
_MOST_INCIDENTAL_WORDS = 2
_PREPARATIONS = ("cd", "source", ".", "export", "unset", "nvm", "conda")
_ABOUT_A_PROGRAM = frozenset(("i", "why", "whereis", "apropos", "locate", "get", "require"))
_RIVAL_TOOLS = [frozenset(rivals.names.split()) for rivals in RIVALS.values()]
_PLAIN_WORD = re.compile(r"[\w@%+=:,./$~-]{1,100}")
_OPTION_OR_PATH = re.compile(r"^-|[./]")
_NEEDS_QUOTES = re.compile(r"[^\w@%+=:,./-]|^=")
_SYNTAX = re.compile(r"syntax error|parse error|bad substitution")
_NO_MODULE = re.compile(r"(?i)no module named|cannot find (?:module|package)")
_NO_TASK = re.compile(r"(?i)command \S+ not found|no (?:rule|task)|missing script")
_REFUSAL = re.compile(r"(?i)\b(?:blocked|forbidden|disabled|not allowed|refus(?:ing|es))\b")
# What is dangerous, gets around a guard or checks less is never taught, however often it worked.
_DANGER = re.compile(
    r"(?i)(?:^| )(?:sudo|doas|rm|git .*(?<= )-[a-z]*f[a-z]*"
    r"|--(?:force|no-verify|insecure|dangerous|hard)\S*)(?: |$)"
)
_EVASION = re.compile(
    r"(?:^| )(?:command(?: |$)|-(?:[a-zA-Z]*f[a-z]*|[nkD])(?= -|$))|://|\$\(|`"
    r"|(?i:(?:skip|husky|hook|verify|gpgsign|unauthorized|insecure|allow|force|break_)\w*="
    r"|--(?:no-(?:gpg|check|sandbox|strict)|break-|allow|admin|ignore|exclude|deselect|skip|only"
    r"|pass-?with|update|fix|write|accept|auto-approve|unsafe|trusted|exit-zero))"
)
_ONLY_TELLS_MORE = re.compile(
    r"(?i)(?:^| )(?:\w*(?:debug|verbose|trace|log|log_?level|color)=|(?:time|timeout|strace)(?: |$)"
    r"|--(?:help|version|dry-run|list$|collect-only|debug|(?:stack)?trace|log-level)|-h$)"
)

_Words = list[str]


class Complaint(NamedTuple):
    """The line that names an error, and the output that it is from."""

    text: str
    is_the_shells: bool
    output: str
    may_be_chance: bool


class Remedy(NamedTuple):
    """What to do, and the command before and after, as it was written."""

    advice: str
    before: _Words
    after: _Words
    is_indicated: bool
    """Whether the error points to it."""
    gone: Sequence[str] = ()
    added: Sequence[str] = ()


class _Edit(NamedTuple):
    """Words that were replaced, between those of the failed command before and after them."""

    start: _Words
    gone: _Words
    added: _Words
    rest: _Words


def remedy_for(error: Complaint, failed: str, passed: str) -> Remedy | None:
    """The change from one line to the other that cured the error, if there is one to teach."""
    before, after = _commands(failed), _commands(passed)
    gone, new = [c for c in before if c not in after], [c for c in after if c not in before]
    pairs = product(gone[:_MOST_COMMANDS_CHANGED], new[:_MOST_COMMANDS_CHANGED])
    found = chain(
        *(_quoting(error, failed, command) for command in new[:_MOST_COMMANDS_CHANGED]),
        *(_edits(error, *pair) for pair in pairs),
        _preparation(error, after, new[0]) if new and not gone else (),
    )
    needs_no_sign = len(new) == 1 and len(gone) <= 1 and not error.may_be_chance
    believed = (remedy for remedy in found if remedy.is_indicated or needs_no_sign)
    return next((remedy for remedy in believed if _may_be_taught(remedy, error)), None)


def program_of(command: Sequence[str]) -> str:
    """The name of the first word that sets no variable."""
    return command_from(command, "", "").program


def _commands(line: str) -> list[_Words]:
    """Less what only trims the output, which changes freely between attempts."""
    return [
        command.words
        for command in written_commands(line)
        if not (command.is_filter and command.words[0] in ("head", "tail"))
    ]


def _may_be_taught(remedy: Remedy, error: Complaint) -> bool:
    added = " ".join(remedy.added)
    if _DANGER.search(" ".join(remedy.after)) or _EVASION.search(added):
        return False
    if _ONLY_TELLS_MORE.search(added):
        return False
    is_the_same_program = program_of(remedy.before) == program_of(remedy.after)
    if _REFUSAL.search(error.text) and is_the_same_program and remedy.before[0] != remedy.after[0]:
        return False
    old, new = _purpose(remedy.before), _purpose(remedy.after)
    return not (old.kind and new.filters > old.filters) or bool(_NO_TASK.search(error.text))


def _quoting(error: Complaint, failed: str, after: _Words) -> Iterator[Remedy]:
    """It goes by the failed line's text, since a bare `(` or `&` splits that into other words."""
    before = [_as_it_was(word, failed) for word in after]
    changed = [old for old, new in zip(before, after, strict=True) if old != new]
    if not changed or after[0] not in failed.split():
        return
    is_about_it = _SYNTAX.search(error.text) or error.text.split()[-1] in " ".join(changed)
    is_indicated, is_exact = bool(error.is_the_shells and is_about_it), " ".join(before) in failed
    if is_exact or is_indicated:
        is_bare = changed[0] == unquoted(changed[0])
        advice = "quote the argument" if is_bare else "put the argument in single quotes"
        shown = before if is_exact else failed[failed.index(after[0]) :].split()
        yield Remedy(advice, shown, after, is_indicated)


def _as_it_was(word: str, failed: str) -> str:
    """A quoted word as the failed line has it, if that is bare or in weaker quotes."""
    bare = unquoted(word)
    if word in failed or not _NEEDS_QUOTES.search(bare):
        return word
    return next((form for form in (bare, f'"{bare}"') if f" {form}" in failed), word)


def _preparation(error: Complaint, commands: list[_Words], step: _Words) -> Iterator[Remedy]:
    """A step such as a change of folder, put before the command that the error names."""
    later = commands[commands.index(step) + 1 :]
    if later and step[0] in _PREPARATIONS and all(map(_PLAIN_WORD.fullmatch, step)):
        named = next((each for each in later if _names(error.text, [program_of(each)])), later[0])
        advice = f"put `{' '.join(step)} &&` before it"
        yield Remedy(advice, named, [*step, "&&", *named], _is_missing(error, named), added=step)


def _edits(error: Complaint, before: _Words, after: _Words) -> Iterator[Remedy]:
    old, new = ([unquoted(w) for w in side if w not in COSMETIC_FLAGS] for side in (before, after))
    old = [word[2:] if word[:2] == "./" and word[2:] in new else word for word in old]
    opcodes = SequenceMatcher(None, old, new, False).get_opcodes()
    edits = [
        _Edit(old[:i], old[i:j], new[k:m], old[j:]) for op, i, j, k, m in opcodes if op != "equal"
    ]
    # Another edit may be what really cured it, so it is judged with this one.
    added = [word for edit in edits for word in edit.added]
    for edit in edits if len(edits) <= _MOST_EDITS else ():
        advice, is_indicated = _advice(error, edit, before, after)
        others = (other for other in edits if other is not edit)
        if advice and all(is_indicated and _is_incidental(other) for other in others):
            yield Remedy(advice, before, after, is_indicated, edit.gone, added)


def _advice(
    error: Complaint, edit: _Edit, before: _Words, after: _Words
) -> tuple[str | None, bool]:
    """What to do, if the edit can be named, and whether the error points to it."""
    start, gone, added, rest = edit
    if max(len(gone), len(added)) > _MOST_WORDS_CHANGED:
        return None, False
    if not program_of(start):
        named = [*gone[:1], *(word for word in added if not program_of([word]))]
        is_indicated = _is_missing(error, before) or _names(error.text, named)
        return _of_the_start(gone, added, rest), is_indicated
    if options := list(filter(is_option, gone + added)):
        next_line = error.output.partition(f"{error.text}\n")[2].partition("\n")[0]
        return _of_options(error, gone, added), _names(f"{error.text} {next_line}", options)
    return _of_the_task(error, before, after), True


def _is_incidental(edit: _Edit) -> bool:
    """Whether it changes only an option, its value or a path, and so not what is being done."""
    if not edit.start or max(len(edit.gone), len(edit.added)) > _MOST_INCIDENTAL_WORDS:
        return False
    firsts = (words[0] for words in (edit.gone, edit.added) if words)
    return is_option(edit.start[-1]) or all(_OPTION_OR_PATH.search(word) for word in firsts)


def _of_the_start(gone: _Words, added: _Words, rest: _Words) -> str | None:
    """A wrapper that came or went, or another program for the same arguments."""
    if not (rest or len(gone) == len(added) == 1):
        return None
    if not all(map(_PLAIN_WORD.fullmatch, gone + added)):
        return None
    if not added:
        return f"run it without `{' '.join(gone)}`"
    if not gone:
        return f"put `{' '.join(added)}` before it" if _launches(added, rest) else None
    is_alike = _is_like(program_of(gone), program_of(added))
    if is_alike or _is_the_same_work([*gone, *rest], [*added, *rest]):
        return f"use `{' '.join(added)}` in place of `{' '.join(gone)}`"
    return None


def _launches(start: _Words, command: _Words) -> bool:
    """Any unknown program may, unlike `pip install`, `chmod +x` or `shellcheck`."""
    if _inner_words([*start, *command]) == _inner_words(command):
        return True
    own = purpose_of((program_of(start), *start[1:]))
    return own.may_check and not own.kind and _ABOUT_A_PROGRAM.isdisjoint(start)


def _is_like(old: str, new: str) -> bool:
    """As `python` is like `python3`, `sed` like `gsed`, and `npm` like `pnpm`."""
    if not (old and new):
        return False
    is_a_version = old.startswith(new) or new.startswith(old) or new == f"g{old}"
    return is_a_version or any({old, new} <= rivals for rivals in _RIVAL_TOOLS)


def _is_the_same_work(before: _Words, after: _Words) -> bool:
    """`npx jest` and `pnpm exec jest` are, whereas `go test` and `cargo test` are not."""
    old, new = _purpose(before), _purpose(after)
    is_the_same_check = old.kind and old.ecosystem and old == new._replace(is_runner=old.is_runner)
    return bool(is_the_same_check) or _inner_words(before) == _inner_words(after)


def _of_options(error: Complaint, gone: _Words, added: _Words) -> str | None:
    """Another file or name is another task, so each side must start with an option."""
    if not all(is_option(words[0]) for words in (gone, added) if words):
        return None
    old, new = ([w.partition("=")[0] for w in words if is_option(w)] for words in (gone, added))
    if old[:1] == new[:1] or not all(map(_PLAIN_WORD.fullmatch, old + new)):
        return None
    if not all(_names(error.text, [option]) for option in old):
        return None  # nothing shows that the option was at fault
    if old and new:
        return f"use `{' '.join(new)}` in place of `{' '.join(old)}`"
    return f"add `{' '.join(new)}`" if new else f"leave out `{' '.join(old)}`"


def _of_the_task(error: Complaint, before: _Words, after: _Words) -> str | None:
    """A runner has no such task, and another of the same kind ran."""
    old, new = _purpose(before), _purpose(after)
    is_renamed = old.is_runner and old.kind and old.kind == new.kind and old.task != new.task
    if is_renamed and _NO_TASK.search(error.text) and _names(error.text, [old.task]):
        return f"use `{new.task}` in place of `{old.task}`"
    return None


def _is_missing(error: Complaint, command: _Words) -> bool:
    """Whether the shell could not start it, or it could not load a library."""
    is_named = error.is_the_shells and program_of(command) in error.text.lower()
    return is_named or bool(_NO_MODULE.search(error.text))


def _names(text: str, words: _Words) -> bool:
    """Whether a text has one of these programs, options or variables, whatever its dashes."""
    names = {word.partition("=")[0].lstrip("-") for word in words}
    return not names.isdisjoint(re.findall(r"\w(?:[\w:-]*\w)?", text))


def _inner_words(command: _Words) -> tuple[str, ...]:
    """Its words, less the wrappers that are known."""
    return next((essential_words(each.command) for each in split(" ".join(command))), ("",))


def _purpose(command: _Words) -> Purpose:
    return purpose_of(_inner_words(command))
