"""Named sequences, held as one joined row."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bench._inputs.faults import Room
from bench._units import MIB, plural

Row = NDArray[np.uint8]
Offsets = NDArray[np.int64]
NamedRows = Iterator[tuple[str, bytes]]

GAPS = b"-.~"

# A string's header, its place in the list, and a bound.
_BYTES_PER_RECORD = 88
_INSERTIONS = bytes(range(ord("a"), ord("z") + 1)) + b"."
_SAMPLED_PAIRS, _LONGEST_A3M_ROWS = 50, MIB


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
    bounds: Offsets
    """Record i is ``row[bounds[i]:bounds[i + 1]]``."""
    row: Row

    @classmethod
    def join(cls, sequences: Iterable[tuple[str, bytes | bytearray | memoryview]]) -> "Records":
        joiner = Joiner()
        for title, sequence in sequences:
            joiner.add(title, sequence)
        return joiner.finish()

    @classmethod
    def of(cls, row: Row) -> "Records":
        return cls([""], np.array([0, len(row)]), row)

    def length_with(self, separator: bytes) -> int:
        """Count the bytes of all records with a separator between each two."""
        return len(self.row) + len(separator) * (len(self.titles) - 1)

    def __iter__(self) -> Iterator[Record]:
        for title, (start, stop) in zip(self.titles, pairwise(self.bounds.data), strict=True):
            yield Record(title, start, stop)

    def ended_by(self, separator: bytes) -> Row:
        if not separator:
            return self.row
        ends = np.repeat(self.bounds[1:], len(separator))
        added, ended = np.frombuffer(separator * len(self.titles), np.uint8), bytearray()
        # In pieces, since NumPy builds a mask as long as its result.
        for start in range(0, len(self.row) + 1, MIB):
            own = slice(*np.searchsorted(ends, [start, start + MIB]))
            ended += np.insert(self.row[start : start + MIB], ends[own] - start, added[own]).data
        return np.frombuffer(ended, np.uint8)

    def has_insertions(self) -> bool:
        """Tell whether rows of unequal length align without their lower case, as in A3M."""
        firsts = np.flatnonzero(np.diff(self.bounds, 2))[:_SAMPLED_PAIRS]
        agreeing, has_gap = 0, False
        for start, middle, stop in (self.bounds[first : first + 3] for first in firsts):
            if stop - start < _LONGEST_A3M_ROWS:
                rows = self.row[start:middle].tobytes(), self.row[middle:stop].tobytes()
                one, other = (len(row.translate(None, _INSERTIONS)) for row in rows)
                agreeing, has_gap = agreeing + (one == other > 0), has_gap or b"-" in b"".join(rows)
        if has_gap:
            return 2 * agreeing >= len(firsts)
        # Masked rows without gaps can agree by chance. In A3M, the query has no insertion.
        return 0 < agreeing == len(firsts) and self.row[: self.bounds[1]].tobytes().isupper()

    def named(self, name: str) -> "Records":
        """Return every record of that name: in a MAF file, one for each block that has it."""
        return Records.join(
            (title, self.row[self.bounds[number] : self.bounds[number + 1]].data)
            for number, title in enumerate(self.titles)
            if title.startswith(name) and name in (title, first_word(title))
        )


class Joiner:
    """Collects records, and stops before they outgrow the free memory."""

    def __init__(self) -> None:
        self._titles: list[str] = []
        self._starts, self._row = array("q"), bytearray()
        self._room, self._nbytes = Room(), 0

    def add(self, title: str, sequence: bytes | bytearray | memoryview) -> None:
        self._titles.append(title)
        self._reserve(_BYTES_PER_RECORD + len(title) + len(sequence))
        self._starts.append(len(self._row))
        self._row += sequence

    def extend(self, titles: list[str], starts: Offsets, residues: Row) -> None:
        """Append records. The residues before the first start continue the previous record."""
        self._titles += titles
        self._reserve(_BYTES_PER_RECORD * len(titles) + len("".join(titles)) + len(residues))
        self._starts.frombytes((starts + len(self._row)).tobytes())
        self._row += residues.data

    def finish(self) -> Records:
        self._starts.append(len(self._row))
        bounds, row = np.frombuffer(self._starts, np.int64), np.frombuffer(self._row, np.uint8)
        return Records(self._titles, bounds, row)

    def _reserve(self, nbytes: int) -> None:
        self._nbytes += nbytes
        if self._nbytes > self._room.free:
            records = plural(len(self._titles), "record")
            self._room.require(self._nbytes, f"holding its first {records}")


def decode_title(title: bytes) -> str:
    # Names in any encoding then come out of `apply` as they went in.
    return title.decode(errors="surrogateescape")


def first_word(title: str) -> str:
    return (title.split(maxsplit=1) or [""])[0]
