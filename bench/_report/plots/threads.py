"""The CPU's speed by its number of threads."""

from collections.abc import Iterator

from bench._analysis.scaling import Scaling, scalings
from bench._report.plots.charts import Bar, Bars, Chart, Lines, LineStyle, Plot, Series
from bench._report.plots.colours import GREY
from bench._report.plots.overview import short_name
from bench._report.plots.subject import Subject
from bench._units import format_ratio, format_share, format_size, listed

_STYLES: tuple[LineStyle, ...] = ("solid", "dashed", "dashdot")
# More cannot be told apart.
_MOST_LINES = 6


def scaling(subject: Subject) -> Iterator[Plot]:
    found = [
        (each, _STYLES[number % len(_STYLES)])
        for number, workload in enumerate(subject.run.workloads)
        for each in scalings(subject.run, workload)
    ]
    if not found:
        return
    series = [_series(subject, each, style) for each, style in found]
    most = max(each.xs[-1] for each in series)
    reached = sorted(each.ys[-1] for each in series if each.xs[-1] == most)
    span = " to ".join(dict.fromkeys(map(format_ratio, (reached[0], reached[-1]))))
    perfect = Series("perfect scaling", GREY, (1, most), (1, most), style="limit")
    sizes = listed(map(format_size, sorted({each.case.size_bytes for each, _ in found})))
    axis = "speedup over one thread"
    chart: Chart
    if len(series) > _MOST_LINES:
        chart = Bars(tuple(_bar(subject, each) for each, _ in found), axis, (most, perfect.label))
    else:
        chart = Lines((*series, perfect), "threads (log scale)", axis, (), "counts", "×")
    method = (
        f"Totals at {sizes}, each against the same code on one thread. In brackets is the parallel "
        "efficiency on the most threads. A kernel that fills the memory's rate gains no more."
    )
    title = f"On {most:.0f} threads, the CPU has {span} the speed of one"
    yield subject.plot("cpu-scaling", title, chart, method, rank=5)


def _bar(subject: Subject, found: Scaling) -> Bar:
    last = found.timings[-1]
    ratio = found.speedup(last).median
    label = f"{found.device} on {last.device.compute_units}"
    text = f"{format_ratio(ratio)} ({format_share(found.efficiency(last))})"
    group = f"{short_name(found.case)}, {format_size(found.case.size_bytes)}"
    return Bar(label, ratio, text, subject.colour(last), group)


def _series(subject: Subject, found: Scaling, style: LineStyle) -> Series:
    ratios, last = [found.speedup(timing) for timing in found.timings], found.timings[-1]
    return Series(
        f"{short_name(found.case)}, {found.device} ({format_share(found.efficiency(last))})",
        subject.colour(last),
        tuple(timing.device.compute_units for timing in found.timings),
        tuple(ratio.median for ratio in ratios),
        (None, *(ratio.low for ratio in ratios[1:])),
        (None, *(ratio.high for ratio in ratios[1:])),
        style,
    )
