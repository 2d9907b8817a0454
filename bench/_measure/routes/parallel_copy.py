"""Copying on every core. One alone is several times slower than a card's link."""

from collections.abc import Callable, Mapping
from typing import Any

import numba
import numpy as np

from bench._backends.base import Memory
from bench._backends.parallel_loop import use_threads
from bench._machine import usable_cores
from bench._measure.intrinsics import LINE, fence, prefetch_line, stream_line
from bench._units import KIB
from bench._workloads.reference import compile_function

_PIECE, _STREAMS, _AHEAD = 64 * KIB, 4, KIB
# A smaller copy is over before the threads have woken.
_LEAST_SHARED = 256 * KIB


def bind(targets: Mapping[str, Memory], sources: Mapping[str, Memory]) -> Callable[[], None]:
    use_threads(usable_cores())
    pairs = [(targets[name], source) for name, source in sources.items()]

    def copy() -> None:
        for target, source in pairs:
            if len(source) < _LEAST_SHARED:
                target[:] = source
            else:
                _COPY(target, source)

    _COPY.compile((numba.uint8[::1], numba.uint8[::1]))
    return copy


def _copy(target: Memory, source: Memory) -> None:
    """Streaming stores: a card is slow to fetch what still lies in a core's cache."""
    into, out_of = np.intp(target.ctypes.data), np.intp(source.ctypes.data)
    head = -into % LINE
    pieces = (len(source) - head) // _PIECE
    for piece in numba.prange(pieces):
        first = head + np.intp(piece) * _PIECE
        # A core's prefetcher stops at each page, so several places advance together.
        for line in range(first, first + _PIECE // _STREAMS, LINE):
            for place in range(line, line + _PIECE, _PIECE // _STREAMS):
                prefetch_line(out_of + place + _AHEAD)
                stream_line(into + place, out_of + place)
        fence()
    for i in range(head):
        target[i] = source[i]
    rest, rest_into = source[head + pieces * _PIECE :], target[head + pieces * _PIECE :]
    for i in range(len(rest)):
        rest_into[i] = rest[i]


_COPY: Any = compile_function(_copy, parallel=True)
