"""Inputs with their expected outputs, which the parent makes once and every worker reads."""

import mmap
from dataclasses import dataclass, replace

import numpy as np

from bench._measure.comparing import Allowed
from bench._processes.shared_memory import SharedMemory
from bench._units import MIB
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.rounding import has_reals
from bench._workloads.task import Task

# Up to these, loading and checking every call of a tile kernel fits in the time for its samples.
_LARGEST_ALTERNATED, _LONGEST_SHIPPED_S = 40 * MIB, 0.1


@dataclass(frozen=True)
class Dataset:
    task: Task
    problem: Problem
    arrays: Arrays
    """The arrays as `layout` has them."""
    checked_against: str = ""
    """The library that gave the outputs, unless the reference did."""
    other: "Dataset | None" = None
    """Other inputs of the same shapes, with another answer."""
    origin: str = ""
    """How the inputs were made, where they are not the ones that the user asked about."""

    def allowed(self, answer: Array) -> Allowed:
        return answer.tolerance or self.arrays.get(allowed_name(answer.name), (0.0, 0.0))


def allowed_name(answer: str) -> str:
    return f"{answer} may be wrong by"


def layout(problem: Problem) -> list[Array]:
    """Tiled work has its floating-point outputs in float64. Each has its allowed errors too."""
    rounded = (a for a in problem.arrays if a.comes_back and has_reals(np.dtype(a.dtype)))
    allowed = [replace(a, name=allowed_name(a.name)) for a in rounded if not a.tolerance]
    if problem.call:
        after = [replace(a, name=a.expected_name) for a in problem.inputs if a.updated]
        return [*problem.arrays, *after, *allowed]
    outputs = [replace(a, dtype="float64") if a.is_real else a for a in problem.outputs]
    return [*problem.inputs, *outputs, *allowed]


def has_other(task: Task, problem: Problem) -> bool:
    """Tell whether a size gets a second set of data. A user's function could remember at any."""
    is_small = _bytes_of(problem) <= _LARGEST_ALTERNATED
    if task.origin:
        return is_small or not all(variant.takes_tiles for variant in task.variants.values())
    return is_small and task.reference_s(problem.size) <= _LONGEST_SHIPPED_S


def dataset_bytes(task: Task, problem: Problem) -> int:
    return _bytes_of(problem) * (2 if has_other(task, problem) else 1)


def _bytes_of(problem: Problem) -> int:
    return sum(array.nbytes for array in layout(problem))


@dataclass(frozen=True)
class SharedDataset:
    task: Task
    problem: Problem
    memory: SharedMemory
    checked_against: str = ""
    other: "SharedDataset | None" = None
    origin: str = ""

    @classmethod
    def allocate(cls, task: Task, problem: Problem) -> "SharedDataset":
        padding = mmap.PAGESIZE * len(layout(problem))
        return cls(task, problem, SharedMemory(_bytes_of(problem) + padding))

    def open(self) -> Dataset:
        memory = self.memory.open()
        arrays, start = {}, 0
        for array in layout(self.problem):
            arrays[array.name] = array.view(memory[start:])
            start += array.nbytes + -array.nbytes % mmap.PAGESIZE
        other = self.other.open() if self.other else None
        return Dataset(self.task, self.problem, arrays, self.checked_against, other, self.origin)
