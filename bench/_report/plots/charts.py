"""Four kinds of chart. Each labels its marks directly, so none needs a key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Record = dict[str, str | float | None]
LineStyle = Literal["solid", "dashed", "dashdot", "limit"]


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str
    colour: str
    group: str = ""
    fill: Literal["solid", "light", "hatched"] = "solid"
    """How the bar is filled. Hatching is kept for projections."""


@dataclass(frozen=True)
class Bars:
    bars: tuple[Bar, ...]
    axis: str
    mark: tuple[float, str] | None = None
    """A line across the bars, and its label."""
    ratios: bool = False
    """Whether the bars are ratios, which start at 1 on a logarithmic axis."""

    def records(self) -> list[Record]:
        return [{"group": bar.group, "bar": bar.label, self.axis: bar.value} for bar in self.bars]


@dataclass(frozen=True)
class Series:
    label: str
    colour: str
    xs: tuple[float, ...]
    ys: tuple[float, ...]
    lows: tuple[float | None, ...] = ()
    highs: tuple[float | None, ...] = ()
    style: LineStyle = "solid"


@dataclass(frozen=True)
class Span:
    """A marked range of the x axis, or a line where both ends are equal."""

    start: float
    stop: float
    label: str


@dataclass(frozen=True)
class Lines:
    """A line chart with two logarithmic axes."""

    series: tuple[Series, ...]
    x_axis: str
    y_axis: str
    spans: tuple[Span, ...] = ()
    x_holds: Literal["sizes", "counts", "numbers"] = "sizes"
    y_suffix: str = ""

    def records(self) -> list[Record]:
        x_name = "size_bytes" if self.x_holds == "sizes" else self.x_axis
        return [
            {
                "series": series.label,
                x_name: series.xs[point],
                self.y_axis: series.ys[point],
                "low": series.lows[point] if series.lows else None,
                "high": series.highs[point] if series.highs else None,
            }
            for series in self.series
            for point in range(len(series.xs))
        ]


@dataclass(frozen=True)
class Stack:
    label: str
    colour: str
    phases: Mapping[str, float | None]
    total_s: float
    kernel_name: str


@dataclass(frozen=True)
class Stacks:
    stacks: tuple[Stack, ...]

    def records(self) -> list[Record]:
        return [
            {
                "case": stack.label,
                **{f"{phase}_s": seconds for phase, seconds in stack.phases.items()},
                "total_s": stack.total_s,
            }
            for stack in self.stacks
        ]


@dataclass(frozen=True)
class Track:
    group: str
    label: str
    colour: str
    starts: tuple[float, ...]
    ends: tuple[float, ...]
    text: str


@dataclass(frozen=True)
class Timeline:
    """A chart of busy spans, in seconds from the start of each group's own run."""

    tracks: tuple[Track, ...]

    def records(self) -> list[Record]:
        return [
            {"case": track.group, "phase": track.label, "start_s": start, "end_s": end}
            for track in self.tracks
            for start, end in zip(track.starts, track.ends, strict=True)
        ]


Chart = Bars | Lines | Stacks | Timeline


@dataclass(frozen=True)
class Plot:
    name: str
    """The stem of the plot's file names."""
    title: str
    """The finding that the plot shows."""
    chart: Chart
    method: str
    source: str
    """The machine and its hardware, printed under the chart."""
    rank: int
    """The plot's rank: a deck that would be too long drops the highest first."""

    def __post_init__(self) -> None:
        # The name may hold a workload's parameters, and those come from a results file.
        object.__setattr__(self, "name", re.sub(r"[^A-Za-z0-9-]+", "-", self.name))
