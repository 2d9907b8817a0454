"""The description of `chisq`."""

from collections.abc import Iterator, Mapping

import numpy as np

from bench._inputs.numbers import fill_uniform
from bench._workloads.geometry import Geometry, Macros, Variant, tunable
from bench._workloads.parameters import DTYPE, Parameter
from bench._workloads.problem import Array, Arrays, Problem, bytes_of_input
from bench._workloads.task import Example, Task

_SEGMENT = 1024
# Subtract, divide, multiply and add.
_FLOPS_PER_POINT = 4
# The tuned kernels take up to so many models at once, so a tile must not part them.
_LEAST_TILE_MODELS = 4
_TILE_POINTS = 4096
_EDGES = (
    *((0, 1), (1, 1), (3, 2), (5, 3), (9, 4), (7, 15), (33, 16), (6, 17), (64, 63), (65, 64)),
    *((257, 68), (2, 1023), (5, 1024), (4, 1025), (9, 2052), (3, 9001), (1100, 64), (67, 1028)),
)


class Chisq(Task):
    workload = "chisq"
    summary = "sum the squared residuals of many models over shared data"
    parameters = (
        DTYPE,
        Parameter("points", "the points of each model", (64, 1 << 20), range(1, 1 << 28)),
    )
    reference_rate = 4e9

    @property
    def variants(self) -> Mapping[str, Variant]:
        """The unit of work is one lane's part of one model's segment."""
        return {
            "tuned": Variant(
                cpu=tunable(1, 2048, per_items=(512, 1024, 4096, 8192)),
                gpu=tunable(128, 4, groups=(64, 256, 512), per_items=(1, 2)),
            ),
            "naive": Variant(cpu=Geometry(64, self._lanes), gpu=Geometry(128, self._lanes)),
        }

    @property
    def _lanes(self) -> int:
        """The work-items of a GPU that share a segment: each wants eight points or more."""
        points: int = self.values["points"]
        return min(32, 1 << max(0, points.bit_length() - 4))

    @property
    def macros(self) -> Macros:
        return (*super().macros, ("LANES", self._lanes))

    def describe(self, size: int) -> Problem:
        points = self.values["points"]
        rows = round(size / (points * np.dtype(self.values["dtype"]).itemsize))
        return self._shaped(max(1, rows - 2), points)

    def _shaped(self, models: int, points: int) -> Problem:
        dtype, segments = self.values["dtype"], -(-points // _SEGMENT)
        in_tile = _LEAST_TILE_MODELS * max(1, _TILE_POINTS // points // _LEAST_TILE_MODELS)
        sums, terms = models * segments, min(points, _SEGMENT)
        arrays = (
            Array("models", "input", dtype, models * points, per_tile=in_tile * points),
            Array("observed", "input", dtype, points, shared=True),
            Array("sigma", "input", dtype, points, shared=True),
            Array("sums", "output", dtype, sums, per_tile=in_tile * segments, terms=terms),
        )
        # A single segment's sum is the answer already.
        totals = Array("totals", "output", dtype, models * (segments > 1), terms=points)
        return Problem(
            bytes_of_input(arrays),
            (*arrays, totals),
            tile_units=in_tile * segments * self._lanes,
            flops=_FLOPS_PER_POINT * models * points,
        )

    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        rng = np.random.default_rng(seed)
        fill_uniform(arrays["models"], rng, 0, 4)
        fill_uniform(arrays["observed"], rng, 1, 3)
        fill_uniform(arrays["sigma"], rng, 0.5, 1.5)

    def edges(self, seed: int) -> Iterator[Example]:
        return (self.example(self._shaped(*shape), seed) for shape in _EDGES)
