"""The description of `chisq`."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._inputs.numbers import fill_uniform
from bench._workloads.description import (
    Array,
    Kernels,
    Launch,
    Parameter,
    Tiling,
    Workload,
)
from bench._workloads.launch_config import defines
from bench._workloads.shipped.common import DTYPE, WARP, alone, files_of, real_type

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


def _tiling(size: int, dtype: str, points: int) -> Tiling:
    rows = round(size / (points * np.dtype(dtype).itemsize))
    return _shaped(max(1, rows - 2), points, dtype, points)


def _shaped(models: int, points: int, dtype: str, compiled_for: int) -> Tiling:
    """The unit of work is one lane's part of one model's segment."""
    segments = -(-points // _SEGMENT)
    in_tile = _LEAST_TILE_MODELS * max(1, _TILE_POINTS // points // _LEAST_TILE_MODELS)
    sums = models * segments
    arrays = [
        Array("models", "input", dtype, length=models * points, per_tile=in_tile * points),
        Array("observed", "input", dtype, length=points),
        Array("sigma", "input", dtype, length=points),
        Array(
            "sums",
            "output",
            dtype,
            length=sums,
            per_tile=in_tile * segments,
            error_scale=_scale_of_sums,
        ),
        # A single segment's sum is the answer already.
        Array(
            "totals", "output", dtype, length=models * (segments > 1), error_scale=_scale_of_totals
        ),
    ]
    units = in_tile * segments * _lanes(compiled_for)
    return Tiling(arrays, _generate, units_per_tile=units, flops=_FLOPS_PER_POINT * models * points)


def _generate(
    rng: np.random.Generator, models: NDArray[Any], observed: NDArray[Any], sigma: NDArray[Any]
) -> None:
    fill_uniform(models, rng, 0, 4)
    fill_uniform(observed, rng, 1, 3)
    fill_uniform(sigma, rng, 0.5, 1.5)


def _scale_of_sums(*arrays: NDArray[Any]) -> NDArray[Any]:
    """No term is negative, so no partial sum is above the whole."""
    _, observed, _, sums, _ = arrays
    return np.asarray(sums * sqrt(min(len(observed), _SEGMENT)))


def _scale_of_totals(*arrays: NDArray[Any]) -> NDArray[Any]:
    _, observed, _, _, totals = arrays
    return np.asarray(totals * sqrt(len(observed)))


def _lanes(points: int) -> int:
    """Count the work-items of a GPU that share a segment. Each wants eight points or more."""
    return min(WARP, 1 << max(0, points.bit_length() - 4))


workload = Workload(
    name="chisq",
    summary="sum the squared residuals of many models over shared data",
    parameters={
        "dtype": DTYPE,
        "points": Parameter([64, 1 << 20], range(1, 1 << 28), "the points of each model"),
    },
    **files_of("chisq"),
    options=lambda dtype, points: real_type(dtype) + defines(LANES=_lanes(points)),
    kernels={
        "tuned": Kernels(
            function="chisq_tuned",
            on_cpu=alone(1, 2048, 512, 1024, 4096, 8192),
            on_gpu=Launch(group_size=(128, 64, 256, 512), per_item=(4, 1, 2), least_group=WARP),
        ),
        "naive": Kernels(
            function="chisq_naive",
            on_cpu=lambda dtype, points: alone(64, _lanes(points)),
            on_gpu=lambda dtype, points: alone(128, _lanes(points)),
        ),
    },
    arrays=_tiling,
    edges=lambda dtype, points: (_shaped(*shape, dtype, points) for shape in _EDGES),
    reference_rate=4e9,
)
