"""Inputs and expected outputs. The interpreted reference vouches for whatever gives them."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._errors import ReferenceFault, WrongOutputError
from bench._machine import usable_cores
from bench._measure.checking import compare_outputs
from bench._measure.comparing import compare, poison
from bench._measure.dataset import (
    Dataset,
    SharedDataset,
    allowed_name,
    dataset_bytes,
    has_other,
    layout,
)
from bench._measure.device_worker import EDGE_CHUNK_TILES, DatasetKey
from bench._measure.routes.pipeline import SLOTS
from bench._run import vouching
from bench._units import MIB
from bench._workloads.problem import TILE_BYTES, Array, Arrays, Problem
from bench._workloads.reference import HostFunction, Reference
from bench._workloads.rounding import allowed_errors, real_parts
from bench._workloads.task import NEW_DATA, Example, Task
from bench._workloads.whole_task import WholeTask

_MOST_SAMPLES, _SAMPLED_OPERATIONS = 16, 3_000_000
_PIECE_BYTES, _PIECES_PER_CORE = 16 * MIB, 4
_LONGEST_WITHOUT_ORACLE_S = 1.0
_LEAST_BATCH_BYTES = 256 * MIB
# A sum of n terms in any order strays by about √n roundings. So many times that is allowed.
_ROUNDINGS = 8


@dataclass(frozen=True)
class Prepared:
    """The data for one size, with what a check on it is worth."""

    shared: SharedDataset
    why_not_timed: str = ""
    note: str = ""


def prepare(task: Task, size: int, seed: int) -> Prepared:
    shared = shared_dataset(task, size, seed)
    dataset = shared.open()
    if isinstance(task, WholeTask):
        again = _whole_answer(task, dataset.problem, dataset.arrays)
        vouching.require_repeatable(dataset, vouching.answer_of(dataset), again)
    # A file is what the user asked about, and the edges have checked the kernels on other data.
    reason = vouching.why_it_cannot_fail(dataset) if task.file is None else ""
    if reason or not has_other(task, dataset.problem):
        return Prepared(shared, reason)
    is_constant = False
    for other in _others(dataset, seed):
        if not vouching.passes(dataset, vouching.answer_of(opened := other.open())):
            _add_allowed(opened)
            return Prepared(replace(shared, other=other))
        is_constant |= other.origin == NEW_DATA and task.file is None
    if is_constant and all(len(array) == 1 for array in vouching.answer_of(dataset).values()):
        return Prepared(shared, vouching.cannot_fail(dataset, "a constant"))
    note = (
        f"No valid change to the inputs of {task.workload} was found that changes the answer, "
        "so a variant that remembered it would pass."
    )
    return Prepared(shared, note=note if task.origin else "")


def interpreted_dataset(task: Task, example: Example) -> Dataset:
    problem, inputs = example
    if isinstance(task, WholeTask):
        solved, answer = task.solve(problem, inputs)
        dataset = _filled(_blank(task, solved), inputs, answer)
    else:
        dataset = _filled(_blank(task, problem), inputs, {})
        _interpret(dataset, {})
    _add_allowed(dataset)
    return dataset


def edge_datasets(task: Task, seed: int) -> list[Dataset]:
    """Have the interpreter answer the edges. The compiled reference and the oracle must agree."""
    datasets = [interpreted_dataset(task, example) for example in task.edges(seed)]
    if not task.is_tiled:
        return [replace(each, origin=f"arguments for n={each.problem.n}") for each in datasets]
    compiled = task.reference(interpreted=False)
    for dataset in datasets:
        problem = dataset.problem
        if task.origin and problem.real_bytes:
            inputs = {array.name: dataset.arrays[array.name] for array in problem.inputs}
            first, again = (_tiled_answer(task, problem, inputs) for _ in range(2))
            vouching.require_repeatable(dataset, first, again)
        for other in filter(None, (compiled, _oracle(task))):
            outputs = {a.name: _poisoned(dataset.arrays[a.name]) for a in problem.outputs}
            other.run(problem, {**_widened(problem, dataset.arrays), **outputs})
            try:
                compare_outputs(dataset, outputs, f"edge check, on {problem.size:,} bytes")
            except WrongOutputError as error:
                interpret = partial(_interpret, dataset)
                raise vouching.blame_tiled_reference(dataset, interpret, error) from error
    return datasets


def edges_for(variant_takes_tiles: bool, edges: Iterable[Dataset]) -> list[Dataset]:
    """A function on whole arrays may reshape them to tiles, so it gets no short one."""

    def has_whole_tiles(problem: Problem) -> bool:
        lead = problem.inputs[0] if problem.inputs else None
        return not (lead and lead.per_tile) or lead.length % lead.per_tile == 0

    return [each for each in edges if variant_takes_tiles or has_whole_tiles(each.problem)]


def at_chunk_edges(edges: Iterable[Dataset]) -> list[Dataset]:
    """Give the first and last of those with as many tiles as matter to a ring of chunks."""
    counts = {
        0,
        *(n + more for n in (1, EDGE_CHUNK_TILES, 2 * SLOTS * EDGE_CHUNK_TILES) for more in (0, 1)),
    }
    by_tiles: dict[int, list[Dataset]] = {}
    for each in edges:
        by_tiles.setdefault(len(each.problem.tiles), []).append(each)
    groups = (group for count, group in by_tiles.items() if count in counts)
    return [each for group in groups for each in group[:1] + group[1:][-2:]]


def shared_inputs(task: Task, size: int, seed: int) -> SharedDataset:
    shared = SharedDataset.allocate(task, task.describe(size))
    task.fill(shared.problem, shared.open().arrays, seed)
    return shared


def shared_dataset(task: Task, size: int, seed: int) -> SharedDataset:
    """Make the inputs at a real size, with their answer and its allowed errors."""
    if isinstance(task, WholeTask):
        problem = task.describe(size)
        solved, answer = task.solve(problem, inputs := task.inputs_of(problem))
        if not solved.has_shapes_of(problem):
            raise ReferenceFault(
                "the answer had another shape when the reference was called again. "
                "Take all random numbers from rng, and keep no state between calls"
            )
        shared = SharedDataset.allocate(task, problem)
        _filled(shared.open(), inputs, answer)
    else:
        shared = _answered(shared_inputs(task, size, seed))
    _add_allowed(dataset := shared.open())
    if task.is_tiled:
        _check_sample_tiles(dataset, seed)
    return shared


def _others(dataset: Dataset, seed: int) -> Iterator[SharedDataset]:
    """Yield other inputs of the same shapes that the reference takes, with their answers."""
    task, problem = dataset.task, dataset.problem
    for origin, inputs in task.other_inputs(problem, dataset.arrays, seed + 1):
        if not isinstance(task, WholeTask):
            other = replace(SharedDataset.allocate(task, problem), origin=origin)
            _filled(other.open(), inputs, {})
            yield _answered(other)
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                solved, answer = task.solve(problem, inputs)
        except Exception:
            continue
        has_same_parts = [a.name for a in solved.answers] == [a.name for a in problem.answers]
        stays_finite = _count_not_finite(answer) <= _count_not_finite(vouching.answer_of(dataset))
        if has_same_parts and (origin == NEW_DATA or stays_finite):
            other = replace(SharedDataset.allocate(task, solved), origin=origin)
            _filled(other.open(), inputs, answer)
            yield other


def _count_not_finite(arrays: Arrays) -> int:
    parts = (part for array in arrays.values() for _, part in real_parts(array))
    return sum(part.size - int(np.count_nonzero(np.isfinite(part))) for part in parts)


def _blank(task: Task, problem: Problem) -> Dataset:
    return Dataset(task, problem, {a.name: np.zeros(a.length, a.dtype) for a in layout(problem)})


def _filled(dataset: Dataset, inputs: Arrays, answer: Arrays) -> Dataset:
    for array in dataset.problem.arrays:
        if array.role == "input":
            dataset.arrays[array.name][:] = inputs[array.name]
        if array.name in answer:
            dataset.arrays[array.expected_name][:] = answer[array.name]
    return dataset


def _interpret(dataset: Dataset, outputs: Arrays) -> None:
    """Write the answer into those outputs, or else into the dataset's own."""
    problem = dataset.problem
    given = {a.name: _wide(problem, dataset.arrays[a.name]).copy() for a in problem.inputs}
    dataset.task.reference(interpreted=True).run(problem, {**dataset.arrays, **given, **outputs})
    for name, after in given.items():
        if not np.array_equal(after, dataset.arrays[name], equal_nan=True):
            raise ReferenceFault(
                f"the reference changes its input {name}, which tiled work must leave alone. "
                "bench.ask takes a function that works in place"
            )


def _answered(shared: SharedDataset) -> SharedDataset:
    """Have the compiled reference answer tiled work, or the oracle where that would take long."""
    task = shared.task
    oracle = (
        _oracle(task) if task.reference_s(shared.problem.size) > _LONGEST_WITHOUT_ORACLE_S else None
    )
    if oracle and task.description.oracle:
        _answer(shared.open(), oracle, cores=1)
        return replace(shared, checked_against=task.description.oracle.name)
    _answer(shared.open(), task.reference(interpreted=False), usable_cores())
    return shared


def _oracle(task: Task) -> Reference | None:
    oracle = task.description.oracle
    return Reference(HostFunction(oracle.function)) if oracle else None


def _answer(dataset: Dataset, reference: Reference, cores: int) -> None:
    """Answer in pieces, so that the inputs need not be held in float64 all at once."""
    problem, tiles = dataset.problem, dataset.problem.tiles
    arrays = _widened(problem, dataset.arrays, only=[a for a in problem.inputs if a.shared])
    step = max(1, min(_PIECE_BYTES // problem.tile_bytes, len(tiles) // cores // _PIECES_PER_CORE))

    def answer(first: int) -> None:
        reference.kernel.on(problem, _wide_slices(problem, arrays, tiles[first : first + step]))()

    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(answer, tiles[::step]))
    if finish := reference.finish(problem, arrays):
        finish()


def _add_allowed(dataset: Dataset) -> None:
    """A description may bound an output's rounding. Otherwise the reference is tried out."""
    task, problem, arrays = dataset.task, dataset.problem, dataset.arrays
    allowed = {a.name: arrays[k] for a in problem.arrays if (k := allowed_name(a.name)) in arrays}
    for name, scale in (task.error_scales(problem, arrays) if allowed else {}).items():
        if (target := allowed.pop(name, None)) is not None:
            target[:] = _ROUNDINGS * float(np.finfo(target.dtype).eps) * scale
    if not any(map(len, allowed.values())):
        return
    inputs = {array.name: arrays[array.name] for array in problem.inputs}
    expected = {a.name: arrays[a.expected_name] for a in problem.arrays if a.name in allowed}
    work = max([problem.flops, *map(len, inputs.values())])
    if isinstance(task, WholeTask):
        allowed_errors(inputs, expected, partial(_whole_answer, task, problem), allowed, work)
    else:
        answer_to = partial(_tiled_answer, task, problem)
        allowed_errors(inputs, answer_to(inputs), answer_to, allowed, work)


def _whole_answer(task: WholeTask, problem: Problem, inputs: Arrays) -> Arrays:
    return task.solve(problem, inputs)[1]


def _tiled_answer(task: Task, problem: Problem, inputs: Arrays) -> Arrays:
    """Give the answer with a kernel's rounding, or in float64 where the inputs were widened."""
    is_wide = any(inputs[array.name].dtype != array.dtype for array in problem.inputs)
    outputs = {
        array.name: np.zeros(array.length, "f8" if is_wide and array.is_real else array.dtype)
        for array in problem.outputs
    }
    task.reference(interpreted=False).run(problem, {**inputs, **outputs})
    return outputs


def _check_sample_tiles(dataset: Dataset, seed: int) -> None:
    problem, count = dataset.problem, len(dataset.problem.tiles)
    length = max(1, TILE_BYTES // problem.tile_bytes)
    operations = problem.operations // problem.rounds * length // count
    drawn = np.random.default_rng(seed).integers(0, count, _MOST_SAMPLES).tolist()
    firsts = list(dict.fromkeys([max(0, count - length), 0, *drawn]))
    for first in firsts[: _SAMPLED_OPERATIONS // max(1, operations)]:
        tiles = problem.tiles[first : first + length]
        found = _wide_slices(problem, dataset.arrays, tiles)
        pairs = list(zip(problem.kernel_arrays, found, strict=True))
        wanted = [_poisoned(part) if array.role == "output" else part for array, part in pairs]
        dataset.task.reference(interpreted=True).kernel.on(problem, wanted)()
        for (array, part), expected in zip(pairs, wanted, strict=True):
            if array.role == "output":
                span, allowed = array.span(tiles), dataset.allowed(array)
                allowed = allowed if isinstance(allowed, tuple) else allowed[span]
                where = f"tile {first:,} of {problem.size:,} bytes"
                try:
                    compare(array.name, expected, part, where, allowed, span.start)
                except WrongOutputError as error:
                    raise vouching.compiled_disagrees(error) from error


def _widened(problem: Problem, arrays: Arrays, only: Iterable[Array] | None = None) -> Arrays:
    inputs = problem.inputs if only is None else only
    return {**arrays, **{array.name: _wide(problem, arrays[array.name]) for array in inputs}}


def _wide_slices(problem: Problem, arrays: Arrays, tiles: range) -> list[NDArray[Any]]:
    return [_wide(problem, piece) for piece in problem.slices(arrays, tiles)]


def _wide(problem: Problem, array: NDArray[Any]) -> NDArray[Any]:
    """Integer outputs must be equal, which they may not be after arithmetic in another type."""
    widens = array.dtype.kind == "f" and any(output.is_real for output in problem.outputs)
    return array.astype(np.float64, copy=False) if widens else array


def _poisoned(expected: NDArray[Any]) -> NDArray[Any]:
    copy = np.empty_like(expected)
    poison(expected, copy)
    return copy


def batches(keys: Iterable[DatasetKey], tasks: Mapping[str, Task]) -> Iterator[list[DatasetKey]]:
    """Group datasets so that no group takes more memory than the largest does alone.

    A user's workload is in groups of its own, so that its workers load no other's code.
    """
    nbytes = {key: dataset_bytes(tasks[key[0]], tasks[key[0]].describe(key[1])) for key in keys}
    limit = max([_LEAST_BATCH_BYTES, *nbytes.values()])
    batch: list[DatasetKey] = []
    for key in nbytes:
        is_full = sum(nbytes[member] for member in batch) + nbytes[key] > limit
        if is_full or (batch and tasks[batch[0][0]].origin != tasks[key[0]].origin):
            yield batch
            batch = []
        batch.append(key)
    if batch:
        yield batch
