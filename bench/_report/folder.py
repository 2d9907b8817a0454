"""Writing every file that is derived from results."""

from collections.abc import Collection, Sequence
from pathlib import Path

from pptx.presentation import Presentation

from bench._machine import usable_cores
from bench._processes.pool import map_in_workers
from bench._report import pages, spreadsheet
from bench._report.deck import build_deck
from bench._report.document import Report
from bench._report.plots.charts import Plot
from bench._report.plots.images import CREATOR, Images, render
from bench._report.storyboard import storyboard
from bench._results.store import write_whole

_MOST_PROCESSES = 6
# Starting another process takes as long as drawing this many plots.
_PLOTS_PER_PROCESS_START = 5


def write_report(report: Report, folder: Path, template: Presentation) -> list[str]:
    """Gives the warnings."""
    runs = [section.run for section in report.sections]
    write_whole(folder / "results.csv", spreadsheet.results_csv(runs, report.prices))

    images = _render_all(report.all_plots)
    _remove_outdated_plots(folder / "plots", images.keys())
    for plot in report.all_plots:
        image, data = images[plot.name], spreadsheet.to_csv(plot.chart.records())
        for suffix, content in (("svg", image.svg), ("png", image.png), ("csv", data)):
            write_whole(folder / "plots" / f"{plot.name}.{suffix}", content)

    write_whole(folder / "report.html", pages.html(report, images))
    write_whole(folder / "report.md", pages.markdown(report))
    deck = build_deck(template, report.title, storyboard(report), images)
    write_whole(folder / "slides.pptx", deck)

    missing = "".join(dict.fromkeys("".join(image.missing_letters for image in images.values())))
    if not missing:
        return []
    return [f"No installed font has {missing}, so the PNG plots show boxes there."]


def _render_all(plots: Sequence[Plot]) -> dict[str, Images]:
    names, cores = [plot.name for plot in plots], min(usable_cores(), len(plots), _MOST_PROCESSES)
    if cores < 2 or len(plots) - len(plots) / cores <= _PLOTS_PER_PROCESS_START:
        return dict(zip(names, map(render, plots), strict=True))
    return dict(zip(names, map_in_workers(render, plots, cores), strict=True))


def _remove_outdated_plots(folder: Path, current: Collection[str]) -> None:
    """An earlier report's plots would pass for this one's. Other people's files stay."""
    for svg in folder.glob("*.svg"):
        if svg.stem not in current and f"<dc:title>{CREATOR}<".encode() in svg.read_bytes():
            for suffix in (".csv", ".png", ".svg"):
                svg.with_suffix(suffix).unlink(missing_ok=True)
