"""``python -m bench run``"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from bench._analysis.fleet import merge
from bench._analysis.prices import resolve_prices
from bench._analysis.run import Run
from bench._cli.options import add_presentation, add_selection, selection_from
from bench._cli.report import present, template_from
from bench._cli.status import exit_status
from bench._cluster import manifest
from bench._cluster.prepare import prepare_job
from bench._errors import UsageError
from bench._report import terminal
from bench._report.document import missing_gpu
from bench._report.ledger import Ledger
from bench._report.progress import ProgressBar
from bench._results import store
from bench._results.model import Cache
from bench._run.lifecycle import Request, prepare
from bench._text import shell_word
from bench._workloads.task import Task

SUMMARY = "check, measure and report"
EXAMPLE = "run --devices all --input alignment.maf --label laptop"


def add_options(parser: ArgumentParser, for_one_function: bool = False) -> None:
    usual = "none, and no report" if for_one_function else "a new folder under reports/local"
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"default: {usual}")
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
    add_selection(parser, ("workloads", "set", "input") if for_one_function else ())
    add_presentation(parser)
    parser.set_defaults(cluster=None)
    if for_one_function:
        return
    parser.add_argument(
        "--cluster",
        type=_address,
        metavar="ADDRESS",
        help="measure every machine of the Dask cluster with this scheduler, as in tcp://HOST:8786",
    )


def execute(options: Namespace) -> int:
    return _run_on_cluster(options) if options.cluster else measure_and_present(options)


def measure_and_present(options: Namespace, own: tuple[Task, ...] = ()) -> int:
    if options.out and manifest.is_in(options.out):
        raise UsageError(
            f"{options.out} holds a cluster's run; choose another --out, "
            "or complete it with --resume and --cluster"
        )
    template = template_from(options)
    prepared = prepare(request_from(options, own))
    _require_free(prepared.folder, options)
    resolve_prices([Run(prepared.results)], options.price)  # A mistake must not wait for the end.

    with prepared.open() as recorder:
        folder, results = recorder.folder, recorder.results
        no_gpu = missing_gpu(results.devices, [each.info for each in prepared.plan.devices])
        if no_gpu:
            terminal.say(no_gpu, "yellow")
        if options.resume:
            done = f"{results.cases_done} of its {results.planned_cases} cases"
            terminal.warn(f"Resuming the run in {folder}, which has {done}.")
        for note in (*results.notes, *prepared.warnings):
            terminal.warn(note)
        try:
            with ProgressBar() as progress:
                run = Run(recorder.measure(progress))
            for note in run.results.notes[len(results.notes) :]:
                terminal.warn(note)
            terminal.say()
            present([run], _ledger(folder, options), options, template, already_said=no_gpu)
        except (KeyboardInterrupt, UsageError, MemoryError):
            terminal.warn(
                f"What was measured is in {folder / store.FILE_NAME}; `report` can read it, "
                f"and {_resuming(folder, options)}"
            )
            raise
    if results.like_sizes:
        terminal.say(f"Send back this one file: {folder / store.FILE_NAME}")
    return exit_status(run.measurements, prepared.plan.asked)


def _run_on_cluster(options: Namespace) -> int:
    if find_spec("distributed") is None:
        raise UsageError(
            '--cluster needs Dask; add the extra (in a clone: pip install ".[cluster]")'
        )
    from bench._cluster.campaign import open_campaign

    template = template_from(options)
    prepared = prepare_job(request_from(options))
    _require_free(prepared.folder, options)
    with open_campaign(prepared, options.cluster) as campaign:
        folder = campaign.folder
        cure = _resuming(folder, options)
        for line in campaign.introduction():
            terminal.warn(line)
        try:
            with ProgressBar() as progress:
                for notice in campaign.measure(
                    progress, lambda known: resolve_prices(merge(known), options.price)
                ):
                    terminal.warn(notice)
        except (KeyboardInterrupt, UsageError, MemoryError):
            terminal.warn(f"What was measured is in {folder}, and {cure}")
            raise
        runs, faults = merge(campaign.results), campaign.faults()
        if not runs:
            campaign.discard()
            raise UsageError(f"no machine was measured. {' '.join(faults)}")
        try:
            terminal.say()
            present(runs, _ledger(folder, options), options, template)
        finally:
            for line in faults:
                terminal.warn(line)
            if any(member.fault for member in campaign.members):
                terminal.warn(f"Once that is mended, {cure}")
    return 1 if faults else exit_status([each for run in runs for each in run.measurements])


def _address(text: str) -> str:
    if not text.strip():  # As from a variable that is not set. It must not mean this machine.
        raise ArgumentTypeError("the address is empty")
    return text.strip()


def _ledger(folder: Path, options: Namespace) -> Ledger:
    return Ledger(folder, [options.input, options.like, options.template])


def _require_free(folder: Path | None, options: Namespace) -> None:
    if folder:
        _ledger(folder, options).require_free(options.trace)


def _resuming(folder: Path, options: Namespace) -> str:
    """Say which command resumes the run. It repeats the paths, since results hold none."""
    if "function" in options:
        return "the same command with --resume does the rest."
    given = {"cluster": options.cluster, "workloads": ",".join(options.workloads)}
    given |= {"input": options.input, "out": folder}
    words = [word for name, value in given.items() if value for word in (f"--{name}", str(value))]
    return f"`{' '.join(map(shell_word, ['run', '--resume', *words]))}` does the rest."


def request_from(options: Namespace, own: tuple[Task, ...] = ()) -> Request:
    return Request(
        selection=replace(selection_from(options), quick=options.quick, full=options.full),
        cache=options.cache,
        input=options.input,
        out=options.out,
        label=options.label,
        like=options.like,
        resume=options.resume,
        own=own,
    )
