"""``python -m bench run``"""

from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import get_args

from bench import _machine
from bench._analysis.prices import resolve_prices
from bench._analysis.run import Run
from bench._cli.options import PATH_OPTIONS, add_presentation, add_selection, selection_from
from bench._cli.progress import ProgressBar
from bench._cli.report import present, template_from
from bench._report import terminal
from bench._report.document import missing_gpu
from bench._results import store
from bench._results.model import Cache
from bench._results.privacy import scrub_command
from bench._run import repeating
from bench._run.discovery import discover
from bench._run.plan import make_plan
from bench._run.recording import add_finding, load_input, start_results
from bench._run.runner import Runner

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
    add_selection(parser)
    add_presentation(parser)


def execute(options: Namespace) -> int:
    effort = {"quick": options.quick, "full": options.full, "cache": options.cache or "cold"}
    selection = replace(selection_from(options), **effort)
    records, file = load_input(options.input)
    model = store.load(options.like) if options.like else None
    if model:
        selection = repeating.selection_like(model, selection, options.cache)
    with ThreadPoolExecutor() as pool:  # The drivers answer while the report's libraries load.
        discovery = pool.submit(discover)
        template = template_from(options)
    inventory = discovery.result()
    own_size = file.size_bytes if file else None
    free_memory, sizes = _machine.available_memory(), model.planned_sizes if model else ()
    plan = make_plan(selection, inventory, own_size, free_memory, timed=True, usual_sizes=sizes)
    command = scrub_command(options.arguments, PATH_OPTIONS)
    results = start_results(command, selection, options.label, file, inventory, plan)
    resolve_prices([Run(results)], options.price)  # A mistake must not wait for the run's end.
    folder = store.claim_folder(options.out)
    store.save(results, folder)

    no_gpu = missing_gpu(results.devices, [case.device for case in plan.cases])
    if no_gpu:
        terminal.say(no_gpu, "yellow")
    for note in (*results.notes, *(repeating.departures(model, results) if model else ())):
        terminal.warn(note)
    try:
        with ProgressBar() as progress:
            for finding in Runner(plan, records, progress).run():
                results = add_finding(results, finding)
                store.save(results, folder)
    except KeyboardInterrupt:
        terminal.warn(f"What was measured is in {folder / store.FILE_NAME}; `report` can read it.")
        raise

    run = Run(results)
    terminal.say()
    present([run], folder, options, template, already_said=no_gpu)
    if model:
        terminal.say(f"Send back this one file: {folder / store.FILE_NAME}")
    return 1 if run.faults else 0
