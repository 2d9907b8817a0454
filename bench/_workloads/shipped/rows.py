"""What the workloads on a row of sequence share."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from bench._inputs.records import Records, Row
from bench._inputs.rows import PATTERN_SEED, edge_rows, generate_row, generated, mostly
from bench._workloads.description import Kernels, Launch
from bench._workloads.parameters import as_tuple

_POWERS_OF_TWO = tuple(1 << power for power in range(1, 17))


def pattern_of(
    rng: np.random.Generator,
    file: Records | None,
    size: int,
    separator: bytes = b"",
    generate: Callable[[int], Row] = generate_row,
) -> Row:
    """Give the row that is repeated or cut to a size. The separator ends each record."""
    if file is None:
        return np.roll(generated(generate), rng.integers(1 << 20))
    return file.row if size <= file.bounds[1] else file.ended_by(separator)


def whole_file(file: Records | None = None) -> int | None:
    return file.length_with(b"") if file else None


def edge_files(kernels: Iterable[Kernels], letters: bytes = b"") -> Iterator[tuple[int, Records]]:
    """Yield rows around every vector, block and work-group width, each after its size.

    Where arbitrary bytes would leave a workload nothing to compute, they are mostly those letters.
    """
    widths = {
        as_tuple(launch.group_size)[0] * as_tuple(launch.per_item or 1)[0]
        for each in kernels
        for launch in (each.on_cpu, each.on_gpu)
        if isinstance(launch, Launch)
    }
    for row in edge_rows({*_POWERS_OF_TWO, *widths}, PATTERN_SEED):
        yield len(row), Records.of(mostly(letters, row, PATTERN_SEED) if letters else row)
    if letters:
        yield len(row), Records.of(row)
