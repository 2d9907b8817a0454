"""The verbs that every backend offers. Modes and ceilings are written once, on these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bench._backends.device import Device
from bench._backends.programs import Program
from bench._errors import CannotRunError
from bench._workloads.launch_config import LaunchConfig
from bench._workloads.problem import Problem
from bench._workloads.reference import HostFunction
from bench._workloads.sources import Source, Sources

if TYPE_CHECKING:
    from bench._backends.recording import Recorder

Memory = NDArray[np.uint8]
"""Raw host memory."""
Buffer = Any
"""A backend's own handle on memory that kernels can use."""
Allocate = Callable[[int, str], Buffer]
"""It takes a number of bytes, and the words by which a user knows the array."""

# The largest page of any system that we know; Apple's OpenCL wants it for zero-copy.
_ALIGNMENT = 16384


@dataclass(frozen=True)
class KernelSpec:
    """One kernel, in the terms that each backend needs."""

    sources: Sources
    function: str
    config: LaunchConfig
    on_host: HostFunction | None = None
    textures: tuple[str, ...] = ()
    library: Callable[..., object] | None = None
    """It stands in for the kernel, as `bench.Library` describes."""
    vet: Callable[[Program], None] | None = None
    """For a user's kernel, it is given the built program, and raises if that will not do."""

    @classmethod
    def of_function(cls, function: HostFunction) -> "KernelSpec":
        return cls({}, "", LaunchConfig(1, 1), function)


class EventSpan(Protocol):
    """One queued command, on its device's clock."""

    def wait(self) -> None:
        """Wait until the command is over."""

    def since(self, origin: Any) -> tuple[float, float]:
        """Give its start and end, in seconds after a command of the same backend began.

        Both must be over. A driver that has no times gives NaN.
        """

    def through(self, last: Any) -> "EventSpan":
        """Give one span from this command's start to the end of a later one on its stream."""


@dataclass(frozen=True, slots=True)
class Elapsed:
    """The span of a command that ran on the host, and is already over."""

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
    """It is valid only while the host has it, and may move each time that it comes back."""
    faults_back = False
    """Whether the host may read it without `map`, which then fetches only the pages it reads."""


class Stream(ABC):
    """Commands on one stream run in order."""

    @abstractmethod
    def upload(self, target: Buffer, source: Memory, offset: int = 0) -> EventSpan: ...

    @abstractmethod
    def download(self, target: Memory, source: Buffer, offset: int = 0) -> EventSpan: ...

    def copy(
        self, target: Buffer, start: int, source: Buffer, offset: int, nbytes: int
    ) -> EventSpan:
        """Copy bytes within the device, from `offset` in the source to `start` in the target."""
        raise NotImplementedError

    def zero(self, target: Buffer, nbytes: int) -> EventSpan:
        raise NotImplementedError

    @abstractmethod
    def wait(self) -> None: ...

    def around(self, call: Callable[[], None]) -> EventSpan:
        """Wait for the commands so far, and then time a call that waits for its own."""
        raise NotImplementedError

    def lend(self, call: Callable[[int], None]) -> EventSpan:
        """Time a call that is given this stream's handle, and queues all of its work on that."""
        raise NotImplementedError

    def after(self, event: EventSpan) -> None:  # noqa: B027
        """Hold the next command until one on another stream, which was flushed, is over."""

    def flush(self) -> None:  # noqa: B027
        """Start the queued commands, on a driver that would hold them back until `wait`."""

    def unmap(self, shared: Shared) -> EventSpan | None:
        """Hand shared memory to the device. Coherent memory needs no such step."""
        return None

    def map(self, shared: Shared) -> None:  # noqa: B027
        """Take shared memory back; it is the host's after `wait`."""


Launch = Callable[[Any], EventSpan]
"""Queues a kernel, with its arguments already set, on a stream of the same backend."""


class Kernel(Protocol):
    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch: ...


class Backend(ABC):
    """One opened device."""

    interpreted = False
    """Whether the reference runs here without being compiled."""

    library_queue: Any = None
    """It is what a library's arrays are made with, where they need something."""

    def __init__(self, device: Device) -> None:
        self.device = device

    @abstractmethod
    def compile(self, spec: KernelSpec) -> Kernel: ...

    @abstractmethod
    def allocate(self, nbytes: int) -> Buffer:
        """Give some of the device's own memory."""

    @abstractmethod
    def part(self, buffer: Buffer, offset: int, nbytes: int) -> Buffer:
        """Give some of a buffer's bytes as a buffer, which keeps the whole one alive."""

    @abstractmethod
    def pin(self, nbytes: int) -> Memory:
        """Give host memory that the device can copy from and to at its full rate."""

    def pin_existing(self, memory: Memory) -> Memory:
        """Give an ordinary array's content in pinned memory, by the driver's quickest way."""
        pinned = self.pin(len(memory))
        pinned[:] = memory
        return pinned

    @abstractmethod
    def share(self, nbytes: int) -> Shared: ...

    @abstractmethod
    def stream(self) -> Stream: ...

    def recorder(self) -> "Recorder":
        """Give a new stream, whose commands are written down and not queued."""
        raise CannotRunError("unsupported", "the device has no commands to record")

    def build(self, source: Source, options: Sequence[str]) -> Program:
        """Build a user's kernels as they were written."""
        raise CannotRunError("unsupported", "the device runs no kernels")

    def borrow(self, memory: Memory) -> Shared:
        """Share aligned host memory that already exists, if the device takes it as it is."""
        raise CannotRunError("unsupported", "the device cannot work on an array in place")

    def manage(self, nbytes: int) -> Shared:
        """Give memory that the driver moves to whichever side touches it."""
        raise CannotRunError("unsupported", "the driver has no managed memory")

    def host_memory_of(self, buffer: Buffer) -> Memory | None:
        """Give the host memory that a CPU device's own buffer really is."""
        return None

    def free_memory(self) -> int | None:
        """Give None where the driver does not say."""
        return None

    def wait_for_all(self) -> None:  # noqa: B027
        """Wait for what a user's library has queued on this device."""

    def activate(self) -> None:  # noqa: B027
        """Make this the device that commands go to, where several are open."""

    def close(self) -> None:  # noqa: B027
        """The process is about to end, without any clean-up."""


def ordinary(nbytes: int) -> Memory:
    """Give the memory of a NumPy array, aligned to a page."""
    memory = np.empty(nbytes + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + nbytes]


def padded(nbytes: int) -> int:
    """Intel's GPUs silently copy a host buffer whose size is no multiple of 64."""
    return max(64, nbytes + -nbytes % 64)


def kernel_arguments(
    problem: Problem, buffers: Mapping[str, Buffer], tiles: range
) -> list[Buffer | np.uint64]:
    """Give each array as a buffer, an offset and a length. Sub-buffers would have to be aligned."""
    arguments = []
    for array in problem.kernel_arrays:
        span = array.span(tiles)
        arguments += [buffers[array.name], np.uint64(span.start), np.uint64(span.stop - span.start)]
    return [*arguments, *map(np.uint64, problem.scalars)]
