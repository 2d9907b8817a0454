"""The description of `revcomp`."""

from collections.abc import Mapping

from bench._units import KIB
from bench._workloads.geometry import Geometry, Variant, tunable
from bench._workloads.problem import TILE_BYTES, Array, Problem
from bench._workloads.row_task import RowTask


class Revcomp(RowTask):
    workload = "revcomp"
    summary = "reverse-complement a row"

    @property
    def variants(self) -> Mapping[str, Variant]:
        return {
            "tuned": Variant(
                cpu=tunable(1, 64 * KIB, per_items=(16 * KIB, 32 * KIB, 128 * KIB, 256 * KIB)),
                gpu=tunable(256, 32, groups=(64, 128, 512), per_items=(16, 64, 128)),
            ),
            "naive": Variant(cpu=Geometry(256, 1), gpu=Geometry(256, 1)),
        }

    def describe(self, size: int) -> Problem:
        # Tiles follow the output, so that stores are aligned whatever the length.
        return Problem(
            size,
            (
                Array("row", "input", "uint8", size, per_tile=TILE_BYTES, backwards=True),
                Array("out", "output", "uint8", size, per_tile=TILE_BYTES),
            ),
        )
