"""Finds the conversations in a session's message trees, among copies and abandoned attempts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from agent_session_context.model.events import Problem
from agent_session_context.readers.agents.devin.records import Outline, RowMetadata


class Node(NamedTuple):
    """One row, without its content. A node whose JSON is broken has no outline, but still links."""

    id: int
    parent: int | None
    rowid: int
    at: datetime | None
    outline: Outline | None
    row: RowMetadata
    row_is_damaged: bool

    @property
    def key(self) -> str:
        """The same for a message and all its copies."""
        return (self.outline and self.outline.message_id) or f"node-{self.id}"

    @property
    def role(self) -> str | None:
        """None if the message is damaged."""
        return self.outline.role if self.outline else None


@dataclass(slots=True)
class History:
    """The nodes that lead to a tip, oldest first, through every compaction. Copies are included."""

    nodes: dict[int, Node] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


class MessageTrees:
    """All the nodes of one session, which hold its subagents' conversations too."""

    def __init__(
        self, nodes: Iterable[Node | None], tip: int | None, heads: dict[str, int]
    ) -> None:
        self.nodes: dict[int, Node] = {}
        self.lost_rows = 0
        self.subagent_tips: dict[str, int] = {}
        self._recorded_tip = tip
        self._first_copies: dict[str, int] = {}
        self._roots: dict[int, int] = {}
        for node in nodes:
            if node is None:
                self.lost_rows += 1
            else:
                self._add(node)
        self.subagent_tips |= {agent: id_ for agent, id_ in heads.items() if id_ in self.nodes}

    def number(self, node: Node) -> int:
        """A message's index. It is that of its first copy, since a later copy may replace it."""
        return self._first_copies[node.key] + 1

    def history(self, agent_id: str | None) -> History:
        """The main conversation, or a subagent's."""
        return self._main if agent_id is None else self._subagents[agent_id]

    def owned(self, agent_id: str | None) -> list[Node]:
        """Every node of the main agent or of a subagent, in order, used or abandoned."""
        return [node for node in self.nodes.values() if self._owner(node) == agent_id]

    def rewound(self) -> list[Node]:
        """The branches off the main conversation that begin with a prompt it no longer has."""
        kept = {node.key for node in self._main.nodes.values()}
        trees = {self._roots[id_] for id_ in self._main.nodes}
        gone: dict[int | None, Node] = {}
        for node in self.owned(None):
            if node.key not in kept and self._roots[node.id] in trees:
                is_prompt = node.outline is not None and node.outline.is_typed
                if is_prompt or node.parent in gone:
                    gone[node.id] = node
        return list(gone.values())

    @cached_property
    def handed_off(self) -> set[int]:
        """The ids of subagents' tasks and their descendants: the only sign of one still running."""
        found: set[int] = set()
        for node in self.nodes.values():
            if node.parent in found or (node.outline and node.outline.is_handoff):
                found.add(node.id)
        return found

    def _add(self, node: Node) -> None:
        self.nodes[node.id] = node
        self._first_copies.setdefault(node.key, node.id)
        self._roots[node.id] = node.id if node.parent is None else self._roots.get(node.parent, -1)
        links = node.outline.metadata.extensions if node.outline else None
        if links and links.agent_id and links.agent_tip is not None:
            self.subagent_tips[links.agent_id] = links.agent_tip

    @cached_property
    def _subagents(self) -> dict[str, History]:
        return {agent: self._history(tip) for agent, tip in self.subagent_tips.items()}

    @cached_property
    def _main(self) -> History:
        if self._recorded_tip in self.nodes:
            return self._history(self._recorded_tip)
        theirs = {id_ for history in self._subagents.values() for id_ in history.nodes}
        return self._history(max(self.nodes.keys() - theirs - self.handed_off, default=None))

    @cached_property
    def _owners(self) -> tuple[dict[int, str], dict[int, str]]:
        """The subagents by node, and by the root of each tree that is theirs alone."""
        by_node = {
            id_: agent
            for agent, history in self._subagents.items()
            for id_ in history.nodes
            if id_ not in self._main.nodes
        }
        return by_node, {id_: agent for id_, agent in by_node.items() if self._roots[id_] == id_}

    def _owner(self, node: Node) -> str | None:
        by_node, by_root = self._owners
        return by_node.get(node.id) or by_root.get(self._roots[node.id])

    def _history(self, tip: int | None) -> History:
        """A chain that holds a summary comes after the chain which that summarises."""
        history, followed = History(), {tip}
        pending = [list(self._chain(tip, history.problems))[::-1]]
        while pending:
            earlier = (node.row.summarized_from for node in pending[-1])
            tip = next((id_ for id_ in earlier if id_ is not None and id_ not in followed), None)
            if tip is None:
                history.nodes |= {node.id: node for node in pending.pop()}
            else:
                followed.add(tip)
                pending.append(list(self._chain(tip, history.problems))[::-1])
        return history

    def _chain(self, id_: int | None, problems: list[Problem]) -> Iterator[Node]:
        """From a node back to its root."""
        if id_ is not None and id_ not in self.nodes:
            problems.append(Problem("missing_history", f"node {id_}"))
            return
        seen = set()
        while id_ is not None:
            seen.add(id_)
            yield (node := self.nodes[id_])
            id_ = node.parent
            if id_ is not None and (id_ in seen or id_ not in self.nodes):
                problems.append(Problem("malformed_record", f"the parent of node {node.id}"))
                id_ = self._likely_parent(node, seen)

    def _likely_parent(self, node: Node, seen: set[int]) -> int | None:
        """Guess the parent across a broken link: the nearest earlier node with no child."""
        linked = {other.parent for other in self.nodes.values() if other.id not in seen}
        loose = self.nodes.keys() - linked - seen - self.handed_off
        return max((id_ for id_ in loose if id_ < node.id), default=None)
