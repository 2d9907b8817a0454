"""The CUDA driver that installs from wheels: NVIDIA's cuda-bindings."""

import gc
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.bindings import driver

from bench._backends.base import Memory
from bench._backends.cuda_calls import Arguments, Command, Dimensions, checked, release_with


def cards() -> list["Card"]:
    checked(driver.cuInit(0))
    return [Card(index) for index in range(checked(driver.cuDeviceGetCount())[0])]


class Card:
    def __init__(self, index: int) -> None:
        (self._device,) = checked(driver.cuDeviceGet(index))
        (name,) = checked(driver.cuDeviceGetName(256, self._device))
        self.name: str = name.partition(b"\0")[0].decode()
        self.memory_bytes = int(checked(driver.cuDeviceTotalMem(self._device))[0])

    def attribute(self, name: str) -> int:
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(checked(driver.cuDeviceGetAttribute(attribute, self._device))[0])

    def open(self) -> "Context":
        return Context(checked(driver.cuDevicePrimaryCtxRetain(self._device))[0])


class Context:
    def __init__(self, context: Any) -> None:
        self._context, self.handle = context, int(context)
        self.activate()

    def activate(self) -> None:
        checked(driver.cuCtxSetCurrent(self._context))

    def free_memory(self) -> int:
        return int(checked(driver.cuMemGetInfo())[0])

    def allocate(self, nbytes: int) -> "_Allocation":
        reply = driver.cuMemAlloc(nbytes)
        if reply[0] == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            gc.collect()  # Buffers that only a cycle holds may be in the way.
            reply = driver.cuMemAlloc(nbytes)
        return self._own(reply, nbytes, driver.cuMemFree)

    def allocate_pinned(self, nbytes: int) -> Memory:
        flags = driver.CU_MEMHOSTALLOC_PORTABLE | driver.CU_MEMHOSTALLOC_DEVICEMAP
        reply = driver.cuMemHostAlloc(nbytes, flags)
        return np.asarray(self._own(reply, nbytes, driver.cuMemFreeHost))

    def allocate_managed(self, nbytes: int) -> Memory:
        reply = driver.cuMemAllocManaged(nbytes, int(driver.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL))
        return np.asarray(self._own(reply, nbytes, driver.cuMemFree))

    def _own(self, reply: tuple[Any, ...], nbytes: int, free: Any) -> "_Allocation":
        allocation = _Allocation(int(checked(reply)[0]), nbytes)
        release_with(allocation, self.handle, free, allocation.address)
        return allocation

    def load(self, image: bytes) -> "Module":
        return Module(self.handle, image)

    def queue(self) -> "_Queue":
        return _Queue(self.handle)

    def event(self) -> "_Event":
        return _Event()


@dataclass(eq=False)
class _Allocation:
    address: int
    nbytes: int

    def __int__(self) -> int:
        return self.address

    @property
    def __array_interface__(self) -> dict[str, object]:
        """An array that NumPy makes from this keeps the memory alive."""
        data = self.address, False
        return {"version": 3, "shape": (self.nbytes,), "typestr": "|u1", "data": data}


class Module:
    def __init__(self, context: int, image: bytes) -> None:
        (self.native,) = checked(driver.cuModuleLoadData(image))
        release_with(self, context, driver.cuModuleUnload, self.native)

    def function(self, name: str) -> "_Function":
        return _Function(self, checked(driver.cuModuleGetFunction(self.native, name.encode()))[0])


@dataclass(frozen=True)
class _Function:
    module: Module
    native: Any

    @property
    def handle(self) -> int:
        return int(self.native)

    def attribute(self, name: str) -> int:
        attribute = getattr(driver.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}")
        return int(checked(driver.cuFuncGetAttribute(attribute, self.native))[0])

    def prepare(self, grid: Dimensions, block: Dimensions, arguments: Arguments) -> Command:
        function, pointers = self.native, arguments.pointers.ctypes.data
        (x, y, z), (width, height, depth) = grid, block
        launch = driver.cuLaunchKernel
        return lambda stream: checked(
            launch(function, x, y, z, width, height, depth, 0, stream, pointers, 0)
        )


class _Queue:
    def __init__(self, context: int) -> None:
        (self.native,) = checked(driver.cuStreamCreate(0))
        self.handle = int(self.native)
        release_with(self, context, driver.cuStreamDestroy, self.native)

    def upload(self, target: int, source: Memory) -> None:
        # With older NumPy, the bindings would take an array of one byte for an address.
        checked(driver.cuMemcpyHtoDAsync(target, source.data, source.nbytes, self.native))

    def download(self, target: Memory, source: int) -> None:
        checked(driver.cuMemcpyDtoHAsync(target.data, source, target.nbytes, self.native))

    def copy(self, target: int, source: int, nbytes: int) -> None:
        checked(driver.cuMemcpyDtoDAsync(target, source, nbytes, self.native))

    def zero(self, target: int, nbytes: int) -> None:
        checked(driver.cuMemsetD8Async(target, 0, nbytes, self.native))

    def wait_for(self, event: "_Event") -> None:
        checked(driver.cuStreamWaitEvent(self.native, event.native, 0))

    def synchronize(self) -> None:
        checked(driver.cuStreamSynchronize(self.native))


class _Event:
    """It is never destroyed, since the backend uses its events again until the process ends."""

    def __init__(self) -> None:
        (self.native,) = checked(driver.cuEventCreate(0))

    def record(self, stream: Any) -> None:
        if (reply := driver.cuEventRecord(self.native, stream))[0]:
            checked(reply)

    def synchronize(self) -> None:
        checked(driver.cuEventSynchronize(self.native))

    def time_since(self, earlier: "_Event") -> float:
        return float(checked(driver.cuEventElapsedTime(earlier.native, self.native))[0])
