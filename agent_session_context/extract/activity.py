"""Builds a session's `SessionActivity` (its account): names and numbers, and no text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Set

from msgspec.structs import replace

from agent_session_context.capture import Capture
from agent_session_context.extract.forks import Identities
from agent_session_context.extract.redaction import safe_id, safe_name, safe_path
from agent_session_context.extract.steps import Steps
from agent_session_context.model.activity import (
    ActivityCall,
    ActivityResponse,
    ActivityTurn,
    Extras,
    SessionActivity,
    TurnRole,
)
from agent_session_context.model.events import Event, Response, Usage
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Opaque,
    Part,
    Result,
    Words,
)
from agent_session_context.model.steps import PairedCall, Step


class ActivityLog:
    """The turns, calls and responses of a capture, which it reads to the end.

    `observe` is given each step, for a caller that wants more from the same pass.
    """

    def __init__(self, capture: Capture, observe: Callable[[Step], None] | None = None) -> None:
        self.identities: defaultdict[str, list[int]] = defaultdict(list)
        """Those of the `prompts`, `turns`, `compactions` and `calls`, each in their order."""
        self._identify = Identities(capture.session)
        self.capture = capture
        self._steps = Steps(capture, effects=False)
        self._bypassed: list[bool | None] = []
        """For each call, whether permissions were bypassed."""
        self._turns: list[tuple[TurnRole, Message, str | None]] = []
        self._turn_of_move: dict[int, int] = {}
        self._prompted: Message | None = None
        self._injected = 0
        for step in self._steps:
            self._add(step)
            if observe:
                observe(step)
        self.responses = self._steps.responses

    @property
    def recorded_spans(self) -> dict[str, str]:
        """What each masked span was."""
        return {call.span: call.recorded_span for call in self._steps.calls if call.recorded_span}

    def account(self, provides: Set[str], subagents: int, extras: Extras) -> SessionActivity:
        """The account. `provides` is what the agent can record, which tells None from zero."""
        capture = self.capture
        session, details, responses = capture.session, capture.details, self.responses
        compactions = len(self.identities.get("compactions", ()))
        return SessionActivity(
            uid=session.uid,
            agent=session.agent,
            id=session.id,
            subagent=session.subagent,
            parent_uid=safe_id(session.parent_uid),
            format=session.format,
            fidelity=session.fidelity,
            machine=session.machine,
            started_at=session.started_at,
            updated_at=session.updated_at,
            model=safe_name(self._steps.model),
            agent_version=safe_name(details.agent_version),
            entrypoint=safe_name(details.entrypoint),
            project_path=safe_path(session.project_path) if extras.local else None,
            branch=safe_name(details.branch) if extras.local else None,
            prompt_count=len(self.identities.get("prompts", ())),
            turn_count=len(self._turns),
            injected_count=self._injected,
            response_count=_if_recorded(len(responses), "usage" in provides),
            compaction_count=_if_recorded(compactions, "compactions" in provides),
            subagent_count=_if_recorded(subagents, "subagents" in provides),
            usage=total_usage(response.usage for response in responses),
            partial_responses=sum(map(is_partial, responses)),
            warnings=capture.warnings,
            partial=capture.partial,
            calls=tuple(map(self._call, self._steps.calls, self._bypassed)),
            turns=self._listed_turns() if extras.detail else None,
            responses=tuple(map(_response, responses)) if extras.detail else None,
        )

    def _add(self, step: Step) -> None:
        part, message, move = step.part, step.message, step.move
        if move and move.role in ("assistant", "error") and move.index not in self._turn_of_move:
            self._start_turn("error" if move.role == "error" else "assistant", message)
            self._turn_of_move[move.index] = len(self._turns)
        if type(part) is Call:
            self.identities["calls"].append(self._identify.of_call(part, message))
            self._bypassed.append(self.capture.details.permissions_bypassed)
        elif type(part) is Injected:
            self._injected += 1
        elif type(part) is Compaction:
            self.identities["compactions"].append(self._identify.of("compaction", message))
        elif type(part) is Words and step.starts_prompt:
            self.identities["prompts"].append(self._identify.of("prompt", message))
            if message is not self._prompted:
                self._prompted = message
                self._start_turn("user", message)

    def _start_turn(self, role: TurnRole, message: Message) -> None:
        mode = self.capture.details.permission_mode
        self._turns.append((role, replace(message, parts=()), mode))
        self.identities["turns"].append(self._identify.of(role, message))

    def _listed_turns(self) -> tuple[ActivityTurn, ...]:
        return tuple(
            ActivityTurn(
                position,
                safe_id(first.id) or str(first.index),
                role,
                first.at,
                safe_id(first.response_id),
                safe_name(mode),
                first.index in self.capture.undone,
            )
            for position, (role, first, mode) in enumerate(self._turns, 1)
        )

    def _call(self, call: PairedCall, bypassed: bool | None) -> ActivityCall:
        return ActivityCall(
            call.span,
            call.name,
            call.call_id,
            call.tool_class,
            safe_name(call.mcp_server),
            safe_name(call.mcp_tool),
            self._turn_of_move.get(call.asked_in),
            call.status,
            call.refused_by,
            call.exit_code,
            call.started_at,
            call.duration_ms,
            call.result_bytes,
            call.truncated,
            call.nested,
            call.is_undone(self.capture.undone),
            bypassed,
            cancelled=call.cancelled,
        )


def is_partial(response: Response) -> bool:
    """Whether it has token counts that were recorded before it had ended, and may be too low."""
    return response.final is False and response.usage is not None


def total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    """The sum of each kind of token. A kind that none of them records stays None."""
    return sum_tokens([tokens_of(usage) for usage in usages if usage])


Tokens = tuple[int | None, ...]


def tokens_of(usage: Usage) -> Tokens:
    """The counts as a plain tuple, which is much cheaper to sum and to pickle."""
    return usage.input, usage.output, usage.cache_read, usage.cache_creation, usage.reasoning


def sum_tokens(rows: list[Tokens]) -> Usage | None:
    """Like `total_usage`, for the rows that `tokens_of` gives."""
    if not rows:
        return None
    recorded = ([n for n in column if n is not None] for column in zip(*rows, strict=True))
    return Usage(*(sum(column) if column else None for column in recorded))


def without_text(event: Event) -> Event:
    """An event that gives the same account, at a fraction of the memory."""
    if not isinstance(event, Message):
        return event
    return replace(event, parts=tuple(map(_emptied, event.parts)))


def _emptied(part: Part) -> Part:
    match part:
        case Call():
            return replace(part, input=None, command=None, plan=None)
        case Result():
            return replace(part, text=part.text and "", size=part.bytes, plan=None)
        case Words():
            return Words("", part.kind)
        case Compaction() | Opaque():
            return part
        case _:
            return replace(part, text="")


def _if_recorded(count: int, can_record: bool) -> int | None:
    return count if count or can_record else None


def _response(response: Response) -> ActivityResponse:
    return ActivityResponse(
        safe_id(response.id),
        safe_id(response.request_id),
        safe_name(response.model),
        response.at,
        response.final,
        response.usage,
        response.context_window,
        safe_name(response.tier),
        safe_name(response.speed),
        safe_name(response.region),
    )
