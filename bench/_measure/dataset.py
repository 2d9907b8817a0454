"""Inputs with their expected outputs, which the parent makes once and every worker reads."""

import mmap
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench._processes.shared_memory import SharedMemory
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
    """Tiled work has its floating-point outputs in float64, and the scale of their errors too."""
    if problem.call:
        after = [replace(a, name=a.expected_name) for a in problem.inputs if a.updated]
        return [*problem.arrays, *after]
    outputs = [replace(a, dtype="float64") if a.is_real else a for a in problem.outputs]
    scales = [replace(a, name=scale_name(a.name)) for a in outputs if a.terms is None]
    return [*problem.inputs, *outputs, *scales]


def dataset_bytes(problem: Problem) -> int:
    return sum(array.nbytes for array in layout(problem))


@dataclass(frozen=True)
class SharedDataset:
    task: Task
    problem: Problem
    memory: SharedMemory
    checked_against: str = ""

    @classmethod
    def allocate(cls, task: Task, problem: Problem) -> "SharedDataset":
        padding = mmap.PAGESIZE * len(layout(problem))
        return cls(task, problem, SharedMemory(dataset_bytes(problem) + padding))

    def open(self) -> Dataset:
        memory = self.memory.open()
        arrays, start = {}, 0
        for array in layout(self.problem):
            arrays[array.name] = array.view(memory[start:])
            start += array.nbytes + -array.nbytes % mmap.PAGESIZE
        return Dataset(self.task, self.problem, arrays, self.checked_against)
