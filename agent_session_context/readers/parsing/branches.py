"""Finds the records that a rewind left behind.

Parent links can make a tree even without a rewind: in Claude Code each parallel result is a child
of its own call. There a branch was abandoned only if a prompt starts it. Where only a rewind can
make a branch, `add_to_chain` lets any record start one.
"""

from array import array

_NO_PARENT = -1
_FRESH_START = -2


class Branches:
    """The tree of records, kept as arrays of positions because it has a node for each one."""

    def __init__(self) -> None:
        self._positions: dict[str, int] = {}
        self._parents = array("q")
        self._indexes = array("q")
        self._prompts: set[int] = set()
        self._tip = _NO_PARENT

    def add(self, uuid: str, parent: str | None, index: int, *, in_conversation: bool) -> bool:
        """Add a record. Returns False, and adds nothing, if it is a later copy of one."""
        position = len(self._parents)
        if self._positions.setdefault(uuid, position) != position:
            return False
        found = self._positions.get(parent, _NO_PARENT) if parent else _NO_PARENT
        self._parents.append(found if found != position else _NO_PARENT)
        self._indexes.append(index)
        if in_conversation:
            self._tip = position
        return True

    def add_to_chain(self, uuid: str, parent: str | None, index: int, *, is_root: bool) -> bool:
        """Like `add`, for a record that is abandoned whenever it lies off the live chain."""
        is_new = self.add(uuid, parent, index, in_conversation=True)
        if is_new:
            self.mark_prompt(starts_afresh=is_root)
        return is_new

    def add_beside(self, index: int) -> None:
        """Add a message that has no uuid. It is abandoned if the record before it is."""
        self._parents.append(self._tip)
        self._indexes.append(index)

    def join_previous(self) -> None:
        """Attach the latest record to the one before it, if its parent has not been read yet."""
        if self._tip > 0 and self._parents[self._tip] == _NO_PARENT:
            self._parents[self._tip] = self._tip - 1

    def mark_prompt(self, *, starts_afresh: bool) -> None:
        """Note that the latest record is a prompt, and whether it is recorded as the very first."""
        self._prompts.add(self._tip)
        if starts_afresh:
            self._parents[self._tip] = _FRESH_START

    def abandoned(self) -> frozenset[int]:
        """The message indexes on branches that the live chain has left."""
        live = self._live()
        joined, undone = bytearray(live), bytearray(len(live))
        for position, parent in enumerate(self._parents):
            if live[position] or parent == _NO_PARENT:
                continue
            joined[position] = parent == _FRESH_START or joined[parent]
            follows_undone = parent != _FRESH_START and undone[parent]
            undone[position] = follows_undone or (joined[position] and position in self._prompts)
        return frozenset(index for index, gone in zip(self._indexes, undone, strict=True) if gone)

    def _live(self) -> bytearray:
        """The ancestors of the last record. A gap abandons nothing: the walk goes on before it."""
        live = bytearray(len(self._parents))
        position = self._tip
        while position >= 0:
            live[position] = True
            parent = self._parents[position]
            position = position - 1 if parent == _NO_PARENT else parent
        return live
