"""A function whose rows are independent, as tiles that routes can stream and split."""

import pickle
from collections.abc import Collection
from dataclasses import replace
from math import prod

from bench._errors import CannotRunError
from bench._units import KIB
from bench._user_code import pickling
from bench._workloads.arguments import Call, Slot, mapped_leaves
from bench._workloads.problem import Array, Problem

_LARGEST_TILE, _LEAST_TILES = 64 * KIB, 4


def in_tiles(problem: Problem, arguments: Collection[str]) -> Problem:
    """Cut those arguments, and all that is returned, into tiles of whole rows.

    Real kernels have rules about sizes, so a tile's rows are a power of two that divides them all.
    """
    call = problem.as_call()
    cut = [a for a in problem.arrays if a.name in arguments or a.role == "output"]
    slots = *call.argument_slots, *call.returned_slots
    rows, *others = {(s.shape or (0,))[0] for s in slots if s.name in {a.name for a in cut}}
    if others or not all(array.length and rows for array in cut):
        raise CannotRunError("unsupported", "at this size, its arrays have no rows in common")
    row_bytes = sum(array.nbytes for array in cut) // rows
    most = max(1, min(_LARGEST_TILE // row_bytes, rows // _LEAST_TILES))
    tiles = rows // min(rows & -rows, 1 << most.bit_length() - 1)
    tiled = {a.name: replace(a, shared=False, per_tile=a.length // tiles) for a in cut}
    return replace(problem, arrays=tuple(tiled.get(a.name, a) for a in problem.arrays))


def first_tiles(tiled: Problem, count: int) -> Problem:
    """Give so many tiles as a call of their own, on whole arrays that have fewer rows."""
    part, call = tiled.part(range(count)), tiled.as_call()
    lengths = {array.name: array.length for array in part.arrays if array.is_cut}

    def shortened(leaf: object) -> object:
        if not (isinstance(leaf, Slot) and leaf.shape and leaf.name in lengths):
            return leaf
        return replace(leaf, shape=(lengths[leaf.name] // prod(row := leaf.shape[1:]), *row))

    skeletons = (mapped_leaves(pickle.loads(s), shortened) for s in (call.arguments, call.returned))
    arrays = tuple(map(Array.uncut, part.arrays))
    return replace(part, arrays=arrays, call=Call(*map(pickling.dumps, skeletons)))
