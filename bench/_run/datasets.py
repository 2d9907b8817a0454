"""Inputs and expected outputs. The interpreted reference vouches for the compiled one."""

from collections.abc import Iterable, Iterator

import numpy as np

from bench._inputs.records import Row
from bench._inputs.rows import edge_rows, mostly
from bench._measure.checking import Dataset, compare, compare_outputs
from bench._measure.routes.pipeline import SLOTS
from bench._measure.shared import SharedDataset
from bench._measure.station import EDGE_CHUNK_BYTES, DatasetKey
from bench._units import MIB
from bench._workloads import reference
from bench._workloads.problem import TILE_BYTES
from bench._workloads.registry import workload_of
from bench._workloads.workload import Workload

_POWERS_OF_TWO = [1 << power for power in range(1, 17)]
_SAMPLE_TILES = 16
_LEAST_BATCH_BYTES = 256 * MIB


def interpreted_dataset(workload: Workload, row: Row, seed: int) -> Dataset:
    problem = workload.describe(len(row))
    arrays = {array.name: np.zeros(array.length, array.dtype) for array in problem.arrays}
    workload.make_inputs(arrays, row, seed)
    reference.interpreted(workload.name).run(problem, arrays)
    return Dataset(problem, arrays)


def edge_datasets(workload: Workload, seed: int) -> list[Dataset]:
    """Small rows around every vector, block and work-group width, answered by the interpreter."""
    geometries = [shape for v in workload.variants.values() for shape in (v.cpu, v.gpu)]
    widths = {*_POWERS_OF_TWO, *(geometry.group_bytes for geometry in geometries)}
    rows = list(edge_rows(widths, seed))
    if workload.edge_letters:
        rows = [mostly(workload.edge_letters, row, seed) for row in rows] + rows[-1:]
    datasets = [interpreted_dataset(workload, row, seed) for row in rows]
    for dataset in datasets:
        arrays = dict(dataset.arrays)
        arrays.update({array.name: ~arrays[array.name] for array in dataset.problem.outputs})
        reference.compiled(workload.name).run(dataset.problem, arrays)
        compare_outputs(dataset, arrays, "edge check")
    return datasets


def at_chunk_edges(edges: Iterable[Dataset]) -> list[Dataset]:
    """Those that end at and around nothing, a tile, a chunk, and two turns of a ring of chunks."""
    widths = 0, TILE_BYTES, EDGE_CHUNK_BYTES, 2 * SLOTS * EDGE_CHUNK_BYTES
    return [each for each in edges if any(abs(each.problem.size - n) <= 1 for n in widths)]


def shared_inputs(workload: Workload, size: int, pattern: Row, seed: int) -> SharedDataset:
    shared = SharedDataset.allocate(workload.describe(size))
    workload.make_inputs(shared.open().arrays, pattern, seed)
    return shared


def shared_dataset(workload: Workload, size: int, pattern: Row, seed: int) -> SharedDataset:
    """A real size, answered by the compiled reference."""
    shared = shared_inputs(workload, size, pattern, seed)
    dataset = shared.open()
    reference.compiled(workload.name).run(dataset.problem, dataset.arrays)
    _check_sample_tiles(workload, dataset, seed)
    shared.unmap_pages()
    return shared


def _check_sample_tiles(workload: Workload, dataset: Dataset, seed: int) -> None:
    problem = dataset.problem
    drawn = np.random.default_rng(seed).integers(0, len(problem.tiles), _SAMPLE_TILES).tolist()
    for tile in sorted({0, len(problem.tiles) - 1, *drawn}):
        tiles = range(tile, tile + 1)
        found = problem.slices(dataset.arrays, tiles)
        pairs = list(zip(problem.tiled, found, strict=True))
        wanted = [~part if array.role == "output" else part for array, part in pairs]
        reference.interpreted(workload.name).kernel(problem, wanted)()
        for (array, part), expected in zip(pairs, wanted, strict=True):
            where = f"tile {tile:,} of {problem.size:,} bytes"
            compare(array.name, expected, part, where, array.span(tiles).start)


def batches(keys: Iterable[DatasetKey]) -> Iterator[list[DatasetKey]]:
    """Group datasets so that no group takes more memory than the largest does alone."""
    nbytes = {key: workload_of(key[0]).describe(key[1]).nbytes for key in keys}
    limit = max([_LEAST_BATCH_BYTES, *nbytes.values()])
    batch: list[DatasetKey] = []
    for key in nbytes:
        if sum(nbytes[member] for member in batch) + nbytes[key] > limit:
            yield batch
            batch = []
        batch.append(key)
    if batch:
        yield batch
