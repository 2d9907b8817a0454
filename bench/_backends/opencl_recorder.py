"""OpenCL's commands as calls of its C functions."""

import ctypes
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from bench._backends import recording
from bench._backends.base import Buffer, Elapsed, Memory

# Each of these commands ends with no events to wait for, and a place for its own.
_NO_EVENTS = 0, 0, 0


@cache
def loader() -> ctypes.CDLL:
    """Give the loader that pyopencl uses. On Unix a library's handle finds those that it needs."""
    if sys.platform != "win32":
        return ctypes.CDLL(cl._cl.__file__)
    bundled = Path(cl.__file__).parents[1].glob("pyopencl.libs/opencl*.dll")
    return ctypes.CDLL(str(next(bundled, "OpenCL.dll")))


class Recorder(recording.Recorder):
    def __init__(self, queue: cl.CommandQueue) -> None:
        super().__init__()
        self._queue, self._cl = queue.int_ptr, loader()
        self._events: dict[int, ctypes.c_void_p] = defaultdict(ctypes.c_void_p)
        self.held.append(queue)

    def upload(self, target: Buffer, source: Memory, offset: int = 0) -> Elapsed:
        return self._copy(self._cl.clEnqueueWriteBuffer, target, offset, source)

    def download(self, target: Memory, source: Buffer, offset: int = 0) -> Elapsed:
        return self._copy(self._cl.clEnqueueReadBuffer, source, offset, target)

    def _copy(self, function: Any, buffer: cl.Buffer, offset: int, memory: Memory) -> Elapsed:
        part = offset, len(memory), memory.ctypes.data
        return self.call(function, self._queue, buffer.int_ptr, False, *part, *_NO_EVENTS)

    def launch(self, kernel: cl.Kernel, grid: tuple[int], group: tuple[int]) -> Elapsed:
        sizes = np.array([*grid, *group], np.uintp)
        self.held += kernel, sizes
        shape = 1, 0, sizes.ctypes.data, sizes[1:].ctypes.data
        enqueue = self._cl.clEnqueueNDRangeKernel
        return self.call(enqueue, self._queue, kernel.int_ptr, *shape, *_NO_EVENTS)

    def mark(self, slot: int) -> None:
        last, event = self.calls.pop(), ctypes.addressof(self._events[slot])
        self.calls.append(last._replace(arguments=(*last.arguments[:-1], event)))
        self.call(self._cl.clFlush, self._queue)

    def wait_for(self, slot: int) -> None:
        event = ctypes.addressof(self._events[slot])
        self.call(self._cl.clWaitForEvents, 1, event, waits=True)
        self.call(self._cl.clReleaseEvent, event, loads_first=True)
