"""Reads a session that matches, for what was asked and what the agent said of the work."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.redaction import safe_path
from agent_session_context.extract.steps import Steps
from agent_session_context.features.blame.findings import Finding
from agent_session_context.features.blame.traces import Place
from agent_session_context.features.blame.values import BlamedSession
from agent_session_context.model.messages import OPENS_A_TURN, Reply
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure, Session
from agent_session_context.model.snapshot import Prompt, SessionPlan
from agent_session_context.sessions.catalog import noting_failure
from agent_session_context.sessions.chains import chain_before
from agent_session_context.sessions.resolve import resolve_session
from agent_session_context.summary.headlines import request_headline
from agent_session_context.system.environment import Environment
from agent_session_context.text.excerpts import GAP, excerpt, masked_ends, plan_title, shorten

_LONGEST_TEXT = 700
_OPENING = 400
_LONGEST_READ = 20_000
_NAME = re.compile(r"\w{4,}")
_TEXT_LINE = re.compile(r".+\n?")


class _Quote(NamedTuple):
    text: str | None = None
    ref: SourceRef | None = None


@dataclass(slots=True)
class _Dialogue:
    """A session's prompts, plans and replies."""

    steps: Steps
    replies: list[tuple[SourceRef, str]] = field(default_factory=list)

    @classmethod
    def of(cls, session: Session) -> "_Dialogue":
        read = cls(Steps(Capture(session), moves=False))
        for step in read.steps:
            if type(step.part) is Reply and step.message.role == "assistant":
                read.replies.append((step.ref, step.part.text))
        return read

    def replies_in_turn(self, index: int) -> list[tuple[SourceRef, str]]:
        """The replies of the turn that holds a message."""
        starts = [_index(p) for p in self.steps.prompts() if p.kind in OPENS_A_TURN]
        first = max((start for start in starts if start <= index), default=0)
        after = min((start for start in starts if start > index), default=float("inf"))
        return [reply for reply in self.replies if first < reply[0].message_index < after]


class Story:
    """The words around a finding. `topic` is what the explanation should speak of."""

    def __init__(self, session: Session, finding: Finding, topic: str, env: Environment) -> None:
        self._session, self._finding, self._env = session, finding, env
        self._topic = set(_NAME.findall(topic.lower()))
        self._prompt = self._request = self._plan = self._explanation = _Quote()

    def told(self, failures: list[Failure]) -> BlamedSession:
        """The answer. If the session cannot be read now, it has only the evidence."""
        session, finding = self._session, self._finding
        work = finding.work or finding.ending
        assert work
        with noting_failure(session.agent, failures):
            self._read(work, finding.ending or work)
        quotes = (self._prompt, self._request, self._plan, self._explanation)
        refs = [ref for evidence in finding.evidence for ref in evidence.source_refs]
        return BlamedSession(
            uid=session.uid,
            agent=session.agent,
            title=session.title,
            project_path=safe_path(session.project_path),
            at=datetime.fromtimestamp(work.start, UTC) if work.start else None,
            evidence=tuple(finding.evidence),
            prompt=self._prompt.text,
            prompt_ref=self._prompt.ref,
            request=self._request.text,
            request_ref=self._request.ref,
            plan=self._plan.text,
            plan_ref=self._plan.ref,
            explanation=self._explanation.text,
            explanation_ref=self._explanation.ref,
            source_refs=tuple(dict.fromkeys([*refs, *(q.ref for q in quotes if q.ref)])),
            machine=session.machine,
            foreign=session.foreign,
        )

    def _read(self, work: Place, ending: Place) -> None:
        main = _Dialogue.of(self._session)
        worked, ended = (self._index_in(main, place) for place in (work, ending))
        request, plan = self._request_and_plan(main.steps, worked)
        last = next(_prompts_before(main.steps, max(worked, ended)), request)
        self._prompt = _quoted(last)
        self._request = _quoted(request if request != last else None)
        if plan:
            self._plan = _Quote(_shown(plan_title(plan.text)), plan.source_refs[0])
        replies = main.replies_in_turn(worked)
        if work.uid != self._session.uid:
            own = _Dialogue.of(resolve_session(self._env, work.uid).session)
            replies = own.replies_in_turn(work.message) or replies
        self._explanation = self._best_of(replies)

    def _index_in(self, main: _Dialogue, place: Place) -> int:
        """The main session's message at which a call was made, or its subagent was started."""
        if place.uid == self._session.uid:
            return place.message
        spawned = main.steps.capture.spawned.items()
        if started := next((at for name, at in spawned if place.uid.endswith(f":{name}")), None):
            return started
        prompts = main.steps.prompts()
        before = (p for p in prompts if p.at and place.start and p.at.timestamp() <= place.start)
        return max(map(_index, before), default=0)

    def _request_and_plan(
        self, steps: Steps, index: int
    ) -> tuple[Prompt | None, SessionPlan | None]:
        """The last prompt that names a subject, be it in an earlier session of the chain."""
        plans = (p for p in reversed(steps.plans()) if p.approved and not p.undone)
        plan = next((p for p in plans if _index(p) <= index), None)
        if request := next(filter(_is_request, _prompts_before(steps, index)), None):
            return request, plan if plan and _index(plan) > _index(request) else None
        for _, earlier in chain_before(steps, self._env):
            if earlier and (request := _opening_request(earlier)):
                return request, plan
        return None, plan

    def _best_of(self, replies: Iterable[tuple[SourceRef, str]]) -> _Quote:
        """The reply that says most about the topic, and of those the last."""
        # One that ends in a colon only announces the next call.
        said = [reply for reply in replies if reply[1].strip()]
        whole = [reply for reply in said if not reply[1].rstrip().endswith(":")]
        best = max(reversed(whole or said), key=lambda r: self._relevance(r[1]), default=None)
        return _Quote(self._gist(best[1]), best[0]) if best else _Quote()

    def _relevance(self, text: str) -> int:
        return len(self._topic.intersection(_NAME.findall(text[:_LONGEST_READ].lower())))

    def _gist(self, reply: str) -> str:
        """Of a long reply, the opening and the later line that says most about the topic."""
        text = masked_ends(reply.strip(), _LONGEST_READ)
        if len(text) <= _LONGEST_TEXT:
            return text
        opening = text.rfind("\n", _OPENING // 2, _OPENING) + 1 or _OPENING
        later = _TEXT_LINE.finditer(text, opening)
        best = max(later, key=lambda line: self._relevance(line[0]))
        end = min(best.end(), best.start() + _LONGEST_TEXT - _OPENING)
        return excerpt(text, [(0, opening), (best.start(), end)], GAP)[0].strip()


def _opening_request(steps: Steps) -> Prompt | None:
    """In a session that ends with a plan, the last request that was no feedback on a draft."""
    drafts = [_index(plan) for plan in steps.plans() if plan.carried_out_in is None]
    prompts = _prompts_before(steps, min(drafts, default=float("inf")))
    return next(filter(_is_request, prompts), None)


def _prompts_before(steps: Steps, index: float) -> Iterator[Prompt]:
    """Newest first. An answer to the agent's question is in the agent's words, and is left out."""
    is_undone = index in steps.capture.undone
    for prompt in reversed(steps.prompts()):
        if _index(prompt) <= index and prompt.kind != "answer" and (is_undone or not prompt.undone):
            yield prompt


def _is_request(prompt: Prompt) -> bool:
    """False for one such as "yes, commit this", and for feedback on a call or a plan."""
    return prompt.kind != "feedback" and bool(request_headline(prompt.text))


def _index(said: Prompt | SessionPlan) -> int:
    return said.source_refs[0].message_index


def _quoted(prompt: Prompt | None) -> _Quote:
    return _Quote(_shown(prompt.text), prompt.source_refs[0]) if prompt else _Quote()


def _shown(text: str) -> str:
    return shorten(masked_ends(text.strip(), _LONGEST_READ), _LONGEST_TEXT)[0]
