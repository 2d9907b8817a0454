"""How large text can be in a box. The viewer's font is unknown, so letters are taken as wide."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

from pptx.util import Inches, Pt

from bench._report.text import plain

LEAST_POINTS = 16
_PADDING = Inches(0.2), Inches(0.1)
# These are shares of the font's size.
_LETTER_WIDTH, _LINE_HEIGHT = 0.56, 1.22
_UNIT_GAP = re.compile(r"(?<=\d) (?=(?:[mµn]?s|[KMGT]iB|GB/s)\b)")


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


def height_of(paragraphs: Sequence[str], width: int, points: int, gap: float = 0) -> int:
    """`gap` is the space between paragraphs, in lines."""
    per_line = max(1, int((width - _PADDING[0]) / (Pt(points) * _LETTER_WIDTH)))
    widened = ("".join(each * letters_in(each) for each in text) for text in paragraphs)
    lines = sum(max(1, len(textwrap.wrap(text, per_line))) + gap for text in widened)
    return int(lines * Pt(points) * _LINE_HEIGHT) + _PADDING[1]


def points_for(paragraphs: Sequence[str], box: Box, most: int, gap: float = 0) -> int:
    sizes = range(most, LEAST_POINTS, -2)
    fitting = (size for size in sizes if height_of(paragraphs, box.width, size, gap) <= box.height)
    return next(fitting, LEAST_POINTS)


def letters_in(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def write(frame: Any, paragraphs: Sequence[str], points: int) -> None:
    """A number stays on one line with its unit."""
    frame.text = "\n".join(_UNIT_GAP.sub("\u00a0", plain(text)) for text in paragraphs)
    for paragraph in frame.paragraphs:
        # An empty cell takes its height from the size of its paragraph's end.
        paragraph._p.get_or_add_endParaRPr().set("sz", str(100 * points))
        for run in paragraph.runs:
            run.font.size = Pt(points)
