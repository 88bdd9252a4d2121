"""The calls as a row of bars: colour is status, and height is duration on a logarithmic scale."""

from collections import Counter
from math import ceil, log1p

from agent_session_context.features.export import labels
from agent_session_context.features.export.html.markup import text
from agent_session_context.features.export.transcript import ToolUse

_MOST_BARS = 120
_FEWEST_SLOTS = 24
_SLOT, _BAR = 10, 8
_TALLEST, _SHORTEST = 64, 6
_UNIT_MS = 100
_LEAST_RANGE_MS = 1000
_WORST_FIRST = ("error", "rejected", "interrupted", "cancelled", "pending", "unknown", "ok")


def timeline(uses: list[ToolUse]) -> str:
    """The chart with its legend. In a long session a bar stands for several calls."""
    if not uses:
        return ""
    each = ceil(len(uses) / _MOST_BARS)
    groups = [uses[start : start + each] for start in range(0, len(uses), each)]
    longest = max(_LEAST_RANGE_MS, *map(_milliseconds, uses))
    bars = "".join(_bar(group, place, longest) for place, group in enumerate(groups))
    counts = Counter(use.status for use in uses)
    legend = "".join(
        f'<span class="key {status}">{count:,} {status}</span>'
        for status, count in counts.most_common()
    )
    unit = "a call" if each == 1 else f"the worst and longest of {each:,} calls"
    return (
        f'<figure class="timeline"><svg viewBox="0 0 {max(len(groups), _FEWEST_SLOTS) * _SLOT} '
        f'{_TALLEST}" preserveAspectRatio="none" aria-label="Timeline of calls">{bars}</svg>'
        f"<figcaption>{legend}<span>Each bar is {unit}; taller took longer</span></figcaption>"
        "</figure>"
    )


def _bar(group: list[ToolUse], place: int, longest: int) -> str:
    worst = min(group, key=lambda use: (_WORST_FIRST.index(use.status), -_milliseconds(use)))
    share = log1p(max(map(_milliseconds, group)) / _UNIT_MS) / log1p(longest / _UNIT_MS)
    height = round(_SHORTEST + share * (_TALLEST - _SHORTEST))
    ending = ", ".join(filter(None, (labels.outcome(worst), labels.took(worst))))
    left = place * _SLOT
    return (
        f'<a href="#{worst.ref.short}" class="{worst.status}" tabindex="-1">'
        f"<title>{text(f'{worst.name} {worst.subject} ({ending})')}</title>"
        f'<rect class="slot" x="{left}" width="{_SLOT}" height="{_TALLEST}"/>'
        f'<rect x="{left}" y="{_TALLEST - height}" width="{_BAR}" height="{height}"/></a>'
    )


def _milliseconds(use: ToolUse) -> int:
    return max(0, use.outcome.duration_ms or 0)
