"""Measure the secret masker: speed on ordinary text, hits on it, and scaling on hostile text.

    python benchmarks/masking.py [--show-hits] [FOLDER ...]

A folder's `.py` files are read whole, and its JSON files give their strings, each once.
The default folder is Python's standard library, without its tests.
"""

import argparse
import json
import re
import sysconfig
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from agent_session_context.text.masking import find_secrets, mask

MB = 1_000_000
HOSTILE_SIZE = 25_000
GROWTH = 8
SKIPPED_FOLDERS = {"site-packages", "test", "tests", "idle_test"}
# The yardstick: the least that a masker made of one regular expression would do.
ONE_PATTERN = re.compile(r"(?i)password|secret|token|api_key")
# Each is a start, then a unit that is repeated.
HOSTILE = (
    *(("", unit) for unit in ("a", " ", "=", "\\", "eyJ-", "sk-", "sk-a-", "SG.", "AKIA_")),
    *(("", unit) for unit in ("token=", "token=f(", "password=a1b2 ", 'password="', "pwd=$A")),
    *(("", unit) for unit in ("cookie:a=b;", "authorization:", "bearer ", "--password ")),
    *(("@", unit) for unit in ("://a:", "://a:@", "curl -u", "mysql -p", "password is ")),
    *(("", unit) for unit in ("[REDACTED:", "[REDACTED:token]", "<password>", "?key=://")),
    *(('password="', unit) for unit in ("\\", "a", "'")),
    *(("password=", unit) for unit in (" ", "a.", "&", ",a")),
    *(("--password a", unit) for unit in (".", "a")),
    *(("", unit) for unit in ("\x1b[", "\x1b[m", "\x1b]", "\x1b]0;a\x07", "\\u001b]", "\\e[1")),
    *(("\x1b[", unit) for unit in ("1", " ", "\\")),
    *(
        ("", unit)
        for unit in ("*", "**a", "**a** ", "\\_", "**password**: `a1b` ", "\x1b[mpwd=a1b ")
    ),
    *(("", unit) for unit in ("|", "|password", "| password |\n", "| password |\n|--|\n")),
    *(("| a | password |\n|--|--|\n", unit) for unit in ("|", "| a | a1b |\n", "| a | pwd |\n")),
    *(("</", unit) for unit in ("<b>", "-ghp-a")),
    *(("password:", unit) for unit in ("\n", "`", "*")),
    ("", "a_" * 90 + "password="),
    ("", "-----BEGIN PRIVATE" + " KEY-----"),
    *(("- private key ", unit) for unit in ("A", "A" * 64 + "\n", "A" * 64 + "\\n")),
    *(("", unit) for unit in ("value: ", "password a", "auth=(", "key is " + "a1" * 10 + " ")),
    ("", "-----BEGIN PRIVATE" + " KEY-----\n" + "A" * 20),
    *(("-----BEGIN PRIVATE" + " KEY-----", unit) for unit in ("\n", "\\", "A", "A" * 16 + "\n")),
)


def strings(value: object) -> Iterator[str]:
    """Yield every string in JSON data."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def pieces(folder: Path) -> Iterator[str]:
    """Yield the texts under `folder`."""
    for path in sorted(folder.rglob("*")):
        is_skipped = not SKIPPED_FOLDERS.isdisjoint(path.relative_to(folder).parts)
        if is_skipped or path.suffix not in (".py", ".json", ".jsonl") or not path.is_file():
            continue
        content = path.read_bytes()
        if path.suffix == ".py":
            yield content.decode("utf-8", "replace")
            continue
        for line in content.splitlines() if path.suffix == ".jsonl" else [content]:
            try:
                record = json.loads(line)
            except ValueError:
                continue
            yield from strings(record)


def seconds(work: Callable[[str], object], texts: list[str]) -> float:
    """Return the least CPU time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        for text in texts:
            work(text)
        times.append(time.process_time() - start)
    return min(times)


def report_folder(folder: Path, show_hits: bool) -> None:
    """Print the speed and the number of hits on one folder."""
    texts = list(dict.fromkeys(pieces(folder)))
    if not texts:
        raise SystemExit(f"{folder} holds no .py or .jsonl text; name another folder")
    size = sum(map(len, texts)) / MB
    ours, yardstick = seconds(mask, texts), seconds(ONE_PATTERN.findall, texts)
    hits = [(text, secret) for text in texts for secret in find_secrets(text)]
    values = {text[secret.start : secret.end] for text, secret in hits}
    print(
        f"{folder}: {size:.1f} MB, {len(hits)} hits of {len(values)} values, "
        f"{size / ours:.0f} MB/s, "
        f"{yardstick / ours:.1f} times as fast as one four-word pattern"
    )
    for text, secret in hits if show_hits else ():
        print(f"  {secret.kind}: {text[max(0, secret.start - 40) : secret.end + 10][:120]!r}")


def report_scaling() -> None:
    """Print how the time grows with the input: GROWTH times is linear."""
    print(f"\ntime for {GROWTH} times the input (quadratic would be {GROWTH**2})")
    for start, unit in HOSTILE:
        count = HOSTILE_SIZE // len(unit)
        small = seconds(mask, [start + unit * count])
        large = seconds(mask, [start + unit * count * GROWTH])
        speed = HOSTILE_SIZE * GROWTH / MB / large
        print(f"{large / small:5.1f}  {speed:7.1f} MB/s  {start!r} + {unit!r} * n")


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description="Measure the secret masker.")
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--show-hits", action="store_true", help="print each hit, unmasked")
    arguments = parser.parse_args()
    for folder in arguments.folders or [Path(sysconfig.get_path("stdlib"))]:
        report_folder(folder, arguments.show_hits)
    report_scaling()


if __name__ == "__main__":
    main()
