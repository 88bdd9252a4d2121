"""What must be known of a conversation's calls and requests before its first message is read."""

from collections import Counter
from collections.abc import Iterable, Iterator

from agent_session_context.model.events import Response, Usage
from agent_session_context.readers.agents.devin.forest import Node
from agent_session_context.readers.agents.devin.records import MODEL_ROLES

CallKey = tuple[str, int]
"""A message's key, and a call's place among its calls."""


def _call_ids(node: Node) -> Iterator[tuple[CallKey, str | None]]:
    calls = node.outline.tool_calls if node.outline else None
    return (((node.key, place), call.id) for place, call in enumerate(calls or ()))


def count_repeats(nodes: Iterable[Node]) -> dict[CallKey, int]:
    """Ids such as `exec_0` recur. Abandoned calls count, so that no span is ever used twice."""
    uses: Counter[str] = Counter()
    repeats: dict[CallKey, int] = {}
    for node in nodes:
        for key, call_id in _call_ids(node):
            if call_id and key not in repeats:
                repeats[key] = uses[call_id]
                uses[call_id] += 1
    return repeats


def find_abandoned_calls(nodes: Iterable[Node]) -> set[CallKey]:
    """The calls without a result, except those at the tip, which may yet get one."""
    unanswered: set[CallKey] = set()
    latest: dict[str | None, CallKey] = {}
    at_tip: set[CallKey] = set()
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


def request_key(node: Node) -> str:
    """The same for all the nodes that one request produced."""
    return (node.outline and node.outline.metadata.request_id) or node.key


def find_responses(nodes: Iterable[Node]) -> dict[str, Response]:
    """One for each request, however many copies repeat its numbers."""
    responses: dict[str, Response] = {}
    for node in nodes:
        if node.outline is None or node.role not in MODEL_ROLES:
            continue
        key, facts = request_key(node), node.outline.metadata
        if key in responses and responses[key].usage:
            continue
        usage = None
        if counts := facts.metrics:
            cache = (counts.cache_read_tokens, counts.cache_creation_tokens)
            usage = Usage(counts.input_tokens, counts.output_tokens, *cache)
        model, final = facts.generation_model, facts.finish_reason is not None
        responses[key] = Response(key, usage, model, node.at, facts.request_id, final)
    return responses
