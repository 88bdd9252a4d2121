"""A survey in each format, as a stream of lines. No more than a few accounts are held at once."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

import msgspec

from agent_session_context.features.activity import call_lines, report
from agent_session_context.features.activity.api import Survey
from agent_session_context.model.activity import SessionActivity
from agent_session_context.model.progress import Progress
from agent_session_context.render import json
from agent_session_context.render.page import Page


def as_json(survey: Survey, since: datetime | None, progress: Progress) -> Iterator[str]:
    """The JSON form of `Activity`."""
    return json.document(
        {
            "since": since,
            "sessions": map(msgspec.Raw, survey.accounts(json.encode, progress)),
            "totals": survey.ledger.totals,
            "warnings": lambda: survey.warnings,
            "failures": lambda: survey.failures,
        }
    )


def as_json_lines(survey: Survey, progress: Progress) -> Iterator[str]:
    """One `SessionActivity` a line."""
    return survey.accounts(_versioned_line, progress)


def as_call_lines(survey: Survey, page: Page, progress: Progress) -> Iterator[str]:
    """Each session with its calls."""
    return map("\n".join, survey.accounts(partial(call_lines.session_view, page), progress))


def only_count(survey: Survey, progress: Progress) -> Iterator[str]:
    """No lines: the survey is read for its totals alone."""
    return filter(None, survey.accounts(_nothing, progress))


def as_report(survey: Survey, since: datetime | None, page: Page) -> Iterator[str]:
    """The totals of a survey that has been read."""
    return report.view(survey.ledger.totals(), since, survey.failures, page)


def _versioned_line(account: SessionActivity) -> str:
    return json.encode(json.versioned(account))


def _nothing(account: SessionActivity) -> None:
    return None
