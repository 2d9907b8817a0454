"""The routes that data takes to a device and back, each written once on the backends' verbs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter

from bench._backends.base import Backend, Kernel, Mark, Memory, ordinary
from bench._backends.device import Device
from bench._workloads.problem import Arrays, Problem
from bench._workloads.reference import Reference


@dataclass(frozen=True, slots=True)
class Sample:
    """One run, in seconds. `total` is one wall clock around the phases, never their sum."""

    total: float
    kernel: float
    host: float | None
    upload: float | None = None
    download: float | None = None


class Route(ABC):
    """One problem, set up on one device in one mode."""

    arrays: Arrays
    """The host's side of every array. Look it up afresh after each run."""

    def __init__(self, backend: Backend, problem: Problem, reference: Reference) -> None:
        self.problem = problem
        self._reference = reference
        self._stream = backend.stream()
        self._untiled = {a.name: ordinary(a.nbytes) for a in problem.arrays if not a.per_tile}

    @abstractmethod
    def run(self) -> Sample: ...

    def push_outputs(self) -> None:  # noqa: B027
        """Make the device's outputs equal to the host's, so that poison reaches both."""

    def _adopt(self, tiled: Mapping[str, Memory]) -> None:
        memories = {**tiled, **self._untiled}
        self.arrays = {a.name: a.view(memories[a.name]) for a in self.problem.arrays}
        self._finish = self._reference.finish(self.problem, self.arrays)

    def _timed_finish(self) -> float | None:
        if self._finish is None:
            return None
        start = perf_counter()
        self._finish()
        return perf_counter() - start


class _Host(Route):
    """The reference works on the arrays where they are."""

    def __init__(
        self, backend: Backend, problem: Problem, reference: Reference, kernel: Kernel
    ) -> None:
        super().__init__(backend, problem, reference)
        memories = {array.name: ordinary(array.nbytes) for array in problem.tiled}
        self._adopt(memories)
        self._launch = kernel.bind(problem, memories, problem.tiles)

    def run(self) -> Sample:
        start = perf_counter()
        kernel = self._launch(self._stream)
        host = self._timed_finish()
        return Sample(perf_counter() - start, kernel.seconds(), host)


class _Copied(Route):
    """Copy in, run, copy back."""

    def __init__(
        self, backend: Backend, problem: Problem, reference: Reference, kernel: Kernel, pinned: bool
    ) -> None:
        super().__init__(backend, problem, reference)
        allocate_host = backend.pin if pinned else ordinary
        memories = {array.name: allocate_host(array.nbytes) for array in problem.tiled}
        buffers = {array.name: backend.allocate(array.nbytes) for array in problem.tiled}
        self._adopt(memories)
        self._launch = kernel.bind(problem, buffers, problem.tiles)
        moved = [array for array in problem.tiled if array.length]  # An empty copy is an error.
        self._inputs = [(buffers[a.name], memories[a.name]) for a in moved if a.role == "input"]
        self._outputs = [(buffers[a.name], memories[a.name]) for a in moved if a.role == "output"]

    def run(self) -> Sample:
        stream = self._stream
        start = perf_counter()
        uploads = [stream.upload(buffer, memory) for buffer, memory in self._inputs]
        kernel = self._launch(stream)
        downloads = [stream.download(memory, buffer) for buffer, memory in self._outputs]
        stream.wait()
        host = self._timed_finish()
        total = perf_counter() - start
        return Sample(total, kernel.seconds(), host, _seconds(uploads), _seconds(downloads))

    def push_outputs(self) -> None:
        for buffer, memory in self._outputs:
            self._stream.upload(buffer, memory)
        self._stream.wait()


class _ZeroCopy(Route):
    """The kernel reads and writes host memory.

    Handing it over and taking it back count towards the total. They move nothing, so they are no
    upload or download.
    """

    def __init__(
        self, backend: Backend, problem: Problem, reference: Reference, kernel: Kernel
    ) -> None:
        super().__init__(backend, problem, reference)
        self._shared = {array.name: backend.share(array.nbytes) for array in problem.tiled}
        self._adopt({name: shared.memory for name, shared in self._shared.items()})
        buffers = {name: shared.buffer for name, shared in self._shared.items()}
        self._launch = kernel.bind(problem, buffers, problem.tiles)

    def run(self) -> Sample:
        stream = self._stream
        start = perf_counter()
        for shared in self._shared.values():
            stream.unmap(shared)
        kernel = self._launch(stream)
        for shared in self._shared.values():
            stream.map(shared)
        self._adopt({name: shared.memory for name, shared in self._shared.items()})
        stream.wait()
        host = self._timed_finish()
        return Sample(perf_counter() - start, kernel.seconds(), host)


def _seconds(marks: list[Mark]) -> float:
    return sum(mark.seconds() for mark in marks)


@dataclass(frozen=True)
class Mode:
    route: Callable[[Backend, Problem, Reference, Kernel], Route]
    starts_in: Callable[[Device], str | None]
    """None where the device does not support the mode."""
    needs_buffers: bool = True


MODES = {
    "host": Mode(_Host, lambda device: "ordinary", needs_buffers=False),
    "pageable": Mode(partial(_Copied, pinned=False), lambda device: "ordinary"),
    "pinned": Mode(partial(_Copied, pinned=True), lambda device: "pinned"),
    "zero-copy": Mode(_ZeroCopy, lambda device: device.zero_copy.starts_in),
}


def native_mode(device: Device) -> str:
    """The mode in which a device is expected to do best."""
    if not device.has_buffers:
        return "host"
    if device.info.kind != "gpu" and device.zero_copy.starts_in:
        return "zero-copy"
    return "pinned"
