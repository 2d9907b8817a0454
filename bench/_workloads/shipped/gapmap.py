"""The description of `gapmap`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._inputs.records import GAPS, Records, Row
from bench._inputs.rows import repeat_into
from bench._units import KIB, MIB
from bench._workloads.description import Array, Kernels, Launch, Tiling, Workload
from bench._workloads.problem import TILE_BYTES, count_tiles
from bench._workloads.shipped.common import WARP, alone, files_of
from bench._workloads.shipped.rows import edge_files, pattern_of, whole_file


def _tiling(size: int, file: Records | None = None) -> Tiling:
    def generate(rng: np.random.Generator, row: Row, positions: NDArray[Any]) -> None:
        pattern = pattern_of(rng, file, size)
        repeat_into(row, pattern)
        repeats, rest = divmod(size, max(1, len(pattern)))
        residues = repeats * _count_residues(pattern[:size]) + _count_residues(pattern[:rest])
        positions[:] = rng.integers(1, max(1, residues), len(positions), endpoint=True)

    blocks, queries = count_tiles(size), max(1, size // MIB)
    arrays = [
        Array("row", "input", "uint8", length=size, per_tile=TILE_BYTES),
        Array("counts", "output", "uint32", length=blocks, per_tile=1),
        Array("positions", "input", "int64", length=queries, for_finish=True),
        Array("index", "output", "int64", length=blocks + 1),
        Array("columns", "output", "int64", length=queries),
    ]
    return Tiling(arrays, generate)


def _count_residues(row: Row) -> int:
    pieces = (row[start : start + MIB] for start in range(0, len(row), MIB))
    return len(row) - sum(int(np.count_nonzero(part == gap)) for part in pieces for gap in GAPS)


_KERNELS = {
    "tuned": Kernels(
        function="gapmap_tuned",
        on_cpu=alone(1, 64 * KIB, 16 * KIB, 32 * KIB, 128 * KIB, 256 * KIB),
        on_gpu=Launch(group_size=(256, 64, 128, 512), per_item=TILE_BYTES // 32, least_group=WARP),
    ),
    "naive": Kernels(
        function="gapmap_naive", on_cpu=alone(16, TILE_BYTES), on_gpu=alone(128, TILE_BYTES)
    ),
}

workload = Workload(
    name="gapmap",
    summary="map positions through a gapped alignment row",
    **files_of("gapmap"),
    kernels=_KERNELS,
    arrays=_tiling,
    edges=lambda: (_tiling(size, file) for size, file in edge_files(_KERNELS.values())),
    reads="sequences",
    own_size=whole_file,
)
