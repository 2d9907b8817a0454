"""The description of `neuron`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from bench._inputs.numbers import fill_uniform
from bench._workloads import reference
from bench._workloads.geometry import Geometry, Variant, tunable
from bench._workloads.parameters import DTYPE, Parameter
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.task import Example, Task

_FIELDS, _TILE_NEURONS = 4, 64
# As the reference writes a step, with each exponential and division counted as one.
_FLOPS_PER_STEP = 38
# From below the threshold, with enough current to fire. Near the unstable point in the middle of
# the cycle, a rounding error would grow without bound.
_VOLTAGE, _POTASSIUM, _DEPRESSION, _CURRENT = (-0.7, -0.55), (0, 0.1), (0.5, 1), (0.15, 0.5)
_EDGES = (
    *((0, 1), (1, 1), (3, 2), (15, 3), (16, 1), (17, 2), (63, 1), (64, 5), (65, 1), (127, 2)),
    *((129, 1), (255, 1), (257, 3), (1023, 1), (1024, 1), (1030, 2), (67, 300)),
)


class Neuron(Task):
    workload = "neuron"
    summary = "step many independent neurons, each with a depressing synapse"
    parameters = (DTYPE, Parameter("steps", "the time steps", (1, 30, 1000), range(1, 100_001)))
    reference_rate = 1.5e9

    @property
    def variants(self) -> Mapping[str, Variant]:
        """The unit of work is a neuron."""
        gpu = tunable(128, 1, groups=(64, 256, 512), per_items=(2, 4))
        return {
            "tuned": Variant(
                cpu=tunable(1, 64, per_items=(128, 256, 1024)),
                gpu=replace(gpu, flushes_subnormals=True),
            ),
            "naive": Variant(cpu=Geometry(16, 1), gpu=Geometry(128, 1)),
        }

    def describe(self, size: int) -> Problem:
        neurons = round(size / (_FIELDS * np.dtype(self.values["dtype"]).itemsize))
        return self._shaped(max(1, neurons), self.values["steps"])

    def _shaped(self, neurons: int, steps: int) -> Problem:
        dtype, length, per_tile = self.values["dtype"], _FIELDS * neurons, _FIELDS * _TILE_NEURONS
        before = Array("before", "input", dtype, length, per_tile)
        return Problem(
            before.nbytes,
            (
                before,
                Array("model", "input", dtype, len(_model()), shared=True),
                # An error shifts every later spike, so it grows with the steps, not their root.
                Array("after", "output", dtype, length, per_tile, terms=(steps + 1) ** 2),
            ),
            tile_units=_TILE_NEURONS,
            scalars=(steps,),
            flops=_FLOPS_PER_STEP * neurons * steps,
        )

    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        rng = np.random.default_rng(seed)
        for field, limits in enumerate((_VOLTAGE, _POTASSIUM, _DEPRESSION, _CURRENT)):
            fill_uniform(arrays["before"][field::_FIELDS], rng, *limits)
        arrays["model"][:] = _model()

    def edges(self, seed: int) -> Iterator[Example]:
        return (self.example(self._shaped(*shape), seed) for shape in _EDGES)


def _model() -> list[float]:
    return list(reference.interpreted_module("neuron").MODEL.values())
