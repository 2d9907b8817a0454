"""The description of `neuron`."""

from functools import cache
from runpy import run_path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._inputs.numbers import fill_uniform
from bench._shipped import ROOT
from bench._workloads.description import (
    Array,
    Kernels,
    Launch,
    Parameter,
    Tiling,
    Workload,
)
from bench._workloads.shipped.common import DTYPE, WARP, alone, files_of, real_type

_FIELDS, _TILE_NEURONS = 4, 64
# As the reference writes a step, with each exponential and division counted as one.
_FLOPS_PER_STEP = 38
# From below the threshold, with enough current to fire. Near the unstable point in the middle of
# the cycle, a rounding error would grow without bound.
_VOLTAGE, _POTASSIUM, _DEPRESSION, _CURRENT = (-0.7, -0.55), (0, 0.1), (0.5, 1), (0.15, 0.5)
# Each field passes through about this much in a cycle, however small it is at the end.
_SWING = 0.5
_EDGES = (
    *((0, 1), (1, 1), (3, 2), (15, 3), (16, 1), (17, 2), (63, 1), (64, 5), (65, 1), (127, 2)),
    *((129, 1), (255, 1), (257, 3), (1023, 1), (1024, 1), (1030, 2), (67, 300)),
)


def _tiling(size: int, dtype: str, steps: int) -> Tiling:
    return _shaped(max(1, round(size / (_FIELDS * np.dtype(dtype).itemsize))), steps, dtype)


def _shaped(neurons: int, steps: int, dtype: str) -> Tiling:
    """The unit of work is a neuron."""
    length, per_tile = _FIELDS * neurons, _FIELDS * _TILE_NEURONS
    return Tiling(
        [
            Array("before", "input", dtype, length=length, per_tile=per_tile),
            Array("model", "input", dtype, length=len(_model())),
            Array(
                "after", "output", dtype, length=length, per_tile=per_tile, error_scale=_error_scale
            ),
        ],
        _generate,
        size=length * np.dtype(dtype).itemsize,
        units_per_tile=_TILE_NEURONS,
        numbers=[steps],
        flops=_FLOPS_PER_STEP * neurons * steps,
    )


def _generate(rng: np.random.Generator, before: NDArray[Any], model: NDArray[Any]) -> None:
    for field, limits in enumerate((_VOLTAGE, _POTASSIUM, _DEPRESSION, _CURRENT)):
        fill_uniform(before[field::_FIELDS], rng, *limits)
    model[:] = _model()


def _error_scale(before: Any, model: Any, after: NDArray[Any], steps: int) -> NDArray[Any]:
    """An error shifts every later spike, so it grows with the steps, and not with their root."""
    return np.asarray((steps + 1) * np.maximum(np.abs(after), _SWING))


@cache
def _model() -> list[float]:
    return list(run_path(str(ROOT / str(workload.reference)))["MODEL"].values())


workload = Workload(
    name="neuron",
    summary="step many independent neurons, each with a depressing synapse",
    parameters={
        "dtype": DTYPE,
        "steps": Parameter([1, 30, 1000], range(1, 100_001), "the time steps"),
    },
    **files_of("neuron"),
    options=real_type,
    kernels={
        "tuned": Kernels(
            function="neuron_tuned",
            on_cpu=alone(1, 64, 128, 256, 1024),
            on_gpu=Launch(
                group_size=(128, 64, 256, 512),
                per_item=(1, 2, 4),
                least_group=WARP,
                flush_subnormals=True,
            ),
        ),
        "naive": Kernels(function="neuron_naive", on_cpu=alone(16, 1), on_gpu=alone(128, 1)),
    },
    arrays=_tiling,
    edges=lambda dtype, steps: (_shaped(*shape, dtype) for shape in _EDGES),
    reference_rate=1.5e9,
)
