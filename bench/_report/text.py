"""Making text fit. Labels and names come from people and drivers, so they can be anything."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")

# Control characters drive a terminal, reorder a line or make XML invalid.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")


def plain(text: object) -> str:
    return _CONTROL.sub(" ", str(text))


def shorten(text: str, most: int) -> str:
    """Shorten the text by cutting its middle, since similar names differ at their ends."""
    if len(text) <= most:
        return text
    tail = (most - 1) // 2
    return f"{text[: most - 1 - tail]}…{text[-tail:]}"


def in_pages(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Split the items evenly into as few pages as hold them."""
    count = max(1, -(-len(items) // most))
    ends = (-(-len(items) * page // count) for page in range(count + 1))
    return [items[start:stop] for start, stop in pairwise(ends)]
