"""Answers for a stand-in summarizer to give."""

import json

import agent_session_context as asc
from agent_session_context.model.snapshot import SUMMARY_SECTIONS

EMPTY = {section: [] for section in SUMMARY_SECTIONS}


def claim(text="Use cents", refs=("1:1",), quote="whole cents", evidence="explicit"):
    return {"text": text, "evidence": evidence, "source_refs": list(refs), "quote": quote}


def answer(*goals):
    return json.dumps({**EMPTY, "goals": goals})


def sent_lines(prompt):
    return [json.loads(line) for line in prompt.split("\n") if line.startswith("{")]


def summarize(session, *goals):
    return asc.summarize(asc.resolve(session.uid), summarizer=lambda **_: answer(*goals))
