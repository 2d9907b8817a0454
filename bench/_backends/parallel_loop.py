"""A function over pieces of its arrays, on every core."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaExperimentalFeatureWarning
from numba.extending import intrinsic, is_jitted, overload
from numpy.typing import NDArray

from bench._workloads.reference import compile_function

Arrays = Sequence[NDArray[Any]]
Scalars = tuple[int, ...]
Pieces = Sequence[Sequence[slice]]
"""Each piece has one slice for each array."""


def bind(
    function: Any, arrays: Arrays, scalars: Scalars, pieces: Pieces, threads: int
) -> Callable[[], object]:
    if is_jitted(function):
        return _on_numba_threads(function, arrays, scalars, pieces, threads)
    return _on_python_threads(function, arrays, scalars, pieces, threads)


def use_threads(threads: int) -> None:
    """Set the threads of every parallel loop from now on."""
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))


def _on_python_threads(
    function: Any, arrays: Arrays, scalars: Scalars, pieces: Pieces, threads: int
) -> Callable[[], object]:
    """Give each thread one long share, on which NumPy's calls do best."""
    count = min(threads, len(pieces))
    ends = [len(pieces) * share // count for share in range(count + 1)]
    calls = [
        partial(function, *map(_join, arrays, pieces[first], pieces[stop - 1]), *scalars)
        for first, stop in pairwise(ends)
    ]

    def run() -> None:
        helpers = [_pool(threads).submit(call) for call in calls[1:]]
        calls[0]()
        for helper in helpers:
            helper.result()

    return run


def _join(array: NDArray[Any], first: slice, last: slice) -> NDArray[Any]:
    return array[min(first.start, last.start) : max(first.stop, last.stop)]


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


def _on_numba_threads(
    function: Any, arrays: Arrays, scalars: Scalars, pieces: Pieces, threads: int
) -> Callable[[], object]:
    """Numba's threads wake in microseconds. Python's threads would hand a GPU the middle sizes."""
    bounds = np.array([[(s.start, s.stop) for s in piece] for piece in pieces], np.int64)
    types = tuple(map(numba.typeof, (*arrays, *scalars)))
    function.compile(types)
    use_threads(threads)
    with warnings.catch_warnings(action="ignore", category=NumbaExperimentalFeatureWarning):
        # Called through a pointer, one loop serves any function and can stay in Numba's cache.
        pointer = numba.types.FunctionType(numba.void(*types))
        arguments = tuple(arrays), scalars, bounds, min(threads, len(pieces))
        loop = _LOOP.compile((pointer, *map(numba.typeof, arguments)))
    compiled = numba.types.CompileResultWAP(function.overloads[types])
    return partial(loop, compiled, *arguments)


def _loop(
    function: Any,
    arrays: tuple[NDArray[Any], ...],
    scalars: Scalars,
    bounds: NDArray[np.int64],
    threads: int,
) -> None:
    """A free thread takes the next piece. Numba's own schedule does that only on TBB."""
    handed_out = np.array([threads])
    for thread in numba.prange(threads):
        piece = np.int64(thread)
        while piece < len(bounds):
            function(*(_slices(arrays, bounds[piece]) + scalars))
            piece = _TAKE_NEXT(handed_out)


def _take_next(typing: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", place, context.get_constant(numba.int64, 1), "monotonic")

    return numba.int64(counter), generate


def _slices(arrays: tuple[NDArray[Any], ...], bounds: NDArray[np.int64]) -> tuple[Any, ...]:
    return tuple(array[start:stop] for array, (start, stop) in zip(arrays, bounds, strict=True))


@overload(_slices)
def _compiled_slices(arrays, bounds):  # type: ignore[no-untyped-def]
    """Numba cannot build a tuple in a loop, but it can by recursion."""
    if len(arrays) == 1:
        return lambda arrays, bounds: (arrays[0][bounds[0, 0] : bounds[0, 1]],)
    return lambda arrays, bounds: _slices(arrays[:1], bounds) + _slices(arrays[1:], bounds[1:])


_TAKE_NEXT: Any = intrinsic(_take_next)
_LOOP: Any = compile_function(_loop, parallel=True)
