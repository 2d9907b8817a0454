"""Charts as PowerPoint's own, each with its data in a workbook."""

import re
from math import ceil, log
from typing import Any

from pptx.chart.data import CategoryChartData, XyChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
    XL_TICK_MARK,
)
from pptx.enum.dml import MSO_LINE, MSO_PATTERN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from bench._report.plots.charts import SIZE_STEP, Bar, Bars, Chart, Line, Lines
from bench._report.plots.colours import BASELINE, INK, PAPER, ink_on
from bench._report.slides.fitting import LEAST_POINTS, Box, write
from bench._units import MIB

_DAYS_FROM_1900_TO_1970 = 25569
# The plot's left, top, width and height in the chart. The labels of lines stand to its right.
_PLOT_AREA = {"x": 0.11, "y": 0.08, "w": 0.67, "h": 0.73}
_MOST_IN_LARGE_TYPE = 8


def add_chart(page: Any, chart: Chart, box: Box) -> Any:
    if isinstance(chart, Bars):
        return _add_bars(page, chart, box)
    return _add_lines(page, chart, box)


def _add_bars(page: Any, chart: Bars, box: Box) -> Any:
    data, is_stacked = CategoryChartData(), chart.layout == "stacked"
    data.categories = map(_as_cell, chart.rows)
    # On a logarithmic axis, LibreOffice puts the label of a value up to 1 at the wrong end.
    low, high = chart.limits
    factor = 100 ** ceil(-log(low, 100)) if chart.layout == "ratios" else 1
    for name, bars in chart.series.items():
        values = [bar and factor * bar.value for bar in bars]
        data.add_series(name if factor == 1 else f"{name} × {factor:,}", values)
    kind = XL_CHART_TYPE.BAR_STACKED if is_stacked else XL_CHART_TYPE.BAR_CLUSTERED
    is_roomy = len(chart.rows) * (1 if is_stacked else len(chart.series)) <= _MOST_IN_LARGE_TYPE
    frame, native = _add(page, kind, box, data, points := 20 if is_roomy else LEAST_POINTS)
    native.plots[0].gap_width, native.plots[0].vary_by_categories = 45, False

    rows, axis = native.category_axis, native.value_axis
    rows.reverse_order, rows.major_tick_mark = True, XL_TICK_MARK.NONE
    rows.tick_label_position = XL_TICK_LABEL_POSITION.LOW
    _scale(axis, (factor * low, factor * high), chart.axis, 10 if chart.layout == "ratios" else 0)
    axis.tick_label_position, axis.major_tick_mark = (
        XL_TICK_LABEL_POSITION.NONE,
        XL_TICK_MARK.NONE,
    )
    axis.format.line.fill.background()
    axis._element.xpath("./c:crosses")[0].set("val", "max")  # The rows run downwards.
    if is_stacked:
        native.has_legend = True
        native.legend.position, native.legend.include_in_layout = XL_LEGEND_POSITION.TOP, False
    for series, bars in zip(native.series, chart.series.values(), strict=True):
        series.invert_if_negative = False
        _fill(series.format, next(filter(None, bars)), is_stacked)
        for point, bar in zip(series.points, bars, strict=False):
            if bar and not is_stacked:
                _fill(point.format, bar, False)
                _label(point, bar.text, XL_LABEL_POSITION.OUTSIDE_END, points)
            elif bar and chart.has_room(bar):
                _label(point, bar.text, XL_LABEL_POSITION.CENTER, LEAST_POINTS, ink_on(bar.colour))
    return frame


def _add_lines(page: Any, chart: Lines, box: Box) -> Any:
    def in_sheet(x: float) -> float:
        return x + _DAYS_FROM_1900_TO_1970 if chart.dates else x / MIB

    data, lines = XyChartData(), list(chart.lines)
    if chart.mark:
        place, text = chart.mark
        lines.append(Line("crossover", BASELINE, (place, place), chart.y_limits, ()))
    for line in lines:
        own = data.add_series(_as_cell(line.label))
        for x, y in zip(line.xs, line.ys, strict=True):
            own.add_data_point(in_sheet(x), y)
    frame, native = _add(page, XL_CHART_TYPE.XY_SCATTER_LINES, box, data, LEAST_POINTS)

    across, up = native.category_axis, native.value_axis
    low, high = map(in_sheet, chart.x_limits)
    _scale(across, (low, high), chart.x_axis, 0 if chart.dates else SIZE_STEP)
    _scale(up, chart.y_limits, chart.y_axis, 10)
    across.major_unit = ceil((high - low) / 4) if chart.dates else SIZE_STEP
    across.tick_labels.number_format = "yyyy-mm-dd" if chart.dates else _size_format(chart)
    across.crosses_at, up.crosses_at = low, chart.y_limits[0]
    up.has_major_gridlines = True
    up.major_gridlines.format.line.color.rgb = _rgb("#DDDDDD")
    area = native._chartSpace.chart.plotArea
    for old in area.xpath("./c:layout"):
        area.remove(old)
    area.insert(
        0, _layout({"layoutTarget": "inner", "xMode": "edge", "yMode": "edge"} | _PLOT_AREA)
    )

    for series, line, shift in zip(native.series, lines, [*chart.label_shifts, 0], strict=False):
        series.smooth, stroke, end = False, series.format.line, series.points[len(line.xs) - 1]
        stroke.color.rgb, stroke.width = _rgb(line.colour), Pt(3 if line.texts else 1.5)
        stroke.dash_style = MSO_LINE.DASH if line.is_dashed or not line.texts else MSO_LINE.SOLID
        series.marker.style = XL_MARKER_STYLE.CIRCLE if line.texts else XL_MARKER_STYLE.NONE
        if not line.texts:
            _label(end, text, XL_LABEL_POSITION.ABOVE, 18)
            continue
        series.marker.size = 8
        _fill(series.marker.format, Bar(0, "", line.colour), False)
        label = _label(end, line.label, XL_LABEL_POSITION.RIGHT, 18)
        if abs(shift) > 1e-3:
            for old in label.xpath("./c:layout"):
                label.remove(old)
            label.insert(1, _layout({"x": 0, "y": -shift * _PLOT_AREA["h"]}))
    return frame


def _add(page: Any, kind: XL_CHART_TYPE, box: Box, data: Any, points: int) -> tuple[Any, Any]:
    frame = page.shapes.add_chart(kind, *box, data)
    native = frame.chart
    native.has_title = native.has_legend = False
    native.font.size, native.font.color.rgb = Pt(points), _rgb(INK)
    # The devices' colours are fixed, so a chart brings its own paper to a dark design.
    paper = f'<c:spPr {nsdecls("a", "c")}><a:solidFill><a:srgbClr val="{PAPER[1:]}"/></a:solidFill>'
    native._chartSpace.chart.addnext(parse_xml(f"{paper}<a:ln><a:noFill/></a:ln></c:spPr>"))
    return frame, native


def _scale(axis: Any, limits: tuple[float, float], title: str, log_base: int) -> None:
    axis.minimum_scale, axis.maximum_scale = limits
    axis.has_major_gridlines = False
    if log_base:
        axis._element.scaling.insert(0, parse_xml(f'<c:logBase {nsdecls("c")} val="{log_base}"/>'))
    write(axis.axis_title.text_frame, [title], LEAST_POINTS)
    font = axis.axis_title.text_frame.paragraphs[0].runs[0].font
    font.bold, font.color.rgb = False, _rgb(INK)


def _size_format(chart: Lines) -> str:
    """The sheet has MiB. A number format has two conditions, which can name two smaller ticks."""
    small = [(size, words) for size, words in chart.x_ticks if size < MIB]
    named = [] if small[2:] else [f'[<{2 * size / MIB:f}]"{words}"' for size, words in small]
    return ";".join([*named, '0.####" MiB"' if small[2:] else '#,##0" MiB"'])


def _fill(target: Any, bar: Bar, is_outlined: bool) -> None:
    if bar.is_projected:
        target.fill.patterned()
        target.fill.pattern = MSO_PATTERN.WIDE_UPWARD_DIAGONAL
        target.fill.back_color.rgb = _rgb(PAPER)
    else:
        target.fill.solid()
    target.fill.fore_color.rgb = _rgb(bar.colour)
    target.line.color.rgb = _rgb(INK if is_outlined else bar.colour)


def _label(point: Any, text: str, position: XL_LABEL_POSITION, points: int, ink: str = INK) -> Any:
    frame = point.data_label.text_frame
    write(frame, [text], points)
    frame.word_wrap, point.data_label.position = False, position
    frame.paragraphs[0].runs[0].font.color.rgb = _rgb(ink)
    return point.data_label._dLbl


def _layout(values: dict[str, Any]) -> Any:
    parts = "".join(f'<c:{name} val="{value}"/>' for name, value in values.items())
    return parse_xml(
        f"<c:layout {nsdecls('c')}><c:manualLayout>{parts}</c:manualLayout></c:layout>"
    )


def _as_cell(text: str) -> str:
    """The workbook's writer would take some text for a formula or a link."""
    return f"\u200b{text}" if re.match(r"\{?=|[a-z]+:\S", text) else text


def _rgb(colour: str) -> Any:
    return RGBColor.from_string(colour[1:])
