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
Allowed = NDArray[Any] | tuple[float, float]
"""The error that each element may have, or a relative and an absolute error for all."""

_PIECE, _REAL_PIECE = 4 * MIB, 1 << 16
_MOST_THREADS = 8
_SPOILED_ONE_IN = 97


def poison(expected: NDArray[Any], actual: NDArray[Any]) -> None:
    """Any integer could be a right answer somewhere; the inverse of the right answer cannot."""
    if actual.dtype.kind in "fc":
        if actual.shape == expected.shape and expected.dtype.kind in "fc":
            in_pieces(_poison_reals, expected, actual)
        else:
            actual.fill(np.nan)
    elif actual.shape == expected.shape and expected.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            expected = expected.astype(actual.dtype, copy=False)
        in_pieces(np.invert, expected.view(np.uint8), actual.view(np.uint8))
    elif actual.shape == expected.shape and actual.dtype == expected.dtype:
        in_pieces(np.invert, expected.view(np.uint8), actual.view(np.uint8))


def _poison_reals(expected: NDArray[Any], actual: NDArray[Any]) -> None:
    actual.fill(np.nan)
    actual[np.isnan(expected)] = 1


def spoil_a_few(expected: NDArray[Any], actual: NDArray[Any]) -> None:
    """Give an output the right answer, except for a few plausible numbers after the first."""
    poison(expected, actual)
    if actual.shape == expected.shape and np.can_cast(expected.dtype, actual.dtype, "same_kind"):
        few = slice(1, -1, _SPOILED_ONE_IN)
        with np.errstate(all="ignore"):
            spoiled = 3 * expected[few] + 1 if actual.dtype.kind in "fc" else actual[few].copy()
            actual[:] = expected
            actual[few] = spoiled


def compare(
    name: str,
    expected: NDArray[Any],
    actual: NDArray[Any],
    where: str,
    allowed: Allowed = (0.0, 0.0),
    offset: int = 0,
) -> Accuracy | None:
    if expected.shape != actual.shape:
        raise WrongOutputError(f"{name} has {len(actual)} elements, not {len(expected)} ({where})")
    is_real = actual.dtype.kind == "f"
    pieces = (
        _judge_reals(expected, actual, allowed) if is_real else _judge(expected, actual, allowed)
    )
    if wrong := sum(piece.wrong for piece in pieces):
        number, piece = next(pair for pair in enumerate(pieces) if pair[1].wrong)
        first = number * (_REAL_PIECE if is_real else _PIECE) + piece.first_wrong
        if is_real:
            unwritten = " (or never written)" if np.isnan(actual[first]) else ""
            wanted = f"{expected[first]!s} within {piece.allowed:.2g}"
        else:
            unwritten = " (never written)" if actual[first] == ~expected[first] else ""
            wanted = str(expected[first])
        raise WrongOutputError(
            f"{name}[{offset + first}] is {actual[first]!s}{unwritten}, expected {wanted}; "
            f"{wrong:,} of {len(expected):,} elements wrong ({where})",
            _cure_for_rounding(expected, actual, first),
        )
    if not (is_real and len(actual)):
        return None
    squared_error, squares = sum(p.squared_error for p in pieces), sum(p.squares for p in pieces)
    closest = max(pieces, key=lambda piece: piece.share_of_tolerance)
    return Accuracy(
        rmse=_storable(sqrt(squared_error / len(actual))),
        nrmse=_storable(sqrt(squared_error / squares)) if squares else 0.0,
        max_error=max(piece.max_error for piece in pieces),
        share_of_tolerance=closest.share_of_tolerance,
        allowed_error=_storable(closest.allowed),
    )


@dataclass(frozen=True)
class _Piece:
    wrong: int = 0
    first_wrong: int = 0
    allowed: float = 0.0
    """The error allowed at the first wrong element, or else at the one that came closest."""
    squared_error: float = 0.0
    squares: float = 0.0
    max_error: float = 0.0
    share_of_tolerance: float = 0.0


def _cure_for_rounding(expected: NDArray[Any], actual: NDArray[Any], first: int) -> str:
    right, error = float(expected[first]), abs(float(actual[first]) - float(expected[first]))
    if actual.dtype.kind != "f":
        return "if rounding may do that, give tolerance=(0, 1), or same" if error == 1 else ""
    sample = expected[:: len(expected) // _REAL_PIECE | 1]
    largest = float(np.abs(sample[np.isfinite(sample)]).max(initial=0))
    is_small = error <= 0.01 * abs(right) + 1e-4 * largest
    return "if that is only rounding, give tolerance=(relative, absolute)" if is_small else ""


def _judge(expected: NDArray[Any], actual: NDArray[Any], allowed: Allowed) -> list[_Piece]:
    """Integers must be equal, unless the user allows an absolute error of 1 or more."""
    slack = allowed[1] if isinstance(allowed, tuple) else 0

    def judge(right: NDArray[Any], found: NDArray[Any]) -> _Piece:
        differs = np.abs(right.astype(np.float64) - found) > slack if slack >= 1 else right != found
        wrong = int(np.count_nonzero(differs))
        return _Piece(wrong, int(differs.argmax()) if wrong else 0)

    return in_pieces(judge, expected, actual)


def _judge_reals(expected: NDArray[Any], actual: NDArray[Any], given: Allowed) -> list[_Piece]:
    # A card may flush what is smaller to zero. Halves have so few digits that none does.
    limits = np.finfo(actual.dtype)
    least = float(limits.tiny if actual.itemsize > 2 else limits.smallest_subnormal)

    def judge(right: NDArray[Any], found: NDArray[Any], own: NDArray[Any] | None = None) -> _Piece:
        with np.errstate(all="ignore"):
            wide = right.astype(np.promote_types(right.dtype, np.float64), copy=False)
            error = np.abs(found - wide)
            if not np.isfinite(error.max()):  # Infinities and NaNs match their like.
                alike = (right.astype(found.dtype) == found) | np.isnan(right) & np.isnan(found)
                alike &= ~np.isfinite(found)
                error[alike], wide = 0, np.where(np.isfinite(wide) & ~alike, wide, 0)
            allowed = given[0] * np.abs(wide) + given[1] if own is None else own.astype(wide.dtype)
            allowed = np.fmax(allowed, 0) + least
            shares = error / allowed
            closest = int(shares.argmax())
            if not (most := float(shares[closest])) <= 1:  # NaN fails this too.
                failed = ~(shares <= 1)
                first = int(failed.argmax())
                return _Piece(int(failed.sum()), first, float(allowed[first]))
            sums = _squares(error), _squares(wide)
            return _Piece(0, 0, float(allowed[closest]), *sums, float(error.max()), most)

    own = (given,) if isinstance(given, np.ndarray) else ()
    return in_pieces(judge, expected, actual, *own, length=_REAL_PIECE)


def _storable(number: float) -> float:
    """The square of a huge double overflows, and JSON has no infinity."""
    return float(np.nan_to_num(number))


def _squares(values: NDArray[Any]) -> float:
    """A dot product's library would leave threads spinning into the timed runs."""
    return float(np.square(values).sum())


def in_pieces(function: Callable[..., T], *arrays: NDArray[Any], length: int = _PIECE) -> list[T]:
    """Use several threads, or a gibibyte would take longer to check than to time."""
    starts = range(0, len(arrays[0]), length)
    pieces = ([array[start : start + length] for start in starts] for array in arrays)
    if len(starts) <= 1:
        return list(map(function, *pieces))
    with ThreadPoolExecutor(min(_MOST_THREADS, usable_cores())) as pool:
        return list(pool.map(function, *pieces))
