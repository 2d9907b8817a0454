"""Other arguments of the same shapes, made from given ones in ways that should keep them valid."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._workloads.problem import Arrays
from bench._workloads.rounding import is_fractional, real_parts

_ONE_ROW_IN, _SAMPLED = 16, 1 << 16


def variations(arrays: Arrays, fixed: Collection[str], seed: int) -> Iterator[tuple[str, Arrays]]:
    """Yield each after the words that say how it was made. The `fixed` arrays stay as they are."""
    free = {name: array for name, array in arrays.items() if name not in fixed and array.size}
    factor = round(np.random.default_rng(seed).uniform(0.96, 0.98), 5)
    scaled = {name: new for name, a in free.items() if (new := _scaled(a, factor)) is not None}
    loose = {name: scaled.get(name, a) for name, a in free.items() if _has_free_rows(a)}
    times = f" times {factor}" if scaled else ""
    if repeated := {name: _repeated(a, seed) for name, a in loose.items() if _has_repeats(a)}:
        changed = {name: _reversed(array) for name, array in (loose | repeated).items()}
        yield (
            f"your arguments{times}, reversed, with rows repeated",
            {**arrays, **scaled, **changed},
        )
    if loose:
        changed = {name: _reversed(array) for name, array in loose.items()}
        yield f"your arguments{times}, reversed", {**arrays, **scaled, **changed}
    if scaled:
        yield f"your arguments{times}", {**arrays, **scaled}


def _scaled(array: NDArray[Any], factor: float) -> NDArray[Any] | None:
    """This keeps signs, order, symmetry, and any limit that is further from zero."""
    if not any(is_fractional(part) for _, part in real_parts(array)):
        return None
    copy = array.copy()
    for _, part in real_parts(copy):
        part *= factor if is_fractional(part) else 1
    return copy


def _reversed(array: NDArray[Any]) -> NDArray[Any]:
    """A square matrix keeps its diagonal, its bands and its symmetry."""
    return array[::-1, ::-1] if _is_square(array) else array[::-1]


def _repeated(array: NDArray[Any], seed: int) -> NDArray[Any]:
    count = len(array) - 1
    rows = np.random.default_rng(seed).integers(count, size=count // _ONE_ROW_IN + 1)
    copy = array.copy()
    copy[rows + 1] = array[rows]
    return copy


def _has_free_rows(array: NDArray[Any]) -> bool:
    """Sorted keys, triangles, and indices into the array itself would stop being what they are."""
    if array.ndim == 0 or len(array) < 2:
        return False
    if _is_square(array) and array.dtype.kind != "V":
        return bool(np.triu(array, 1).any() and np.tril(array, -1).any())
    first = array[array.dtype.names[0]] if array.dtype.names else array
    keys = first.reshape(len(array), -1)[:, 0]
    if keys.dtype.kind not in "biuf":
        return True
    if np.all(keys[1:] >= keys[:-1]) or np.all(keys[1:] <= keys[:-1]):
        return False
    is_index = keys.dtype.kind in "iu" and keys.itemsize > 1 and keys.min() >= -1
    return not (is_index and len(keys) / 2 < keys.max() <= len(keys))


def _has_repeats(array: NDArray[Any]) -> bool:
    """Only whole numbers that have many ties already can take more of them."""
    if array.dtype.kind not in "biu" or (_is_square(array) and np.array_equal(array, array.T)):
        return False
    if array.ndim > 1:
        return array.itemsize == 1
    return 2 * len(np.unique(sample := array[:_SAMPLED])) < len(sample)


def _is_square(array: NDArray[Any]) -> bool:
    return array.ndim == 2 and array.shape[0] == array.shape[1]
