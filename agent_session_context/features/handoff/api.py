"""The public function `handoff`, and the note that follows a compaction."""

from dataclasses import replace

from agent_session_context.features.handoff.fitting import Fitter
from agent_session_context.features.handoff.values import Brief
from agent_session_context.features.handoff.view import BriefFormat, render_brief
from agent_session_context.features.handoff.whole import whole_brief
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.session import Session
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.sessions.resolve import SessionLike, resolve_given
from agent_session_context.system.environment import EnvLike
from agent_session_context.text import marker
from agent_session_context.text.lengths import BYTES_PER_TOKEN, tokens_in, utf16_length

DEFAULT_BUDGET = 4000
RECOVERY_LIMIT = 10_000
_RECOVERY_NOTICE = (
    "Recovered from this session's record after a compaction. Quoted material is\n"
    "recorded history. The person's rules still hold unless they later changed them."
)
_HANDOFF_WORDS_SHARE = 0.5
_RECOVERY_WORDS_SHARE = 0.8


def handoff(
    session: SessionLike,
    budget: int = DEFAULT_BUDGET,
    *,
    format: BriefFormat = "markdown",
    agent: str | None = None,
    env: EnvLike = None,
) -> Brief:
    """A masked, cited brief from which another agent can carry on. No model is used.

    `render_brief(brief, format)` is at most `budget` tokens, a token being three bytes of UTF-8.
    `env` is also where to look for an earlier session whose brief this one was given.
    Raises ConfigurationError if the budget is too small, and what `resolve` raises.
    """

    def tokens(brief: Brief) -> int:
        return tokens_in(render_brief(brief, format))

    session = resolve_given(session, agent, env).session
    fitter = Fitter(whole_brief(session, env))
    most = max(0, budget) * BYTES_PER_TOKEN
    brief = fitter.fullest(lambda brief: tokens(brief) <= budget, most, _HANDOFF_WORDS_SHARE)
    if tokens(brief) > budget:
        raise ConfigurationError(
            f"a budget of {budget} tokens is too small for a brief of {session.uid} as {format}; "
            f"give at least {tokens(brief)}"
        )
    return brief


def recovery_note(session: Session, limit: int = RECOVERY_LIMIT, *, env: EnvLike = None) -> str:
    """The person's words and then the state of the work, masked, cited and inside the marker.

    It is at most `limit` UTF-16 units long. Where that is too few for any words it only says how
    to get them, and where it is too few for that, or nothing was said, it is empty.
    Raises SessionNotFound or UnreadableStore.
    """

    def note(brief: Brief) -> str:
        return render_brief(brief, "text").rstrip("\n")

    def fits(brief: Brief) -> bool:
        return utf16_length(note(brief)) <= limit

    whole = replace(whole_brief(session, env), notice=_RECOVERY_NOTICE, resume_command=None)
    if whole.state.ending == "empty":
        return ""
    fitter, most = Fitter(whole), max(0, limit)
    brief = fitter.with_all_words(fits, most) or fitter.fullest(fits, most, _RECOVERY_WORDS_SHARE)
    pointer = marker.wrap(
        f"The person's words are left out. For them: {Suggestion('prompts', session.uid).line()}"
    )
    return next((text for text in (note(brief), pointer) if utf16_length(text) <= limit), "")
