"""Copying on every core. One alone is several times slower than a card's link."""

from collections.abc import Callable, Mapping
from typing import Any

import numba

from bench._backends.base import Memory
from bench._backends.parallel_loop import use_threads
from bench._machine import usable_cores
from bench._units import KIB
from bench._workloads.reference import compile_function

_PIECE = 128 * KIB


def bind(targets: Mapping[str, Memory], sources: Mapping[str, Memory]) -> Callable[[], None]:
    use_threads(usable_cores())
    pairs = [(targets[name], source) for name, source in sources.items()]

    def copy() -> None:
        for target, source in pairs:
            if len(source) <= _PIECE:
                target[:] = source
            else:
                _COPY(target, source)

    _COPY.compile((numba.uint8[::1], numba.uint8[::1]))
    return copy


def _copy(target: Memory, source: Memory) -> None:
    for piece in numba.prange((len(source) + _PIECE - 1) // _PIECE):
        into, out_of = target[piece * _PIECE :], source[piece * _PIECE : (piece + 1) * _PIECE]
        for i in range(len(out_of)):
            into[i] = out_of[i]


_COPY: Any = compile_function(_copy, parallel=True)
