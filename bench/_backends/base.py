"""The verbs that every backend offers. Modes and ceilings are written once, on these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bench._backends.device import Device
from bench._workloads.problem import Problem
from bench._workloads.workload import Geometry

Memory = NDArray[np.uint8]
"""Raw host memory."""
Buffer = Any
"""A backend's own handle on memory that kernels can use."""
HostFunction = Callable[..., object]
"""Does a kernel's work on the slices of its arrays."""

# The largest page of any system that we know; Apple's OpenCL wants it for zero-copy.
_ALIGNMENT = 16384


class CompileError(Exception):
    """The message is the compiler's."""


@dataclass(frozen=True)
class KernelSpec:
    """One kernel, in the terms that each backend needs."""

    source: str
    function: str
    geometry: Geometry
    on_host: HostFunction | None = None


class Mark(Protocol):
    """The time that one queued command took. Read it after `Stream.wait`."""

    def seconds(self) -> float: ...


@dataclass(frozen=True, slots=True)
class Elapsed:
    """The mark of a command that is already over."""

    duration: float

    def seconds(self) -> float:
        return self.duration


@dataclass
class Shared:
    """Host memory that kernels use in place."""

    buffer: Buffer
    memory: Memory
    """Valid only while the host has it. Its address may change each time that it comes back."""


class Stream(ABC):
    """Commands on one stream run in order."""

    @abstractmethod
    def upload(self, target: Buffer, source: Memory) -> Mark: ...

    @abstractmethod
    def download(self, target: Memory, source: Buffer) -> Mark: ...

    @abstractmethod
    def wait(self) -> None: ...

    def flush(self) -> None:  # noqa: B027
        """Start the queued commands, on a driver that would hold them back until `wait`."""

    def unmap(self, shared: Shared) -> None:  # noqa: B027
        """Hand shared memory to the device. Coherent memory needs no such step."""

    def map(self, shared: Shared) -> None:  # noqa: B027
        """Take shared memory back; it is the host's after `wait`."""


Launch = Callable[[Any], Mark]
"""Queues a kernel, with its arguments already set, on a stream of the same backend."""


class Kernel(Protocol):
    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch: ...


class Backend(ABC):
    """One opened device."""

    interpreted = False
    """Whether the reference runs here without being compiled."""

    def __init__(self, device: Device) -> None:
        self.device = device

    @abstractmethod
    def compile(self, spec: KernelSpec) -> Kernel: ...

    @abstractmethod
    def allocate(self, nbytes: int) -> Buffer:
        """The device's own memory."""

    @abstractmethod
    def pin(self, nbytes: int) -> Memory:
        """Host memory that the device can copy from and to at its full rate."""

    @abstractmethod
    def share(self, nbytes: int) -> Shared: ...

    @abstractmethod
    def stream(self) -> Stream: ...


def ordinary(nbytes: int) -> Memory:
    """The memory of a NumPy array, page-aligned."""
    memory = np.empty(nbytes + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + nbytes]


def kernel_arguments(
    problem: Problem, buffers: Mapping[str, Buffer], tiles: range
) -> list[Buffer | np.uint64]:
    """Each array as a buffer, an offset and a length. Sub-buffers would have to be aligned."""
    arguments = []
    for array in problem.tiled:
        span = array.span(tiles)
        arguments += [buffers[array.name], np.uint64(span.start), np.uint64(span.stop - span.start)]
    return arguments
