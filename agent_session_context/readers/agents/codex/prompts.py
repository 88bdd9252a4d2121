"""Takes a user message apart. Buttons, commands, schedulers and other threads send them too.

Codex records all of these as it records typed text, so only their fixed wording tells them apart.
"""

import re
from collections.abc import Callable

from agent_session_context.model.messages import Injected, Opaque, Part, Plan, Words
from agent_session_context.readers.agents.codex import attachments, questions

MISSING_ATTACHMENT = "missing_attachment"
"""The kind of the injected part that stands for a text whose file has gone."""

_REQUEST_HEADING = re.compile(r"^## My request( for Codex)?:[ \t]*\r?\n?", re.MULTILINE)
_ANY_SECTION = re.compile(r"\s*(?:##? |<[a-z])")
# Clients trim typed text, but put a newline before nearly all of their own sections.
_CLIENT_SECTION = re.compile(
    r"\s*\n(?:##? |<[a-z])|\s*(?:<[a-z]+-[a-z]|The attached pasted text|##? (?:Context from my IDE"
    r"|(?:Files|Applications) (?:mentioned|pasted)|(?:Diff|Browser) comments|Selected text"
    r"|In app browser|Chrome tabs|Response annotations|Review findings|Worktree instructions"
    r"|Code review guidelines|Pull request (?:fix|merge|repair)|Auto resolve merge|My request))"
)
_COMMENTS = re.compile(r"^# (?:Diff|Browser) comments:$", re.MULTILINE)
_SECTION_START = re.compile(r"\n\n(?=##? |<[a-z]+-[a-z])|\n(?=</page-comment-context>)")
_PASTE_IS_REQUEST = re.compile(
    r"^(?:The attached pasted text file\(s\) contain|Pasted text contains) the user's request\.",
    re.MULTILINE,
)
_IMAGE_CAPTION = re.compile(r"^The next image (?:shows|is|was) ", re.MULTILINE)

_SENDERS = {
    "scheduled_task": re.compile(
        r"(?s:\s*<heartbeat>\s*<automation_id>.*</heartbeat>\s*\Z)"
        r"|Automation: .*\nAutomation ID: .*\nAutomation memory: "
    ),
    "delegated_task": re.compile(r"(?s)\s*<((?:codex|realtime)_delegation)>.*</\1>\s*\Z"),
}
_TEMPLATES = {
    "/init": re.compile(
        r"Generate a file named AGENTS\.md that serves as a contributor guide for this repository\."
        r"\r?\n(?!(?s:.*)Agent-Specific Instructions\.\s*\S)"
    ),
    "/review": re.compile(
        r"Review the current code changes \(staged, unstaged, and untracked files\) and provide "
        r"prioritized findings\.\Z|Review the code changes (?:against the base branch '"
        r"|introduced by commit ).*\. Provide prioritized, actionable findings\.\Z"
    ),
}

_TERMINAL_APPROVAL = "Implement the plan."
_DESKTOP_APPROVAL = "PLEASE IMPLEMENT THIS PLAN:\n"
_PLAN_BELOW = re.compile(r"A previous agent produced the plan below[^\n]*\n\n")
_PLAN_FILE = re.compile(
    rf"Read the approved plan at .*[\\/]{attachments.PATH} and implement it\.\s*\Z"
)
_GOAL_FILE = re.compile(
    rf"(?:Read the )?Codex goal objective file(?: at|:) .*[\\/]{attachments.PATH}"
    r"(?:\nRead that file)? before continuing\.\Z"
)


class Prompts:
    """The user messages of one thread."""

    def __init__(self, read_attachment: Callable[[str], str | None]) -> None:
        self.in_plan_mode = False
        self._read_attachment = read_attachment
        self._has_plan = self._offers_plan = False

    def note_plan(self) -> None:
        """The model has proposed a plan, so the client now offers to implement it."""
        self._has_plan = self._offers_plan = True

    def parts(self, text: str) -> tuple[Part, ...]:
        """What one message holds, with the person's words first."""
        context, request = _split_context(text)
        parts = self._request_parts(request) if request else self._pasted_request(context)
        self._offers_plan = False
        if context:
            return (*parts, Injected("ide_context", context))
        return parts or (Opaque("image"),)

    def goal(self, objective: str) -> Part:
        """A goal that the person set. A long one is in a file."""
        text = self._read_attachment(objective) if _GOAL_FILE.match(objective) else objective
        return Words(text, "goal") if text else Injected(MISSING_ATTACHMENT, objective)

    def _pasted_request(self, context: str) -> tuple[Part, ...]:
        """The desktop app turns a long paste into a file, and says so if nothing else was typed."""
        if not (notice := _PASTE_IS_REQUEST.search(context)):
            return ()
        text = self._read_attachment(context[: notice.start()])
        return (Words(text, pasted=(text,)) if text else Injected(MISSING_ATTACHMENT, notice[0]),)

    def _request_parts(self, text: str) -> tuple[Part, ...]:
        for kind, envelope in _SENDERS.items():
            if envelope.match(text):
                return (Injected(kind, text),)
        for command, template in _TEMPLATES.items():
            if template.match(text):
                return Words(command), Injected("expansion", text)
        return questions.async_answers(text) or (self._plan_part(text) or Words(text),)

    def _plan_part(self, text: str) -> Part | None:
        """What a button sent. The terminal's is shown only once, and leaves plan mode."""
        if text.strip() == _TERMINAL_APPROVAL and self._offers_plan and not self.in_plan_mode:
            return Injected("plan_approval", text)
        if text.startswith(_DESKTOP_APPROVAL):
            if self._has_plan:
                return Injected("plan_approval", text)
            return _handed_over(text.removeprefix(_DESKTOP_APPROVAL))
        if opening := _PLAN_BELOW.match(text):
            return _handed_over(text[opening.end() :])
        if _PLAN_FILE.match(text):
            plan = _handed_over(self._read_attachment(text) or "")
            return plan or Injected(MISSING_ATTACHMENT, text)
        return None


def _handed_over(plan: str) -> Plan | None:
    return Plan(plan.strip(), handed_over=True) if plan.strip() else None


def _split_context(text: str) -> tuple[str, str]:
    """What an editor or the desktop app put before the request, and the request.

    As in Codex, the last heading counts: a selection above it can hold the same line.
    """
    headings = list(_REQUEST_HEADING.finditer(text)) if "## My request" in text else []
    if not headings:
        return "", text
    heading = headings[-1]
    if not (_CLIENT_SECTION.match(text) or (heading[1] and _ANY_SECTION.match(text))):
        return "", text
    context, request = text[: heading.start()], text[heading.end() :]
    if comments := _COMMENTS.search(context):
        request = _IMAGE_CAPTION.split(request, 1)[0]
        if not request.strip():
            request = _comments_in(context[comments.end() :])
    return context, request if request.strip() else ""


def _comments_in(context: str) -> str:
    """The person's comments on a diff or a page, which are the request if there is no other."""
    sections = _SECTION_START.split(context)
    own = (section for section in sections if section.startswith("## User Comment "))
    typed = (section for section in own if "\nPull request" not in section)  # a reviewer's
    return "\n".join(filter(None, (s.partition("\nComment:\n")[2].strip() for s in typed)))
