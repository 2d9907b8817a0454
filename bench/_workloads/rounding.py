"""How far a right answer may lie from the reference's, judged by how far the reference moves.

Each element has a unit of its own: its last digit, and what the last digits of the inputs do to it.
It may be wrong by a multiple of that, which grows with the sums that the work is found to hold.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._workloads.problem import Arrays

Reals = dict[str, NDArray[Any]]
"""The floating-point arrays and fields of an answer, by name."""

_SINGLE, _DOUBLE = float(np.finfo(np.float32).eps), float(np.finfo(np.float64).eps)
# A nudge is of so many last digits, so that it shows above the reference's own rounding.
_NUDGE, _TRIALS = 128, 4
# The multiple where an element has few terms, where it has many, and at the most.
_IN_SINGLE, _IN_DOUBLE = (16, 256, 2048), (64, 1 << 15, 1 << 20)
_IN_HALF = 3
# With one input in so many changed, more than this share of elements moves if each has many terms.
_ONE_IN, _MIXED_SHARE = 16, 0.4
# By chance, all trials may move an element far less than its like.
_BAD_LUCK = 16
_JUMP = 2.0**-6
# It changes how a double's steps round, and its square is far below a last digit.
_SLIGHT = 2.0**-32
_TIMES_ITS_NOISE, _LOUDEST_NOISE = 4, 16
_SAMPLED = 1 << 16


def allowed_errors(
    inputs: Arrays,
    answer: Arrays,
    answer_to: Callable[[Arrays], Arrays],
    allowed: Arrays,
    work: int,
) -> None:
    """Fill `allowed`, whose arrays are like those of the answer.

    `answer_to` computes in its inputs' precision, and `work` is a guess at the answer's terms.
    """
    found = _reals({name: answer[name] for name in allowed})
    with np.errstate(all="ignore"):
        gaps, noises = _own_errors(inputs, found, answer_to)
    eps = _working_precision(_reals(inputs), found, gaps)

    def moves(change: float, seed: int, one_in: int = 1) -> Reals:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            if changed := _nudged(inputs, change, seed, one_in):
                return _distances(found, _reals(answer_to(changed)))
        return {}

    with np.errstate(all="ignore"):
        moved: Reals = {}
        for seed in range(_TRIALS):
            for name, move in moves(_NUDGE * eps, seed).items():
                moved[name] = np.maximum(moved[name], move, out=move) if name in moved else move
        scattered = moves(eps**0.5, _TRIALS, _ONE_IN) if moved else {}
        for name, target in _reals(allowed).items():
            if not target.size:
                continue
            parts = moved.get(name), scattered.get(name), gaps.get(name)
            errors = _allowed(found[name], *parts, eps, work / target.size)
            own = [gaps[name]] if name in gaps else []
            own += [noises[name] * (eps / _DOUBLE)] if name in noises else []
            errors += max((_noise(found[name], each, errors, eps) for each in own), default=0)
            errors += 2 * gaps.get(name, 0)
            target[...] = errors * (1 + 1j) if target.dtype.kind == "c" else errors


def has_reals(dtype: np.dtype[Any]) -> bool:
    return bool(_reals({"": np.empty(0, dtype)}))


def is_fractional(array: NDArray[Any]) -> bool:
    """Whole numbers may be counts or indices, which no change leaves valid."""
    sample = _sample(array)
    return array.dtype.kind in "fc" and not np.array_equal(sample, sample.round(), equal_nan=True)


def real_parts(array: NDArray[Any], name: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield the array if it is of floating point, or else views of its fields that are."""
    if array.dtype.kind in "fc":
        yield name, array
    for field in array.dtype.names or ():
        yield from real_parts(array[field], f"{name}.{field}")


def _allowed(
    answer: NDArray[Any],
    moved: NDArray[Any] | None,
    scattered: NDArray[Any] | None,
    gap: NDArray[Any] | None,
    eps: float,
    terms: float,
) -> NDArray[Any]:
    few, many, most = _IN_SINGLE if eps == _SINGLE else _IN_DOUBLE
    size = _finite(np.abs(answer))
    unit: NDArray[Any] = eps * size
    multiple = max(few, 4 * terms**0.5)
    if moved is not None:
        unit += moved / _NUDGE
        can_move = np.count_nonzero(_sample(moved))
        if scattered is None or np.count_nonzero(_sample(scattered)) > _MIXED_SHARE * can_move:
            multiple = max(multiple, many)
        unit = np.maximum(unit, np.minimum(_BAD_LUCK * unit, _typical(unit)))
    else:  # No input can be nudged, so there may be any number of terms, and they may cancel.
        multiple = max(multiple, many)
        if answer.dtype.kind == "c" or _sample(answer).min() < 0 < _sample(answer).max():
            unit = np.maximum(unit, _typical(unit))
    if gap is not None:
        multiple = max(
            multiple, 8 * float(np.quantile(_finite(_sample(gap) / _sample(unit)), 0.99))
        )

    allowed: NDArray[Any] = min(multiple, most) * unit
    if (own := float(np.finfo(answer.dtype).eps)) > eps:
        allowed += _IN_HALF * own * size
    if moved is not None:  # An element that crosses a threshold may lie on either side.
        np.maximum(allowed, moved, out=allowed, where=moved > _JUMP * size)
    return allowed


def _own_errors(
    inputs: Arrays, answer: Reals, answer_to: Callable[[Arrays], Arrays]
) -> tuple[Reals, Reals]:
    """Give how far the answer is from that in double precision, and the rounding in that one.

    The mean of two answers, with the inputs nudged up and down, has lost all but their rounding.
    """
    wide = {name: _in_double(array) for name, array in inputs.items()}
    gaps: Reals = {}
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        precise = answer
        if any(wide[name] is not array for name, array in inputs.items()):
            precise = _reals(answer_to(wide))
            for name, gap in _distances(answer, precise).items():
                # Further off, the reference took the wider arrays for something else, as C would.
                if gap.size and _typical(gap) <= 4 * _JUMP * _typical(
                    _finite(np.abs(answer[name]))
                ):
                    gaps[name] = gap
        if changed := _nudged(wide, _SLIGHT, 0, 1):
            up, down = _reals(answer_to(changed)), _reals(answer_to(_nudged(wide, -_SLIGHT, 0, 1)))
            doubles = {k: v for k, v in precise.items() if np.finfo(v.dtype).eps <= _DOUBLE}
            return gaps, _distances(
                doubles, {name: (up[name] + down[name]) / 2 for name in doubles}
            )
    return gaps, {}


def _working_precision(inputs: Reals, answer: Reals, gaps: Reals) -> float:
    """A kernel may compute in single precision where the bulk of its data or the reference does."""
    largest = sorted(inputs.values(), key=lambda part: (part.size, -part.itemsize))[-1:]
    is_narrow = any(np.finfo(part.dtype).eps > _DOUBLE for part in (*largest, *answer.values()))
    rounds_narrowly = any(
        _typical(gap) > _IN_DOUBLE[1] * _DOUBLE * _typical(_finite(np.abs(answer[name])))
        for name, gap in gaps.items()
    )
    return _SINGLE if is_narrow or rounds_narrowly else _DOUBLE


def _noise(answer: NDArray[Any], own: NDArray[Any], allowed: NDArray[Any], eps: float) -> float:
    """Where the reference's steps swamp its small elements, as in 1 + erf(x), so may a peer's."""
    loudest = _LOUDEST_NOISE * eps * float(_finite(np.abs(_sample(answer))).max())
    swamping = own[(2 * own > allowed) & (own < loudest)]
    return _TIMES_ITS_NOISE * float(swamping.max(initial=0))


def _in_double(array: NDArray[Any]) -> NDArray[Any]:
    is_real = array.dtype.kind in "fc"
    return array.astype(np.promote_types(array.dtype, "f8"), copy=False) if is_real else array


def _nudged(inputs: Arrays, change: float, seed: int, one_in: int) -> Arrays:
    """Change floating-point elements by up to that share. Give nothing if there are none."""
    rng, changed = np.random.default_rng(seed), dict(inputs)

    def can_be_nudged(part: NDArray[Any]) -> bool:
        return is_fractional(part) and part.dtype != np.float16

    names = [n for n, a in inputs.items() if any(can_be_nudged(p) for _, p in real_parts(a))]
    for name in names:
        changed[name] = inputs[name].copy()
        for part in (part for _, part in real_parts(changed[name]) if can_be_nudged(part)):
            count = min(part.size, _SAMPLED + 1)
            shares = change * rng.uniform(-1, 1, count) * (rng.integers(one_in, size=count) == 0)
            part *= np.resize((1 + shares).astype(part.real.dtype), part.shape)
    return changed if names else {}


def _distances(answer: Reals, other: Reals) -> Reals:
    return {
        name: _finite(np.abs(other[name] - part))
        for name, part in answer.items()
        if name in other and other[name].shape == part.shape
    }


def _reals(arrays: Arrays) -> Reals:
    return {key: part for name, array in arrays.items() for key, part in real_parts(array, name)}


def _finite(sizes: NDArray[Any]) -> NDArray[Any]:
    sizes = sizes.astype(np.promote_types(sizes.dtype, np.float32), copy=False)
    sizes[~np.isfinite(sizes)] = 0
    return sizes


def _typical(sizes: NDArray[Any]) -> float:
    return float(np.median(_sample(sizes)))


def _sample(array: NDArray[Any]) -> NDArray[Any]:
    return array.reshape(-1)[:: array.size // _SAMPLED | 1]
