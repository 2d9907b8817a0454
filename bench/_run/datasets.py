"""Inputs and expected outputs. The interpreted reference vouches for whatever gives them."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._errors import WrongOutputError
from bench._machine import usable_cores
from bench._measure.checking import compare_outputs
from bench._measure.comparing import compare, poison
from bench._measure.dataset import Dataset, SharedDataset, dataset_bytes, layout, scale_name
from bench._measure.device_worker import EDGE_CHUNK_TILES, DatasetKey
from bench._measure.routes.pipeline import SLOTS
from bench._units import MIB
from bench._workloads.problem import TILE_BYTES, Array, Arrays, Problem
from bench._workloads.reference import HostFunction, Reference
from bench._workloads.task import Example, Task

_MOST_SAMPLES, _SAMPLED_OPERATIONS = 16, 3_000_000
_PIECE_BYTES, _PIECES_PER_CORE = 16 * MIB, 4
_LONGEST_WITHOUT_ORACLE_S = 1.0
_LEAST_BATCH_BYTES = 256 * MIB


def interpreted_dataset(task: Task, example: Example) -> Dataset:
    problem, inputs = example
    arrays = {array.name: np.zeros(array.length, array.dtype) for array in layout(problem)}
    dataset = Dataset(task, problem, {**arrays, **inputs})
    task.reference(interpreted=True).run(problem, _widened(problem, dataset.arrays))
    _add_scales(dataset)
    return dataset


def edge_datasets(task: Task, seed: int) -> list[Dataset]:
    """Have the interpreter answer the edges. The compiled reference and the oracle must agree."""
    datasets = [interpreted_dataset(task, example) for example in task.edges(seed)]
    compiled = task.reference(interpreted=False)
    for dataset in datasets:
        problem = dataset.problem
        for other in filter(None, (compiled, _oracle(task))):
            outputs = {a.name: _poisoned(dataset.arrays[a.name]) for a in problem.outputs}
            other.run(problem, {**_widened(problem, dataset.arrays), **outputs})
            compare_outputs(dataset, outputs, "edge check")
    return datasets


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
    """Make the inputs at a real size, and have the compiled reference or the oracle answer."""
    shared, reference = shared_inputs(task, size, seed), task.reference(interpreted=False)
    if not task.is_tiled:
        return shared  # Its reference has written the answer beside the inputs.
    oracle = _oracle(task) if task.reference_s(size) > _LONGEST_WITHOUT_ORACLE_S else None
    if oracle and task.description.oracle:
        shared = replace(shared, checked_against=task.description.oracle.name)
    dataset = shared.open()
    _answer(dataset, oracle or reference, cores=1 if oracle else usable_cores())
    _add_scales(dataset)
    _check_sample_tiles(dataset, seed)
    return shared


def explain_disagreement(error: WrongOutputError) -> str:
    return (
        f"the compiled reference disagrees with the interpreted one: {error}. Compiled integers "
        "wrap, and a tile must depend only on its own inputs, wherever its range of tiles starts"
    )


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


def _add_scales(dataset: Dataset) -> None:
    for name, scale in dataset.task.error_scales(dataset.problem, dataset.arrays).items():
        dataset.arrays[scale_name(name)][:] = scale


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
                span, scale = array.span(tiles), dataset.scale_of(array)
                scale = scale if isinstance(scale, int) else scale[span]
                where = f"tile {first:,} of {problem.size:,} bytes"
                compare(array.name, expected, part, where, span.start, scale)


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
    nbytes = {key: dataset_bytes(tasks[key[0]].describe(key[1])) for key in keys}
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
