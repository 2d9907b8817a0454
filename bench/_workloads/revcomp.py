"""The description of `revcomp`."""

from argparse import Namespace
from collections.abc import Iterator

from bench._inputs.records import Records, Row
from bench._inputs.rows import repeat_into
from bench._units import KIB
from bench._workloads.problem import TILE_BYTES, Array, Arrays, Problem
from bench._workloads.workload import Geometry, Variant, Workload

_LINE = 60
_PIECE = _LINE * 4096


def _describe(size: int) -> Problem:
    # Tiles follow the output, so that stores are aligned whatever the length.
    return Problem(
        size,
        (
            Array("row", "input", "uint8", size, per_tile=TILE_BYTES, backwards=True),
            Array("out", "output", "uint8", size, per_tile=TILE_BYTES),
        ),
    )


def _make_inputs(arrays: Arrays, pattern: Row, seed: int) -> None:
    repeat_into(arrays["row"], pattern)


def _answer(records: Records, arrays: Arrays, options: Namespace) -> Iterator[str]:
    out = arrays["out"]
    for record in records:
        yield f">{record.title}\n"
        sequence = out[len(out) - record.stop : len(out) - record.start]
        for start in range(0, len(sequence), _PIECE):
            text = sequence[start : start + _PIECE].tobytes().decode()
            yield "".join(f"{text[i : i + _LINE]}\n" for i in range(0, len(text), _LINE))


REVCOMP = Workload(
    name="revcomp",
    summary="reverse-complement a row",
    variants={
        "tuned": Variant(cpu=Geometry(1, 64 * KIB), gpu=Geometry(256, 32)),
        "naive": Variant(cpu=Geometry(256, 1), gpu=Geometry(256, 1)),
    },
    describe=_describe,
    make_inputs=_make_inputs,
    answer=_answer,
)
