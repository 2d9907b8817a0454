"""Seeded numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PIECE = 1 << 20


def fill_uniform(target: NDArray[Any], rng: np.random.Generator, low: float, high: float) -> None:
    """Fill `target` with uniform numbers in pieces, so that no second such array is needed."""
    for start in range(0, len(target), _PIECE):
        piece = target[start : start + _PIECE]
        piece[:] = rng.uniform(low, high, len(piece))
