"""The verbs that every backend offers. Modes and ceilings are written once, on these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bench._backends.device import Device
from bench._errors import CannotRunError
from bench._workloads.geometry import Geometry
from bench._workloads.problem import Problem
from bench._workloads.reference import HostFunction
from bench._workloads.sources import Sources

Memory = NDArray[np.uint8]
"""Raw host memory."""
Buffer = Any
"""A backend's own handle on memory that kernels can use."""

# The largest page of any system that we know; Apple's OpenCL wants it for zero-copy.
_ALIGNMENT = 16384


@dataclass(frozen=True)
class KernelSpec:
    """One kernel, in the terms that each backend needs."""

    sources: Sources
    function: str
    geometry: Geometry
    on_host: HostFunction | None = None
    textures: tuple[str, ...] = ()
    library: Callable[..., object] | None = None
    """Stands in for the kernel: it takes a stream's handle, the problem and the addresses."""
    smaller_groups: tuple[int, ...] = ()
    """The sizes at which it is right too, should its own not fit the device; the largest first."""


class Mark(Protocol):
    """One queued command, on its device's clock."""

    def wait(self) -> None:
        """Until the command is over."""

    def since(self, origin: Any) -> tuple[float, float]:
        """When it began and ended, in seconds after a command of the same backend began.

        Both must be over. A driver that has no times gives NaN.
        """

    def through(self, last: Any) -> "Mark":
        """One mark from this command's start to the end of a later one on its stream."""


@dataclass(frozen=True, slots=True)
class Elapsed:
    """The mark of a command that ran on the host, and is already over."""

    start: float
    end: float

    def wait(self) -> None:
        pass

    def since(self, origin: "Elapsed") -> tuple[float, float]:
        return self.start - origin.start, self.end - origin.start

    def through(self, last: "Elapsed") -> "Elapsed":
        return Elapsed(self.start, last.end)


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

    def after(self, mark: Mark) -> None:  # noqa: B027
        """Hold the next command until one on another stream, which was flushed, is over."""

    def flush(self) -> None:  # noqa: B027
        """Start the queued commands, on a driver that would hold them back until `wait`."""

    def unmap(self, shared: Shared) -> Mark | None:
        """Hand shared memory to the device. Coherent memory needs no such step."""
        return None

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

    def borrow(self, memory: Memory) -> Shared:
        """Share aligned host memory that already exists, if the device takes it as it is."""
        raise CannotRunError("unsupported", "the device cannot work on an array in place")

    def manage(self, nbytes: int) -> Shared:
        """Memory that the driver moves to whichever side touches it."""
        raise CannotRunError("unsupported", "the driver has no managed memory")

    def host_memory_of(self, buffer: Buffer) -> Memory | None:
        """What a CPU device's own buffer really is."""
        return None

    def free_memory(self) -> int | None:
        """None where the driver does not say."""
        return None

    def activate(self) -> None:  # noqa: B027
        """Make this the device that commands go to, where several are open."""

    def close(self) -> None:  # noqa: B027
        """The process is about to end, without any clean-up."""


def ordinary(nbytes: int) -> Memory:
    """The memory of a NumPy array, page-aligned."""
    memory = np.empty(nbytes + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + nbytes]


def padded(nbytes: int) -> int:
    """Intel's GPUs silently copy a host buffer whose size is no multiple of 64."""
    return max(64, nbytes + -nbytes % 64)


def kernel_arguments(
    problem: Problem, buffers: Mapping[str, Buffer], tiles: range
) -> list[Buffer | np.uint64]:
    """Each array as a buffer, an offset and a length. Sub-buffers would have to be aligned."""
    arguments = []
    for array in problem.kernel_arrays:
        span = array.span(tiles)
        arguments += [buffers[array.name], np.uint64(span.start), np.uint64(span.stop - span.start)]
    return [*arguments, *map(np.uint64, problem.scalars)]
