"""Inputs with their expected outputs, which the parent makes once and every worker reads."""

import mmap
from dataclasses import dataclass, replace
from multiprocessing.heap import Arena

import numpy as np
from numpy.typing import NDArray

from bench._measure.arenas import unnamed_arena
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.task import Task


@dataclass(frozen=True)
class Dataset:
    task: Task
    problem: Problem
    arrays: Arrays
    """As `layout` has them."""
    checked_against: str = ""
    """The library that gave the outputs, unless the reference did."""

    def scale_of(self, output: Array) -> int | NDArray[np.float64]:
        return self.arrays[scale_name(output.name)] if output.terms is None else output.terms


def scale_name(output: str) -> str:
    return f"{output} scale"


def layout(problem: Problem) -> list[Array]:
    """Floating-point outputs are held in float64, and so is the scale of their errors."""
    outputs = [replace(a, dtype="float64") if a.is_real else a for a in problem.outputs]
    scales = [replace(a, name=scale_name(a.name)) for a in outputs if a.terms is None]
    return [*problem.inputs, *outputs, *scales]


def dataset_bytes(problem: Problem) -> int:
    return sum(array.nbytes for array in layout(problem))


@dataclass(frozen=True)
class SharedDataset:
    """It reaches a worker only as an argument of its start.

    An arena has no name, so even a killed run leaves nothing behind, and it moves to the temporary
    folder where /dev/shm is too small, as in many containers. `SharedMemory` does neither.
    """

    task: Task
    problem: Problem
    arena: Arena
    checked_against: str = ""

    @classmethod
    def allocate(cls, task: Task, problem: Problem) -> "SharedDataset":
        padding = mmap.PAGESIZE * len(layout(problem))
        return cls(task, problem, unnamed_arena(dataset_bytes(problem) + padding))

    def open(self) -> Dataset:
        memory = np.frombuffer(self.arena.buffer, np.uint8)
        arrays, start = {}, 0
        for array in layout(self.problem):
            arrays[array.name] = array.view(memory[start:])
            start += array.nbytes + -array.nbytes % mmap.PAGESIZE
        return Dataset(self.task, self.problem, arrays, self.checked_against)

    def unmap_pages(self) -> None:
        """Stop counting the pages towards this process. Their content stays."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self.arena.buffer.madvise(mmap.MADV_DONTNEED)
