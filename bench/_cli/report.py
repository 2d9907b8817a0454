"""``python -m bench report``"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bench._analysis.fleet import merge
from bench._analysis.prices import resolve_prices
from bench._analysis.run import Run
from bench._cli.options import add_presentation, comma_separated
from bench._cluster import manifest
from bench._errors import UsageError
from bench._report import terminal
from bench._report.document import compose
from bench._report.ledger import TRACE, Ledger
from bench._results import store
from bench._results.model import Results
from bench._units import listed, plural

if TYPE_CHECKING:
    from pptx.presentation import Presentation

SUMMARY = "turn the results of one or more machines into a verdict, a page and slides"
EXAMPLE = "report mine colleague/results.json --out talk --what-if shared,memory=100"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "results", type=Path, nargs="+", metavar="RESULTS", help="a run's folder or results.json"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument(
        "--workloads",
        type=comma_separated,
        action="extend",
        default=[],
        metavar="LIST",
        help="report only on these",
    )
    add_presentation(parser)


def execute(options: Namespace) -> int:
    runs = merge([store.load(path) for path in options.results])
    if repeats := len(options.results) - len(runs):
        terminal.warn(
            f"A run that is given twice counts once: {plural(repeats, 'copy', 'copies')} left out."
        )
    if options.workloads and "all" not in options.workloads:
        runs = _narrowed(runs, options.workloads)
    held = _results_in(options.out)
    if held and {each.run_id: each for each in held} != {r.results.run_id: r.results for r in runs}:
        raise UsageError(
            f"{options.out} holds a run, and its report would no longer match its results; "
            "choose another --out"
        )
    ledger = Ledger(options.out, [*options.results, options.template])
    present(runs, ledger, options, template_from(options))
    return 0


def _narrowed(runs: Sequence[Run], names: Sequence[str]) -> list[Run]:
    cases = [case for run in runs for case in run.tasks.values()]
    known = dict.fromkeys(case.workload for case in cases)
    for name in {*names} - {*known, *(case.task for case in cases)}:
        raise UsageError(f"these results have no workload {name!r}; they have {listed(known)}")
    return [Run(run.results, run.label, names) for run in runs]


def _results_in(folder: Path) -> list[Results]:
    if manifest.is_in(folder):
        found = (manifest.results_of(folder, number) for number in manifest.load(folder).numbers)
        return list(filter(None, found))
    with suppress(store.NotResultsError):
        if (folder / store.FILE_NAME).exists():
            return [store.load(folder)]
    return []


# The drawing libraries take a second to import, which the other commands should not pay.
def template_from(options: Namespace) -> "Presentation":
    from bench._report.slides.template import open_template

    return open_template(options.template)


def present(
    runs: Sequence[Run],
    ledger: Ledger,
    options: Namespace,
    template: "Presentation",
    already_said: str | None = None,
) -> None:
    from bench._report.folder import write_report

    report = compose(runs, resolve_prices(runs, options.price), options.what_if)
    warnings, folder = write_report(report, ledger, template, options.trace), ledger.folder
    terminal.show_report(report, options.verbose, already_said)
    for warning in warnings:
        terminal.warn(warning)
    terminal.say(f"Report: {folder / 'report.html'}")
    terminal.say(f"Slides: {folder / 'slides.pptx'}")
    if options.trace:
        terminal.say(f"Trace, for Perfetto: {folder / TRACE}")
