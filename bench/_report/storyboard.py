"""Which slides a report becomes: the verdict first, then one finding each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bench._analysis.verdict import Verdict
from bench._report.document import METHOD, Report, Section
from bench._report.plots.charts import Plot
from bench._report.tables import Table

_MOST_SLIDES = 15
_MOST_ROWS = 11
_ALWAYS, _FILLER = -1, 9
_FIRST_SLIDE_TOPICS = ("Winner", "Failed", "Caution", "Fastest", "Within each machine")
_TIME_COLUMNS = "kind", "case", "upload", "kernel", "download", "host", "total", "vs best CPU"


@dataclass(frozen=True)
class Slide:
    title: str
    body: Plot | Table
    notes: str
    rank: int


def storyboard(report: Report) -> list[Slide]:
    slides = list(_candidates(report))
    # Within a rank the earlier slide wins, and the chosen ones keep their order.
    chosen = sorted(range(len(slides)), key=lambda number: slides[number].rank)[:_MOST_SLIDES]
    return [slides[number] for number in sorted(chosen)]


def _candidates(report: Report) -> Iterator[Slide]:
    yield _opening(report)
    yield from map(_plot_slide, report.plots)
    for section in report.sections:
        yield from _section_slides(section, report.merged)
    if report.merged:
        machines, portability, _ = report.tables
        yield _table_slide("Portability: how well each backend uses the hardware", portability, 0)
        if report.warnings:
            rows = tuple((warning,) for warning in report.warnings)
            yield _table_slide("These runs differ in more than hardware", Table("", ("",), rows), 0)
        yield _table_slide(f"The {len(report.sections)} machines", machines, _ALWAYS)
    else:
        section = report.sections[0]
        devices = section.devices.only("id", "kind", "name", "driver")
        yield _table_slide(f"Measured on {section.run.label}", devices, _ALWAYS)
        yield _table_slide("The run, and how to repeat it", _pairs(section.facts), _FILLER + 1)
    steps = zip(("Check", "Time", "Summarise", "Compare", "Bound"), METHOD, strict=True)
    yield _table_slide("Every result is checked before it is timed", _pairs(list(steps)), 5)


def _opening(report: Report) -> Slide:
    rows = [
        (
            verdict.workload,
            " ".join(p.text for p in verdict.points if p.topic in _FIRST_SLIDE_TOPICS),
        )
        for verdict in report.verdicts
    ]
    if report.warnings:
        brief = "The runs differ in more than hardware; a later slide says how."
        rows.append(("Note", brief if report.merged else " ".join(report.warnings)))
    title = "\n".join(f"{verdict.workload}: {verdict.headline}" for verdict in report.verdicts[:2])
    notes = "\n".join([report.title, *report.warnings, *map(_spoken, report.verdicts), *METHOD])
    return Slide(title or report.title, _pairs(rows), notes, _ALWAYS)


def _section_slides(section: Section, merged: bool) -> Iterator[Slide]:
    on = f" on {section.run.label}" if merged else ""
    remaining = list(section.plots)
    for verdict in section.verdicts:
        own = [plot for plot in remaining if plot.title.startswith(verdict.workload)]
        remaining = [plot for plot in remaining if plot not in own]
        yield from map(_plot_slide, own)
        points = [point for point in verdict.points if merged or point.topic != "Winner"]
        title = f"{verdict.workload}{on}: {verdict.headline}"
        yield Slide(title, _pairs(points), "\n".join([_spoken(verdict), *METHOD]), 3)
    yield from map(_plot_slide, remaining)
    for table in section.tables:
        lead = f"{table.title}{on}: {table.rows[0][1]} has the lowest median"
        yield _table_slide(lead, table.only(*_TIME_COLUMNS), _FILLER)
    if section.ceilings.rows:
        yield _table_slide(f"The ceilings, measured in the same run{on}", section.ceilings, _FILLER)
    if section.not_ok.rows:
        rank = 1 if section.run.faults else _FILLER + 1
        yield _table_slide(f"These cases have no time{on}", section.not_ok, rank)


def _plot_slide(plot: Plot) -> Slide:
    return Slide(plot.title, plot, "\n".join([plot.method, plot.source, *METHOD]), plot.rank)


def _table_slide(title: str, table: Table, rank: int) -> Slide:
    notes = "\n".join(filter(None, [table.note, *METHOD]))
    if len(table.rows) > _MOST_ROWS:
        more = f"and {len(table.rows) - _MOST_ROWS + 1} more, in the report"
        filler = ("",) * (len(table.columns) - 1)
        table = replace(table, rows=(*table.rows[: _MOST_ROWS - 1], (more, *filler)))
    return Slide(title, table, notes, rank)


def _pairs(rows: Sequence[tuple[str, str]]) -> Table:
    return Table("", ("", ""), tuple(map(tuple, rows)) or (("Note", "Nothing was measured."),))


def _spoken(verdict: Verdict) -> str:
    points = (f"{point.topic}: {point.text}" for point in verdict.points)
    return "\n".join([f"{verdict.workload}: {verdict.headline}", *points])
