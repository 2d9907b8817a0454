"""Named sequences, held as one joined row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Row = NDArray[np.uint8]


@dataclass(frozen=True)
class Record:
    title: str
    start: int
    stop: int

    @property
    def name(self) -> str:
        return first_word(self.title)


@dataclass(frozen=True)
class Records:
    titles: list[str]
    bounds: list[int]
    """Record i is ``row[bounds[i]:bounds[i + 1]]``."""
    row: Row

    @classmethod
    def join(cls, sequences: Iterable[tuple[str, bytes]]) -> "Records":
        titles, bounds, row = [], [0], bytearray()
        for title, sequence in sequences:
            row += sequence
            titles.append(title)
            bounds.append(len(row))
        return cls(titles, bounds, np.frombuffer(row, np.uint8))

    def __iter__(self) -> Iterator[Record]:
        for title, (start, stop) in zip(self.titles, pairwise(self.bounds), strict=True):
            yield Record(title, start, stop)

    def ended_by(self, separator: bytes) -> Row:
        if not separator:
            return self.row
        ends = np.repeat(self.bounds[1:], len(separator))
        return np.insert(self.row, ends, np.frombuffer(separator * len(self.titles), np.uint8))

    def named(self, name: str) -> "Records":
        """Every record of that name: in a MAF file, one for each block that it appears in."""
        return Records.join(
            (record.title, self.row[record.start : record.stop].tobytes())
            for record in self
            if name in (record.name, record.title)
        )


def first_word(title: str) -> str:
    return title.split(maxsplit=1)[0] if title.strip() else ""
