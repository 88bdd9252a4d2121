"""One run of `memory learn --using`: which prompts go where, the calls, and storing each answer."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from agent_session_context.features.memory.language.sentences import sentences
from agent_session_context.features.memory.learning.learner import Learner
from agent_session_context.features.memory.learning.model_requests import (
    KINDS,
    Batch,
    Suggestion,
    answer_schema,
    batches,
)
from agent_session_context.features.memory.learning.recorder import Recorder, is_before
from agent_session_context.features.memory.learning.typed_prompts import (
    PromptsJob,
    SessionPrompts,
    TypedPrompt,
    read_prompts,
)
from agent_session_context.features.memory.project_memory import Memory
from agent_session_context.features.memory.storage.database import MemoryDatabase
from agent_session_context.features.memory.storage.fact_reader import EvidenceFilter, FactReader
from agent_session_context.features.memory.storage.fact_writer import FactWriter, fact_key
from agent_session_context.features.memory.storage.model_log import ModelLog
from agent_session_context.features.memory.storage.schema import GLOBAL, key_of
from agent_session_context.features.memory.storage.session_log import SessionLog
from agent_session_context.features.memory.values import HOLDING, Fact, LearnReport, ModelPreview
from agent_session_context.model.errors import (
    AgentContextError,
    ConfigurationError,
    InvalidSummary,
    SummarizerFailed,
    SummarizerUnavailable,
)
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Failure, Session
from agent_session_context.sessions.project import Project
from agent_session_context.sessions.resolve import SessionLike, resolve_given
from agent_session_context.sessions.scan import Scan, Selected
from agent_session_context.sessions.selection import Selection, Since
from agent_session_context.summary.backends import (
    BackendOptions,
    ChosenBackend,
    backend_errors,
    choose_backend,
)
from agent_session_context.summary.map_reduce import as_completed
from agent_session_context.system.configuration import project_settings
from agent_session_context.text import wording
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted
from agent_session_summarizers import TooLong, stop_on_signals

_MOST_FAILURES_IN_A_ROW = 3
_CALL_ERRORS = (SummarizerUnavailable, SummarizerFailed, InvalidSummary)


class Delivery(NamedTuple):
    """The requests for one backend."""

    chosen: ChosenBackend
    batches: list[Batch]

    @property
    def cost(self) -> str:
        """What goes where, in words for the person."""
        prompts = counted(sum(len(batch.prompts) for batch in self.batches), "prompt")
        size = wording.size(sum(len(batch.request.encode()) for batch in self.batches))
        cut = sum(batch.cut for batch in self.batches)
        shortened = f", {cut:,} of them cut short" if cut else ""
        calls = counted(len(self.batches), "call")
        return f"{prompts}{shortened}, to {self.chosen.destination}: {calls}, {size} in all"


class SendingPlan:
    """The prompts that no model has read yet, in requests. Making one sends nothing.

    It first learns without a model, which gives each session its project and the facts that hold.
    """

    def __init__(
        self,
        memory: Memory,
        session: SessionLike | None,
        agents: Iterable[str] | None,
        project: str | Path | None,
        since: Since,
        until: Since,
        **backend: Any,
    ) -> None:
        self._database, self._env = memory.database, memory.env.only("own")
        self._options = BackendOptions(**backend)
        one = None if session is None else resolve_given(session, env=memory.env).session
        selection = Selection.of(self._env, agents, None, since, until)
        self.learned = memory.learn(
            one, agents=selection.agents, project=project, since=since, until=until
        )
        only = Project.of(project, self._env) if project else None
        self._learner = Learner(self._database, only, None, no_progress)
        self._routes: dict[str, ChosenBackend | None] = {}
        self._refusals: defaultdict[str, list[Session]] = defaultdict(list)
        self.failures = list(self.learned.failures)
        """The sessions that could not be read, and those that may not be sent."""
        with self._database.reading() as connection:
            self._forgotten = dict(map(tuple, FactReader(connection, self._env).tombstones()))
            self._passed = ModelLog(connection).sent() | self._forgotten.keys()
        self._pass_over_forgotten_sessions()
        self.deliveries = list(self._deliveries(self._read(one or selection)))
        for reason, (first, *others) in self._refusals.items():
            more = f" and {counted(len(others), 'more session')}" if others else ""
            self.failures.append(Failure(first.agent, f"{first.uid}{more}: {reason}"))

    def preview(self) -> ModelPreview:
        """Exactly what would be sent."""
        requests = [batch.request for delivery in self.deliveries for batch in delivery.batches]
        costs = tuple(delivery.cost for delivery in self.deliveries)
        warnings, failures = self.learned.warnings, tuple(dict.fromkeys(self.failures))
        return ModelPreview(tuple(requests), answer_schema(), costs, warnings, failures)

    def _pass_over_forgotten_sessions(self) -> None:
        """A fork that was not forgotten may hold copies of their prompts."""
        if not self._forgotten:
            return
        forgotten = Scan(self._env, Selection()).run(
            read_prompts,
            lambda selected: list(map(PromptsJob, selected.sessions)),
            lambda entries: [e for e in entries if key_of("session", e.uid) in self._forgotten],
        )
        self._passed.update(p.citation.event for found in forgotten for p in found.prompts)

    def _read(self, sessions: Session | Selection) -> Iterable[SessionPrompts]:
        if isinstance(sessions, Session):
            return map(read_prompts, self._jobs(Selected([sessions])))
        return Scan(self._env, sessions).run(read_prompts, self._jobs)

    def _jobs(self, selected: Selected) -> list[PromptsJob]:
        """Oldest first, so that an original precedes its forks."""
        placed = self._learner.placed(selected.sessions[::-1])
        return [PromptsJob(session) for session, _ in placed if not session.subagent]

    def _deliveries(self, read: Iterable[SessionPrompts]) -> Iterator[Delivery]:
        backends: dict[str, ChosenBackend] = {}
        waiting: dict[str, defaultdict[str, list[TypedPrompt]]] = {}
        for found in read:
            self.failures += found.failures
            with self._database.reading() as connection:
                row = SessionLog(connection).get(found.session.uid)
            if row is None:  # it was forgotten
                continue
            new = [prompt for prompt in found.prompts if self._is_new(prompt, row.project)]
            chosen = self._routes[found.session.uid] = self._route(found, is_wanted=bool(new))
            if chosen and new:
                self._passed.update(prompt.citation.event for prompt in new)
                backends[chosen.destination] = chosen
                waiting.setdefault(chosen.destination, defaultdict(list))[row.project] += new
        for destination, chosen in backends.items():
            limit, requests = chosen.backend.largest_prompt, list[Batch]()
            for project, prompts in waiting[destination].items():
                requests += batches(project, prompts, self._known(project, destination), limit)
            yield Delivery(chosen, requests)

    def _is_new(self, prompt: TypedPrompt, project: str) -> bool:
        """Whether it was never sent, and holds nothing that was forgotten."""
        if prompt.citation.event in self._passed:
            return False
        if not self._forgotten:
            return True
        if is_before(prompt.citation.at, self._forgotten.get(key_of("project", project))):
            return False
        facts = product((project, GLOBAL), KINDS, sentences(prompt.text))
        return not any(fact_key(*fact) in self._forgotten for fact in facts)

    def _route(self, found: SessionPrompts, *, is_wanted: bool) -> ChosenBackend | None:
        """A fault in one project's settings refuses its sessions. One in the options is raised."""
        try:
            project_settings(found.session.local_folder)
        except ConfigurationError as error:
            reason = str(error)
        else:
            try:
                return choose_backend(found.session, found.requests, self._env, self._options)
            except SummarizerUnavailable as error:
                reason = str(error)
        if is_wanted:
            self._refusals[reason].append(found.session)
        return None

    def _known(self, project: str, destination: str) -> list[Fact]:
        """The facts that hold, rules first, less those only from sessions that may not go there."""
        barred = {
            uid
            for uid, chosen in self._routes.items()
            if chosen is None or chosen.destination != destination
        }
        with self._database.reading() as connection:
            facts = FactReader(connection, self._env).facts(
                project, KINDS, HOLDING, EvidenceFilter()
            )
            return [f for f in facts if any(e.session_uid not in barred for e in f.evidence)]


class ModelRun:
    """Makes the calls of a plan, and stores each answer as it comes. Use it once."""

    def __init__(self, database: MemoryDatabase, plan: SendingPlan, progress: Progress) -> None:
        self._database, self._plan, self._progress = database, plan, progress
        self._total = sum(len(b.prompts) for each in plan.deliveries for b in each.batches)
        self._errors: list[AgentContextError] = []
        self._failures: list[Failure] = []
        self._sent = self._facts = self._evidence = self._dropped = 0

    def run(self, announce: Callable[[str], None]) -> LearnReport:
        """Report on all the learning. If no call is answered, raises the first error."""
        learned, deliveries = self._plan.learned, self._plan.deliveries
        if not deliveries:
            announce("there is no new prompt to send, so no model is started")
        for delivery in deliveries:
            announce(f"sending {delivery.cost}, with {delivery.chosen.timeout:g} s for each call")
        for delivery in deliveries:
            self._deliver(delivery)
        if self._errors and not self._sent:
            raise self._errors[0]
        warnings = [mask(line) for each in deliveries for line in each.chosen.backend.warnings]
        if self._dropped:
            warnings.append(
                f"dropped {counted(self._dropped, 'fact')} of the model's, for being malformed "
                "or not borne out by your words"
            )
        if left := self._total - self._sent:
            warnings.append(f"the next run will send the {counted(left, 'prompt')} left")
        return replace(
            learned,
            facts_added=learned.facts_added + self._facts,
            evidence_added=learned.evidence_added + self._evidence,
            prompts_sent=self._sent,
            facts_suggested=self._facts,
            warnings=(*learned.warnings, *warnings),
            failures=tuple(dict.fromkeys([*self._plan.failures, *self._failures])),
        )

    def _deliver(self, delivery: Delivery) -> None:
        """One bad batch must not hold up the rest, nor a dead backend be tried for each."""
        backend, waiting = delivery.chosen.backend, deque(delivery.batches)
        running: dict[Future[str], Batch] = {}
        failed = 0
        with ThreadPoolExecutor(backend.calls_at_once) as pool, stop_on_signals(backend.cancel):
            try:
                while waiting or running:
                    self._progress(self._sent, self._total)
                    while waiting and len(running) < backend.calls_at_once:
                        batch = waiting.popleft()
                        call = pool.submit(backend, prompt=batch.request, schema=answer_schema())
                        running[call] = batch
                    call = next(as_completed(set(running)))
                    batch = running.pop(call)
                    if isinstance(call.exception(), TooLong) and (smaller := batch.smaller()):
                        waiting.extendleft(reversed(smaller))
                        continue
                    failed = 0 if self._take(call, batch, backend.name) else failed + 1
                    if failed == _MOST_FAILURES_IN_A_ROW:
                        waiting.clear()
            finally:
                backend.cancel()

    def _take(self, call: Future[str], batch: Batch, backend_name: str) -> bool:
        """Store an answer and mark its prompts, in one transaction. False if the call failed."""
        try:
            with backend_errors():
                suggestions, dropped = batch.ground(call.result())
        except _CALL_ERRORS as error:
            self._errors.append(error)
            self._failures.append(Failure(backend_name, str(error)))
            return False
        with self._database.writing() as writer:
            recorder = Recorder(writer)
            for suggestion in suggestions:
                if not recorder.is_forgotten(suggestion.prompt.session):
                    self._record(writer, recorder, batch.project, suggestion)
            ModelLog(writer.connection).mark_sent(p.citation.event for p in batch.prompts.values())
        self._sent += len(batch.prompts)
        self._facts += writer.facts_added
        self._evidence += recorder.added
        self._dropped += dropped
        return True

    def _record(
        self, writer: FactWriter, recorder: Recorder, project: str, suggestion: Suggestion
    ) -> None:
        """Words that are a fact already make no second one, but may still reverse another."""
        prompt, found, claim, contradicts = suggestion
        session, log = prompt.session, ModelLog(writer.connection)
        typed = log.typed_facts(session.uid, prompt.citation.event)
        same = (n for n, quote in typed if claim.restates(quote) and claim.coverage(quote) > 1 / 2)
        if (fact := next(same, None)) is None:
            recorder.cite(session, session.uid, project, [found])
            fact = writer.find(fact_key(project, found.kind, found.text))
        if fact and contradicts:
            log.add_reversal(fact, contradicts, self._database.env.now().timestamp())
