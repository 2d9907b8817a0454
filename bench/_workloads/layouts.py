"""How an argument lies in memory. A function may take many times as long in another layout."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

Steps = tuple[int, ...]
"""Strides in elements. An array in C order has none."""

# Wider gaps would cost memory, and little more time.
_WIDEST_GAP = 16


def steps_of(array: NDArray[Any]) -> Steps:
    """Keep its axes' order, directions and gaps. Elements that shared a place get their own."""
    if array.flags.c_contiguous or 0 in array.strides:
        return ()
    steps, ours, theirs = [0] * array.ndim, 1, array.itemsize
    for axis in sorted(range(array.ndim), key=lambda axis: abs(array.strides[axis])):
        stride, length = array.strides[axis], array.shape[axis]
        steps[axis] = ours
        if length > 1:
            step = ceil(ours * min(max(1, abs(stride) / theirs), _WIDEST_GAP))
            steps[axis] = step if stride > 0 else -step
            ours, theirs = step * length, abs(stride) * length
    return tuple(steps)


def empty(shape: tuple[int, ...], dtype: Any, steps: Steps) -> NDArray[Any]:
    """Its `base` is all of the memory that it lies in."""
    reaches = [step * (length - 1) for step, length in zip(steps, shape, strict=True)]
    memory = np.empty(1 + sum(map(abs, reaches)), dtype)
    first = -sum(reach for reach in reaches if reach < 0)
    strides = [step * memory.itemsize for step in steps]
    return np.ndarray(shape, dtype, memory, first * memory.itemsize, strides)


def copy(array: NDArray[Any], steps: Steps) -> NDArray[Any]:
    if not steps:
        return np.array(array, order="C")
    laid_out = empty(array.shape, array.dtype, steps)
    laid_out[...] = array
    return laid_out
