"""``python -m bench run``"""

from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import get_args

from bench._analysis.prices import resolve_prices
from bench._analysis.run import Run
from bench._cli.options import PATH_OPTIONS, add_presentation, add_selection, selection_from
from bench._cli.progress import ProgressBar
from bench._cli.report import present, template_from
from bench._errors import UsageError
from bench._report import terminal
from bench._report.document import missing_gpu
from bench._results import store
from bench._results.model import Cache
from bench._results.privacy import scrub_command
from bench._run.flow import Request, prepare

SUMMARY = "check, measure and report"
EXAMPLE = "run --devices all --input alignment.maf --label laptop"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: a new folder under reports/local"
    )
    parser.add_argument(
        "--label", metavar="MACHINE", help="this machine's name in reports (default: its hardware)"
    )
    effort = parser.add_mutually_exclusive_group()
    effort.add_argument("--quick", action="store_true", help="fewer sizes and samples")
    effort.add_argument(
        "--full", action="store_true", help="more sizes and samples, and every mode at each size"
    )
    parser.add_argument(
        "--cache",
        choices=get_args(Cache),
        help="cold (the default) empties the caches before each sample; warm leaves them",
    )
    parser.add_argument(
        "--like", type=Path, metavar="RESULTS", help="repeat another run's plan on this machine"
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="measure the rest of the run in --out (default: the newest unfinished one)",
    )
    add_selection(parser)
    add_presentation(parser)


def execute(options: Namespace) -> int:
    with ThreadPoolExecutor() as pool:  # The report's libraries load while the drivers answer.
        loading = pool.submit(template_from, options)
        prepared = prepare(_request_from(options))
    template = loading.result()
    resolve_prices([Run(prepared.results)], options.price)  # A mistake must not wait for the end.

    with prepared.open() as recorder:
        folder, results = recorder.folder, recorder.results
        no_gpu = missing_gpu(results.devices, [case.device for case in prepared.plan.cases])
        if no_gpu:
            terminal.say(no_gpu, "yellow")
        if options.resume:
            done = f"{len(results.measurements)} of its {results.planned_cases} cases"
            terminal.warn(f"Resuming the run in {folder}, which has {done}.")
        for note in (*results.notes, *prepared.warnings):
            terminal.warn(note)
        try:
            with ProgressBar() as progress:
                run = Run(recorder.measure(progress))
            for note in run.results.notes[len(results.notes) :]:
                terminal.warn(note)
            terminal.say()
            present([run], folder, options, template, already_said=no_gpu)
        except (KeyboardInterrupt, UsageError, MemoryError):
            terminal.warn(
                f"What was measured is in {folder / store.FILE_NAME}; `report` can read it, "
                f"and `run --resume --out {folder}` does the rest."
            )
            raise
    if results.like_sizes:
        terminal.say(f"Send back this one file: {folder / store.FILE_NAME}")
    return 1 if run.faults else 0


def _request_from(options: Namespace) -> Request:
    return Request(
        selection=replace(selection_from(options), quick=options.quick, full=options.full),
        cache=options.cache,
        input=options.input,
        out=options.out,
        label=options.label,
        like=options.like,
        resume=options.resume,
        command=scrub_command(options.arguments, PATH_OPTIONS),
    )
