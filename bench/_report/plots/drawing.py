"""Charts on matplotlib axes."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench._report.plots.charts import Bars, Chart, Lines
from bench._report.plots.colours import BASELINE, INK, ink_on

WIDTH_INCHES = 11.0
_HEIGHT_INCHES = 4.9


def draw(chart: Chart) -> Figure:
    figure = Figure((WIDTH_INCHES, _HEIGHT_INCHES), layout="constrained")
    if isinstance(chart, Lines):
        _draw_lines(figure.subplots(), chart)
    else:
        row_inches = 0.45 if chart.layout != "stacked" and len(chart.series) == 1 else 0.7
        figure.set_figheight(1.3 + row_inches * len(chart.rows))
        _draw_bars(figure.subplots(), chart)
    return figure


def _draw_bars(axes: Axes, chart: Bars) -> None:
    is_stacked, base = chart.layout == "stacked", chart.limits[0]
    starts = [base] * len(chart.rows)
    height = 0.76 / (1 if is_stacked else len(chart.series))
    for number, (name, bars) in enumerate(chart.series.items()):
        shift = 0 if is_stacked else height * (number + 0.5) - 0.38
        for row, bar in ((row, bar) for row, bar in enumerate(bars) if bar):
            start, y, length = starts[row], row + shift, bar.value - base
            face, hatch = ("white", "//") if bar.is_projected else (bar.colour, "")
            edge = INK if is_stacked else bar.colour
            axes.barh(y, length, height, start, fc=face, ec=edge, lw=0.8, hatch=hatch, label=name)
            if is_stacked:
                starts[row] += length
                text = bar.text if chart.has_room(bar) else ""
                axes.text(start + length / 2, y, text, ha="center", va="center", c=ink_on(face))
            else:
                end = bar.value, y
                axes.annotate(bar.text, end, (6, 0), textcoords="offset points", va="center")
    if is_stacked:
        handles, names = axes.get_legend_handles_labels()
        key = dict(zip(names, handles, strict=True))
        legend = axes.legend(
            key.values(),
            key,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=5,
            handlelength=0.7,
            columnspacing=1,
            handletextpad=0.4,
        )
        legend.set_frame_on(False)
    axes.set_xscale("log" if chart.layout == "ratios" else "linear")
    axes.axvline(base, color=INK, linewidth=1, clip_on=False)
    axes.set(xlim=chart.limits, ylim=(len(chart.rows) - 0.5, -0.5), xticks=[])
    axes.set_xlabel(chart.axis, loc="right")
    axes.set_yticks(range(len(chart.rows)), chart.rows)
    axes.minorticks_off()
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)


def _draw_lines(axes: Axes, chart: Lines) -> None:
    axes.set(xscale="linear" if chart.dates else "log", yscale="log")
    low, high = chart.y_limits
    for line, shift in zip(chart.lines, chart.label_shifts, strict=True):
        style = "dashed" if line.is_dashed else "solid"
        axes.plot(line.xs, line.ys, "o", c=line.colour, ls=style, lw=2.5, clip_on=False)
        end = line.xs[-1], line.ys[-1] * (high / low) ** shift
        axes.annotate(line.label, end, (10, 0), textcoords="offset points", va="center")
    if chart.mark:
        axes.axvline(chart.mark[0], color=BASELINE, linestyle=":", linewidth=2, zorder=1)
        top = axes.get_xaxis_transform()
        axes.text(chart.mark[0], 1.02, chart.mark[1], transform=top, ha="center", va="bottom")
    axes.set_xticks(*zip(*chart.x_ticks, strict=True))
    axes.set_yticks(*zip(*chart.y_ticks, strict=True))
    axes.set(xlim=chart.x_limits, ylim=(low, high), xlabel=chart.x_axis, ylabel=chart.y_axis)
    axes.minorticks_off()
    axes.grid(axis="y", color="#E6E6E6")
