"""How far a right answer may lie from the reference's, where nobody has said how it is computed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROUNDINGS, _TIMES_ITS_OWN_ERROR = 8, 4
_SINGLE = float(np.finfo(np.float32).eps)
# Where few elements move by over so many times √eps, they have crossed a threshold.
_JUMP, _FEW = 3, 0.01
# Further than this, the reference took the changed arrays for something else, as C would.
_LARGEST_OWN_ERROR = 0.05
# It changes how most sums round, and its square is below the last digit of a double.
_NUDGE = 2.0**-27
_SAMPLED = 1 << 18


def tolerance_for(
    answer: NDArray[Any], moved: NDArray[Any] | None, inputs: Sequence[NDArray[Any]]
) -> tuple[float, float]:
    """Give the relative and the absolute error that are allowed in a floating-point element.

    `moved` is the same answer with other rounding errors.
    """
    if not (_real_types(answer.dtype) and answer.size):
        return 0.0, 0.0
    own = max(map(np.finfo, _real_types(answer.dtype)), key=lambda limits: limits.eps)
    given = [float(np.finfo(kind).eps) for array in inputs for kind in _real_types(array.dtype)]
    # Halves are only stored as such. Nobody adds many of them up in less than single precision.
    summed = min(_SINGLE, max([float(own.eps), *given]))
    # A tree of sums, with atomics at its root, strays by about the fourth root of its terms.
    terms = max([answer.size, *(array.size for array in inputs)]) / answer.size
    relative = _ROUNDINGS * max(float(own.eps), summed * terms**0.25)
    sample = _sample(answer).astype(np.result_type(_sample(answer), np.float64))
    sizes = np.abs(sample[np.isfinite(sample) & (sample != 0)])
    # Terms of both signs cancel, so a small element has the error of a typical one.
    typical = float(np.median(sizes)) if len(sizes) else 0.0
    if moved is not None and moved.shape == answer.shape:
        with np.errstate(all="ignore"):
            errors = np.abs(sample - _sample(moved)) / (np.abs(sample) + typical)
        relative = max(relative, _TIMES_ITS_OWN_ERROR * _own_error(errors, summed))
    return relative, relative * typical + float(own.tiny)


def nudged(array: NDArray[Any], sign: int = 1) -> NDArray[Any]:
    """Move each floating-point element a little. Whole numbers may be counts, and so stay."""
    if array.dtype.kind not in "fc" or np.array_equal(sample := _sample(array), sample.round()):
        return array
    factors = 1 + sign * _NUDGE * np.random.default_rng(0).uniform(-1, 1, _SAMPLED + 1)
    moved: NDArray[Any] = array * np.resize(factors, array.shape)
    return moved


def _own_error(errors: NDArray[Any], eps: float) -> float:
    errors = errors[np.isfinite(errors)]
    jumps = errors > _JUMP * eps**0.5
    if jumps.sum() <= _FEW * len(errors):
        errors = errors[~jumps]
    elif eps < _SINGLE:  # A nudge cannot tell such cancellation from a jump.
        return 0.0
    largest = float(errors.max(initial=0))
    return largest if largest <= _LARGEST_OWN_ERROR else 0.0


def _real_types(dtype: np.dtype[Any]) -> list[np.dtype[Any]]:
    if dtype.names:
        return [kind for name in dtype.names for kind in _real_types(dtype[name].base)]
    return [dtype] if dtype.kind in "fc" else []


def _sample(array: NDArray[Any]) -> NDArray[Any]:
    """Give evenly spaced elements, and of a struct all of its floating-point fields."""
    elements = np.ravel(array)[:: array.size // _SAMPLED | 1]
    if not elements.dtype.names:
        return elements
    fields = (elements[name] for name in elements.dtype.names)
    return np.concatenate([_sample(field) for field in fields if _real_types(field.dtype)])
