"""The description of `gapmap`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator

import numpy as np

from bench._errors import UsageError
from bench._inputs.records import Record, Records, Row
from bench._inputs.rows import repeat_into
from bench._units import KIB, MIB, plural
from bench._workloads import reference
from bench._workloads.problem import TILE_BYTES, Array, Arrays, Problem, count_tiles
from bench._workloads.workload import Geometry, Variant, Workload


def _describe(size: int) -> Problem:
    blocks, queries = count_tiles(size), max(1, size // MIB)
    return Problem(
        size,
        (
            Array("row", "input", "uint8", size, per_tile=TILE_BYTES),
            Array("counts", "output", "uint32", blocks, per_tile=1),
            Array("positions", "input", "int64", queries),
            Array("index", "output", "int64", blocks + 1),
            Array("columns", "output", "int64", queries),
        ),
    )


def _make_inputs(arrays: Arrays, pattern: Row, seed: int) -> None:
    row, positions = arrays["row"], arrays["positions"]
    repeat_into(row, pattern)
    repeats, rest = divmod(len(row), max(1, len(pattern)))
    residues = repeats * _count_residues(pattern[: len(row)]) + _count_residues(pattern[:rest])
    rng = np.random.default_rng(seed)
    positions[:] = rng.integers(1, max(1, residues), len(positions), endpoint=True)


def _count_residues(row: Row) -> int:
    pieces = (row[start : start + MIB] for start in range(0, len(row), MIB))
    return sum(int(np.count_nonzero((part != ord("-")) & (part != ord(".")))) for part in pieces)


def _add_options(parser: ArgumentParser) -> None:
    query = parser.add_mutually_exclusive_group(required=True)
    query.add_argument(
        "--positions", type=_numbers, metavar="N,...", help="print the column of these residues"
    )
    query.add_argument(
        "--columns", type=_numbers, metavar="N,...", help="print the residue in these columns"
    )


def _numbers(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise ArgumentTypeError(f"{text!r} is not a list of whole numbers counted from 1")
    return [int(part) for part in parts]


def _answer(records: Records, arrays: Arrays, options: Namespace) -> Iterator[str]:
    """One index serves all records: each is offset by the residues and columns before it."""
    gapmap = reference.compiled("gapmap").module
    row, index = arrays["row"], arrays["index"]
    before = {bound: gapmap.residues_in(row, index, bound) for bound in records.bounds}

    # Every record is vetted first, so that an error never follows half an answer.
    for record in records:
        if options.positions:
            residues = before[record.stop] - before[record.start]
            _require(record, "residue", max(options.positions), residues)
        else:
            _require(record, "column", max(options.columns), record.stop - record.start)

    for record in records:
        for position in options.positions or ():
            column = gapmap.column_of(row, index, before[record.start] + position)
            yield f"{record.name}\t{position}\t{column - record.start}\n"
        for column in options.columns or ():
            found = gapmap.position_of(row, index, record.start + column)
            yield f"{record.name}\t{column}\t{found - before[record.start] if found else '-'}\n"


def _require(record: Record, unit: str, wanted: int, present: int) -> None:
    if wanted > present:
        raise UsageError(
            f"record {record.name!r} has {plural(present, unit)}, so there is no {unit} {wanted}"
        )


GAPMAP = Workload(
    name="gapmap",
    summary="map positions through a gapped alignment row",
    variants={
        "tuned": Variant(cpu=Geometry(1, 64 * KIB), gpu=Geometry(256, TILE_BYTES // 32)),
        "naive": Variant(cpu=Geometry(16, TILE_BYTES), gpu=Geometry(128, TILE_BYTES)),
    },
    describe=_describe,
    make_inputs=_make_inputs,
    answer=_answer,
    add_options=_add_options,
)
