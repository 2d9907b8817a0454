"""``python -m bench ask``"""

from argparse import ArgumentParser, Namespace
from ast import literal_eval
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bench._analysis.run import Run
from bench._cli import run
from bench._cli.status import exit_status
from bench._errors import UsageError
from bench._inputs.arrays import read_array
from bench._report import terminal
from bench._report.document import compose
from bench._report.progress import ProgressBar
from bench._report.untimed import reasons_and_notes
from bench._run.lifecycle import prepare
from bench._workloads.loading import task_in_file

SUMMARY = "say whether compiling, more cores or a GPU would pay for your function"
EXAMPLE = "ask mycode.py:smooth image.npy 1.5"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "function", metavar="FILE.py:FUNCTION", help="the file's `peers`, if it has any, join in"
    )
    parser.add_argument(
        "arguments",
        nargs="*",
        metavar="ARG",
        help="a .npy file or a number; put -- before one like -1e-3 "
        "(default: what the file's make(rng, n) returns)",
    )
    run.add_options(parser, for_one_function=True)


def execute(options: Namespace) -> int:
    """Only with --out are the results kept, and a report written."""
    file, _, name = options.function.rpartition(":")
    if not (file and all(map(str.isidentifier, name.split(".")))):
        raise UsageError(f"{options.function!r} is not FILE.py:FUNCTION, as in mycode.py:smooth")
    task = task_in_file(Path(file), name, tuple(map(_argument, options.arguments)))
    options.workloads = [task.workload]
    if options.out or options.resume:
        return run.measure_and_present(options, (task,))
    for flag in (flag for flag in ("template", "trace", "price") if getattr(options, flag)):
        raise UsageError(f"--{flag} is for the report, which is written only with --out")
    with TemporaryDirectory(prefix="hetero-bench-") as folder:
        options.out = Path(folder)
        prepared = prepare(run.request_from(options, (task,)))
        for warning in prepared.warnings:
            terminal.warn(warning)
        with prepared.open() as recorder, ProgressBar() as progress:
            measured = Run(recorder.measure(progress))
    report = compose([measured], {}, options.what_if)
    terminal.show_verdicts(report.verdicts)
    terminal.show_tables(report, report.lead, options.verbose)
    for line in reasons_and_notes(measured):
        terminal.warn(line)
    return exit_status(measured.measurements, prepared.plan.asked)


def _argument(word: str) -> object:
    with suppress(ValueError, SyntaxError, RecursionError):
        if isinstance(number := literal_eval(word), int | float | complex):
            return number
    if not word.lower().endswith(".npy"):
        raise UsageError(f"{word!r} is neither a number nor a .npy file; for others, write a make")
    return read_array(Path(word))
