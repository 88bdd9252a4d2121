"""A command's flags, operands and subcommand, with what we know of particular programs."""

import os
from collections.abc import Container
from itertools import pairwise

from agent_session_context.shell import paths
from agent_session_context.shell.command import (
    Command,
    Options,
    all_options,
    is_option,
    leading_options,
)
from agent_session_context.text import globs

_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
# A value must not be read as flags: `git clean -f -enode_modules` is no dry run.
_GIT_SUBCOMMAND_VALUED = {
    "push": ("-o", "--push-option", "--repo", "--receive-pack"),
    "clean": ("-e", "--exclude"),
    "checkout": ("-b", "-B", "--orphan", "--conflict"),
    "switch": ("-c", "-C", "--create", "--force-create", "--orphan"),
    "restore": ("-s", "--source"),
    "commit": ("-m", "--message", "-F", "--file", "-C", "-c", "--author"),
    "merge": ("-m", "-s", "-X"),
    "tag": ("-m", "--message", "-F"),
    "reflog": ("--expire", "--expire-unreachable"),
    "stash": ("-m", "--message"),
}
_KUBERNETES_VALUED = (
    *("-n", "--namespace", "--context", "--kube-context", "--kubeconfig"),
    *("-l", "--selector", "-f", "--filename", "-o", "-c"),
)
_VALUED = dict.fromkeys(("kubectl", "oc", "helm"), _KUBERNETES_VALUED)
_WHOLE_FOLDER = ("*", "./*", paths.WORKING_DIR, paths.PROJECT_ROOT)
_SWITCHED_OFF = ("false", "none")


class Arguments:
    """The arguments of one command, in the terms that rules use."""

    def __init__(self, command: Command, roots: paths.Roots) -> None:
        self._valued: Container[str] = _VALUED.get(command.program, ())
        self._words = command.args
        if command.program == "git":
            options = self._read_git(command, roots)
        else:
            options = all_options(command.args, self._valued)
        self.operands = options.operands
        self.flags = {name for name, value in options.values.items() if value not in _SWITCHED_OFF}
        self.flags.update(f"{name}={value}" for name, value in options.values.items() if value)

    def operands_after(self, subcommand: str) -> list[str] | None:
        """Return the operands that follow the subcommand, or None if it is not the one given.

        We cannot know every program's options, so a word after an unknown one may be its value.
        """
        wanted = subcommand.split()
        progress = {0}  # each number of wanted words that may have been seen so far
        for index, (previous, word) in enumerate(pairwise(("", *self._words))):
            if is_option(word) or previous in self._valued:
                continue
            advanced = {seen + 1 for seen in progress if globs.matches_stars(wanted[seen], word)}
            if len(wanted) in advanced:
                return all_options(self._words[index + 1 :], self._valued).operands
            may_be_value = is_option(previous) and "=" not in previous
            progress = advanced | progress if may_be_value else advanced
            if not progress:
                break
        return None

    def _read_git(self, command: Command, roots: paths.Roots) -> Options:
        words, cwd = git_subcommand(command, roots)
        self._words = tuple("." if word in _WHOLE_FOLDER else word for word in words)
        subcommand = words[0] if words else ""
        self._valued = _GIT_SUBCOMMAND_VALUED.get(subcommand, ())
        options = all_options(self._words, self._valued)
        if subcommand == "checkout":
            # Rules see `--` exactly when files are checked out, whether or not it was typed.
            if _names_files(options.operands[1:], self._words, cwd):
                options.values["--"] = ""
            else:
                options.values.pop("--", None)
        return options


def git_subcommand(command: Command, roots: paths.Roots) -> tuple[tuple[str, ...], str]:
    """Return the words after git's own options, and the folder that they apply to."""
    own = leading_options(command.args, _GIT_VALUED)
    return tuple(own.operands), paths.resolve(own.values.get("-C", "."), command.cwd, roots)


def _names_files(operands: list[str], words: tuple[str, ...], cwd: str) -> bool:
    """Tell `git checkout FILE` from `git checkout BRANCH`."""
    if "--" in words:
        return words[-1] != "--"
    if len(operands) != 1:
        return bool(operands)
    (name,) = operands
    is_no_branch_name = name.startswith((".", "/")) or name.endswith("/") or "*" in name
    return is_no_branch_name or (os.path.isabs(cwd) and os.path.isfile(os.path.join(cwd, name)))
