"""``python -m bench report``"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bench._analysis.fleet import merge
from bench._analysis.prices import resolve_prices
from bench._analysis.run import Run
from bench._cli.options import add_presentation
from bench._report import terminal
from bench._report.document import compose
from bench._report.trace import trace_json
from bench._results import store
from bench._units import plural

if TYPE_CHECKING:
    from pptx.presentation import Presentation

SUMMARY = "turn the results of one or more machines into a verdict, a page and slides"
EXAMPLE = "report mine colleague/results.json --out talk --what-if shared,memory=100"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "results", type=Path, nargs="+", metavar="RESULTS", help="a run's folder or results.json"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    add_presentation(parser)


def execute(options: Namespace) -> int:
    runs = merge([store.load(path) for path in options.results])
    if repeats := len(options.results) - len(runs):
        terminal.warn(
            f"A run that is given twice counts once: {plural(repeats, 'copy', 'copies')} left out."
        )
    if runs[1:] and (options.out / store.FILE_NAME).exists():
        terminal.warn(
            f"The merged report replaces that of the run in {options.out}, whose results stay."
        )
    present(runs, options.out, options, template_from(options))
    return 0


# The drawing libraries take a second to import, which the other commands should not pay.
def template_from(options: Namespace) -> "Presentation":
    from bench._report.template import open_template

    return open_template(options.template)


def present(
    runs: Sequence[Run],
    folder: Path,
    options: Namespace,
    template: "Presentation",
    already_said: str | None = None,
) -> None:
    from bench._report.folder import write_report

    report = compose(runs, resolve_prices(runs, options.price), options.what_if)
    warnings = write_report(report, folder, template)
    if options.trace:
        store.write_whole(folder / "trace.json", trace_json(runs))
        if not any(m.timeline for run in runs for m in run.measurements):
            warnings.append("The trace is empty: these results hold no timeline.")
    terminal.show_report(report, already_said)
    for warning in warnings:
        terminal.warn(warning)
    terminal.say(f"Report: {folder / 'report.html'}")
    terminal.say(f"Slides: {folder / 'slides.pptx'}")
    if options.trace:
        terminal.say(f"Trace, for Perfetto: {folder / 'trace.json'}")
