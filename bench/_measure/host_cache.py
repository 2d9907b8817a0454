"""Taking a case's data out of the CPU's caches."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding

from bench._backends.base import Memory
from bench._machine import cache_bytes, usable_cores
from bench._measure.intrinsics import LINE, fence, flush_line
from bench._units import MIB
from bench._workloads.reference import compile_function

_LEAST_PER_THREAD = 4 * MIB
_LEAST_SWEEP = 64 * MIB


def evict(memories: Sequence[Memory]) -> None:
    if can_flush():
        for memory in memories:
            _on_all_cores(_FLUSH, memory)
    elif memories:
        sweep()


def warm(memories: Sequence[Memory]) -> None:
    """Read the data last, since a check has filled the caches with the expected answer."""
    for memory in memories:
        _on_all_cores(lambda piece: piece[::LINE].max(), memory)


@cache
def can_flush() -> bool:
    """A flush takes out the data alone. A sweep also takes Python's and the driver's code."""
    try:
        return bool(binding.get_host_cpu_features().get("clflushopt"))
    except RuntimeError:
        return False


def sweep() -> None:
    _on_all_cores(lambda piece: piece[::LINE].max(), _scratch())


@cache
def _scratch() -> Memory:
    return np.ones(max(2 * cache_bytes(), _LEAST_SWEEP), np.uint8)


def _on_all_cores(function: Callable[[Memory], object], memory: Memory) -> None:
    """Use Python's threads, which then sleep. Numba's would spin on into the timed run."""
    threads = min(usable_cores(), len(memory) // _LEAST_PER_THREAD)
    if threads > 1:
        list(_pool().map(function, np.array_split(memory, threads)))
    elif len(memory):
        function(memory)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores())


def _flush(memory: Memory) -> None:
    start = np.intp(memory.ctypes.data)
    for address in range(start - start % LINE, start + len(memory), LINE):
        flush_line(address)
    fence()


_FLUSH: Any = compile_function(_flush)
