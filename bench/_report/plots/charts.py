"""Two kinds of chart, as data. Their limits, ticks and labels are decided here, once.

The plot files, the slides and the page only draw them.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log, log10
from typing import Literal

from bench._analysis.words import size_words
from bench._report.text import plain, shorten
from bench._units import KIB, format_number

Record = dict[str, str | float | None]
Ticks = list[tuple[float, str]]

SIZE_STEP = 16
_MOST_LETTERS, _MOST_ON_PLAIN_AXIS = 40, 30
# These are shares of an axis: for each letter of a bar's text, and between two lines' labels.
_LETTER_ROOM, _LABEL_ROOM = 0.017, 0.085


@dataclass(frozen=True)
class Bar:
    value: float
    text: str
    colour: str
    is_projected: bool = False
    """It is hatched, since it was not measured."""


@dataclass(frozen=True)
class Bars:
    rows: tuple[str, ...]
    series: Mapping[str, tuple[Bar | None, ...]]
    """Each has a bar, or none, for each row."""
    axis: str
    layout: Literal["plain", "ratios", "stacked"] = "plain"
    """Ratios have a logarithmic axis, from 1 if all are above that."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", tuple(map(label, self.rows)))

    @property
    def bars(self) -> list[Bar]:
        return [bar for own in self.series.values() for bar in own if bar]

    @property
    def limits(self) -> tuple[float, float]:
        """Leave room for the text at each bar's end."""
        if self.layout == "stacked":
            stacks = zip(*self.series.values(), strict=True)
            return 0, max(sum(bar.value for bar in stack if bar) for stack in stacks)
        room = min(0.35, _LETTER_ROOM * (2 + max(len(bar.text) for bar in self.bars)))
        least, most = (pick(bar.value for bar in self.bars) for pick in (min, max))
        if self.layout == "plain":
            return 0, most / (1 - room)
        start = 1 if least > 1 else least / 2
        return start, start * max(2, most / start) ** (1 / (1 - room))

    def has_room(self, bar: Bar) -> bool:
        """A stacked bar has its text inside."""
        return self.layout != "stacked" or bar.value > _LETTER_ROOM * len(bar.text) * self.limits[1]

    def records(self) -> list[Record]:
        return [
            {"row": row, "series": name, self.axis: bar.value}
            for name, own in self.series.items()
            for row, bar in zip(self.rows, own, strict=True)
            if bar
        ]


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    xs: tuple[float, ...]
    ys: tuple[float, ...]
    """Times in milliseconds."""
    texts: tuple[str, ...]
    """What each point says when a reader points at it."""
    is_dashed: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", label(self.label, _MOST_LETTERS // 2))


@dataclass(frozen=True)
class Lines:
    """Times on a logarithmic axis, against bytes on another or against days."""

    lines: tuple[Line, ...]
    mark: tuple[float, str] | None = None
    """A place on the x axis, and what happens there."""
    dates: tuple[tuple[float, str], ...] = ()
    """The ticks of an axis of days, which count from 1970."""

    y_axis = "time in ms (log scale)"

    @property
    def x_axis(self) -> str:
        return "date" if self.dates else "input size (log scale)"

    @property
    def x_limits(self) -> tuple[float, float]:
        xs = [x for line in self.lines for x in line.xs]
        if self.dates:
            return floor(min(xs)), max(xs) + (max(xs) - min(xs)) / 50
        low = 4 * KIB * SIZE_STEP ** floor(log(1.03 * min(xs) / 4 / KIB, SIZE_STEP))
        # LibreOffice misplaces the labels of an axis that has under three.
        return low, 1.1 * max(*xs, low * SIZE_STEP**2)

    @property
    def x_ticks(self) -> Ticks:
        low, high = self.x_limits
        sizes = (
            low * SIZE_STEP**step for step in range(1 + floor(log(high / (low or 1), SIZE_STEP)))
        )
        return list(self.dates) or [(size, size_words(size)) for size in sizes]

    @property
    def y_limits(self) -> tuple[float, float]:
        ys = [y for line in self.lines for y in line.ys]
        return 10.0 ** floor(log10(min(ys))), 10.0 ** ceil(log10(1.01 * max(ys)))

    @property
    def y_ticks(self) -> Ticks:
        low, high = (round(log10(limit)) for limit in self.y_limits)
        return [(10.0**n, format_number(10.0**n, trim=True)) for n in range(low, high + 1)]

    @property
    def label_shifts(self) -> list[float]:
        """Give how far each line's label must move up from its end, as a share of the axis."""
        (low, high), shifts = self.y_limits, [0.0] * len(self.lines)
        heights = [log(line.ys[-1] / low, high / low) for line in self.lines]
        for end in {line.xs[-1] for line in self.lines}:
            own = [n for n, line in enumerate(self.lines) if line.xs[-1] == end]
            own.sort(key=heights.__getitem__)
            for n, height in zip(own, _spread([heights[n] for n in own]), strict=True):
                shifts[n] = height - heights[n]
        return shifts

    def records(self) -> list[Record]:
        x_name = "days_since_1970" if self.dates else "size_bytes"
        return [
            {"series": line.label, x_name: x, "time_ms": y}
            for line in self.lines
            for x, y in zip(line.xs, line.ys, strict=True)
        ]


Chart = Bars | Lines


@dataclass(frozen=True)
class Plot:
    name: str
    """The stem of the plot's file names."""
    title: str
    """The finding that the plot shows, with its figure."""
    chart: Chart
    caption: str
    """How to read it, in words that a speaker can say."""
    source: str
    """The machine."""
    workload: str = ""

    def __post_init__(self) -> None:
        # The name may hold a workload's parameters, and those come from a results file.
        object.__setattr__(self, "name", re.sub(r"[^A-Za-z0-9-]+", "-", self.name))


def are_far_apart(ratios: Sequence[float]) -> bool:
    return max(1, *ratios) > _MOST_ON_PLAIN_AXIS * min(1, *ratios)


def ratio_bars(
    rows: tuple[str, ...], series: Mapping[str, tuple[Bar | None, ...]], axis: str
) -> Bars:
    if are_far_apart([bar.value for own in series.values() for bar in own if bar]):
        return Bars(rows, series, f"{axis} (log scale)", "ratios")
    return Bars(rows, series, axis)


def label(text: str, most: int = _MOST_LETTERS) -> str:
    return shorten(plain(text), most)


def _spread(wanted: Sequence[float]) -> list[float]:
    """Move rising heights a line apart, centring crowded ones on where they want to be."""
    clusters: list[list[float]] = []

    def bottom(cluster: list[float]) -> float:
        height = _LABEL_ROOM * (len(cluster) - 1)
        return max(0.0, min(1 - height, sum(cluster) / len(cluster) - height / 2))

    def top(cluster: list[float]) -> float:
        return bottom(cluster) + _LABEL_ROOM * len(cluster)

    for height in wanted:
        clusters.append([height])
        while clusters[1:] and top(clusters[-2]) > bottom(clusters[-1]):
            clusters[-2:] = [clusters[-2] + clusters[-1]]
    return [bottom(own) + _LABEL_ROOM * n for own in clusters for n in range(len(own))]
