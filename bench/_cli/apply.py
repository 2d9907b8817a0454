"""``python -m bench apply``"""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from bench import _machine
from bench._backends.device import AnyDevice
from bench._cli.answers import ANSWERS, BATCH_UNIT, Batches
from bench._cli.streams import output_fault
from bench._errors import UsageError
from bench._inputs.faults import shown
from bench._inputs.files import command_for, name_of, naming_faults, read_records
from bench._inputs.records import Records
from bench._run.applying import find_device, needs_worker, transform
from bench._units import GIB, MIB
from bench._workloads.loading import shipped_task
from bench._workloads.parameters import parameters_of, parse_value
from bench._workloads.registry import WORKLOADS
from bench._workloads.task import Task

SUMMARY = "print a workload's own answer for each record of a file"
EXAMPLE = "apply gapmap alignment.fa --positions 1,2,3"

_NOT_ALIGNED = (
    "the rows are not aligned as they stand: they are equally long only without their lower case, "
    "which in A3M and A2M marks insertions; HMMER's Easel prints them aligned: "
    "esl-reformat --informat a2m afa FILE"
)
_HOST_BATCH_BYTES = 16 * MIB
# The arrays that are shared with a worker, the worker's own, and a CPU's or APU's buffers.
_COPIES_FOR_A_DRIVER, _WORKER_BYTES = 3, GIB // 2


def add_options(parser: ArgumentParser) -> None:
    workloads = parser.add_subparsers(dest="workload", metavar="WORKLOAD", required=True)
    for name, answer in ANSWERS.items():
        workload = WORKLOADS[name]
        own = workloads.add_parser(name, help=workload.summary)
        own.add_argument(
            "file",
            type=Path,
            metavar="FILE",
            help="sequences, plain or compressed; - is standard input",
        )
        own.add_argument("--device", default="serial", metavar="ID", help="default: serial")
        own.add_argument("--record", metavar="NAME", help="only the records of this name")
        for key, each in parameters_of(workload).items():
            own.add_argument(
                "-" * min(2, len(key)) + key,
                type=partial(parse_value, key, each),
                default=each.usual[0],
                help=f"{each.summary} (default: {each.usual[0]})",
            )
        answer.add_options(own)


def execute(options: Namespace) -> int:
    workload, device = WORKLOADS[options.workload], find_device(options.device)
    answer, records = ANSWERS[options.workload], read_records(options.file)
    if answer.counts_columns and records.has_insertions():
        raise UsageError(f"{name_of(options.file)}: {command_for(options.file, _NOT_ALIGNED)}")
    records = _chosen_records(records, options.file, options.record)
    task = shipped_task(
        workload.name, **{key: getattr(options, key) for key in workload.parameters}
    )
    batches = Batches(lambda row: transform(task, row, device), _batch_size(task, device))
    for text in answer.pieces(records, batches, options):
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        if output_fault():
            break
    return 0


def _chosen_records(records: Records, path: Path, name: str | None) -> Records:
    if name is None:
        return records
    with naming_faults(path):
        chosen = records.named(name)
    if not chosen.titles:
        first = next(iter(records)).name
        raise UsageError(f"{name_of(path)} has no record named {name!r}; the first: {shown(first)}")
    return chosen


def _batch_size(task: Task, device: AnyDevice) -> int:
    """Give a batch's bytes: all that fits for a driver, whose worker starts anew for each."""
    bytes_per_unit = task.describe(BATCH_UNIT).nbytes
    spare = _machine.available_memory() * 3 // 4
    if needs_worker(device):
        units = (spare - _WORKER_BYTES) // (_COPIES_FOR_A_DRIVER * bytes_per_unit)
        return max(units, MIB // BATCH_UNIT) * BATCH_UNIT
    return max(1, min(spare // bytes_per_unit, _HOST_BATCH_BYTES // BATCH_UNIT)) * BATCH_UNIT
