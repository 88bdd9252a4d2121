"""The text that goes into the tables when it is asked for: masked, then cut."""

from collections.abc import Iterator

from agent_session_context.capture import Capture
from agent_session_context.extract.calls import CallLog
from agent_session_context.features.export.masker import Masker
from agent_session_context.features.inspect.plans import PlanRepeats
from agent_session_context.model.events import Event
from agent_session_context.model.messages import Call, Message, Plan, Words
from agent_session_context.model.session import Session
from agent_session_context.readers.registry import reader_for
from agent_session_context.render.json import encode
from agent_session_context.text.excerpts import shorten

_MOST_CHARS = 2000


class Texts:
    """Gathers text from the captures that it makes, so that a session is read only once."""

    def __init__(self) -> None:
        self.masker = Masker()
        self.titles: dict[str, str | None] = {}
        self.prompts: dict[str, list[str]] = {}
        self.plans: dict[str, list[str]] = {}
        self.inputs: dict[str, str] = {}
        """By span, as `outputs` is. The others are by uid."""
        self.outputs: dict[str, str] = {}

    def capture(self, session: Session) -> Capture:
        """A capture of the session, whose text is kept as it goes by."""
        self.titles[session.uid], self.prompts[session.uid] = session.title, []
        self.plans[session.uid] = []
        return Capture(session, self._watched(session))

    def _watched(self, session: Session) -> Iterator[Event]:
        calls, repeats = CallLog(session.uid), PlanRepeats()
        for event in reader_for(session.agent).read(session):
            if isinstance(event, Message):
                typed = (part.text for part in event.parts if isinstance(part, Words))
                self.prompts[session.uid] += map(self.masker.text, typed)
                proposed = (part.text for part in event.parts if isinstance(part, Plan))
                self.plans[session.uid] += map(self.masker.text, proposed)
                repeats.add(event)
                self._keep_calls(calls, repeats, event)
            yield event

    def _keep_calls(self, calls: CallLog, repeats: PlanRepeats, message: Message) -> None:
        for recorded, call in calls.add(message):
            part = repeats.without(recorded)
            if not isinstance(part, Call):
                if part.text is not None and not self.outputs.get(call.span):
                    self.outputs[call.span] = _cut(self.masker.output(part.text))
            elif part.input is not None:
                given = self.masker.data(part.input)
                self.inputs[call.span] = _cut(given if isinstance(given, str) else encode(given))


def _cut(text: str) -> str:
    return shorten(text, _MOST_CHARS)[0]
