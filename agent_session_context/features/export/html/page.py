"""The page around the conversation, and the policy that lets only our own script and style run."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

from agent_session_context.features.export import labels
from agent_session_context.features.export.html.entries import conversation, undone_badge
from agent_session_context.features.export.html.markup import text
from agent_session_context.features.export.html.timeline import timeline
from agent_session_context.features.export.reading import excerpt_line
from agent_session_context.features.export.transcript import Entry, Transcript
from agent_session_context.system.version import VERSION

_OUTLINE_CHARS = 90


def render(transcript: Transcript) -> str:
    """The page."""
    style, script = _asset("page.css"), _asset("page.js")
    return Template(_asset("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        version=VERSION,
        title=text(transcript.title),
        facts="".join(
            f"<div><dt>{name}</dt><dd>{text(value)}</dd></div>"
            for name, value in labels.facts(transcript)
        ),
        totals="".join(
            f"<li><b>{amount}</b> {name}</li>" for amount, name in labels.totals(transcript)
        ),
        timeline=timeline(transcript.calls),
        alerts=_alerts(transcript),
        outline="\n".join(map(_outline_item, transcript.prompts)),
        conversation="\n".join(conversation(transcript.entries)) or "<p>Nothing was said.</p>",
        remarks="".join(f"<li>{text(remark)}</li>" for remark in labels.remarks(transcript)),
    )


def _alerts(transcript: Transcript) -> str:
    alerts = {
        "Secrets were not masked.": transcript.masked_secrets is None,
        "Part of this session could not be read.": transcript.partial,
    }
    return "".join(
        f'<p class="alert">{alert} <a href="#notes">Notes</a></p>'
        for alert, applies in alerts.items()
        if applies
    )


def _outline_item(prompt: Entry) -> str:
    line = text(excerpt_line(prompt.text, _OUTLINE_CHARS))
    return f'<li><a href="#{prompt.ref.short}"><span>{line}</span>{undone_badge(prompt)}</a></li>'


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
