"""Single instructions on cache lines, for compiled functions. Numba has no words for them."""

from typing import Any

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

LINE = 64

_ADDRESS = ir.IntType(8).as_pointer()
_WORD = ir.IntType(32)


def _call(builder: Any, name: str, *arguments: Any) -> None:
    shape = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(get_or_insert_function(builder.module, shape, name), arguments)


def _flush_line(typing: Any, address: Any) -> Any:
    """x86 only."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call(builder, "llvm.x86.clflushopt", builder.inttoptr(arguments[0], _ADDRESS))

    return numba.void(numba.intp), generate


def _prefetch_line(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to_read, into_level_two, as_data = _WORD(0), _WORD(2), _WORD(1)
        pointer = builder.inttoptr(arguments[0], _ADDRESS)
        _call(builder, "llvm.prefetch", pointer, to_read, into_level_two, as_data)

    return numba.void(numba.intp), generate


def _stream_line(typing: Any, aligned_target: Any, source: Any) -> Any:
    """Copy past the caches."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line = ir.VectorType(ir.IntType(64), LINE // 8).as_pointer()
        into, out_of = (builder.inttoptr(argument, line) for argument in arguments)
        store = builder.store(builder.load(out_of, align=1), into, align=LINE)
        store.set_metadata("nontemporal", builder.module.add_metadata([_WORD(1)]))

    return numba.void(numba.intp, numba.intp), generate


def _fence(typing: Any) -> Any:
    """Wait for the flushes and streamed lines so far."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.fence("seq_cst")

    return numba.void(), generate


flush_line = intrinsic(_flush_line)
prefetch_line = intrinsic(_prefetch_line)
stream_line = intrinsic(_stream_line)
fence = intrinsic(_fence)
