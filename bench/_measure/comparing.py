"""Is one array another: exactly for integers, and within rounding for floating point?"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import sqrt
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench._errors import WrongOutputError
from bench._machine import usable_cores
from bench._results.model import Accuracy
from bench._units import MIB

T = TypeVar("T")
Scale = int | NDArray[np.float64] | tuple[float, float]
"""The terms of each sum; what `Task.error_scales` gives; or a relative and an absolute error."""

# A sum of n terms in any order strays by about √n roundings. This many times that is allowed.
ROUNDINGS = 8
_PIECE, _REAL_PIECE = 4 * MIB, 1 << 16
_MOST_THREADS = 8
_ELEMENTS_FOR_MEDIAN = 1 << 16


def poison(expected: NDArray[Any], actual: NDArray[Any]) -> None:
    """Any integer could be a right answer somewhere; the inverse of the right answer cannot."""
    if actual.dtype.kind in "fc":
        in_pieces(lambda piece: piece.fill(np.nan), actual)
    elif actual.shape == expected.shape and expected.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            expected = expected.astype(actual.dtype, copy=False)
        in_pieces(np.invert, expected.view(np.uint8), actual.view(np.uint8))
    elif actual.shape == expected.shape and actual.dtype == expected.dtype:
        in_pieces(np.invert, expected.view(np.uint8), actual.view(np.uint8))


def compare(
    name: str,
    expected: NDArray[Any],
    actual: NDArray[Any],
    where: str,
    offset: int = 0,
    scale: Scale = 1,
) -> Accuracy | None:
    if expected.shape != actual.shape:
        raise WrongOutputError(f"{name} has {len(actual)} elements, not {len(expected)} ({where})")
    is_real = actual.dtype.kind == "f"
    pieces = _judge_reals(expected, actual, scale) if is_real else _judge(expected, actual)
    if wrong := sum(piece.wrong for piece in pieces):
        number, piece = next(pair for pair in enumerate(pieces) if pair[1].wrong)
        first = number * (_REAL_PIECE if is_real else _PIECE) + piece.first_wrong
        if is_real:
            unwritten = " (or never written)" if np.isnan(actual[first]) else ""
            wanted = f"{expected[first]!s} within {piece.allowed:.2g}"
        else:
            unwritten = " (never written)" if actual[first] == ~expected[first] else ""
            wanted = str(expected[first])
        is_close = (
            is_real
            and isinstance(scale, tuple)
            and np.isclose(actual[first], expected[first], 0.01, 0)
        )
        cure = "; if that is only rounding, give tolerance=(relative, absolute)" if is_close else ""
        raise WrongOutputError(
            f"{name}[{offset + first}] is {actual[first]!s}{unwritten}, expected {wanted}; "
            f"{wrong:,} of {len(expected):,} elements wrong ({where}){cure}"
        )
    if not (is_real and len(actual)):
        return None
    squared_error, squares = sum(p.squared_error for p in pieces), sum(p.squares for p in pieces)
    return Accuracy(
        rmse=sqrt(squared_error / len(actual)),
        nrmse=sqrt(squared_error / squares) if squares else 0.0,
        max_error=max(piece.max_error for piece in pieces),
        share_of_tolerance=max(piece.share_of_tolerance for piece in pieces),
    )


@dataclass(frozen=True)
class _Piece:
    wrong: int = 0
    first_wrong: int = 0
    allowed: float = 0.0
    """At the first wrong element."""
    squared_error: float = 0.0
    squares: float = 0.0
    max_error: float = 0.0
    share_of_tolerance: float = 0.0


def _judge(expected: NDArray[Any], actual: NDArray[Any]) -> list[_Piece]:
    def judge(right: NDArray[Any], found: NDArray[Any]) -> _Piece:
        differs = right != found
        wrong = int(np.count_nonzero(differs))
        return _Piece(wrong, int(differs.argmax()) if wrong else 0)

    return in_pieces(judge, expected, actual)


def _judge_reals(expected: NDArray[Any], actual: NDArray[Any], scale: Scale) -> list[_Piece]:
    limits = np.finfo(actual.dtype)
    rounding = ROUNDINGS * float(limits.eps)
    # Terms of both signs cancel, so a small sum has the error of a typical one.
    typical = _typical_size(expected)

    def judge(right: NDArray[Any], found: NDArray[Any], own: NDArray[Any] | None = None) -> _Piece:
        with np.errstate(all="ignore"):
            if isinstance(scale, tuple):  # Infinities and NaNs match their like.
                alike = ~np.isfinite(right) & ((right == found) | np.isnan(right) & np.isnan(found))
                right, found = (np.where(alike, 0, each.astype("f8")) for each in (right, found))
            error = np.abs(found - right)
            if isinstance(scale, tuple):
                allowed = scale[0] * np.abs(right) + scale[1]
            elif own is None:
                allowed = rounding * sqrt(scale) * np.maximum(np.abs(right), typical)
            else:
                allowed = rounding * own
            allowed += float(limits.tiny)  # A card may flush what is smaller to zero.
            shares = error / allowed
            if not (most := float(shares.max())) <= 1:  # NaN fails this too.
                failed = ~(shares <= 1)
                first = int(failed.argmax())
                return _Piece(int(failed.sum()), first, float(allowed[first]))
            return _Piece(0, 0, 0, _squares(error), _squares(right), float(error.max()), most)

    scales = (scale,) if isinstance(scale, np.ndarray) else ()
    return in_pieces(judge, expected, actual, *scales, length=_REAL_PIECE)


def _typical_size(expected: NDArray[Any]) -> float:
    """The median: a few huge elements must not excuse errors in all the others."""
    sizes = np.abs(expected[:: len(expected) // _ELEMENTS_FOR_MEDIAN | 1])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return 1.5 * float(np.median(sizes)) if len(sizes) else 0.0  # As a normal one's deviation.


def _squares(values: NDArray[Any]) -> float:
    """Not by a dot product, whose library would leave threads spinning into the timed runs."""
    return float(np.square(values).sum())


def in_pieces(function: Callable[..., T], *arrays: NDArray[Any], length: int = _PIECE) -> list[T]:
    """On several threads, or a gibibyte would take longer to check than to time."""
    starts = range(0, len(arrays[0]), length)
    pieces = ([array[start : start + length] for start in starts] for array in arrays)
    if len(starts) <= 1:
        return list(map(function, *pieces))
    with ThreadPoolExecutor(min(_MOST_THREADS, usable_cores())) as pool:
        return list(pool.map(function, *pieces))
