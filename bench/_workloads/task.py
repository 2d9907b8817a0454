"""What the harness knows of an algorithm.

A subclass describes a workload. An instance is a task: the workload with values for its parameters.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from bench._results.model import DeviceInfo
from bench._workloads import reference
from bench._workloads.geometry import Geometry, Macros, Variant
from bench._workloads.parameters import C_TYPES, Parameter, Value
from bench._workloads.problem import Arrays, Problem
from bench._workloads.sources import Sources, shipped, source_hashes

Example = tuple[Problem, Arrays]
"""A problem with its inputs."""


@dataclass(frozen=True)
class Peer:
    """Someone else's code for the same job. It competes as a device of its own."""

    function: Callable[..., object]
    """On the CPU, see `routes.call`. On CUDA, see `KernelSpec.library`."""
    driver: str
    backend: Literal["", "cuda"] = ""


@dataclass(frozen=True)
class Oracle:
    """A library's answer, for sizes at which the compiled reference would take too long."""

    name: str
    function: Callable[..., object] = field(repr=False)


class Task(ABC):
    workload: str
    summary: str
    parameters: tuple[Parameter, ...] = ()
    reads: Literal["", "sequences", "a matrix"] = ""
    """What it can take from an input file."""
    reference_rate = 1e9
    """Roughly, the operations a second of its compiled reference on one core."""
    oracle: Oracle | None = None
    origin: object = None
    """Where a user's code comes from."""
    why_not_compiled = ""
    """What stopped Numba, if its reference can only be interpreted."""

    def __init__(self, values: Mapping[str, Value] | None = None, file: Any = None) -> None:
        self._configure(values or {}, file)

    def _configure(self, chosen: Mapping[str, Value], file: Any) -> None:
        self.values: dict[str, Any] = {
            each.name: chosen[each.name] if each.name in chosen else each.usual[0]
            for each in self.parameters
            if each.usual or each.name in chosen
        }
        self.file = file

    def configured(self, values: Mapping[str, Value], file: Any = None) -> Self:
        task = copy.copy(self)
        task._configure(values, file)
        return task

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets its inputs from the parent, and needs no file."""
        return {**vars(self), "file": None}

    @property
    def name(self) -> str:
        """As in ``kmers k=21``."""
        return " ".join([self.workload, *(f"{key}={value}" for key, value in self.values.items())])

    @abstractmethod
    def describe(self, size: int) -> Problem:
        """The nearest shape that it has. Its size, given again, gives the same shape."""

    @abstractmethod
    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        """Write the inputs."""

    @abstractmethod
    def edges(self, seed: int) -> Iterator[Example]:
        """Small and awkward problems for the same kernels, the smallest first."""

    @property
    @abstractmethod
    def variants(self) -> Mapping[str, Variant]: ...

    @property
    def fixed_size(self) -> int | None:
        """Where its parameters leave no choice."""
        return None

    @property
    def file_size(self) -> int | None:
        """The size at which it takes its whole file, once."""
        return None

    @property
    def notes(self) -> list[str]:
        """For the reader of a run."""
        return []

    @property
    def peers(self) -> Mapping[str, Peer]:
        """By name."""
        return {}

    def peer_on(self, device: DeviceInfo) -> Callable[..., object] | None:
        peer = self.peers.get(device.id.partition(":")[0]) if device.peer_of else None
        return peer.function if peer else None

    @property
    def sources(self) -> Sources:
        return shipped(self.workload)

    @property
    def macros(self) -> Macros:
        """Beyond a geometry's own."""
        if dtype := self.values.get("dtype"):
            return ("REAL", C_TYPES[dtype]), ("REAL_BYTES", np.dtype(dtype).itemsize)
        return ()

    def kernel_name(self, variant: str) -> str:
        return f"{self.workload}_{variant}"

    def why_no_kernel(self, language: str) -> str:
        return "" if language in self.sources else f"{self.workload} has no kernel for {language}"

    def geometry(self, variant: str, kind: str) -> Geometry:
        shape = self.variants[variant].on(kind)
        return replace(shape, macros=shape.macros + self.macros)

    def reference(self, interpreted: bool) -> reference.Reference:
        return (reference.interpreted if interpreted else reference.compiled)(self.workload)

    def error_scales(self, problem: Problem, arrays: Arrays) -> Arrays:
        """For each output without a number of `terms`: √terms × the size of its partial sums."""
        return {}

    def running(self, *passing: type[Exception]) -> AbstractContextManager[object]:
        """Around calls of its code. A user's finds its modules, and fails with a `CodeError`."""
        return nullcontext()

    def source_hashes(self) -> dict[str, str]:
        return source_hashes([self.sources])

    def example(self, problem: Problem, seed: int) -> Example:
        inputs = problem.blank_inputs()
        self.fill(problem, inputs, seed)
        return problem, inputs

    def reference_s(self, size: int) -> float:
        return self.describe(size).operations / self.reference_rate
