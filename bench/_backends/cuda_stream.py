"""A CUDA stream, on which each command lies between two events."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cuda.bindings import driver

from bench._backends import base
from bench._backends.base import Buffer, EventSpan, Memory, Shared
from bench._backends.cuda_calls import Arguments, Command, Context, Dimensions, Event, Function
from bench._backends.cuda_memory import HOST, Prefetched

SpareEvents = list[tuple[Event, Event]]
"""Pairs of one context's events that no span holds. Making a pair would add to a command's time."""


@dataclass(frozen=True)
class RawLaunch:
    """What cuLaunchKernel takes, for native code. It is valid while its `BoundKernel` lives."""

    function: int
    grid: Dimensions
    block: Dimensions
    parameters: int
    """The address of `kernelParams`. There is no dynamic shared memory."""


class BoundKernel:
    """A tile kernel with its arguments set. Called with a stream, it is a `Launch`."""

    def __init__(
        self,
        function: Function,
        grid: Dimensions,
        block: Dimensions,
        arguments: Arguments,
        held: object,
    ) -> None:
        """A kernel does not keep its buffers and textures alive, so they are given as `held`."""
        self._function, self._grid, self._block = function, grid, block
        self._arguments, self._held = arguments, held
        self.command: Command = function.prepare(grid, block, arguments)

    def __call__(self, stream: "Stream") -> EventSpan:
        return stream.launch(self)

    def raw(self) -> RawLaunch:
        parameters = self._arguments.pointers.ctypes.data
        return RawLaunch(self._function.handle, self._grid, self._block, parameters)


class Stream(base.Stream):
    def __init__(self, context: Context, spare: SpareEvents) -> None:
        self._context, self._spare, self._queue = context, spare, context.queue()
        self._native = self._queue.native
        self.handle = self._queue.handle
        """The CUstream, as an integer."""

    def upload(self, target: Buffer, source: Memory, offset: int = 0) -> EventSpan:
        return self.timed(self._queue.upload, int(target) + offset, source)

    def download(self, target: Memory, source: Buffer, offset: int = 0) -> EventSpan:
        return self.timed(self._queue.download, target, int(source) + offset)

    def copy(
        self, target: Buffer, start: int, source: Buffer, offset: int, nbytes: int
    ) -> EventSpan:
        return self.timed(self._queue.copy, int(target) + start, int(source) + offset, nbytes)

    def zero(self, target: Buffer, nbytes: int) -> EventSpan:
        return self.timed(self._queue.zero, int(target), nbytes)

    def launch(self, bound: BoundKernel) -> EventSpan:
        return self.timed(bound.command, self._native)

    def unmap(self, shared: Shared) -> EventSpan | None:
        if isinstance(shared, Prefetched):
            return self.timed(shared.prefetch, shared.card, self.handle)
        return None

    def map(self, shared: Shared) -> None:
        if isinstance(shared, Prefetched):
            shared.prefetch(HOST, self.handle)

    def around(self, call: Callable[[], None]) -> EventSpan:
        self.wait()

        def once_begun() -> None:
            self.flush()
            call()

        return self.timed(once_begun)

    def lend(self, call: Callable[[int], None]) -> EventSpan:
        return self.timed(call, self.handle)

    def after(self, event: Any) -> None:
        self._queue.wait_for(event.end)

    def flush(self) -> None:
        if sys.platform == "win32":  # Its driver gathers commands until it is asked about them.
            driver.cuStreamQuery(self.handle)

    def wait(self) -> None:
        self._queue.synchronize()

    def timed(self, command: Callable[..., object], *arguments: object) -> EventSpan:
        try:
            start, end = self._spare.pop()
        except IndexError:
            start, end = self._context.event(), self._context.event()
        start.record(self._native)
        command(*arguments)
        end.record(self._native)
        return _Recorded(start, end, self._spare)


class _Span:
    __slots__ = ()
    start: Event
    end: Event

    def wait(self) -> None:
        self.end.synchronize()

    def since(self, origin: "_Span") -> tuple[float, float]:
        return self.start.time_since(origin.start) / 1e3, self.end.time_since(origin.start) / 1e3

    def through(self, last: "_Span") -> "_Span":
        return _Joined(self.start, last.end, (self, last))


@dataclass(slots=True)
class _Recorded(_Span):
    start: Event
    end: Event
    spare: SpareEvents

    def __del__(self) -> None:
        # A stream that still waits for one of them is not affected when it is recorded again.
        self.spare.append((self.start, self.end))


@dataclass(slots=True)
class _Joined(_Span):
    start: Event
    end: Event
    owners: tuple[_Span, _Span]
    """While these live, no other command takes their events."""
