"""The description of `kmers`."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from bench._inputs.records import Records, Row
from bench._inputs.rows import generate_genome, repeat_into
from bench._units import KIB
from bench._workloads.problem import TILE_BYTES, Array, Arrays, Problem
from bench._workloads.workload import Geometry, Parameter, Variant, Workload

_NO_KMER = 2**64 - 1
_PIECE = 1 << 16


def _describe(size: int, k: int) -> Problem:
    return Problem(
        size,
        (
            Array("row", "input", "uint8", size, per_tile=TILE_BYTES, overlap=k - 1),
            Array("codes", "output", "uint64", size, per_tile=TILE_BYTES),
        ),
        scalars=(k,),
    )


def _make_inputs(arrays: Arrays, pattern: Row, seed: int) -> None:
    repeat_into(arrays["row"], pattern)


def _answer(records: Records, arrays: Arrays, options: Namespace) -> Iterator[str]:
    for record in records:
        # The last windows reach into the next record.
        codes = arrays["codes"][record.start : max(record.start, record.stop - options.k + 1)]
        name = record.name
        for start in range(0, len(codes), _PIECE):
            found = start + np.flatnonzero(codes[start : start + _PIECE] != _NO_KMER)
            pairs = zip((found + 1).tolist(), codes[found].tolist(), strict=True)
            yield "".join(f"{name}\t{position}\t{code}\n" for position, code in pairs)


KMERS = Workload(
    name="kmers",
    summary="give the canonical k-mer at each position as a 64-bit code",
    variants={
        "tuned": Variant(cpu=Geometry(1, 16 * KIB), gpu=Geometry(256, 16)),
        "naive": Variant(cpu=Geometry(256, 1), gpu=Geometry(256, 1)),
    },
    describe=_describe,
    make_inputs=_make_inputs,
    answer=_answer,
    parameters=(Parameter("k", "the bases in a k-mer", default=21, allowed=range(1, 33)),),
    generate=generate_genome,
    separator=b"N",
    edge_letters=b"ACGTacgt",
)
