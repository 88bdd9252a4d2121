"""Collects the prompts that the person typed."""

from collections.abc import Container
from dataclasses import replace

from agent_session_context.model.messages import Message, Words
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import Prompt


class PromptLog:
    """Gathers prompts. The typed blocks of one message are one prompt, a line apart."""

    def __init__(self, uid: str) -> None:
        self._uid = uid
        self._prompts: list[Prompt] = []

    def add(self, message: Message) -> dict[int, Prompt]:
        """Take the words in one message. Returns the prompt of each block, by the block's place."""
        found: dict[int, Prompt] = {}
        groups: list[list[tuple[int, Words]]] = []
        for position, part in enumerate(message.parts, 1):
            if type(part) is not Words:
                continue
            if not (groups and part.kind == groups[-1][0][1].kind == "message"):
                groups.append([])
            groups[-1].append((position, part))
        for group in groups:
            text = "\n".join(words.text for _, words in group)
            refs = tuple(SourceRef(self._uid, message.index, position) for position, _ in group)
            index = len(self._prompts) + 1
            self._prompts.append(Prompt(index, message.at, text, refs, group[0][1].kind))
            found |= {position: self._prompts[-1] for position, _ in group}
        return found

    def prompts(self, undone: Container[int]) -> tuple[Prompt, ...]:
        """All prompts, with those in the `undone` messages marked."""
        return tuple(
            replace(prompt, undone=True)
            if prompt.source_refs[0].message_index in undone
            else prompt
            for prompt in self._prompts
        )
