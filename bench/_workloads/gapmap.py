"""The description of `gapmap`."""

from collections.abc import Mapping

import numpy as np

from bench._inputs.records import GAPS, Row
from bench._units import KIB, MIB
from bench._workloads.geometry import Geometry, Variant, tunable
from bench._workloads.problem import TILE_BYTES, Array, Arrays, Problem, count_tiles
from bench._workloads.row_task import RowTask


class Gapmap(RowTask):
    workload = "gapmap"
    summary = "map positions through a gapped alignment row"

    @property
    def variants(self) -> Mapping[str, Variant]:
        return {
            "tuned": Variant(
                cpu=tunable(1, 64 * KIB, per_items=(16 * KIB, 32 * KIB, 128 * KIB, 256 * KIB)),
                gpu=tunable(256, TILE_BYTES // 32, groups=(64, 128, 512)),
            ),
            "naive": Variant(cpu=Geometry(16, TILE_BYTES), gpu=Geometry(128, TILE_BYTES)),
        }

    def describe(self, size: int) -> Problem:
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

    def fill_from(self, pattern: Row, arrays: Arrays, seed: int) -> None:
        super().fill_from(pattern, arrays, seed)
        row, positions = arrays["row"], arrays["positions"]
        repeats, rest = divmod(len(row), max(1, len(pattern)))
        residues = repeats * _count_residues(pattern[: len(row)]) + _count_residues(pattern[:rest])
        rng = np.random.default_rng(seed)
        positions[:] = rng.integers(1, max(1, residues), len(positions), endpoint=True)


def _count_residues(row: Row) -> int:
    pieces = (row[start : start + MIB] for start in range(0, len(row), MIB))
    return len(row) - sum(int(np.count_nonzero(part == gap)) for part in pieces for gap in GAPS)
