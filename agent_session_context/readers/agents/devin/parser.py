"""Turns one conversation in a Devin session, the main one or a subagent's, into events."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from agent_session_context.model.events import (
    Details,
    Event,
    Problem,
    ProblemCode,
    Response,
    Spawned,
    TakenBack,
    Unrecognised,
    Usage,
)
from agent_session_context.model.messages import (
    Compaction,
    Injected,
    Message,
    Part,
    Reply,
    Result,
    Role,
    Stop,
    Thinking,
    Words,
)
from agent_session_context.readers.agents.devin.calls import read_call, read_result
from agent_session_context.readers.agents.devin.database import Header, Tables, Typed
from agent_session_context.readers.agents.devin.message_trees import MessageTrees, Node
from agent_session_context.readers.agents.devin.records import (
    MODEL_ROLES,
    Block,
    Content,
    Outline,
    Thought,
)
from agent_session_context.readers.parsing.content import lookup_prefix, opaque

_INTERRUPTED = "[Response interrupted by user]"
_KINDS_BY_OPENING = {"<system_info>": "system_info", "<rules": "instructions"}
_BUILT_IN_COMMAND = re.compile(r"/[a-z][\w-]*(?:\s|\Z)")

_CallKey = tuple[str, int]
"""A message's key, and a call's place among its calls."""


class DevinParser:
    """Reads the main conversation, or that of the subagent with `agent_id`."""

    def __init__(
        self, tables: Tables, header: Header, trees: MessageTrees, agent_id: str | None = None
    ) -> None:
        self._tables = tables
        self._header = header
        self._trees = trees
        self._agent_id = agent_id
        self._history = trees.history(agent_id)
        self._owned = trees.owned(agent_id)
        self._kept = _first_of_each(self._history.nodes.values())
        others = set() if agent_id else trees.handed_off - self._history.nodes.keys()
        self._repeats = _count_repeats(node for node in self._owned if node.id not in others)
        self._abandoned_calls = _find_abandoned_calls(self._kept)
        self._compacted: set[int] = set()

    def events(self) -> Iterator[Event]:
        """All of the conversation's events."""
        header, trees, is_main = self._header, self._trees, self._agent_id is None
        responses = _find_responses(self._owned)
        models = [response.model for response in responses.values() if response.model]
        title = header.title if is_main else None
        yield Details(cwd=header.cwd, title=title, model=models[-1] if models else header.model)
        yield from self._history.problems
        yield from (
            Problem("malformed_record", "a node with no id") for _ in range(trees.lost_rows)
        )
        if not trees.nodes:
            typed = list(_from_typed_lines(self._tables.typed_lines(header.id)))
            if any(isinstance(message.parts[0], Words) for message in typed):
                yield Problem("missing_history", "the session's messages")
            yield from typed
        rewound = _first_of_each(trees.rewound()) if is_main else []
        nodes = list(heapq.merge(self._kept, rewound, key=trees.number))
        # Abandoned attempts cost tokens too. They go first, where no round trip can claim them.
        shown = set(map(_request_key, nodes))
        yield from (response for key, response in responses.items() if key not in shown)
        for node in nodes:
            yield from self._node(node)
            if response := responses.pop(_request_key(node), None):
                yield response
        if rewound:
            yield TakenBack(frozenset(map(trees.number, rewound)))
        # Only the current mode is kept, and it says nothing of the turns above.
        yield Details(permission_mode=header.mode)

    def _node(self, node: Node) -> Iterator[Event]:
        outline, place = node.outline, f"node {node.id}"
        lost: list[ProblemCode] = []
        content = self._tables.content(node, lost) if outline else None
        if outline is None or content is None or node.row_is_damaged:
            yield Problem("malformed_record", place)
        if outline is None or content is None:
            return
        if outline.role is None or (outline.role == "user" and content.content is None):
            yield Problem("unexpected_record", place)
        elif (spoken := self._parts(node, outline, content)) is None:
            has_content = content.text or content.tool_calls
            yield Unrecognised(f"role:{outline.role}", place if has_content else None)
        else:
            yield from (Problem(code, place) for code in lost)
            role, parts = spoken
            index, facts = self._trees.number(node), outline.metadata
            request = _request_key(node) if outline.role in MODEL_ROLES else None
            model = facts.generation_model
            yield Message(index, role, tuple(parts), node.at, node.key, request, model)
            if facts.extensions.agent_id and self._agent_id is None:
                yield Spawned(f"{self._header.id}:{facts.extensions.agent_id}", index)

    def _parts(
        self, node: Node, outline: Outline, content: Content
    ) -> tuple[Role, list[Part]] | None:
        facts = outline.metadata.extensions
        if outline.role == "user":
            return "user", [self._user_part(outline, block) for block in content.blocks]
        if outline.role == "tool":
            return "tool", [read_result(outline.tool_call_id, content.text, facts)]
        if outline.role not in ("system", *MODEL_ROLES):
            return None
        if node.row.summarized_from is not None or facts.summary is not None:
            return "system", [Injected("compaction_summary", content.text), *self._compaction(node)]
        if outline.role == "system":
            return "system", [_system_part(node, content.text)]
        return "assistant", self._model_parts(node, content)

    def _user_part(self, outline: Outline, block: Block) -> Part:
        if not block.text:
            return opaque(block.type)
        if outline.is_typed and self._agent_id is None:
            return Words(block.text)
        is_task = outline.is_typed or outline.is_handoff
        return Injected("delegated_task" if is_task else "provider_meta", block.text)

    def _model_parts(self, node: Node, content: Content) -> list[Part]:
        thought = content.thinking
        thinking = thought.thinking if isinstance(thought, Thought) else thought
        parts: list[Part] = [Thinking(thinking)] if thinking else []
        parts += (
            Reply(block.text) if block.text else opaque(block.type) for block in content.blocks
        )
        outcomes: list[Part] = []
        for place, recorded in enumerate(content.tool_calls or ()):
            call = read_call(recorded, self._header.cwd)
            parts.append(replace(call, repeat=self._repeats.get((node.key, place))))
            if call.id and (node.key, place) in self._abandoned_calls:
                outcomes.append(Result(call.id, "unknown"))
        return parts + outcomes

    def _compaction(self, node: Node) -> list[Compaction]:
        """One compaction may leave two summary nodes."""
        earlier = node.row.summarized_from
        if earlier is None or earlier in self._compacted:
            return []
        self._compacted.add(earlier)
        return [Compaction(tokens_before=node.row.num_tokens_preceding)]


def _first_of_each(nodes: Iterable[Node]) -> list[Node]:
    first: dict[str, Node] = {}
    for node in nodes:
        first.setdefault(node.key, node)
    return list(first.values())


def _system_part(node: Node, text: str) -> Part:
    if text.strip() == _INTERRUPTED:
        return Stop("interrupted", text)
    default = "system_prompt" if node.row.is_system_prefix else "provider_meta"
    return Injected(lookup_prefix(_KINDS_BY_OPENING, text) or default, text)


def _from_typed_lines(lines: Iterable[Typed]) -> Iterator[Message]:
    """Recover prompts from the input history, for a session with no nodes."""
    for index, (text, at, is_shell) in enumerate(lines, 1):
        if text and (is_shell or _BUILT_IN_COMMAND.match(text)):
            kind = "shell_command" if is_shell else "local_command"
            yield Message(index, "user", (Injected(kind, text),), at)
        elif text:
            yield Message(index, "user", (Words(text),), at)


def _call_ids(node: Node) -> Iterator[tuple[_CallKey, str | None]]:
    calls = node.outline.tool_calls if node.outline else None
    return (((node.key, place), call.id) for place, call in enumerate(calls or ()))


def _count_repeats(nodes: Iterable[Node]) -> dict[_CallKey, int]:
    """Number the uses of ids such as `exec_0`. Abandoned calls count, to keep spans unique."""
    uses: Counter[str] = Counter()
    repeats: dict[_CallKey, int] = {}
    for node in nodes:
        for key, call_id in _call_ids(node):
            if call_id and key not in repeats:
                repeats[key] = uses[call_id]
                uses[call_id] += 1
    return repeats


def _find_abandoned_calls(nodes: Iterable[Node]) -> set[_CallKey]:
    """The calls without a result, except those at the tip, which may yet get one."""
    unanswered: set[_CallKey] = set()
    latest: dict[str | None, _CallKey] = {}
    at_tip: set[_CallKey] = set()
    for node in nodes:
        if node.outline and node.role == "tool":
            if answered := latest.get(node.outline.tool_call_id):
                unanswered.discard(answered)
        else:
            calls = dict(_call_ids(node))
            at_tip = set(calls)
            unanswered |= at_tip
            latest |= {call_id: key for key, call_id in calls.items()}
    return unanswered - at_tip


def _request_key(node: Node) -> str:
    """The same for all the nodes that one request produced."""
    return (node.outline and node.outline.metadata.request_id) or node.key


def _find_responses(nodes: Iterable[Node]) -> dict[str, Response]:
    """One for each request, however many copies repeat its numbers."""
    responses: dict[str, Response] = {}
    for node in nodes:
        if node.outline is None or node.role not in MODEL_ROLES:
            continue
        key, facts = _request_key(node), node.outline.metadata
        if key in responses and responses[key].usage:
            continue
        usage = None
        if counts := facts.metrics:
            cache = (counts.cache_read_tokens, counts.cache_creation_tokens)
            usage = Usage(counts.input_tokens, counts.output_tokens, *cache)
        model, final = facts.generation_model, facts.finish_reason is not None
        responses[key] = Response(key, usage, model, node.at, facts.request_id, final)
    return responses
