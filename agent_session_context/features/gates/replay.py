"""What the gates would have said to the calls in recorded sessions. Nothing is run."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from agent_session_context.capture import Capture
from agent_session_context.extract.forks import Identities
from agent_session_context.features.gates.guard import Guard
from agent_session_context.features.gates.log import subject_of
from agent_session_context.features.gates.rule_files import load_draft
from agent_session_context.features.gates.rules import RuleVerdict
from agent_session_context.features.gates.values import Replay, ReplayHit
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.messages import Call, Message
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure, Session
from agent_session_context.sessions.family import walk
from agent_session_context.sessions.project import Project
from agent_session_context.sessions.scan import Scan, Selected
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment
from agent_session_context.system.git import checkout_of


@dataclass(frozen=True, slots=True)
class _ReplayJob:
    session: Session
    has_repository_rules: bool


@dataclass(slots=True)
class _FamilyHits:
    """What one session and its subagents gave. A fork's copy of a hit has the same key."""

    calls: set[int] = field(default_factory=set)
    """The identity of each."""
    hits: dict[object, ReplayHit] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)


def trial_rules(guard: Guard, names: Collection[str], draft: Path | None) -> Guard:
    """A guard with only the draft's rules, or only the named ones, whether they are on or off.

    Raises ConfigurationError if that leaves a name unknown, or no rule at all.
    """
    loaded = guard.rules
    if draft is not None:
        loaded = load_draft(draft, loaded)
        if not loaded.rules:
            causes = " ".join(loaded.warnings) or "Start each rule with [[rule]]."
            raise ConfigurationError(f"{draft} holds no rule that can be used. {causes}")
    known = dict.fromkeys(rule.id for rule in loaded.rules)
    for name in names:
        if name not in known:
            raise ConfigurationError(f'there is no gate "{name}"; use one of: {", ".join(known)}')
    chosen = tuple(rule for rule in loaded.rules if not names or rule.id in names)
    return guard.with_rules(loaded._replace(rules=chosen).enabling(names or known))


def replay(
    guard: Guard,
    selection: Selection,
    env: Environment,
    *,
    trial: bool = False,
    progress: Progress = no_progress,
) -> Replay:
    """Judge every call. A repository's rules hold only in it, unless the guard is on `trial`."""
    own = Project.of(guard.root, env) if guard.root else None

    def make_jobs(selected: Selected) -> list[_ReplayJob]:
        return [
            _ReplayJob(session, trial or (own is not None and own.owns(session)))
            for session in reversed(selected.sessions)
        ]

    scan, total = Scan(env, selection, progress), _FamilyHits()
    for found in scan.run(partial(_replay_family, guard), make_jobs):
        total.calls |= found.calls
        for key, hit in found.hits.items():
            total.hits.setdefault(key, hit)
    hits, warnings = tuple(total.hits.values()), (*guard.rules.warnings, *scan.selected.warnings)
    sessions = len(scan.selected.sessions)
    return Replay(sessions, len(total.calls), hits, warnings, tuple(scan.failures))


def _replay_family(guard: Guard, job: _ReplayJob) -> _FamilyHits:
    found, session = _FamilyHits(), job.session
    project = session.project_path
    # A folder that is not on this machine is taken for the checkout that it most likely was.
    root = checkout_of(project) if project and os.path.isdir(project) else project
    rules = guard.rules if job.has_repository_rules else guard.rules.without_repository()
    for member in walk(session, found.failures):
        capture, identities = member.capture, Identities(member.session)
        with member:
            for message, position, call in _calls(capture):
                cwd = capture.details.cwd or project or os.sep
                ref = SourceRef(capture.session.uid, message.index, position)
                found.calls.add(identities.of_call(call, message))
                tool = f"mcp__{call.mcp_server}__{call.mcp_tool}" if call.mcp_server else call.name
                there = Guard(rules, cwd, guard.home, root)
                verdict, faults = there.check(tool, call.command or "", call.edits)
                found.failures += (Failure(session.agent, f"{ref}: {fault}") for fault in faults)
                if hit := _hit(verdict, tool, call, message, ref):
                    found.hits[(call.id or ref, message.id or ref, hit.subject)] = hit
        if capture.partial:
            damage = "; ".join(capture.warnings)
            found.failures.append(Failure(session.agent, f"{capture.session.uid}: {damage}"))
    return found


def _calls(capture: Capture) -> Iterator[tuple[Message, int, Call]]:
    for message in capture:
        for position, part in enumerate(message.parts, 1):
            if type(part) is Call:
                yield message, position, part


def _hit(
    verdict: RuleVerdict, tool: str, call: Call, message: Message, ref: SourceRef
) -> ReplayHit | None:
    action, rule, _ = verdict
    if rule is None or action == "allow":
        return None
    subject = subject_of(tool, call.command, call.edits)
    return ReplayHit(action, rule.id, tool, subject, call.started_at or message.at, (ref,))
