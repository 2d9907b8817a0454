"""Is a check worth anything? The reference must be sound, and trivial answers must fail."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._errors import ReferenceFault, WrongOutputError
from bench._measure.answers import judge
from bench._measure.comparing import poison
from bench._measure.dataset import Dataset
from bench._workloads.problem import Array, Arrays
from bench._workloads.rounding import real_parts

_SAMPLED = 1 << 12
# A library that sums on several threads may round otherwise in each call.
_REPEATS_TO = 1e-4
_UNCHANGED = "the unchanged input"


def passes(dataset: Dataset, got: Arrays, refusal: type[Exception] = Exception) -> bool:
    """Tell whether these arrays would be taken for the answer. A sample settles most cases.

    By default any error is a `refusal`, since the user's `same` may raise on a made-up answer.
    """
    arrays = [array for array in dataset.problem.arrays if array.name in got]
    if any(len(got[array.name]) != array.length for array in arrays):
        return False
    step = max((array.length for array in arrays), default=0) // _SAMPLED | 1
    try:
        if step > 1 and not dataset.task.description.same:
            sampled = replace(dataset, arrays={k: v[::step] for k, v in dataset.arrays.items()})
            judge(sampled, arrays, {k: v[::step].copy() for k, v in got.items()}, "")
        with np.errstate(all="ignore"):
            judge(dataset, arrays, {k: np.ascontiguousarray(v) for k, v in got.items()}, "")
    except refusal:
        return False
    return True


def answer_of(dataset: Dataset) -> dict[str, NDArray[Any]]:
    """Give what a variant computes, in its own types. A finishing step only follows from that."""
    arrays = (array for array in dataset.problem.kernel_arrays if array.comes_back)
    with np.errstate(all="ignore"):
        return {a.name: dataset.arrays[a.expected_name].astype(a.dtype, copy=False) for a in arrays}


def why_it_cannot_fail(dataset: Dataset) -> str:
    for words, answer in _trivial_answers(dataset):
        if passes(dataset, answer):
            return cannot_fail(dataset, words)
    return ""


def cannot_fail(dataset: Dataset, what_passes: str) -> str:
    given, problem = dataset.task.description, dataset.problem
    inputs = (dataset.arrays[array.name] for array in problem.inputs)
    if given.generate and not any(array.any() for array in inputs):
        cure = "generate left the inputs zero; fill them in place, as in x[:] = …"
    elif given.same or given.tolerance:
        cure = f"give other data, or a stricter {'same' if given.same else 'tolerance'}"
    elif what_passes == _UNCHANGED:
        cure = "give data that the work changes"
    else:
        cure = "give data on which the answer varies by more than its rounding"
    return f"the check cannot fail, since {what_passes} would pass: {cure}"


def require_repeatable(dataset: Dataset, first: Arrays, again: Arrays) -> None:
    """The allowed errors would grow with a reference's noise, so this has a bound of its own."""

    def bounded(array: Array) -> Array:
        parts = real_parts(first[array.name]) if array.name in first else ()
        sizes = (np.abs(part[np.isfinite(part)][:_SAMPLED]) for _, part in parts)
        typical = max((float(np.median(each)) for each in sizes if each.size), default=0.0)
        return replace(array, tolerance=array.tolerance or (_REPEATS_TO, _REPEATS_TO * typical))

    problem = replace(dataset.problem, arrays=tuple(map(bounded, dataset.problem.arrays)))
    expected = {a.expected_name: first[a.name] for a in problem.arrays if a.name in first}
    if not passes(replace(dataset, problem=problem, arrays=expected), again, WrongOutputError):
        raise ReferenceFault(
            "the reference disagrees with itself on the same arguments. It must write all of its "
            "answer, take no random numbers of its own, and keep no state"
        )


def blame_tiled_reference(
    dataset: Dataset, interpret: Callable[[Arrays], object], disagreement: WrongOutputError
) -> ReferenceFault:
    """Find out why two of its runs differ, by running the interpreter again on other outputs."""
    outputs = [array.name for array in dataset.problem.outputs]
    first = {name: dataset.arrays[name] for name in outputs}
    again, poisoned = ({name: np.zeros_like(first[name]) for name in outputs} for _ in range(2))
    for name in outputs:
        poison(first[name], poisoned[name])
    before = {name: poisoned[name].copy() for name in outputs}
    interpret(again)
    interpret(poisoned)
    size = f"on {dataset.problem.size:,} bytes"
    for name in outputs:
        if not np.array_equal(first[name], again[name], equal_nan=True):
            return ReferenceFault(
                f"the reference disagrees with itself in {name}, {size}. "
                "It must take no random numbers, and keep no state"
            )
        differs = ~_same_bits(first[name], poisoned[name])
        if len(left := np.flatnonzero(differs & _same_bits(before[name], poisoned[name]))):
            reads = "never writes" if not first[name][left[0]] else "reads, before it has written,"
            return ReferenceFault(f"the reference {reads} {name}[{left[0]}], {size}")
        if differs.any():
            place = f"{name}[{differs.argmax()}]"
            return ReferenceFault(f"the reference reads, before it has written, {place}, {size}")
    return compiled_disagrees(disagreement)


def compiled_disagrees(error: WrongOutputError) -> ReferenceFault:
    return ReferenceFault(
        f"the compiled reference disagrees with the interpreted one: {error}. Compiled integers "
        "wrap, and a tile must depend only on its own inputs, wherever its range of tiles starts"
    )


def _trivial_answers(dataset: Dataset) -> Iterator[tuple[str, Arrays]]:
    problem, answer = dataset.problem, answer_of(dataset)
    if not any(map(len, answer.values())):
        yield "an empty answer", answer
    yield "zeros", {k: np.broadcast_to(np.zeros((), v.dtype), v.shape) for k, v in answer.items()}
    constant = {k: np.broadcast_to(v[len(v) // 2 :][:1], v.shape) for k, v in answer.items()}
    if any(len(array) > 1 for array in answer.values()):
        yield "a constant", constant
    arrays = [array for array in problem.kernel_arrays if array.comes_back]
    for source in problem.inputs:
        kept = {a.name: dataset.arrays[(a if a.updated else source).name] for a in arrays}
        if all(a.updated or _is_like(a, source) for a in arrays):
            yield _UNCHANGED, kept


def _is_like(array: Array, other: Array) -> bool:
    return (array.length, np.dtype(array.dtype)) == (other.length, np.dtype(other.dtype))


def _same_bits(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    same: NDArray[np.bool_] = first.view(f"u{first.itemsize}") == second.view(f"u{first.itemsize}")
    return same
