"""Labels and device names come from people and drivers. Each output escapes them its own way."""

import re

# Control characters drive a terminal, reorder a line or make XML invalid.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")


def plain(text: object) -> str:
    return _CONTROL.sub(" ", str(text))


def shorten(text: str, most: int) -> str:
    """Cut from the middle, since similar names differ at their ends."""
    if len(text) <= most:
        return text
    tail = (most - 1) // 2
    return f"{text[: most - 1 - tail]}…{text[-tail:]}"
