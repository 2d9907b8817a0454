"""The arrays that a user's `launch` works with, and the pool that they come from."""

from collections import defaultdict
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._backends.base import Allocate, Buffer
from bench._backends.programs import LaunchError, Shape


class Pool:
    """Freed memory is used again at once, which is safe because commands run in order."""

    def __init__(self, allocate: Allocate) -> None:
        self.buffers: list[Buffer] = []
        self._allocate = allocate
        self._free: dict[int, list[Buffer]] = defaultdict(list)

    def take(self, shape: Shape, dtype: np.dtype[Any], number: int) -> "Block":
        nbytes = prod(shape) * dtype.itemsize
        if not (free := self._free[nbytes]):
            name = f"the array of {prod(shape):,} {dtype.name} that launch made"
            self.buffers.append(self._allocate(nbytes, name))
            free.append(self.buffers[-1])
        return Block(free.pop(), nbytes, number, free)


class Block:
    """A whole buffer. One from a pool goes back there when its last array has gone."""

    __slots__ = ("_free", "buffer", "nbytes", "number")

    def __init__(
        self, buffer: Buffer, nbytes: int, number: int = -1, free: list[Buffer] | None = None
    ) -> None:
        self.buffer, self.nbytes, self._free = buffer, nbytes, free
        self.number = number
        """How many arrays the call had made before it; -1 for an argument."""

    def __del__(self) -> None:
        if self._free is not None:
            self._free.append(self.buffer)


class DeviceArray:
    """An array in C order on the device."""

    __slots__ = ("_read", "block", "dtype", "nbytes", "offset", "shape", "size")

    def __init__(
        self,
        block: Block,
        shape: Shape,
        dtype: np.dtype[Any],
        read: Callable[["DeviceArray"], NDArray[Any]],
        offset: int = 0,
    ) -> None:
        self.block, self.offset, self.shape, self.dtype = block, offset, shape, dtype
        self.size = prod(shape)
        self.nbytes = self.size * dtype.itemsize
        self._read = read

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def get(self) -> NDArray[Any]:
        """Wait for the device, and read the array back. The clock keeps running."""
        return self._read(self)

    def __getitem__(self, index: Any) -> "DeviceArray":
        """Give a row, or a range of rows, in the same memory."""
        rows: Any = None if isinstance(index, tuple) else range(len(self))[index]
        if rows is None or (isinstance(rows, range) and rows.step != 1):
            raise LaunchError("a slice of a device array must be contiguous, as in x[2:5]")
        first, count = (rows.start, (len(rows),)) if isinstance(rows, range) else (rows, ())
        offset = self.offset + first * prod(self.shape[1:]) * self.dtype.itemsize
        return DeviceArray(self.block, (*count, *self.shape[1:]), self.dtype, self._read, offset)

    def reshape(self, *shape: Any) -> "DeviceArray":
        new = np.broadcast_to(0, self.shape).reshape(*shape).shape
        return DeviceArray(self.block, new, self.dtype, self._read, self.offset)

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[Any]:
        raise LaunchError("NumPy cannot work on a device array; get() reads it back")

    def __bool__(self) -> bool:
        raise LaunchError("a device array is neither true nor false; get() reads it back")
