"""``python -m bench apply``"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bench._errors import UsageError
from bench._inputs.files import read_records
from bench._run.applying import find_device, transform
from bench._workloads.registry import WORKLOADS

SUMMARY = "print a workload's own answer for each record of a file"
EXAMPLE = "apply gapmap alignment.fa --positions 1,2,3"


def add_options(parser: ArgumentParser) -> None:
    workloads = parser.add_subparsers(dest="workload", metavar="WORKLOAD", required=True)
    for workload in WORKLOADS.values():
        own = workloads.add_parser(workload.name, help=workload.summary)
        own.add_argument(
            "file", type=Path, metavar="FILE", help="FASTA or MAF, plain or compressed"
        )
        own.add_argument("--device", default="serial", metavar="ID", help="default: serial")
        own.add_argument("--record", metavar="NAME", help="only the records of this name")
        for each in workload.parameters:
            own.add_argument(
                "-" * min(2, len(each.name)) + each.name,
                type=each.parse,
                default=each.default,
                help=f"{each.summary} (default: {each.default})",
            )
        if workload.add_options:
            workload.add_options(own)


def execute(options: Namespace) -> int:
    workload, records = WORKLOADS[options.workload], read_records(options.file)
    if options.record is not None:
        first, records = next(iter(records)), records.named(options.record)
        if not records.titles:
            raise UsageError(
                f"{options.file} has no record named {options.record!r}; the first: {first.name!r}"
            )
    settings = (f"{each.name}={getattr(options, each.name)}" for each in workload.parameters)
    arrays = transform(
        " ".join([workload.name, *settings]), records.row, find_device(options.device)
    )
    for text in workload.answer(records, arrays, options):
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    return 0
