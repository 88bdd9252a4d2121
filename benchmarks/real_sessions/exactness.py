"""Compare the product's prompts and call statuses with an independent reading of real sessions.

Run `python -m benchmarks.real_sessions.exactness [-v] EXE HOME...`.

Reads the Claude Code, Codex and Copilot CLI files of each home (see home.py). Prints a
count for each kind of fault, and with -v each fault's session, never its text. Exits 1 on any.

Left unjudged: the order of prompts, options picked in a dialog, built-in commands that carry words
or expand to a prompt, queued text that was never delivered, Codex's plan button, calls with no
outcome, and calls that were dropped because a sibling failed.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = Any

UNTYPED = {  # how text that nobody typed begins
    "plan hand-over": r"(?s)Implement the following plan:\n\n.*from before exiting plan mode",
    "task notice": r'<(task|agent|bash)-notification>\n|\{"task_id":',
    "hook message": r"Operation stopped by hook:",
    "clarify boilerplate": r"The user wants to clarify these questions\.",
    "desktop event": r"<ci-monitor-event>",
    "placeholder": r"\(notes only\)$|Tool loaded\.$",
    "client text": r"<(local-command-|bash-|ide_|teammate-message)|\[Request interrupted by user",
}
REMINDERS = re.compile(r"\A(<system-reminder>\n.*?</system-reminder>\s*)+", re.S)
PASTE_TAGS = re.compile(r'(\n\n)?<pasted_content id=".*">\n|\n</pasted_content id=".*">\n?')
MEMORY_NOTE = "\n\nNote: The user's next message may contain a correction"
BUNDLED = {"/review", "/code-review", "/security-review", "/simplify", "/init"}
REFUSED = "The user doesn't want to proceed"
DENIED = re.compile(
    r"The user doesn't want to take this action|Permission for this action was denied"
    r"|Permission to use .* has been denied",
    re.S,
)
NEVER_RAN = re.compile(r"<tool_use_error>(Sibling tool call|Cancelled: parallel|Blocked:)")
CODEX_EXIT = re.compile(
    r"^(?:Wall time: .*\nProcess exited with code |\AExit code: )(-?\d+)$", re.M
)


@dataclass
class Truth:
    typed: list[tuple[str, str]] = field(default_factory=list)
    """The kind and text of what must be reported, once each."""
    allowed: set[str] = field(default_factory=set)
    """What may be reported."""
    statuses: dict[str, tuple[str, set[str]]] = field(default_factory=dict)
    """By call id, its kind and the acceptable statuses."""


def records(path: Path) -> Iterator[Json]:
    """Each record once, also where two share a line."""
    seen, decode = set(), json.JSONDecoder().raw_decode
    for line in path.read_text("utf-8", "replace").split("\n"):
        while line := line.strip():
            try:
                record, end = decode(line)
            except ValueError:
                break
            line = line[end:]
            if isinstance(record, dict) and record.get("uuid") not in seen:
                seen |= {record.get("uuid")} - {None}
                yield record


def blocks(content: Json) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: Json) -> str:
    return "\n".join(block["text"] for block in blocks(content) if "text" in block)


def unwrapped(text: str) -> str:
    return PASTE_TAGS.sub("", REMINDERS.sub("", text)).strip()


def untyped(text: str) -> str | None:
    return next((kind for kind, opening in UNTYPED.items() if re.match(opening, text)), None)


def claude_command(truth: Truth, text: str) -> None:
    name, args = (
        re.search(rf"<command-{tag}>(.*)</command-{tag}>", text, re.S) for tag in ("name", "args")
    )
    name, args = name[1] if name else "", args[1].strip() if args else ""
    line = f"{name} {args}".strip()
    if name == "/goal" and args not in ("", "clear"):
        truth.typed.append(("goal", args))
    elif (
        text.startswith("<command-message>") and name not in BUNDLED
    ):  # built-ins put the name first
        truth.typed.append(("custom slash command", line))
    elif args or name in BUNDLED:
        truth.allowed |= {line, args}


def claude_result(truth: Truth, record: Json, block: Json, called: set[str]) -> None:
    text, outcome = text_of(block.get("content")), record.get("toolUseResult")
    if not block.get("is_error"):
        kind, statuses = "success", {"ok"}
    elif text.startswith(REFUSED) or "[Request interrupted by user" in text:
        kind, statuses = "refusal", {"rejected", "interrupted"}
        said = text.partition("the user said:\n")[2].partition(MEMORY_NOTE)[0]
        if untyped(said):
            truth.allowed |= set(re.findall(r"^ *Answer: (.*)", said, re.M))
        elif said:
            truth.typed.append(("feedback", said))
    elif record.get("toolDenialKind") or DENIED.match(text):
        kind, statuses = "denial", {"rejected", "interrupted"}
    else:
        kind, statuses = "failure", {"error"}
    if not NEVER_RAN.match(text):
        early = block["tool_use_id"] not in called
        truth.statuses[block["tool_use_id"]] = (
            "result written before its call" if early else kind,
            statuses,
        )
    if isinstance(outcome, dict) and "questions" in outcome:
        answers = {
            (a if isinstance(a, str) else ", ".join(a)).strip()
            for a in outcome.get("answers", {}).values()
        }
        notes = {
            (note.get("notes") or "").strip()
            for note in (outcome.get("annotations") or {}).values()
        }
        truth.typed += [("note on an answer", note) for note in notes - answers - {""}]
        truth.allowed |= {answer for answer in answers if not untyped(answer)}


def claude(path: Path) -> Truth:  # noqa: C901 - one pass, kept apart from the reader that it checks
    truth, called, waiting, removed = Truth(), set(), [], []

    def say(kind: str, text: str) -> None:
        text = unwrapped(text)
        if text in waiting:
            waiting.remove(text)
        elif text in removed:  # the same delivery written out, or the same words again
            removed.remove(text)
            truth.allowed.add(text)
        if text.startswith("<command-"):
            claude_command(truth, text)
        elif text and not untyped(text):
            truth.typed.append((kind, text))

    for record in records(path):
        kind, attachment = record.get("type"), record.get("attachment") or {}
        content = blocks((record.get("message") or {}).get("content"))
        if record.get("isSidechain"):
            continue
        if kind == "assistant":
            called |= {block["id"] for block in content if block["type"] == "tool_use"}
        elif kind == "queue-operation":
            text = unwrapped(text_of(record.get("content")))
            if record["operation"] == "enqueue" and text.startswith("/"):
                truth.allowed.add(text)
            elif record["operation"] == "enqueue" and text and not untyped(text):
                waiting.append(text)
            elif record["operation"] in ("remove", "popAll"):  # joined the turn; taken back to edit
                removed += waiting if record["operation"] == "remove" else []
                waiting.clear()
        elif attachment.get("type") == "queued_command" and attachment.get("commandMode") in (
            "prompt",
            None,
        ):
            say("queued prompt", text_of(attachment["prompt"]))
        elif kind == "user":
            results = [block for block in content if block["type"] == "tool_result"]
            for block in results:
                claude_result(truth, record, block, called)
            machine = record.get("isMeta") or record.get("isCompactSummary")
            if not machine and (record.get("origin") or {}).get("kind", "human") == "human":
                for block in content:
                    say("text beside a tool result" if results else "prompt", block.get("text", ""))
    truth.typed += [("queued prompt", text) for text in removed]
    truth.allowed |= set(waiting)
    truth.statuses = {key: value for key, value in truth.statuses.items() if key in called}
    return truth


def codex_answers(truth: Truth, answers: dict[str, Any]) -> None:
    for text in (text for answer in answers.values() for text in answer["answers"]):
        if text.startswith("user_note: "):
            truth.typed.append(("note on an answer", text.removeprefix("user_note: ").strip()))
        else:
            truth.allowed.add(text.strip())


def codex(path: Path) -> Truth:
    truth, (first, *rest) = Truth(), records(path)
    subagent = "subagent" in str(first["payload"].get("source"))
    for payload in (record.get("payload", {}) for record in rest):
        item = payload.get("item", {})
        if (
            payload.get("type") == "user_message" or item.get("type") == "UserMessage"
        ) and not subagent:
            text = (
                text_of(payload.get("message") or item.get("content"))
                .split("## My request for Codex:")[-1]
                .strip()
            )
            if text == "Implement the plan.":  # a button sends this
                truth.allowed.add(text)
            elif text.startswith("Generate a file named AGENTS.md that serves as"):
                truth.typed.append(("command", "/init"))
            elif text:
                truth.typed.append(("prompt", text))
        elif payload.get("type") in ("function_call_output", "custom_tool_call_output"):
            head = text_of(payload["output"]).partition("\nOutput:\n")[0]
            if head.startswith('{"answers":'):
                codex_answers(truth, json.loads(head)["answers"])
            elif exited := CODEX_EXIT.search(head):
                kind = (
                    "exit code after a Command: line"
                    if head.startswith("Command: ")
                    else "exit code"
                )
                truth.statuses[payload["call_id"]] = (kind, {"ok" if exited[1] == "0" else "error"})
            elif head.startswith(("apply_patch verification failed", "collab spawn failed")):
                truth.statuses[payload["call_id"]] = ("failure", {"error"})
            elif head.startswith("aborted by user"):
                truth.statuses[payload["call_id"]] = ("abort", {"interrupted"})
    return truth


def copilot(path: Path) -> Truth:
    truth = Truth()
    for record in (record for record in records(path) if not record.get("agentId")):
        data = record.get("data", {})
        if record["type"] == "user.message" and data["content"] and not data.get("source"):
            truth.typed.append(("prompt", data["content"].strip()))
        elif record["type"] == "tool.execution_complete" and data["success"]:
            output = data["result"].get("content", "")
            if output.startswith("User responded: "):
                truth.typed.append(("answer", output.removeprefix("User responded: ").strip()))
            elif output.startswith("User selected: "):
                truth.allowed.add(output.removeprefix("User selected: ").strip())
            exited = re.search(r"with exit code (-?\d+)>\s*\Z", output)
            if exited:
                truth.statuses[data["toolCallId"]] = (
                    "exit code",
                    {"ok" if exited[1] == "0" else "error"},
                )
    return truth


STORES = {
    ".claude/projects/*/*.jsonl": claude,
    ".codex/sessions/*/*/*/*.jsonl": codex,
    ".copilot/session-state/*/events.jsonl": copilot,
}


def prompt_faults(truth: Truth, prompts: list[Json]) -> Iterator[str]:
    unclaimed, missed = Counter(prompt["text"].strip() for prompt in prompts), []
    for kind, text in truth.typed:
        if unclaimed[text]:
            unclaimed[text] -= 1
        else:
            missed.append((kind, text))
    for text in (text for text in unclaimed.elements() if text not in truth.allowed):
        if inner := next((m for m in missed if not untyped(text) and m[1] in text), None):
            missed.remove(inner)
            yield f"client text joined to a typed {inner[0]}"
        else:
            again = any(text == typed for _, typed in truth.typed)
            yield "reported twice" if again else f"not typed: {untyped(text) or 'other'}"
    yield from (f"missed: {kind}" for kind, _ in missed)


def status_faults(truth: Truth, calls: list[Json]) -> Iterator[str]:
    for call in (call["attributes"] for call in calls):
        kind, statuses = truth.statuses.get(call["call_id"], (None, None))
        if kind and call["status"] not in statuses and "REDACTED" not in call["call_id"]:
            yield f"{kind}: {call['status']}, should be {max(statuses)}"


def check(
    exe: str, home: Path, path: Path, oracle: Callable[[Path], Truth], data: str
) -> list[str]:
    env = {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8", "AGENT_CONTEXT_DATA_DIR": data}
    done = subprocess.run(
        [exe, "show", str(path), "--format", "json"], env=env, capture_output=True
    )
    if done.returncode not in (0, 3):
        return [f"prompts: exit {done.returncode}"]
    shown, truth = json.loads(done.stdout), oracle(path)
    return [
        *(f"prompts: {fault}" for fault in prompt_faults(truth, shown["prompts"])),
        *(f"status: {fault}" for fault in status_faults(truth, shown["tool_activity"])),
    ]


def main(args: list[str]) -> int:
    verbose, args = "-v" in args, [arg for arg in args if arg != "-v"]
    jobs = [
        (home, path, oracle)
        for home in (Path(arg).resolve() for arg in args[1:])
        for pattern, oracle in STORES.items()
        for path in sorted(home.glob(pattern))
    ]
    if not jobs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as data, ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda job: check(args[0], *job, data), jobs))
    times, sessions = Counter(), Counter()
    for (_, path, oracle), faults in zip(jobs, results, strict=True):
        faults = Counter(f"{oracle.__name__} {fault}" for fault in faults)
        times += faults
        sessions.update(faults.keys())
        if verbose and faults:
            print(path, dict(faults))
    for fault in sorted(times):
        print(f"{times[fault]:6} in {sessions[fault]:3} sessions  {fault}")
    for what, prefix in (("statuses", "status"), ("prompts", "prompts")):
        exact = sum(not any(fault.startswith(prefix) for fault in faults) for faults in results)
        print(f"exact {what} in {exact} of {len(jobs)} sessions")
    return 1 if times else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
