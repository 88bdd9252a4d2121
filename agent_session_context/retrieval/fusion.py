"""Combines keyword scores and cosine similarities into one ranking."""

from collections.abc import Mapping
from typing import TypeVar

K = TypeVar("K")

_KEYWORD_SHARE = 0.6
LEAST_COSINE = 0.3
"""The least similarity for a text that shares no word with the query."""


def fuse(keyword: Mapping[K, float], cosines: Mapping[K, float]) -> dict[K, float]:
    """The weighted sum of both scores, each scaled to 0..1 for this query.

    What was never embedded, such as tool output, is judged by its keyword score alone.
    """
    best = max(keyword.values(), default=0.0) or 1.0
    fused = {key: score / best for key, score in keyword.items()}
    lowest, highest = min(cosines.values(), default=0.0), max(cosines.values(), default=0.0)
    for key, cosine in cosines.items():
        if key in keyword or cosine >= LEAST_COSINE:
            closeness = (cosine - lowest) / (highest - lowest) if highest > lowest else 1.0
            fused[key] = _KEYWORD_SHARE * fused.get(key, 0.0) + (1 - _KEYWORD_SHARE) * closeness
    return fused
