"""Does a function treat the rows of its arguments independently? If so, threads can share it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._machine import usable_cores
from bench._units import KIB
from bench._workloads.arguments import differ

Key = int | str
"""An argument's position or keyword."""
Arguments = Mapping[Key, Any]

BLOCK_BYTES = 512 * KIB
"""A block's temporaries stay in a core's cache, and NumPy's calls outlast their Python."""

# A part of one row shows any dependence on the others, however slight it is among many.
_TRIAL_ROWS, _TRIAL_CUTS = 61, ((1, 3, 16, 43), (60,), (29,))
_LEAST_ROWS, _MOST_CHOICES, _ROUNDINGS = 4, 16, 256


@dataclass(frozen=True)
class InBlocks:
    """The function on blocks of rows, which every core takes in turn."""

    function: Callable[..., object]
    cut: tuple[Key, ...]

    def __call__(self, *args: Any, **kwargs: Any) -> object:
        given = keyed(args, kwargs)
        # The first row alone tells the shapes of the answer.
        return self.on_parts(given, sorted({1, *self._ends(given)}), _pool().map)

    def into(self, wholes: Sequence[Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """Write the answer into arrays that exist."""
        given = keyed(args, kwargs)
        list(_pool().map(partial(self._fill, wholes, given), _parts(self._ends(given))))

    def on_parts(self, given: Arguments, ends: Sequence[int], each: Callable[..., Any]) -> object:
        first, *others = _parts(ends)
        value = self._answer(given, first)
        wholes = [np.empty((ends[-1], *a.shape[1:]), a.dtype) for a in _arrays_in(value)]
        _put(wholes, first, value)
        list(each(partial(self._fill, wholes, given), others))
        return tuple(wholes) if isinstance(value, tuple | list) else next(iter(wholes), None)

    def _ends(self, given: Arguments) -> list[int]:
        rows, nbytes = len(given[self.cut[0]]), max(given[key].nbytes for key in self.cut)
        blocks = max(1, min(rows, max(usable_cores(), nbytes // BLOCK_BYTES)))
        return [rows * n // blocks for n in range(blocks + 1)]

    def _answer(self, given: Arguments, part: slice) -> object:
        return _call(self.function, {k: v[part] if k in self.cut else v for k, v in given.items()})

    def _fill(self, wholes: Sequence[Any], given: Arguments, part: slice) -> None:
        _put(wholes, part, self._answer(given, part))


def _parts(ends: Sequence[int]) -> list[slice]:
    return [slice(*pair) for pair in pairwise(ends)]


def _put(wholes: Sequence[Any], part: slice, value: object) -> None:
    for whole, own in zip(wholes, _arrays_in(value), strict=True):
        if own.shape != whole[part].shape:
            raise ValueError("the answer has other rows than the arguments")
        whole[part] = own


def find_cut(function: Callable[..., object], examples: Sequence[Arguments]) -> tuple[Key, ...]:
    """Give the arguments whose rows are independent; none if no choice passes on every example."""
    for cut in islice(dict.fromkeys(_choices(examples[0])), _MOST_CHOICES):
        try:
            if all(_passes(InBlocks(function, cut), given) for given in examples):
                return cut
        except Exception:  # It cannot take a part at all.
            continue
    return ()


def _choices(given: Arguments) -> Iterator[tuple[Key, ...]]:
    """Start from the largest. A matrix of weights may be that, or have the same rows by chance."""
    arrays = {k: v for k, v in given.items() if isinstance(v, np.ndarray) and v.ndim}
    for key in sorted(arrays, key=lambda key: -arrays[key].nbytes):
        if (rows := len(arrays[key])) >= _LEAST_ROWS:
            yield from (tuple(other for other in arrays if len(arrays[other]) == rows), (key,))


def _passes(in_blocks: InBlocks, given: Arguments) -> bool:
    def head() -> dict[Key, Any]:
        return {k: deepcopy(v[:_TRIAL_ROWS] if k in in_blocks.cut else v) for k, v in given.items()}

    def outcome(value: object, after: Arguments) -> list[NDArray[Any]]:
        return [*_arrays_in(value), *(v for v in after.values() if isinstance(v, np.ndarray))]

    rows = len((whole := head())[in_blocks.cut[0]])
    expected = outcome(_call(in_blocks.function, whole), whole)
    uncut = (k for k, v in given.items() if k not in in_blocks.cut and isinstance(v, np.ndarray))
    if any(differ(whole[key], given[key]) for key in uncut):  # Threads would race to write it.
        return False
    # An answer is no more precise than the narrowest numbers that it was made from.
    eps = max((float(np.finfo(a.dtype).eps) for a in expected if a.dtype.kind in "fc"), default=0)
    for cuts in _TRIAL_CUTS:
        ends = sorted({0, rows, *(max(1, cut * rows // _TRIAL_ROWS) for cut in cuts)})
        got = outcome(in_blocks.on_parts(parts := head(), ends, map), parts)
        if not all(map(partial(_agree, _ROUNDINGS * eps), expected, got)):
            return False
    return True


def _agree(allowed: float, expected: NDArray[Any], got: NDArray[Any]) -> bool:
    """A library may sum in another order for a part. The variant's own check is stricter."""
    if expected.shape != got.shape or expected.dtype.kind not in "fc":
        return np.array_equal(expected, got)
    typical = np.abs(expected[np.isfinite(expected)])
    absolute = allowed * float(np.median(typical)) if typical.size else 0
    return np.allclose(got, expected, allowed, absolute, equal_nan=True)


def keyed(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[Key, Any]:
    return {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]


def _call(function: Callable[..., object], given: Arguments) -> object:
    positional = (value for key, value in given.items() if isinstance(key, int))
    return function(*positional, **{k: v for k, v in given.items() if isinstance(k, str)})


def _arrays_in(value: Any) -> list[NDArray[Any]]:
    parts = value if isinstance(value, tuple | list) else () if value is None else [value]
    return list(map(np.asarray, parts))


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores())
