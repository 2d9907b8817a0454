"""An OpenCL command queue as a stream, and its events as spans of time."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
import pyopencl as cl

from bench._backends import base
from bench._backends.base import Buffer, EventSpan, Memory, Shared
from bench._backends.opencl_program import as_buffer

READ_WRITE = cl.map_flags.READ | cl.map_flags.WRITE


@dataclass
class Svm(Shared):
    """Coarse-grained shared virtual memory, the only kind that every driver with SVM has."""

    mapping: Any


@dataclass(eq=False)
class Queue(base.Stream):
    queue: cl.CommandQueue
    context: cl.Context

    def upload(self, target: Buffer, source: Memory, offset: int = 0) -> EventSpan:
        target = as_buffer(target, self.context)
        return Events(
            cl.enqueue_copy(self.queue, target, source, dst_offset=offset, is_blocking=False)
        )

    def download(self, target: Memory, source: Buffer, offset: int = 0) -> EventSpan:
        source = as_buffer(source, self.context)
        return Events(
            cl.enqueue_copy(self.queue, target, source, src_offset=offset, is_blocking=False)
        )

    def copy(
        self, target: Buffer, start: int, source: Buffer, offset: int, nbytes: int
    ) -> EventSpan:
        to, out_of = as_buffer(target, self.context), as_buffer(source, self.context)
        places: Any = {"dst_offset": start, "src_offset": offset, "byte_count": nbytes}
        return Events(cl.enqueue_copy(self.queue, to, out_of, **places))

    def zero(self, target: Buffer, nbytes: int) -> EventSpan:
        pattern = np.zeros(min(nbytes & -nbytes, 16), np.uint8)  # Drivers fill wide ones faster.
        buffer = as_buffer(target, self.context)
        return Events(cl.enqueue_fill_buffer(self.queue, buffer, pattern, 0, nbytes))

    def launch(self, kernel: cl.Kernel, grid: tuple[int], group: tuple[int]) -> EventSpan:
        return Events(cl.enqueue_nd_range_kernel(self.queue, kernel, grid, group))

    def around(self, call: Callable[[], None]) -> EventSpan:
        first = cl.enqueue_marker(self.queue)
        first.wait()
        call()
        return Events(cl.enqueue_marker(self.queue), first)

    def after(self, span: Any) -> None:
        cl.enqueue_barrier(self.queue, wait_for=[span.event])

    def unmap(self, shared: Shared) -> EventSpan:
        mapping: Any = shared.mapping if isinstance(shared, Svm) else shared.memory.base
        return Events(mapping.release(self.queue))

    def map(self, shared: Shared) -> None:
        if isinstance(shared, Svm):
            shared.mapping = shared.buffer.map(self.queue, flags=READ_WRITE, is_blocking=False)
        else:
            shared.memory = map_buffer(self.queue, shared.buffer)

    def flush(self) -> None:
        self.queue.flush()

    def wait(self) -> None:
        self.queue.finish()


@dataclass(eq=False)
class RusticlQueue(Queue):
    """Mesa 22's clFinish waits only if a command came after the last flush."""

    is_flushed: bool = False

    def flush(self) -> None:
        super().flush()
        self.is_flushed = True

    def wait(self) -> None:
        if self.is_flushed:
            cl.enqueue_marker(self.queue)
            self.is_flushed = False
        super().wait()


@dataclass(slots=True)
class Events:
    event: cl.Event
    first: cl.Event | None = None
    """The first of several commands, where `event` is the last."""

    def wait(self) -> None:
        self.event.wait()

    def since(self, origin: "Events") -> tuple[float, float]:
        self.wait()  # Some drivers report a failed kernel only through its event.
        try:
            zero, start = ((span.first or span.event).profile.start for span in (origin, self))
            return (start - zero) / 1e9, (self.event.profile.end - zero) / 1e9
        except cl.Error:
            return nan, nan

    def through(self, last: "Events") -> "Events":
        return Events(last.event, self.event)


def map_buffer(queue: cl.CommandQueue, buffer: cl.Buffer) -> Memory:
    enqueue_map: Any = cl.enqueue_map_buffer  # Its type stub leaves out the event that it returns.
    memory: Memory = enqueue_map(
        queue, buffer, READ_WRITE, 0, buffer.size, np.uint8, is_blocking=False
    )[0]
    return memory
