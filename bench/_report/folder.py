"""Writing every file that is derived from results."""

from collections.abc import Sequence

from pptx.presentation import Presentation

from bench._machine import usable_cores
from bench._processes.pool import map_in_workers
from bench._report import pages, spreadsheet
from bench._report.document import Report
from bench._report.ledger import TRACE, Ledger
from bench._report.plots.charts import Plot
from bench._report.plots.images import Images, render
from bench._report.slides.deck import build_deck
from bench._report.slides.storyboard import storyboard
from bench._report.trace import trace_json

_MOST_PROCESSES = 6
# Starting another process takes as long as drawing this many plots.
_PLOTS_PER_PROCESS_START = 5


def write_report(
    report: Report, ledger: Ledger, template: Presentation, with_trace: bool = False
) -> list[str]:
    """Write all of a report's files, or none if one would replace the user's. Give warnings."""
    runs, images = [section.run for section in report.sections], _render_all(report.all_plots)
    files = {"results.csv": spreadsheet.results_csv(runs, report.prices)}
    for plot in report.all_plots:
        image, data = images[plot.name], spreadsheet.to_csv(plot.chart.records())
        for suffix, content in (("svg", image.svg), ("png", image.png), ("csv", data)):
            files[f"plots/{plot.name}.{suffix}"] = content
    files["report.html"], files["report.md"] = pages.html(report), pages.markdown(report)
    files["slides.pptx"] = build_deck(template, report.title, storyboard(report))
    if with_trace:
        files[TRACE] = trace_json(runs)

    warnings = ledger.write(files)
    if with_trace and not any(m.timeline for run in runs for m in run.measurements):
        warnings.append("The trace is empty: these results hold no timeline.")
    if missing := "".join(dict.fromkeys("".join(each.missing_letters for each in images.values()))):
        warnings.append(f"No installed font has {missing}, so the PNG plots show boxes there.")
    return warnings


def _render_all(plots: Sequence[Plot]) -> dict[str, Images]:
    names, cores = [plot.name for plot in plots], min(usable_cores(), len(plots), _MOST_PROCESSES)
    if cores < 2 or len(plots) - len(plots) / cores <= _PLOTS_PER_PROCESS_START:
        return dict(zip(names, map(render, plots), strict=True))
    return dict(zip(names, map_in_workers(render, plots, cores), strict=True))
