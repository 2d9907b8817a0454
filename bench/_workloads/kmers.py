"""The description of `kmers`."""

from collections.abc import Mapping

from bench._inputs.rows import generate_genome
from bench._units import KIB
from bench._workloads.geometry import Geometry, Macros, Variant, tunable
from bench._workloads.parameters import Parameter
from bench._workloads.problem import TILE_BYTES, Array, Problem
from bench._workloads.row_task import RowTask


class Kmers(RowTask):
    workload = "kmers"
    summary = "give the canonical k-mer at each position as a 64-bit code"
    parameters = (Parameter("k", "the bases in a k-mer", (21,), range(1, 33)),)
    generate = staticmethod(generate_genome)
    separator = b"N"
    edge_letters = b"ACGTacgt"

    @property
    def variants(self) -> Mapping[str, Variant]:
        return {
            "tuned": Variant(
                cpu=tunable(1, 16 * KIB, per_items=(4 * KIB, 8 * KIB, 32 * KIB, 64 * KIB)),
                gpu=tunable(256, 16, groups=(64, 128, 512)),
            ),
            "naive": Variant(cpu=Geometry(256, 1), gpu=Geometry(256, 1)),
        }

    @property
    def macros(self) -> Macros:
        return (("K", self.values["k"]),)

    def describe(self, size: int) -> Problem:
        k = self.values["k"]
        return Problem(
            size,
            (
                Array("row", "input", "uint8", size, per_tile=TILE_BYTES, overlap=k - 1),
                Array("codes", "output", "uint64", size, per_tile=TILE_BYTES),
            ),
            constants=(k,),
        )
