"""Taking a case's data out of the CPU's caches."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from bench._backends.base import Memory
from bench._machine import cache_bytes, usable_cores
from bench._units import MIB
from bench._workloads.reference import compile_function

_LINE = 64
_LEAST_PER_THREAD = 4 * MIB
_LEAST_SWEEP = 64 * MIB


def evict(memories: Sequence[Memory]) -> None:
    if can_flush():
        for memory in memories:
            _on_all_cores(_FLUSH, memory)
    else:
        sweep()


@cache
def can_flush() -> bool:
    """A flush takes out the data alone. A sweep also takes Python's and the driver's code."""
    try:
        return bool(binding.get_host_cpu_features().get("clflushopt"))
    except RuntimeError:
        return False


def sweep() -> None:
    _on_all_cores(lambda piece: piece[::_LINE].max(), _scratch())


@cache
def _scratch() -> Memory:
    return np.ones(max(2 * cache_bytes(), _LEAST_SWEEP), np.uint8)


def _on_all_cores(function: Callable[[Memory], object], memory: Memory) -> None:
    """On Python's threads, which then sleep. Numba's would spin on into the timed run."""
    threads = min(usable_cores(), len(memory) // _LEAST_PER_THREAD)
    if threads > 1:
        list(_pool().map(function, np.array_split(memory, threads)))
    elif len(memory):
        function(memory)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores())


@intrinsic
def _flush_line(typing_context, address):  # type: ignore[no-untyped-def]
    def generate(context, builder, signature, arguments):  # type: ignore[no-untyped-def]
        pointer = ir.IntType(8).as_pointer()
        shape = ir.FunctionType(ir.VoidType(), [pointer])
        flush = get_or_insert_function(builder.module, shape, "llvm.x86.clflushopt")
        builder.call(flush, [builder.inttoptr(arguments[0], pointer)])

    return numba.void(numba.uintp), generate


@intrinsic
def _fence(typing_context):  # type: ignore[no-untyped-def]
    def generate(context, builder, signature, arguments):  # type: ignore[no-untyped-def]
        shape = ir.FunctionType(ir.VoidType(), [])
        builder.call(get_or_insert_function(builder.module, shape, "llvm.x86.sse2.mfence"), [])

    return numba.void(), generate


def _flush(memory: Memory) -> None:
    start = memory.ctypes.data
    for offset in range(0, len(memory), _LINE):
        _flush_line(start + np.uintp(offset))
    _flush_line(start + np.uintp(len(memory) - 1))
    _fence()


_FLUSH: Any = compile_function(_flush)
