"""The description of `revcomp`."""

from bench._inputs.records import Records
from bench._inputs.rows import repeat_into
from bench._units import KIB
from bench._workloads.description import Array, Kernels, Launch, Tiling, Workload
from bench._workloads.problem import TILE_BYTES
from bench._workloads.shipped.common import WARP, alone, files_of
from bench._workloads.shipped.rows import edge_files, pattern_of, whole_file


def _tiling(size: int, file: Records | None = None) -> Tiling:
    """Tiles follow the output, so that stores are aligned whatever the length."""
    arrays = [
        Array("row", "input", "uint8", length=size, per_tile=TILE_BYTES, backwards=True),
        Array("out", "output", "uint8", length=size, per_tile=TILE_BYTES),
    ]
    return Tiling(arrays, lambda rng, row: repeat_into(row, pattern_of(rng, file, size)))


_KERNELS = {
    "tuned": Kernels(
        function="revcomp_tuned",
        on_cpu=alone(1, 64 * KIB, 16 * KIB, 32 * KIB, 128 * KIB, 256 * KIB),
        on_gpu=Launch(group_size=(256, 64, 128, 512), per_item=(32, 16, 64, 128), least_group=WARP),
    ),
    "naive": Kernels(function="revcomp_naive", on_cpu=alone(256, 1), on_gpu=alone(256, 1)),
}

workload = Workload(
    name="revcomp",
    summary="reverse-complement a row",
    **files_of("revcomp"),
    kernels=_KERNELS,
    arrays=_tiling,
    edges=lambda: (_tiling(size, file) for size, file in edge_files(_KERNELS.values())),
    reads="sequences",
    own_size=whole_file,
)
