"""Follows tokens as a shell would, to learn each command's words, folder and input."""

from collections.abc import Iterator

from agent_session_context.shell import heredocs, paths, quoting
from agent_session_context.shell.command import (
    MAX_NESTING,
    STANDARD_INPUT,
    Command,
    Script,
    Unparsable,
)
from agent_session_context.shell.options import all_options
from agent_session_context.shell.output import printed_by
from agent_session_context.shell.syntax import parse
from agent_session_context.shell.tokens import (
    Redirection,
    Token,
    Word,
    tokenize,
)
from agent_session_context.shell.wrappers import command_from, run_by
from agent_session_context.system.agents import MOVABLE_FOLDERS
from agent_session_context.system.deadline import Deadline, OutOfTime

_GROUP_STARTS = ("(", "{", "do")
_GROUP_ENDS = (")", "}", "done")
_PIPES = ("|", "|&")
_CHAIN_ENDS = (";", "\n", "&", "||")


def read_script(
    script: Script, places: paths.Places, deadline: Deadline
) -> tuple[list[Command], list[Script]]:
    """Return the commands that the script would run, and the parts that could not be parsed.

    Wrappers are listed as well as what they wrap, and every branch counts as taken.
    """
    reader = _Reader(places, deadline)
    try:
        reader.read(script, depth=0)
    except OutOfTime:
        return reader.commands, [script]
    return reader.commands, reader.unparsed


class _Folders:
    """A shell's working folder, as `cd`, `pushd` and `popd` change it."""

    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self._previous = paths.UNKNOWN
        self._pushed: list[str] = []

    def follow(self, command: Command, places: paths.Places) -> None:
        if command.program == "popd":
            target = self._pushed.pop() if self._pushed else self.cwd
        elif command.program in ("cd", "pushd"):
            word, *_ = all_options(command.args, valued=()).operands or [paths.HOME]
            target = self._previous if word == "-" else paths.resolve(word, self.cwd, places)
        else:
            return
        if command.program == "pushd":
            self._pushed.append(self.cwd)
        self._previous, self.cwd = self.cwd, target


class _Reader:
    def __init__(self, places: paths.Places, deadline: Deadline) -> None:
        self.commands: list[Command] = []
        self.unparsed: list[Script] = []
        self._places = places
        self._deadline = deadline
        self._chain = 0
        # The only variables that are followed are those that name a temporary or an agent's folder.
        # A rule holds where an agent's folder was moved too, so its usual place can stand for it.
        usual = {name: f"{paths.HOME}/{folder}" for name, folder in MOVABLE_FOLDERS.items()}
        self._variables = {"TMPDIR": paths.TEMPORARY, **usual}

    def read(self, script: Script, depth: int) -> None:
        try:
            tokens = tokenize(parse(script.text, self._deadline), self._deadline)
            self._run_list(tokens, script.cwd, script.stdin, depth)
        except Unparsable:
            self.unparsed.append(script)

    def _run_list(self, tokens: list[Token], cwd: str, inherited: str, depth: int) -> str:
        """Record the commands of a list, and return what it is known to print."""
        folders = _Folders(cwd)
        printed: list[str] = []
        groups: list[tuple[_Folders, int]] = []
        output_start = 0
        piped = previous = ""
        for simple, separator in _simple_commands(tokens):
            self._deadline.check()
            if simple:
                command = self._assemble(simple, folders.cwd, piped or inherited, depth)
                if command.program:
                    output_start, piped = len(printed), ""
                printed.append(self._run(command, depth))
                folders.follow(command, self._places)
            if separator in _CHAIN_ENDS and (simple or previous not in ("&&", *_PIPES)):
                self._chain += 1
            elif separator in _PIPES:
                self._chain += 1  # a pipeline succeeds if its last command does
                piped = "\n".join(printed[output_start:])
                del printed[output_start:]
            elif separator in _GROUP_STARTS:
                groups.append((folders, len(printed)))
                folders = _Folders(folders.cwd) if separator == "(" else folders
            elif separator in _GROUP_ENDS and groups:
                folders, output_start = groups.pop()
            previous = separator
        return "\n".join(printed).strip()

    def _assemble(
        self, simple: list[Word | Redirection], cwd: str, stdin: str, depth: int
    ) -> Command:
        words, outputs, emptied = [], [], []
        redirection = None
        for token in simple:
            if isinstance(token, Redirection):
                redirection = token
                continue
            printed = [self._run_list(inner, cwd, "", depth + 1) for inner in token.substitutions]
            text = self._with_variables(token, printed)
            if text == STANDARD_INPUT and printed:
                stdin = printed[0]
            if redirection is None:
                words.append(text)
            elif redirection.heredoc:
                stdin = self._expand(redirection.heredoc, cwd, depth)
            elif redirection.operator == "<<<":
                stdin = text
            elif ">" in redirection.operator and not text.isdigit():
                outputs.append(text)
                if ">>" not in redirection.operator:
                    emptied.append(text)
            redirection = None
        command = command_from(words, cwd, stdin)
        return command._replace(outputs=tuple(outputs), emptied=tuple(emptied))

    def _with_variables(self, word: Word, printed: list[str]) -> str:
        """Return the word's text, and note what it assigns."""
        name, equals, value = word.text.partition("=")
        if not (equals and name.isidentifier()):
            name, equals, value = "", "", word.text
        if value.startswith(paths.VARIABLE) and word.variable in self._variables:
            value = self._variables[word.variable] + value.removeprefix(paths.VARIABLE)
        value = _substituted(value, printed)
        is_temporary = value.startswith(paths.TEMPORARY + "/") and len(value) <= paths.LONGEST_PATH
        if name and is_temporary and self._variables.get(name) != paths.VARIABLE:
            self._variables[name] = value
        elif name or value in self._variables:  # the latter as in `for name` and `read name`
            # For good, since a later assignment may stand in a branch that is not taken.
            self._variables[name or value] = paths.VARIABLE
        return word.text if name else value

    def _expand(self, heredoc: heredocs.Heredoc, cwd: str, depth: int) -> str:
        if not heredoc.expands:
            return heredoc.body
        if depth > MAX_NESTING:
            raise Unparsable
        for text in heredocs.substitutions(heredoc.body):
            self.read(Script(text, cwd), depth + 1)
        return quoting.unescape_heredoc(heredoc.body)

    def _run(self, command: Command, depth: int) -> str:
        """Record a command and all that it starts, and return what it is known to print."""
        if depth > MAX_NESTING:
            raise Unparsable
        self._deadline.check()
        self.commands.append(command._replace(chain=self._chain))
        printed = printed_by(command)
        for inner in run_by(command, self._places):
            if isinstance(inner, Script):
                self.read(inner, depth + 1)
            else:
                printed = self._run(inner, depth + 1)
        return printed


def _simple_commands(tokens: list[Token]) -> Iterator[tuple[list[Word | Redirection], str]]:
    """Yield each run of words and redirections, which may be empty, and the separator after it."""
    simple: list[Word | Redirection] = []
    for token in tokens:
        if isinstance(token, Word | Redirection):
            simple.append(token)
        else:
            yield simple, token.text
            simple = []
    yield simple, ""


def _substituted(text: str, printed: list[str]) -> str:
    """Fill in a known output that is the whole word, or the folder that a path starts from."""
    rest = text.removeprefix(paths.UNKNOWN)
    if len(printed) == 1 and printed[0] and rest[:1] in ("", "/") and rest != text:
        return printed[0] + rest
    return text
