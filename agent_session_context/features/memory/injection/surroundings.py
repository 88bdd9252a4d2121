"""The offers that are not facts: the latest session, skills and live state."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property

from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.injection.git import changed_files
from agent_session_context.features.memory.injection.recent import Recent
from agent_session_context.features.memory.injection.skills import (
    SkillMatch,
    find_skills,
    rank_skills,
)
from agent_session_context.features.memory.injection.topic import (
    Topic,
    topic_of_task,
    topic_of_work,
)
from agent_session_context.features.memory.injection.values import InjectionItem, Offer, Request
from agent_session_context.features.memory.instructions import working_tree
from agent_session_context.features.memory.storage.schema import moment
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.configuration import chosen_mode, user_settings
from agent_session_context.system.git import branch_of
from agent_session_context.text import marker
from agent_session_context.text.wording import short_path

GIVEN_SKILLS = "given-skills"
_MOST_SKILLS = 3
_MOST_FILES = 8
_STILL_FRESH = timedelta(days=7)
_LATEST_SESSION = """
    SELECT uid, (SELECT at FROM events WHERE session = number ORDER BY message DESC LIMIT 1) AS at
    FROM sessions WHERE project = ? AND uid = root AND uid IS NOT ? ORDER BY at DESC LIMIT 1"""


class Surroundings:
    """The working tree and the user's settings, as one request sees them."""

    def __init__(self, memory: Memory, request: Request) -> None:
        self._memory = memory
        self._env = memory.env
        self._request = request
        self.tree = working_tree(memory.env, memory.folder)
        self._branch = None if memory.folder in self._env.checkouts else branch_of(self.tree)

    @cached_property
    def _changed(self) -> list[str]:
        return [] if self._request.is_follow_up else changed_files(self._env, self.tree)

    @cached_property
    def topic(self) -> Topic:
        """What the work is about."""
        task = self._request.task.replace(f"{self.tree}/", "")
        return topic_of_task(task) if task else topic_of_work(self._branch, self._changed)

    def offers(self) -> Iterator[Offer]:
        """Raises ConfigurationError for a bad file or mode, unless nobody is there to see it."""
        if not self._request.is_follow_up:
            yield from self._latest_session()
            yield from self._git()
        try:
            yield from self._skills()
            yield from self._probes()
        except ConfigurationError:
            if not self._request.unasked:
                raise

    def skill_matches(self) -> list[SkillMatch]:
        """The mode's skills, and those that suit the topic."""
        mode = chosen_mode(self._env, self._request.mode)
        named = mode.skills if mode else []
        skills = find_skills(self._env, self.tree, self._request.warn)
        for name in sorted(set(named) - {skill.name for skill in skills}):
            self._request.warn(f'the mode names the skill "{name}", which has no SKILL.md here')
        changed = [] if self._request.task else self._changed
        ranked = rank_skills(skills, self.topic, changed, named, self._request.warn)
        return ranked[: len(named) + _MOST_SKILLS]

    def _latest_session(self) -> Iterator[Offer]:
        with self._memory.database.reading() as connection:
            place = (self._memory.project, self._request.session_uid)
            row = connection.execute(_LATEST_SESSION, place).fetchone()
        if row and (at := moment(row["at"])):
            text = f"{at:%Y-%m-%d}; to carry it on: agent-session-context handoff {_quoted(row[0])}"
            is_aside = bool(self._request.task) or self._env.now() - at > _STILL_FRESH
            yield Offer((InjectionItem("handoff", text, at=at),), companion=is_aside)

    def _git(self) -> Iterator[Offer]:
        if self._branch:
            yield Offer((_live("branch", self._branch),), companion=True)
        if changed := self._changed:
            more = len(changed) - _MOST_FILES
            text = ", ".join(changed[:_MOST_FILES]) + (f" and {more:,} more" if more > 0 else "")
            yield Offer((_live("changed", text),), companion=bool(self._request.task))

    def _skills(self) -> Iterator[Offer]:
        uid = self._request.session_uid
        had = Recent(self._env, GIVEN_SKILLS).get(uid) if uid and self._request.unasked else None
        for match in self.skill_matches():
            name = _safe(match.skill.name)
            if not (had and name in had.lines):
                text = f"{short_path(str(match.skill.path), str(self.tree))}; {match.reason}"
                body = _safe(match.skill.body) if len(match.skill.body) < self._request.room else ""
                why = f"score {match.score:g}" if self._request.explain else None
                item = InjectionItem("skills", _safe(text), name=name, body=body or None, why=why)
                yield Offer((item,))

    def _probes(self) -> Iterator[Offer]:
        if self._request.is_follow_up:
            return
        if (settings := user_settings(self._env)) and settings.probes:
            from agent_session_context.features.memory.injection.probes import probe_outputs

            outputs = probe_outputs(settings.probes, self._env, self.tree, self._request.warn)
            for name, text in outputs.items():
                yield Offer((_live(name, text),), companion=bool(self._request.task))


def _live(name: str, text: str) -> InjectionItem:
    return InjectionItem("live", _safe(text), name=name)


def _safe(text: str) -> str:
    from agent_session_context.text.masking import mask

    return marker.escape(mask(text))


def _quoted(uid: str) -> str:
    import shlex

    return shlex.quote(uid)
