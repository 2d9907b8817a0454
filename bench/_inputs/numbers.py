"""Seeded numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PIECE = 1 << 20


def fill_uniform(target: NDArray[Any], rng: np.random.Generator, low: float, high: float) -> None:
    """In pieces, so that no second array of that size is needed."""
    for start in range(0, len(target), _PIECE):
        piece = target[start : start + _PIECE]
        piece[:] = rng.uniform(low, high, len(piece))
