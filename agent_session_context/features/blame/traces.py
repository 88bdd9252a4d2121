"""The traces that a family may have left in git: its edits, commits and pull requests.

They are cached, so they hold only hashes, times, places and masked names.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

import msgspec

from agent_session_context.capture import Capture
from agent_session_context.extract.forks import Identities
from agent_session_context.extract.steps import Steps
from agent_session_context.features.blame.lines import Fragment, fragment_of, line_hash, packed
from agent_session_context.model.messages import RAN, Call, Message, Result
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure, Session
from agent_session_context.model.steps import PairedCall, Step
from agent_session_context.readers.contract import RelayedCalls
from agent_session_context.readers.parsing.edits import Edit, Patch, edits_of
from agent_session_context.readers.parsing.tools import absolute
from agent_session_context.readers.registry import capability
from agent_session_context.sessions.catalog import noting_failure
from agent_session_context.sessions.family import walk
from agent_session_context.sessions.scan_cache import RecordKind
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import mask

_MOVE = "*** Move to: "
_HASH = re.compile(r"\b[0-9a-f]{7,40}\b")
_HASH_DIGITS = 10  # no more is kept, in case it is a secret and no hash
_MOST_REPORTED = 50


class Place(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A call. Its times are in seconds, and None if they are not recorded."""

    uid: str
    message: int
    part: int
    start: float | None
    end: float | None
    identity: int
    """A fork's copy of the call has the same one."""
    by_subagent: bool

    @property
    def ref(self) -> SourceRef:
        """The call's reference, or if its subagent's file is lost, that of the delegating call."""
        return SourceRef(self.uid, self.message, self.part)


class EditTrace(msgspec.Struct, array_like=True, gc=False):
    """A change to one file, with the packed hashes of its lines as far as they are known."""

    place: Place
    path: str
    """With `/` between its parts, whichever system recorded it."""
    added: bytes
    removed: bytes
    fragments: tuple[Fragment, ...]


class CommitTrace(msgspec.Struct, array_like=True, gc=False):
    """A call that made a commit, or may have."""

    place: Place
    kind: Literal["commit", "replay", "report"]
    """`git commit`; a command such as `git cherry-pick`; or a subagent's report of a hash."""
    hash: str | None
    subject: int | None

    def names(self, commit: str) -> bool:
        """Whether its output had this hash, of which either may be only the start."""
        return self.hash is not None and (
            commit.startswith(self.hash) or self.hash.startswith(commit)
        )


class PullTrace(msgspec.Struct, array_like=True, gc=False):
    """A command that opened a pull request."""

    place: Place
    address: str
    title: int


class Traces(msgspec.Struct, array_like=True):
    """Those of a session and its subagents."""

    edits: list[EditTrace] = []
    commits: list[CommitTrace] = []
    pulls: list[PullTrace] = []

    def extend(self, other: "Traces") -> None:
        """Add those of another family."""
        self.edits += other.edits
        self.commits += other.commits
        self.pulls += other.pulls


def read_traces(session: Session, failures: list[Failure]) -> Traces:
    """Read a family. Turns that were taken back count, since their edits may have stayed."""
    traces, on_record = Traces(), set[str]()
    delegated: list[tuple[Session, dict[str, SourceRef]]] = []
    for member in walk(session, failures):
        with member:
            reader = _TraceReader(member.capture)
            for message in member.capture:
                reader.add(message)
            reader.finish(traces)
            if member.capture.message_count:
                on_record.add(member.session.id)
            if reader.delegations:
                delegated.append((member.session, reader.delegations))
    for parent, delegations in delegated:
        with noting_failure(parent.agent, failures):
            traces.extend(_of_lost_subagents(parent, delegations, on_record))
    return traces


def _of_lost_subagents(
    parent: Session, delegations: Mapping[str, SourceRef], on_record: Collection[str]
) -> Traces:
    """The traces of those that have no record of their own, from the parent's copy."""
    traces, readers = Traces(), dict[str, _TraceReader]()
    relayed = capability(parent.agent, RelayedCalls).relayed_calls(parent)
    for subagent_id, call_id, message in relayed:
        if call_id in delegations and subagent_id not in on_record:
            if call_id not in readers:
                readers[call_id] = _TraceReader(Capture(parent, ()), delegations[call_id])
            readers[call_id].add(message)
    for reader in readers.values():
        reader.finish(traces)
    return traces


TRACES = RecordKind("blame", Traces, read_traces, revision=3)


class _Hashed(NamedTuple):
    """An `EditTrace` without its place."""

    path: str
    added: bytes = b""
    removed: bytes = b""
    fragments: tuple[Fragment, ...] = ()


class _Asked(msgspec.Struct):
    """A call that may leave a trace, until the session's end shows what became of it."""

    paired: PairedCall
    identity: int
    edits: list[_Hashed]
    subjects: list[str | None]
    shell: Call | None
    is_background: bool
    end: float | None = None
    reported: list[str] = []


class _TraceReader:
    """Reads one member. `started_by` is cited for calls that have no reference of their own."""

    def __init__(self, capture: Capture, started_by: SourceRef | None = None) -> None:
        self.delegations: dict[str, SourceRef] = {}
        """By id, the calls that started subagents."""
        self._session, self._started_by = capture.session, started_by
        self._steps = Steps(capture, moves=False)
        self._identities = Identities(capture.session)
        self._asked: dict[str, _Asked] = {}

    def add(self, message: Message) -> None:
        for step in self._steps.add(message):
            self._add_step(step)

    def _add_step(self, step: Step) -> None:
        part, paired = step.part, step.call
        if paired and type(part) is Call and (part.command or part.edits or _delegates(paired)):
            edits = [self._hashed(edit, part) for edit in edits_of(part)[0]]
            identity = self._identities.of_call(part, step.message)
            shell = part if part.command else None
            asked = _Asked(paired, identity, edits, _subjects(part), shell, part.background)
            self._asked[paired.span] = asked
            if part.id and _delegates(paired):
                self.delegations[part.id] = paired.ref
        elif paired and type(part) is Result and paired.span in self._asked:
            asked, at = self._asked[paired.span], step.message.at
            is_running = (part.background or asked.is_background) and part.exit_code is None
            asked.end = at.timestamp() if at and not is_running else None
            if _delegates(paired):  # the subagent's calls may be recorded nowhere
                asked.reported = _HASH.findall(mask(part.text or ""))[:_MOST_REPORTED]

    def finish(self, traces: Traces) -> None:
        for asked in self._asked.values():
            call = asked.paired
            # A session that is cut off, or still at work, may not have recorded the result.
            if call.status not in (*RAN, "pending"):
                continue
            start = call.started_at.timestamp() if call.started_at else None
            ref = self._started_by or call.ref
            where = (self._session.uid, ref.message_index, ref.part_index)
            by_subagent = self._session.subagent or self._started_by is not None
            place = Place(*where, start, asked.end, asked.identity, by_subagent)
            traces.edits += (EditTrace(place, *edit) for edit in _edits(asked))
            traces.commits += _commits(asked, place)
            traces.pulls += (
                PullTrace(place, _safe(made.name or ""), line_hash(made.title or ""))
                for made in call.commits
                if made.kind == "pull_request"
            )

    def _hashed(self, edit: Edit, call: Call) -> _Hashed:
        path = edit.path or ""
        if isinstance(edit, Patch):
            lines = edit.lines.split("\n")
            new, old = ([line[1:] for line in lines if line[:1] == sign] for sign in "+-")
            path = lines[0].removeprefix(_MOVE).strip() if lines[0].startswith(_MOVE) else path
        else:
            new, old = (text.split("\n") if text else [] for text in (edit.new, edit.old))
        after, before = Counter(map(line_hash, new)), Counter(map(line_hash, old))
        whole = next((named for named in call.edits if named.endswith(path)), None)
        path = whole or absolute(path, call.cwd or self._session.project_path)
        ends = {*new[:1], *new[-1:]} if old and not isinstance(edit, Patch) else set()
        fragments = (fragment_of(end) for end in sorted(ends) if line_hash(end) not in before)
        added, removed = packed(after - before), packed(before - after)
        return _Hashed(_safe(path), added, removed, tuple(filter(None, fragments)))


def _delegates(call: PairedCall) -> bool:
    return call.tool_class == "delegate"


def _subjects(call: Call) -> list[str | None]:
    if "commit" not in (call.command or ""):
        return []
    from agent_session_context.extract.effects import commit_subjects  # a warm run does without

    return commit_subjects(call)


def _edits(asked: _Asked) -> Iterator[_Hashed]:
    """What a command writes to a file, as with `cat > FILE`, is among the command's own lines."""
    call = asked.paired
    if call.status != "error":
        yield from asked.edits
        spelled = {edit.path for edit in asked.edits}
        yield from (_Hashed(path) for path in map(_safe, call.edits) if path not in spelled)
    if asked.shell and call.inferred_edits:
        command = asked.shell.command or ""
        written = packed(set(map(line_hash, command.split("\n")[1:] if "<<" in command else ())))
        yield from (_Hashed(_safe(path), written) for path in call.inferred_edits)


def _commits(asked: _Asked, place: Place) -> Iterator[CommitTrace]:
    """Where no hash was printed, git's own record will show whether the command worked."""
    printed = [made for made in asked.paired.commits if made.kind == "commit" and made.name]
    for made in printed:
        subject_hash = line_hash(made.title or "")
        yield CommitTrace(place, "commit" if asked.subjects else "replay", made.name, subject_hash)
    for subject in asked.subjects if len(printed) < len(asked.subjects) else ():
        yield CommitTrace(place, "commit", None, line_hash(subject) if subject else None)
    for name in dict.fromkeys(asked.reported):
        yield CommitTrace(place, "report", name[:_HASH_DIGITS], None)


def _safe(name: str) -> str:
    return storable(mask(name)).replace("\\", "/")
