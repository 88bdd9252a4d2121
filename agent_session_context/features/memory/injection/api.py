"""Puts an injection together, and logs what a session was given."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.injection.facts import FactOffers
from agent_session_context.features.memory.injection.fitting import fit, size_of
from agent_session_context.features.memory.injection.recent import Recent
from agent_session_context.features.memory.injection.surroundings import GIVEN_SKILLS, Surroundings
from agent_session_context.features.memory.injection.values import (
    DEFAULT_BUDGET,
    Injection,
    InjectionFormat,
    InjectionItem,
    Offer,
    Request,
)
from agent_session_context.features.memory.instructions import loaded_sentences
from agent_session_context.features.memory.refresh import BRIEFLY, open_caught_up
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.environment import EnvLike
from agent_session_context.system.errors import DataBusy, DataUnwritable
from agent_session_context.text.lengths import BYTES_PER_TOKEN


def inject(
    task: str = "",
    budget: int = DEFAULT_BUDGET,
    *,
    project: str | Path | None = None,
    mode: str | None = None,
    explain: bool = False,
    format: InjectionFormat = "text",
    session_uid: str | None = None,
    news: Sequence[str] = (),
    warn: Callable[[str], None] = lambda warning: None,
    env: EnvLike = None,
) -> Injection:
    """What an agent should know for a task, or with none, at the start of a session.

    `render_injection(injection, format)` is at most `budget` tokens, of three bytes each.
    What is given is logged for `session_uid`. The lines of `news` take the budget first.
    Raises ConfigurationError, DataDamaged or DataTooNew.
    """
    room = budget * BYTES_PER_TOKEN
    request = Request(
        task=task.strip(),
        room=room,
        output_format=format,
        mode=mode,
        explain=explain,
        session_uid=session_uid,
        news=news,
        warn=warn,
    )
    with open_caught_up(project, env, request.warn, seconds=BRIEFLY) as memory:
        injection = compose(memory, request)
        with suppress(DataUnwritable, DataBusy):
            log_given(memory, request, injection)
    if (size := size_of(injection, request)) > max(0, request.room):
        raise ConfigurationError(
            f"the budget is too small for any JSON; give at least {-(-size // BYTES_PER_TOKEN)}"
        )
    return injection


def compose(memory: Memory, request: Request) -> Injection:
    """The injection for a request, from memory as it stands."""
    around = Surroundings(memory, request)
    instructions = loaded_sentences(memory.env, around.tree, request.instruction_files)
    facts = FactOffers(memory, request, instructions)
    news = [Offer((InjectionItem("news", line),)) for line in request.news]
    others = list(around.offers())
    pointer = [offer for offer in others if offer.items[0].section == "handoff"]
    rest = [offer for offer in others if offer not in pointer]
    offers = [*news, *pointer, *facts.offers(around.topic), *rest]
    return fit(offers, request, facts.unlisted)


def log_given(memory: Memory, request: Request, injection: Injection) -> None:
    """Note what the asking session now has. Raises DataUnwritable or DataBusy."""
    if (uid := request.session_uid) is None:
        return
    if ids := [item.id for item in injection.items if item.id]:
        memory.given.record(uid, ids)
    if names := [item.name for item in injection.items if item.section == "skills" and item.name]:
        recent = Recent(memory.env, GIVEN_SKILLS)
        earlier = recent.get(uid)
        recent.put(uid, sorted({*names, *(earlier.lines if earlier else ())}))


def log_compaction(memory: Memory, session_uid: str) -> None:
    """Note that a session has lost what it was given. Raises DataUnwritable or DataBusy."""
    memory.given.compacted(session_uid)
    if (recent := Recent(memory.env, GIVEN_SKILLS)).get(session_uid):
        recent.put(session_uid, [])
