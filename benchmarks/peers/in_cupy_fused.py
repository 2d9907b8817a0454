"""CuPy with each expression made one kernel, so that no temporary array reaches memory."""

import cupy

from benchmarks.peers import Array, Call, expressions


def gapmap(row: Array) -> Call:
    blocks = cupy.asarray(row).reshape(-1, expressions.BLOCK)
    term = "x != '-' && x != '.' && x != '~'"
    count = cupy.ReductionKernel("uint8 x", "uint32 y", term, "a + b", "y = a", "0", "residues")
    return lambda: count(blocks, axis=1)


def revcomp(row: Array) -> Call:
    row, table = cupy.asarray(row), cupy.asarray(expressions.COMPLEMENT)
    out = cupy.empty_like(row)
    look_up = cupy.ElementwiseKernel("uint8 x, raw uint8 table", "uint8 y", "y = table[x]", "look")
    return lambda: look_up(row[::-1], table, out)


def chisq(*arrays: Array) -> Call:
    shaped = expressions.in_segments(*map(cupy.asarray, arrays))
    term = "((m - o) / s) * ((m - o) / s)"
    total = cupy.ReductionKernel("T m, T o, T s", "T y", term, "a + b", "y = a", "0", "chisq")
    return lambda: total(*shaped, axis=2)


def neuron(before: Array, model: Array, steps: int) -> Call:
    cells, step = cupy.asarray(before).reshape(-1, 4), expressions.neuron_step(model, cupy.exp)
    fused = cupy.fuse(step)
    return lambda: cupy.stack(expressions.stepped(fused, cells.T.copy(), steps), 1)
