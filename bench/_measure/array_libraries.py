"""A function on a library's device arrays, as a `launch` that any whole-array route can run."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from math import prod
from types import SimpleNamespace
from typing import Any

import numpy as np

from bench._backends.base import Backend, Buffer
from bench._errors import CannotRunError
from bench._measure.device_arrays import Block, DeviceArray
from bench._measure.device_handle import DeviceHandle
from bench._workloads.arguments import DeviceMatrix, mapped_leaves
from bench._workloads.variants import LibraryCall


class _Library(ABC):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @abstractmethod
    def view(self, array: DeviceArray) -> Any:
        """Give the library's array in the same memory."""

    def sparse(self, parts: DeviceMatrix) -> Any:
        return parts

    @abstractmethod
    def laid_out(self, value: Any) -> Any:
        """Give one of the library's arrays in C order, and None for any other value."""

    @abstractmethod
    def memory_of(self, value: Any) -> tuple[Buffer, int, object]:
        """Give an array's buffer, its offset in that, and what tells its place from any other."""

    def wait_for(self, value: Any) -> None:  # noqa: B027
        """Wait for what waiting for the device does not cover."""

    def on_stream(self, handle: int) -> AbstractContextManager[object]:
        raise NotImplementedError


@dataclass(frozen=True)
class _Pointer:
    address: int
    owner: object

    def __int__(self) -> int:
        return self.address


class _OnCuda(_Library):
    """Every CUDA library takes and gives arrays by ``__cuda_array_interface__``."""

    @staticmethod
    def described(array: DeviceArray) -> SimpleNamespace:
        address = int(array.block.buffer) + array.offset if array.size else 0
        fields = {"shape": array.shape, "typestr": array.dtype.str, "descr": array.dtype.descr}
        interface = fields | {"data": (address, False), "version": 3}
        return SimpleNamespace(__cuda_array_interface__=interface, owner=array)

    def laid_out(self, value: Any) -> Any:
        interface = getattr(value, "__cuda_array_interface__", None)
        return None if interface is None else value if _in_c_order(interface) else value.copy()

    def memory_of(self, value: Any) -> tuple[Buffer, int, object]:
        address = value.__cuda_array_interface__["data"][0]
        return _Pointer(address, value), 0, address


class _Cupy(_OnCuda):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._cupy = importlib.import_module("cupy")
        self._cupy.cuda.Device(*backend.device.driver.index).use()
        self._streams: dict[int, AbstractContextManager[object]] = {}

    def view(self, array: DeviceArray) -> Any:
        return self._cupy.asarray(self.described(array))

    def on_stream(self, handle: int) -> AbstractContextManager[object]:
        """CuPy keeps freed memory apart for each stream, so that of the last ones is given back."""
        if handle not in self._streams:
            self._cupy.get_default_memory_pool().free_all_blocks()
            ours = SimpleNamespace(__cuda_stream__=lambda: (0, handle))
            self._streams[handle] = self._cupy.cuda.Stream.from_external(ours)
        return self._streams[handle]

    def sparse(self, parts: DeviceMatrix) -> Any:
        if parts.format not in ("csr", "csc"):
            raise CannotRunError("unsupported", "CuPy is given only CSR and CSC matrices")
        kind = getattr(importlib.import_module("cupyx.scipy.sparse"), f"{parts.format}_matrix")
        return kind((parts.data, parts.indices, parts.indptr), shape=parts.shape)

    def laid_out(self, value: Any) -> Any:
        is_own = isinstance(value, self._cupy.ndarray)
        return self._cupy.asarray(value, order="C") if is_own else super().laid_out(value)


class _Torch(_OnCuda):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._torch = importlib.import_module("torch")
        if not self._torch.cuda.is_available():
            raise CannotRunError("unsupported", "this PyTorch was built without CUDA")
        self._torch.cuda.set_device(*backend.device.driver.index)

    def view(self, array: DeviceArray) -> Any:
        return self._torch.as_tensor(self.described(array), device="cuda")

    def laid_out(self, value: Any) -> Any:
        is_own = isinstance(value, self._torch.Tensor) and value.is_cuda
        return value.detach().contiguous() if is_own else super().laid_out(value)


class _Pycuda(_OnCuda):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        if backend.device.driver.library != "pycuda":
            raise CannotRunError("unsupported", "pycuda's arrays need pycuda as the CUDA driver")
        self._arrays = importlib.import_module("pycuda.gpuarray")

    def view(self, array: DeviceArray) -> Any:
        address = np.uintp(int(array.block.buffer) + array.offset)
        return self._arrays.GPUArray(array.shape, array.dtype, base=array, gpudata=address)


class _Pyopencl(_Library):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._arrays = importlib.import_module("pyopencl.array")
        self._queue = backend.library_queue

    def view(self, array: DeviceArray) -> Any:
        place = {"data": array.block.buffer, "offset": array.offset}
        return self._arrays.Array(self._queue, array.shape, array.dtype, **place)

    def laid_out(self, value: Any) -> Any:
        if not isinstance(value, self._arrays.Array):
            return None
        return value if value.flags.c_contiguous else np.ascontiguousarray(value.get())

    def memory_of(self, value: Any) -> tuple[Buffer, int, object]:
        buffer = value.base_data
        place = getattr(buffer, "int_ptr", None) or getattr(buffer, "svm_ptr", id(buffer))
        return buffer, value.offset, (place, value.offset)

    def wait_for(self, value: Any) -> None:
        value.finish()
        if value.queue:
            value.queue.finish()


_LIBRARIES: dict[str, type[_Library]] = {
    "cupy": _Cupy,
    "torch": _Torch,
    "pycuda": _Pycuda,
    "pyopencl": _Pyopencl,
}


class LibraryLaunch:
    """The library's arrays are made once for each argument, so that no call pays for them."""

    def __init__(self, backend: Backend, variant: LibraryCall) -> None:
        try:
            self._library = _LIBRARIES[variant.library](backend)
        except ImportError as error:
            raise CannotRunError("unsupported", f"{variant.library} cannot be imported") from error
        self._backend, self._variant = backend, variant

    def bind(self, device: DeviceHandle, args: Any, kwargs: Any) -> Callable[[], object]:
        library, own = self._library, dict[object, DeviceArray]()

        def view(value: Any) -> Any:
            if isinstance(value, DeviceMatrix):
                has_matrix.append(True)
                return DeviceMatrix(**mapped_leaves(vars(value), view))
            if not isinstance(value, DeviceArray):
                return value
            own[library.memory_of(viewed := library.view(value))[2]] = value
            views.append(viewed)
            return viewed

        def as_matrix(value: Any) -> Any:
            """A library may read or copy the arrays as it makes one, so each call has its own."""
            return library.sparse(value) if isinstance(value, DeviceMatrix) else value

        def as_ours(value: Any) -> Any:
            if (array := library.laid_out(value)) is None or isinstance(array, np.ndarray):
                return value if array is None else array
            library.wait_for(array)
            (buffer, offset, place), (shape, dtype) = library.memory_of(array), _form_of(array)
            nbytes = dtype.itemsize * prod(shape)
            if (same := own.get(place)) is not None and same.nbytes == nbytes:
                return same.reshape(shape)
            return device.array(Block(buffer, offset + nbytes), shape, dtype, offset)

        def answer() -> object:
            given = mapped_leaves((args, kwargs), as_matrix) if has_matrix else (args, kwargs)
            try:
                return self._variant.function(*given[0], **given[1])
            except MemoryError as error:
                raise CannotRunError("skipped", "its temporaries do not fit in memory") from error

        def on_our_stream(handle: int) -> object:
            with library.on_stream(handle):
                return mapped_leaves(answer(), as_ours)

        def on_any_stream() -> object:
            value = answer()
            self._backend.wait_for_all()  # Laying the answer out may be work on another stream.
            for viewed in views:
                library.wait_for(viewed)
            return mapped_leaves(value, as_ours)

        views, has_matrix = list[Any](), list[bool]()
        args, kwargs = mapped_leaves((args, kwargs), view)
        if self._variant.advice:  # It was written for NumPy, and so knows of no stream.
            return partial(device.lend, on_our_stream)
        return partial(device.around, on_any_stream)


def _form_of(array: Any) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """PyTorch has types of its own."""
    is_numpys = isinstance(array.dtype, np.dtype)
    dtype = array.dtype if is_numpys else np.dtype(array.__cuda_array_interface__["typestr"])
    return tuple(array.shape), dtype


def _in_c_order(interface: dict[str, Any]) -> bool:
    shape, step = interface["shape"], np.dtype(interface["typestr"]).itemsize
    for size, stride in reversed([*zip(shape, interface.get("strides") or (), strict=False)]):
        if size > 1 and stride != step:
            return False
        step *= size
    return True
