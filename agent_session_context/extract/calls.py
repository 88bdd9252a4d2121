"""Pairs calls with their results, and gives each call its span."""

from collections import Counter

from agent_session_context.extract.redaction import safe_name
from agent_session_context.model.messages import RAN, Call, Message, Result, Status, byte_size
from agent_session_context.model.references import SourceRef
from agent_session_context.model.steps import Outcome, PairedCall
from agent_session_context.readers.parsing.scalars import milliseconds_between
from agent_session_context.text.lazy_regex import lazy_regex
from agent_session_context.text.masking import mask_identifier

# Most commands change no file, and one search says so without splitting them.
_MAY_EDIT = lazy_regex(r">(?![&=]| ?/dev/)|(?:sed|perl) [^|]{0,200}?-\w{0,4}i|(?:mv|cp|rm|tee) ")
_MAY_COMMIT = lazy_regex(
    r"g(?:it|h|lab) [^|;&\n]{0,300}?\b(?:commit|cherry-pick|revert|merge|rebase|am|[pm]r create)\b"
)


class CallLog:
    """The calls of one session, in the order in which they were recorded.

    `unanswered` is the status of one that has no result. With `effects`, shell commands are
    read for the edits and commits that they made.
    """

    def __init__(self, uid: str, unanswered: Status, *, effects: bool) -> None:
        self.calls: list[PairedCall] = []
        self._uid = uid
        self._unanswered = unanswered
        self._reads_effects = effects
        self._waiting = Outcome(unanswered)
        self._latest: dict[str | None, PairedCall] = {}
        self._repeats: Counter[str] = Counter()
        self._key_sets: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._may_edit: dict[str, Call] = {}
        """By span, until they are answered."""
        self._may_commit: dict[str, Call] = {}

    def latest(self, call_id: str) -> PairedCall | None:
        """The latest call with this id."""
        return self._latest.get(call_id)

    def open(self, call: Call, message: Message, position: int) -> PairedCall:
        """Take a call."""
        key = call.id or f"{message.id or message.index}.{position}"
        if key in self._latest:
            self._repeats[key] += 1
        repeat = self._repeats.get(key) if call.repeat is None else call.repeat
        input_keys = tuple(call.input) if isinstance(call.input, dict) else ()
        shown, number = mask_identifier(key), f"#{repeat + 1}" if repeat else ""
        paired = PairedCall(
            f"{self._uid}/call:{shown}{number}",
            SourceRef(self._uid, message.index, position),
            shown if call.id else call.id,
            safe_name(call.name),
            call.tool_class,
            call.mcp_server,
            call.mcp_tool,
            call.paths,
            call.edits,
            self._key_sets.setdefault(input_keys, input_keys),
            byte_size(call.input),
            call.nested,
            call.script_index or message.index,
            call.started_at or message.at,
            recorded_span=None if shown == key else f"{self._uid}/call:{key}{number}",
            status=self._unanswered,
            outcome=self._waiting,
        )
        if call.command and self._reads_effects:
            if _MAY_EDIT.search(call.command):
                self._may_edit[paired.span] = call
            if _MAY_COMMIT.search(call.command):
                self._may_commit[paired.span] = call
        self.calls.append(paired)
        self._latest[key] = self._latest[None] = paired
        return paired

    def settle(self, result: Result, message: Message, position: int) -> PairedCall | None:
        """Take a result. Returns its call, if that is on record."""
        if (paired := self._latest.get(result.call_id)) is None:
            return None
        paired.status = self._unanswered if result.status == "pending" else result.status
        paired.refused_by = result.refused_by
        paired.cancelled = result.cancelled
        if result.exit_code is not None:
            paired.exit_code = result.exit_code
        if result.duration_ms is not None:
            paired.duration_ms = result.duration_ms
        paired.edits = result.edits or paired.edits
        paired.paths = paired.paths or result.reads
        if result.status in ("ok", "error") and (call := self._may_edit.pop(paired.span, None)):
            # Loading the splitter would slow the start of `show` on every session.
            from agent_session_context.extract.effects import shell_edits

            inferred = shell_edits(call, result)
            paired.inferred_edits = tuple(path for path in inferred if path not in paired.edits)
        if result.status in RAN and (call := self._may_commit.get(paired.span)):
            from agent_session_context.extract.effects import commits_made

            paired.commits = commits_made(call, result) or paired.commits
        if paired.result_ref is None and result.is_answer:
            paired.result_ref = SourceRef(self._uid, message.index, position)
            paired.result_bytes = result.bytes
            paired.truncated = result.truncated
            # A result in the call's own record shares its time, which says nothing of how long.
            is_later = message.index != paired.ref.message_index
            if paired.duration_ms is None and is_later:
                paired.duration_ms = milliseconds_between(paired.started_at, message.at)
        return paired
