"""What a slide can hold."""

from dataclasses import dataclass

from bench._report.plots.charts import Chart

MOST_WORDS = 40


@dataclass(frozen=True)
class Text:
    lines: tuple[str, ...]
    is_cover: bool = False


@dataclass(frozen=True)
class Grid:
    """Rows that each start with their name."""

    rows: tuple[tuple[str, ...], ...]
    is_diagram: bool = False
    """Its other cells are boxes. A lone one takes the whole width, and the last row stands out."""


@dataclass(frozen=True)
class Slide:
    title: str
    body: Chart | Grid | Text
    notes: str
    """The speaker's words."""


def count_words(*texts: str) -> int:
    return sum(len(text.split()) for text in texts)
