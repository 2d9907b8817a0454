"""Charts on matplotlib axes."""

from collections.abc import Sequence
from math import log

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from bench._report.plots.charts import Bars, Chart, Lines, Series, Stacks, Timeline
from bench._report.plots.colours import GREY
from bench._report.plots.placing import LABEL_SPACING, beside_points, spread
from bench._report.text import plain, shorten
from bench._units import format_number, format_size, format_time

WIDTH_INCHES = 11.0
FONT_POINTS = 16
_HEIGHT_INCHES = 4.9
_ROW_INCHES = 0.31
_LABEL_CHARACTERS = 34
_PHASE_GREYS = {"upload": "#BBBBBB", "download": "#DDDDDD", "host": "#666666"}
_ON_WHITE = {"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.85}

Colour = tuple[float, float, float]


def draw(chart: Chart) -> Figure:
    figure = Figure((WIDTH_INCHES, _HEIGHT_INCHES), layout="constrained")
    if isinstance(chart, Bars):
        _draw_bars(figure, chart)
    elif isinstance(chart, Lines):
        _draw_lines(figure.subplots(), chart)
    elif isinstance(chart, Timeline):
        _draw_timeline(figure, chart)
    else:
        _draw_stacks(figure, chart)
    return figure


def _draw_bars(figure: Figure, chart: Bars) -> None:
    axes, start = figure.subplots(), 1 if chart.ratios else 0
    ticks: dict[int, str] = {}
    row, group = 0, ""
    for bar in chart.bars:
        if bar.group != group:
            group = bar.group
            _name_group(axes, group, row)
            row += 1
        face = {"solid": bar.colour, "light": _mix(bar.colour, 1, 0.6), "hatched": "white"}
        hatch = "//" if bar.fill == "hatched" else None
        axes.barh(
            row, bar.value - start, 0.72, start, fc=face[bar.fill], ec=bar.colour, hatch=hatch
        )
        _annotate_bar(axes, bar.text, max(bar.value, start), row)
        ticks[row] = _label(bar.label)
        row += 1

    values = [bar.value for bar in chart.bars] + ([chart.mark[0]] if chart.mark else [])
    if chart.ratios:
        axes.set_xscale("log")
        axes.set_xlim(min(values) / 1.5, max(values) * 1.1)
        _log_ticks(axes.xaxis, "×")
    else:
        axes.set_xlim(0, max(values) * 1.04)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: format_number(x, trim=True)))
    if chart.mark:
        axes.axvline(chart.mark[0], color=GREY, linewidth=1.5)
        top = axes.get_xaxis_transform()
        axes.text(
            chart.mark[0], 1.01, plain(chart.mark[1]), transform=top, ha="center", va="bottom"
        )
    _label_rows(figure, axes, ticks, row)
    axes.spines["left"].set_visible(False)  # A group's name may run across it.
    axes.set_xlabel(chart.axis)


def _draw_stacks(figure: Figure, chart: Stacks) -> None:
    shares, totals = figure.subplots(1, 2, sharey=True, width_ratios=(3.3, 1))
    for row, stack in enumerate(chart.stacks):
        # Medians need not add up, so the phases may come to a little more than the total.
        whole = max(stack.total_s, sum(seconds or 0 for seconds in stack.phases.values()))
        left = 0.0
        for phase, seconds in stack.phases.items():
            width, colour = 100 * (seconds or 0) / whole, _PHASE_GREYS.get(phase, stack.colour)
            shares.barh(row, width, 0.82, left, color=colour)
            name = stack.kernel_name if phase == "kernel" else phase
            fitting = [t for t in (f"{name} {width:.0f}%", name) if 2.05 * len(t) + 1 < width]
            ink = "white" if _is_dark(colour) else "black"
            for text in fitting[:1]:
                shares.text(left + width / 2, row, text, ha="center", va="center", c=ink, size=14)
            left += width
        totals.barh(row, stack.total_s, 0.82, color=stack.colour)
        _annotate_bar(totals, format_time(stack.total_s), stack.total_s, row)
    labels = {row: _label(stack.label) for row, stack in enumerate(chart.stacks)}
    _label_rows(figure, shares, labels, len(labels))
    shares.set(xlim=(0, 100), xlabel="% of total: upload, kernel, download, host")
    totals.set(xticks=[], xlabel="total time")
    totals.tick_params(left=False)
    totals.spines["bottom"].set_visible(False)


def _draw_timeline(figure: Figure, chart: Timeline) -> None:
    axes, last = figure.subplots(), max(max(track.ends) for track in chart.tracks)
    unit, scale = ("ms", 1e3) if last >= 1e-3 else ("µs", 1e6)
    ticks: dict[int, str] = {}
    row, group = 0, ""
    for track in chart.tracks:
        if track.group != group:
            group = track.group
            _name_group(axes, group, row)
            row += 1
        spans = [
            (scale * a, scale * (b - a)) for a, b in zip(track.starts, track.ends, strict=True)
        ]
        # Chunks that follow each other closely are told apart by their shade.
        shades = [_mix(track.colour, 1, 0.3 * (number % 2)) for number in range(len(spans))]
        axes.broken_barh(spans, (row - 0.36, 0.72), facecolors=shades, edgecolors=shades, lw=0.4)
        _annotate_bar(axes, track.text, scale * last, row)
        ticks[row] = _label(track.label)
        row += 1
    axes.set(xlim=(0, scale * last), xlabel=f"{unit} from the start of the run")
    _label_rows(figure, axes, ticks, row)
    axes.spines["left"].set_visible(False)


def _name_group(axes: Axes, name: str, row: int) -> None:
    axes.annotate(
        _label(name, 70),
        (0, row + 0.1),
        xycoords=("figure fraction", "data"),
        xytext=(6, 0),
        textcoords="offset points",
        va="center",
        weight="bold",
        bbox=_ON_WHITE,
        in_layout=False,
        annotation_clip=False,
    )


def _annotate_bar(axes: Axes, text: str, end: float, row: int) -> None:
    axes.annotate(
        plain(text), (end, row), (6, 0), textcoords="offset points", va="center", bbox=_ON_WHITE
    )


def _label_rows(figure: Figure, axes: Axes, labels: dict[int, str], rows: int) -> None:
    axes.set_yticks(list(labels), list(labels.values()))
    axes.set_ylim(rows - 0.4, -0.6)
    axes.tick_params(left=False)
    roomy = min(_HEIGHT_INCHES, 1.5 + 0.6 * rows)
    figure.set_figheight(max(roomy, 1.4 + _ROW_INCHES * rows))


def _draw_lines(axes: Axes, chart: Lines) -> None:
    axes.set(xscale="log", yscale="log", xlabel=chart.x_axis, ylabel=_two_lines(chart.y_axis))
    axes.grid(axis="y", color="#E6E6E6")
    for series in chart.series:
        if series.style == "limit":
            axes.plot(series.xs, series.ys, color=series.colour, linestyle=":", linewidth=2.5)
            continue
        size = 6 if series.xs[1:] else 12
        axes.plot(series.xs, series.ys, "o", c=series.colour, ls=series.style, lw=2.5, ms=size)
        if series.lows:
            lows = [low or y for low, y in zip(series.lows, series.ys, strict=True)]
            highs = [high or y for high, y in zip(series.highs, series.ys, strict=True)]
            axes.fill_between(series.xs, lows, highs, color=series.colour, alpha=0.2, linewidth=0)

    xs = sorted({x for series in chart.series for x in series.xs})
    axes.set_xlim(xs[0] / 1.3, xs[-1] * 1.15)
    _log_ticks(axes.yaxis, chart.y_suffix)
    if chart.x_holds == "numbers":
        _log_ticks(axes.xaxis, "")
    else:
        ticks = _spaced(xs)
        name = format_size if chart.x_holds == "sizes" else "{:.0f}".format
        axes.set_xticks(ticks, [name(tick) for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())

    for level, span in enumerate(chart.spans):
        if span.start == span.stop:
            axes.axvline(span.start, color=GREY, linewidth=1, zorder=1)
        else:
            axes.axvspan(span.start, span.stop, color="#EEEEEE", zorder=0)
        middle, top = (span.start * span.stop) ** 0.5, axes.get_xaxis_transform()
        height = 1.01 + level * LABEL_SPACING
        axes.text(middle, height, span.label, transform=top, ha="center", va="bottom", color=GREY)
    lines = [series for series in chart.series if series.xs[1:] or chart.x_holds != "numbers"]
    _label_ends(axes, [series for series in lines if series.xs[-1] == xs[-1]])
    _label_ends(axes, [series for series in lines if series.xs[-1] != xs[-1]])
    _label_points(axes, [series for series in chart.series if series not in lines])


def _label_points(axes: Axes, points: Sequence[Series]) -> None:
    xlim, ylim = axes.get_xlim(), axes.get_ylim()
    spots = [(_fraction(each.xs[0], xlim), _fraction(each.ys[0], ylim)) for each in points]
    labels = [_label(each.label) for each in points]
    for series, label, corner in zip(points, labels, beside_points(spots, labels), strict=True):
        axes.annotate(
            label,
            (series.xs[0], series.ys[0]),
            corner,
            textcoords="axes fraction",
            va="center",
            size=FONT_POINTS - 4,
            color=_mix(series.colour, 0, 0.25),
            arrowprops={"arrowstyle": "-", "color": "#AAAAAA", "shrinkA": 0, "shrinkB": 7},
        )


def _label_ends(axes: Axes, group: Sequence[Series]) -> None:
    """Label each line just past its end, moved only as far as its neighbours need."""
    ordered = sorted(group, key=lambda series: series.ys[-1])
    ends = [_fraction(series.ys[-1], axes.get_ylim()) for series in ordered]
    x = max((_fraction(series.xs[-1], axes.get_xlim()) for series in ordered), default=0)
    for series, height in zip(ordered, spread(ends), strict=True):
        axes.annotate(
            _label(series.label),
            (series.xs[-1], series.ys[-1]),
            (x + 0.055, height),
            textcoords="axes fraction",
            va="center",
            size=FONT_POINTS - 1,
            color=_mix(series.colour, 0, 0.25),
            bbox=_ON_WHITE,
            arrowprops={"arrowstyle": "-", "color": "#AAAAAA", "relpos": (0, 0.5), "shrinkB": 5},
        )


def _spaced(sizes: Sequence[float]) -> list[float]:
    """Pick the sizes with room for a label: the largest, then powers of two, then the rest."""
    room = log(sizes[-1] / sizes[0]) / 6.3
    kept: list[float] = []
    for size in sorted(sizes, key=lambda s: (s != sizes[-1], int(s).bit_count() != 1, s)):
        if all(abs(log(size / other)) >= room for other in kept):
            kept.append(size)
    return sorted(kept)


def _log_ticks(axis: Axis, suffix: str) -> None:
    low, high = axis.get_view_interval()
    for steps in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7), (1, 1.1, 1.2, 1.5, 2, 7, 8, 9)):
        candidates = (step * 10.0**power for power in range(-9, 10) for step in steps)
        ticks = [tick for tick in candidates if low <= tick <= high]
        if len(ticks) >= 3:
            break
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda x, _: format_number(x, trim=True) + suffix))


def _fraction(value: float, limits: tuple[float, float]) -> float:
    return log(value / limits[0]) / log(limits[1] / limits[0])


def _label(text: str, most: int = _LABEL_CHARACTERS) -> str:
    return shorten(plain(text), most)


def _two_lines(text: str) -> str:
    return text.replace(" over ", " over\n")


def _mix(colour: str, grey: float, share: float) -> Colour:
    red, green, blue = (channel + share * (grey - channel) for channel in to_rgb(colour))
    return red, green, blue


def _is_dark(colour: str) -> bool:
    red, green, blue = to_rgb(colour)
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.5
