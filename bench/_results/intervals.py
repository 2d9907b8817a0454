"""Arithmetic on the lanes of a timeline."""

from collections.abc import Iterable, Sequence
from math import inf

from bench._results.model import Lane


def busy_s(lanes: Iterable[Lane]) -> float:
    """Give the seconds during which at least one of the lanes is busy."""
    total, reached = 0.0, -inf
    spans = (span for lane in lanes for span in zip(lane.starts, lane.ends, strict=True))
    for start, end in sorted(spans):
        if end > reached:
            total, reached = total + end - max(start, reached), end
    return total


def hidden_share(lane: Lane, timeline: Sequence[Lane]) -> float:
    """Give the share of a lane's busy time during which another lane was busy too."""
    alone_s = busy_s(timeline) - busy_s(other for other in timeline if other is not lane)
    own_s = busy_s([lane])
    return min(1.0, max(0.0, 1 - alone_s / own_s)) if own_s else 0.0
