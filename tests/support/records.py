"""Writes another agent's files record by record, and reads them back as plain values."""

import json

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.model.events import Response
from agent_session_context.model.messages import Call, Result
from agent_session_context.sessions.catalog import Catalog
from agent_session_context.sessions.family import walk
from agent_session_context.sessions.scan import select
from agent_session_context.sessions.selection import Selection


def write_lines(path, *records):
    """Append JSON lines. A string is written as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in records)
    return path


def write(path, text, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, **options)
    return path


def write_document(path, document):
    return write(path, json.dumps(document), encoding="utf-8")


class Reading:
    """One pass over a session."""

    def __init__(self, name):
        self.session = asc.resolve(str(name))
        self.capture = Capture(self.session)
        steps = Steps(self.capture, judged=True)
        self.messages, responses = [], {}
        for event in self.capture.with_responses():
            if isinstance(event, Response):
                responses[event.id] = event
            else:
                self.messages.append(event)
                steps.add(event)
        self.calls = steps.calls
        self.usages = [response.usage for response in responses.values()]
        self.children = children_of(self.capture)

    def parts(self, kind):
        return [part for message in self.messages for part in message.parts if type(part) is kind]

    @property
    def outcomes(self):
        return [(call.name, call.status) for call in self.calls]

    @property
    def prompts(self):
        return [prompt.text for prompt in asc.prompts(self.session) if not prompt.undone]

    @property
    def undone(self):
        return [prompt.text for prompt in asc.prompts(self.session) if prompt.undone]

    @property
    def plan(self):
        """The last to-do list."""
        parts = (part for message in self.messages for part in message.parts)
        plan = [p.plan for p in parts if isinstance(p, Call | Result) and p.plan is not None][-1]
        return [(item.text, item.status) for item in plan]

    @property
    def ending(self):
        ending = asc.loop(self.session).ending
        return ending.name, ending.recorded_reason

    @property
    def changed(self):
        files = asc.show(self.session).files
        return [file.label for file in files if file.attributes["action"] == "modified"]


def all_sessions(env):
    """Every listed session once, empty ones and subagents with their own ids included."""
    catalog = Catalog(env)
    return select(catalog, Selection(), catalog.listed()).sessions


def children_of(capture):
    """The direct subagents of a finished capture."""
    return next(walk(capture, [], separate=True)).children()


def every_member(session):
    """The session and its `PARENT:CHILD` subagents."""
    return [member.capture.drain().session for member in walk(session, [])]
