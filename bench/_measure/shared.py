"""Datasets that the parent makes once and every worker reads."""

import mmap
from dataclasses import dataclass
from multiprocessing.heap import Arena

import numpy as np

from bench._measure.arenas import unnamed_arena
from bench._measure.checking import Dataset
from bench._workloads.problem import Problem


@dataclass(frozen=True)
class SharedDataset:
    """It reaches a worker only as an argument of its start.

    An arena has no name, so even a killed run leaves nothing behind, and it moves to the temporary
    folder where /dev/shm is too small, as in many containers. `SharedMemory` does neither.
    """

    problem: Problem
    arena: Arena

    @classmethod
    def allocate(cls, problem: Problem) -> "SharedDataset":
        return cls(problem, unnamed_arena(problem.nbytes + mmap.PAGESIZE * len(problem.arrays)))

    def open(self) -> Dataset:
        memory = np.frombuffer(self.arena.buffer, np.uint8)
        arrays, start = {}, 0
        for array in self.problem.arrays:
            arrays[array.name] = array.view(memory[start:])
            start += array.nbytes + -array.nbytes % mmap.PAGESIZE
        return Dataset(self.problem, arrays)

    def unmap_pages(self) -> None:
        """Stop counting the pages towards this process. Their content stays."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self.arena.buffer.madvise(mmap.MADV_DONTNEED)
