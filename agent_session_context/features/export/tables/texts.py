"""The text that goes into the tables when it is asked for: masked, then cut."""

from collections import defaultdict

from agent_session_context.features.export.masker import Masker
from agent_session_context.features.inspect.plans import PlanRepeats
from agent_session_context.model.messages import Call, Plan, Result
from agent_session_context.model.steps import Step
from agent_session_context.render.json import encode
from agent_session_context.text.excerpts import shorten

_MOST_CHARS = 2000


class Texts:
    """Gathers text from the steps that make the rows, so that a session is read only once."""

    def __init__(self) -> None:
        self.masker = Masker()
        self.prompts: defaultdict[str, list[str]] = defaultdict(list)
        self.plans: defaultdict[str, list[str]] = defaultdict(list)
        self.inputs: dict[str, str] = {}
        """By span, as `outputs` is. The others are by uid."""
        self.outputs: dict[str, str] = {}
        self._repeats = PlanRepeats()

    def add(self, step: Step) -> None:
        """Keep one step's text."""
        self._repeats.add(step)
        part, span = self._repeats.without(step.part), step.call and step.call.span
        if step.prompt and step.starts_prompt:
            self.prompts[step.session_uid].append(self.masker.text(step.prompt.text))
        elif isinstance(part, Plan):
            self.plans[step.session_uid].append(self.masker.text(part.text))
        elif span and isinstance(part, Call) and part.input is not None:
            given = self.masker.data(part.input)
            self.inputs[span] = _cut(given if isinstance(given, str) else encode(given))
        elif span and isinstance(part, Result) and part.text is not None:
            self.outputs[span] = self.outputs.get(span) or _cut(self.masker.output(part.text))


def _cut(text: str) -> str:
    return shorten(text, _MOST_CHARS)[0]
