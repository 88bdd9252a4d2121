"""The one door to memory. What reading does not need is imported where it is used."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

from agent_session_context.features.memory.retrieval.ranking import Scope, ranked, scope_of
from agent_session_context.features.memory.storage.database import Database
from agent_session_context.features.memory.storage.given import Given
from agent_session_context.features.memory.storage.project_names import (
    share_with_clones,
    stored_name,
)
from agent_session_context.features.memory.storage.records import Records, Sources
from agent_session_context.features.memory.storage.schema import GLOBAL
from agent_session_context.features.memory.values import (
    CURRENT,
    PERSON,
    Actor,
    Explanation,
    Fact,
    FactHit,
    FactHits,
    Facts,
    Forgotten,
    Kind,
    LearnReport,
    State,
    Verdict,
)
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.sessions.project import Project, folder_named
from agent_session_context.system.database import LOCK_WAIT
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.system.errors import DataBusy, DataUnwritable
from agent_session_context.system.git import repository_of
from agent_session_context.text.escaping import storable

if TYPE_CHECKING:
    from agent_session_context.features.memory.review.verdicts import Judge
    from agent_session_context.sessions.resolve import SessionLike
    from agent_session_context.sessions.selection import Since

DEFAULT_HITS = 10


def open_memory(
    project: str | Path | None = None,
    *,
    actor: Actor = PERSON,
    wait: float = LOCK_WAIT,
    env: EnvLike = None,
) -> "Memory":
    """The memory of the project that holds the folder `project`, by default the current one.

    Use it in a `with` block. Changes are logged as `actor`'s, and wait `wait` seconds for a lock.
    """
    environment = Environment.load(env)
    return Memory(Database(environment, wait), project_named(environment, project), actor)


def project_named(env: Environment, folder: str | Path | None) -> str:
    """The project of a folder that a caller gave, or of the current one."""
    return storable(repository_of(folder_named(folder, env), env.user_home))


class Memory:
    """One project's facts with the global ones. An id finds its fact in any project.

    Any method may raise DataDamaged, DataTooNew or DataBusy, and one that writes DataUnwritable.
    An agent may add notes, flag facts and undo its own acts; other changes raise InvalidFact.
    """

    def __init__(self, database: Database, project: str, actor: Actor) -> None:
        self.database = database
        self.env = database.env
        self.folder = project
        self.actor = actor
        self.given = Given(database)

    @cached_property
    def project(self) -> str:
        """The project's name in memory: its folder or a clone's, with any secret masked."""
        with self.database.reading() as connection:
            return stored_name(connection, self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.database.close()

    def get(self, fact_id: str) -> Fact:
        """The fact with this id, or unique start of one. Raises FactNotFound."""
        with self._records() as records:
            return records.fact(records.row(fact_id))

    def facts(
        self,
        *,
        kinds: Collection[Kind] = (),
        states: Collection[State] = CURRENT,
        agents: Iterable[str] | None = None,
        since: "Since" = None,
        limit: int | None = None,
        all_projects: bool = False,
    ) -> list[Fact]:
        """Facts by kind, rules first; within a kind the newest first, and global ones last.

        `agents` and `since` keep those with evidence from these agents, or from that time on.
        """
        sources = self._sources(agents, since)
        project = None if all_projects else self.project
        with self._records() as records:
            found = records.facts(project, kinds, states, sources)
            return Facts(islice(found, limit or None), project)

    def search(
        self,
        query: str,
        *,
        kinds: Collection[Kind] = (),
        states: Collection[State] = CURRENT,
        agents: Iterable[str] | None = None,
        since: "Since" = None,
        limit: int | None = DEFAULT_HITS,
        all_projects: bool = False,
        semantic: bool = False,
    ) -> list[FactHit]:
        """The best facts for any text, with no floor. `semantic` uses the model if it is there."""
        sources = self._sources(agents, since)
        scope = scope_of(None if all_projects else self.project, kinds, states, sources)
        cosines = self._cosines(query, scope) if semantic and query.strip() else {}
        with self._records() as records:
            hits = ranked(records, query, scope, cosines, limit)
            wanted = (hit for hit in hits if hit.fact.state in states)
            return FactHits(islice(wanted, limit or None), query)

    def why(self, fact_id: str) -> Explanation:
        """A fact with all its evidence, each source checked against the agent's store."""
        from agent_session_context.features.memory.review.provenance import explain

        with self._records() as records:
            return explain(records, records.row(fact_id))

    def review(self) -> list[Fact]:
        """What awaits a verdict: conflicts, then flagged, pending and stale facts."""
        now = self.env.now()
        due = [fact for fact in self.facts() if (fact.deferred_until or now) <= now]
        waiting = [f for f in due if f.conflicts or f.flag or f.state in ("pending", "stale")]
        waiting.sort(key=lambda f: (not f.conflicts, not f.flag, f.state))
        return Facts(waiting, self.project)

    def learn(
        self,
        session: "SessionLike | None" = None,
        *,
        agents: Iterable[str] | None = None,
        project: str | Path | None = None,
        since: "Since" = None,
        seconds: float | None = None,
        progress: Progress = no_progress,
    ) -> LearnReport:
        """Learn from one session, or from those selected that have changed: by default, all.

        With `seconds` it reads only the new end of a long session, leaves subagents out, and
        stops soon after that time. The next call carries on.
        """
        from agent_session_context.features.memory.learning.run import Learner
        from agent_session_context.sessions.resolve import resolve_given
        from agent_session_context.sessions.selection import Selection

        vars(self).pop("project", None)  # learning may give a new clone the name of another
        only = Project.of(project, self.env) if project else None
        learner = Learner(self.database, only, seconds, progress)
        if session is not None:
            return learner.learn_one(resolve_given(session, env=self.env).session)
        return learner.learn(Selection.of(self.env, agents, None, since))

    def add(
        self,
        text: str,
        kind: Kind = "note",
        *,
        everywhere: bool = False,
        source_refs: Sequence[SourceRef] = (),
    ) -> Fact:
        """Remember a text. Raises InvalidFact, as for a secret, or for a rule from an agent."""
        with self._judging() as (judge, records):
            if not everywhere:
                share_with_clones(records.connection, [self.folder])
            fact_id = judge.add(GLOBAL if everywhere else self.project, kind, text, source_refs)
        return self.get(fact_id)

    def confirm(self, *fact_ids: str) -> list[Fact]:
        """Exempt facts from decay and from being replaced. By an agent, it is only logged."""
        return self._decide("confirm", fact_ids)

    def reject(self, *fact_ids: str) -> list[Fact]:
        """Mark facts as wrong, which lasts through any rescan."""
        return self._decide("reject", fact_ids)

    def defer(self, *fact_ids: str) -> list[Fact]:
        """Keep facts out of review for seven days."""
        return self._decide("defer", fact_ids)

    def promote(self, *fact_ids: str) -> list[Fact]:
        """Make facts hold in every project."""
        return self._decide("promote", fact_ids)

    def seen(self, *fact_ids: str) -> list[Fact]:
        """Log that facts were looked at, which changes nothing about them."""
        return self._decide("seen", fact_ids)

    def flag(self, fact_id: str, reason: str) -> Fact:
        """Put a fact up for review."""
        return self._decide("flag", [fact_id], reason)[0]

    def edit(self, fact_id: str, text: str) -> Fact:
        """Reword a fact. It keeps its id and evidence."""
        return self._decide("edit", [fact_id], text)[0]

    def supersede(self, old_id: str, new_id: str) -> Fact:
        """End a fact, naming the one that replaces it. Returns the old one."""
        with self._judging() as (judge, records):
            judge.supersede(records.row(old_id), records.row(new_id))
        return self.get(old_id)

    def undo(self, fact_id: str | None = None) -> Verdict:
        """Take back the latest verdict on this fact, or on any. Raises InvalidFact if none."""
        with self._judging() as (judge, records):
            return judge.undo(records.row(fact_id)["id"] if fact_id else None)

    def forget(
        self,
        *fact_ids: str,
        session: Session | str | None = None,
        project: str | Path | None = None,
    ) -> Forgotten:
        """Erase facts, a session or a project's past from the file. It cannot be undone."""
        from agent_session_context.features.memory.review.erasure import forget

        name = session.uid if isinstance(session, Session) else session
        return forget(self, fact_ids, name, project_named(self.env, project) if project else None)

    def _sources(self, agents: Iterable[str] | None, since: "Since") -> Sources:
        if not agents and since is None:
            return Sources()
        from agent_session_context.sessions.selection import Selection

        selection = Selection.of(self.env, agents, None, since)
        return Sources(selection.agents, selection.since)

    def _decide(self, verb: str, fact_ids: Sequence[str], *details: str) -> list[Fact]:
        with self._judging() as (judge, records):
            for fact_id in dict.fromkeys(fact_ids):
                getattr(judge, verb)(records.row(fact_id), *details)
        return Facts(map(self.get, dict.fromkeys(fact_ids)), self.project)

    @contextmanager
    def _records(self) -> Iterator[Records]:
        with self.database.reading() as connection:
            yield Records(connection, self.env)

    @contextmanager
    def _judging(self) -> Iterator[tuple["Judge", Records]]:
        from agent_session_context.features.memory.review.verdicts import Judge

        with self.database.writing() as ledger:
            records = Records(ledger.connection, self.env)
            yield Judge(ledger, records, self.actor), records

    def _cosines(self, query: str, scope: Scope) -> Mapping[int, float]:
        from agent_session_context.retrieval.embedder import load_embedder

        if (embedder := load_embedder(self.env)) is None:
            return {}
        from agent_session_context.features.memory.retrieval import meaning

        with self.database.reading() as connection:
            fresh = meaning.embed_new(connection, embedder, scope)
            cosines = meaning.cosines(connection, embedder, scope, query, fresh)
        if fresh:
            with suppress(DataUnwritable, DataBusy), self.database.writing() as ledger:
                meaning.keep(ledger.connection, embedder, fresh)
        return cosines
