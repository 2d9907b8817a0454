"""Biopython, on one core."""

from Bio.Seq import Seq

from benchmarks.peers import Array, Call


def revcomp(row: Array) -> Call:
    sequence = Seq(row.tobytes())
    return lambda: memoryview(bytes(sequence.reverse_complement()))
