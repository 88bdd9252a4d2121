"""Everything that one session has to give. This runs in worker processes, and writes nothing."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_session_context.extract.steps import Steps
from agent_session_context.features.memory.learning import entities, observed
from agent_session_context.features.memory.learning.findings import (
    Finding,
    Happening,
    Typed,
    spot_in,
)
from agent_session_context.features.memory.learning.said import LONGEST_PROMPT, Dialogue, own_words
from agent_session_context.features.memory.learning.stretch import Stretch
from agent_session_context.features.memory.learning.work import Work
from agent_session_context.model.messages import (
    Call,
    Injected,
    Message,
    Plan,
    Reply,
    Result,
    Stop,
    Words,
)
from agent_session_context.model.references import part_digest
from agent_session_context.model.session import Failure, Session
from agent_session_context.model.steps import PairedCall
from agent_session_context.sessions.changes import Bookmark
from agent_session_context.sessions.family import walk

_OUR_PROGRAM = re.compile(r"agent[-_]session[-_]context\b")
_TOO_LONG = f"a prompt of over {LONGEST_PROMPT:,} characters was read only at its start and end"
_NO_BRANCH = (None, "", "HEAD")
_SUMMARY = "compaction_summary"


class Job(NamedTuple):
    """A session to read, with what the store knows about it."""

    session: Session
    project: str
    stamp: str
    given: tuple[str, ...] = ()
    bookmark: Bookmark | None = None
    deadline: float | None = None


@dataclass(slots=True)
class Harvest:
    """What a session or one of its subagents gave."""

    session: Session
    findings: list[Finding] = field(default_factory=list)
    happenings: list[Happening] = field(default_factory=list)
    undone: set[int] = field(default_factory=set)
    narration: set[int] = field(default_factory=set)
    typed: dict[int, Typed] = field(default_factory=dict)
    """By index, what the person typed in each message that is not the model's."""
    bookmark: Bookmark | None = None
    is_cut_short: bool = False
    is_taken_back: bool = False
    """For a subagent, whether the turn that started it was."""
    is_damaged: bool = False
    warnings: tuple[str, ...] = ()


class Crop(NamedTuple):
    """The outcome of a job. The session's own harvest is first, unless it could not be read."""

    job: Job
    harvests: list[Harvest]
    failures: list[Failure]


def reap(job: Job) -> Crop:
    """Read a session, and its subagents unless there is a deadline."""
    crop = Crop(job, [], [])
    for member in walk(job.session, crop.failures):
        with member:
            if member.undone:
                member.capture.drain()  # for the subagents that it started in turn
                crop.harvests.append(Harvest(member.session, is_taken_back=True))
            else:
                stretch = Stretch(member.session, job.bookmark, job.deadline)
                member.capture = stretch.capture
                crop.harvests.append(_Reaper(member.session, job).read(stretch))
        if job.deadline is not None:
            break
    return crop


class _Reaper:
    """Hands each part of a session to whatever learns from it."""

    def __init__(self, session: Session, job: Job) -> None:
        self._session = session
        folder = job.session.project_path or job.project
        self._paths = entities.Paths(folder, job.project)
        self._work = Work(session.project_path or folder)
        self._dialogue = Dialogue(job.given)
        self._happenings: list[Happening] = []
        self._typed: dict[int, Typed] = {}
        began = session.started_at or session.updated_at
        self._at = began.timestamp() if began else None
        self._branch: str | None = None

    def read(self, stretch: Stretch) -> Harvest:
        steps = Steps(stretch.capture, judged=True)
        for message in stretch:
            self._at = message.at.timestamp() if message.at else self._at
            self._note_branch(message, stretch)
            for step in steps.add(message):
                if step.call:
                    self._work.add(step, step.call, self._at)
                    if type(step.part) is Result:
                        self._dialogue.shown(step.part.text or "", is_ours=_is_ours(step.call))
            if not self._session.subagent:  # what it says goes to an agent, not to a person
                self._listen(message)
        if not stretch.is_usable:
            return Harvest(self._session, is_cut_short=True)
        if not stretch.is_cut_short:
            self._dialogue.end_turn()
        return self._harvest(stretch)

    def _note_branch(self, message: Message, stretch: Stretch) -> None:
        branch = stretch.capture.details.branch
        if branch == self._branch:
            return
        is_news = self._branch is not None or not stretch.is_resumed
        if is_news and branch not in _NO_BRANCH:
            spot = spot_in(message, 1, "", self._at)
            self._happenings.append(entities.happening(spot, "branch", str(branch), "entered"))
        self._branch = branch

    def _listen(self, message: Message) -> None:
        dialogue = self._dialogue
        if message.role != "assistant":
            digests = tuple(part_digest(part) for part in message.parts if type(part) is Words)
            self._typed[message.index] = Typed(spot_in(message, 1, "", self._at).identity, digests)
        for position, part in enumerate(message.parts, 1):
            if type(part) is Words:
                spot = spot_in(message, position, part_digest(part), self._at)
                dialogue.person(spot, part)
                self._happenings += entities.mentions(spot, own_words(part))
            elif type(part) is Reply and message.role == "assistant":
                spot = spot_in(message, position, part_digest(part), self._at)
                dialogue.reply(spot, part.text)
                self._happenings += entities.mentions(spot, part.text)
            elif type(part) is Call or type(part) is Stop:
                dialogue.work_goes_on()
            elif type(part) is Plan:
                spot = spot_in(message, position, part_digest(part), self._at)
                dialogue.shown(part.text)
                self._happenings += entities.mentions(spot, part.text)
            elif type(part) is Injected:
                if part.kind == _SUMMARY:  # it may repeat the reply that came before it
                    dialogue.end_turn()
                dialogue.shown(part.text)

    def _harvest(self, stretch: Stretch) -> Harvest:
        undone = stretch.capture.undone
        actions = self._work.actions(undone)
        happenings = [found for found in self._happenings if found.message not in undone]
        for action in actions:
            happenings += entities.of_action(action, self._paths)
        edited = {found.name for found in happenings if found.kind == "file"}
        said = [
            found._replace(files=self._paths.mentioned(found.text, edited))
            if found.kind != "rule"  # a rule about a file may well be why it is not there
            else found
            for found in self._dialogue.findings
            if found.places[0].spot.message not in undone
        ]
        return Harvest(
            self._session,
            [*said, *observed.fixes(actions, self._paths), *observed.working_commands(actions)],
            happenings,
            undone,
            self._dialogue.narration,
            self._typed,
            stretch.bookmark(),
            stretch.is_cut_short,
            is_damaged=stretch.capture.partial,
            warnings=(f"{self._session.uid}: {_TOO_LONG}",) if self._dialogue.has_cut else (),
        )


def _is_ours(call: PairedCall) -> bool:
    return bool(_OUR_PROGRAM.search(call.command or call.mcp_server or ""))
