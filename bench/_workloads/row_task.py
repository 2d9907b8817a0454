"""What the workloads on a row of sequence share."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from bench._inputs.records import Records, Row
from bench._inputs.rows import edge_rows, generate_row, mostly, repeat_into
from bench._workloads.problem import Arrays, Problem
from bench._workloads.task import Example, Task

POWERS_OF_TWO = tuple(1 << power for power in range(1, 17))


class RowTask(Task):
    reads = "sequences"
    generate = staticmethod(generate_row)
    separator = b""
    """Ends each record of an input file."""
    edge_letters = b""
    """Where arbitrary bytes would leave it nothing to compute, edge rows are mostly these."""

    @property
    def file_size(self) -> int | None:
        return joined_length(self.file, self.separator) if self.file else None

    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        row = self.file.ended_by(self.separator) if self.file else generated(self.generate, seed)
        self.fill_from(row, arrays, seed)

    def fill_from(self, pattern: Row, arrays: Arrays, seed: int) -> None:
        """With the pattern, repeated or cut."""
        repeat_into(arrays["row"], pattern)

    def edges(self, seed: int) -> Iterator[Example]:
        """Around every vector, block and work-group width."""
        groups = (shape.group_units for v in self.variants.values() for shape in (v.cpu, v.gpu))
        rows = list(edge_rows({*POWERS_OF_TWO, *groups}, seed))
        if self.edge_letters:
            rows = [mostly(self.edge_letters, row, seed) for row in rows] + rows[-1:]
        return (self.example_of(row, seed) for row in rows)

    def example_of(self, row: Row, seed: int) -> Example:
        problem = self.describe(len(row))
        inputs = problem.blank_inputs()
        self.fill_from(row, inputs, seed)
        return problem, inputs


def joined_length(records: Records, separator: bytes) -> int:
    return len(records.row) + len(separator) * (len(records.titles) - 1)


@lru_cache(1)
def generated(generate: Callable[[int], Row], seed: int) -> Row:
    return generate(seed)
