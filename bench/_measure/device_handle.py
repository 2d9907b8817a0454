"""The `device` that a user's `launch` is given. docs/reference/python.md has its methods."""

from collections.abc import Callable, Hashable, Mapping
from math import prod
from operator import index
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bench._backends.base import Allocate, Backend, Launch, Stream
from bench._backends.programs import Image, LaunchError, Local, Program, Shape
from bench._measure import kernel_arguments
from bench._measure.device_arrays import Block, DeviceArray, Pool
from bench._measure.timeline import Commands

# A launch whose arguments never repeat must not fill the memory with bindings.
_MOST_BINDINGS = 1 << 14
_IMAGE_TYPES = ("f2", "f4", "i1", "i2", "i4", "u1", "u2", "u4")


class DeviceHandle:
    """Setting a kernel's arguments is slow, so each launch is bound once and found again."""

    def __init__(
        self,
        backend: Backend,
        allocate: Allocate,
        program: Program | None,
        planned: Mapping[int, Block],
    ) -> None:
        """`planned` has the blocks that the arrays of those numbers lie in: the route's outputs."""
        self.language = backend.device.driver.language
        self.pool = Pool(allocate)
        self._backend, self._planned = backend, planned
        if program:  # A library's function launches nothing through this.
            self._program = program
        self._launches: dict[Hashable, Launch] = {}
        self._images: dict[Hashable, Image] = {}
        self._constants: dict[str, DeviceArray] = {}

    def begin(self, stream: Stream) -> Commands:
        """Start a call. Its commands collect in the result."""
        self._stream, self._commands, self._made = stream, Commands(), 0
        return self._commands

    def array(self, block: Block, shape: Shape, dtype: DTypeLike, offset: int = 0) -> DeviceArray:
        return DeviceArray(block, shape, np.dtype(dtype), self._read, offset)

    def around(self, call: Callable[[], object]) -> object:
        """Make a call that queues its own work on any stream, and wait for the whole device."""
        values = []

        def until_idle() -> None:
            values.append(call())
            self._backend.wait_for_all()

        self._commands.append(("kernel", self._stream.around(until_idle)))
        return values[0]

    def lend(self, call: Callable[[int], object]) -> object:
        """Make a call that queues its work on this device's stream, so that nothing need wait."""
        values = []
        self._commands.append(("kernel", self._stream.lend(lambda s: values.append(call(s)))))
        return values.pop()

    def launch(self, name: str, grid: Any, *args: Any, group: Any = None, shared: int = 0) -> None:
        """Queue a kernel on a grid of work-items, with x first."""
        grid, group = _shape(grid), None if group is None else _shape(group)
        # PyOpenCL's vectors are arrays without a dimension.
        args = tuple(a[()] if type(a) is np.ndarray and not a.ndim else a for a in args)
        key = name, grid, group, shared, *map(_identity, args)
        launch = self._launches.get(key) or self._bind(key, name, args, grid, group, shared)
        if 0 not in grid:
            self._commands.append(("kernel", launch(self._stream)))

    def empty(self, shape: Any, dtype: DTypeLike = np.float64) -> DeviceArray:
        shape, dtype = _shape(shape), np.dtype(dtype)
        nbytes, number = prod(shape) * dtype.itemsize, self._made
        self._made += 1
        block = self._planned.get(number)
        if block is None or block.nbytes != nbytes:
            block = self.pool.take(shape, dtype, number)
        return DeviceArray(block, shape, dtype, self._read)

    def zeros(self, shape: Any, dtype: DTypeLike = np.float64) -> DeviceArray:
        array = self.empty(shape, dtype)
        if array.nbytes:
            self._commands.append(("kernel", self._stream.zero(array.block.buffer, array.nbytes)))
        return array

    def copy(self, to: DeviceArray, source: DeviceArray | NDArray[Any]) -> None:
        """Copy an array on the device, or send one from the host."""
        if not (isinstance(to, DeviceArray) and isinstance(source, DeviceArray | np.ndarray)):
            raise LaunchError("device.copy takes a device array, and then the array to put in it")
        if (to.size, to.dtype) != (source.size, source.dtype):
            sides = (f"{each.size:,} of {each.dtype}" for each in (source, to))
            raise LaunchError(f"device.copy cannot put {' into '.join(sides)}")
        if not to.nbytes:
            return
        if isinstance(source, DeviceArray):
            places = to.block.buffer, to.offset, source.block.buffer, source.offset
            self._commands.append(("kernel", self._stream.copy(*places, to.nbytes)))
        else:
            event = self._stream.upload(to.block.buffer, np.ravel(source).view(np.uint8), to.offset)
            self._commands.append(("upload", event))
            event.wait()  # The caller may change or drop the array.

    def constant(self, name: str, array: DeviceArray | NDArray[Any]) -> DeviceArray:
        """Fill a ``__constant__`` symbol. OpenCL has none, and takes the result as an argument."""
        if not isinstance(array, DeviceArray):
            array, on_host = self.empty(np.shape(array), np.asarray(array).dtype), np.asarray(array)
            self.copy(array, on_host)
        self._constants[name] = array
        generation = self._program.generation
        self._fill_constant(name)
        self._follow_build(generation)
        return array

    def image(self, array: DeviceArray) -> Image:
        """Give an array of up to three dimensions as a read-only image or texture."""
        is_fit = isinstance(array, DeviceArray) and array.dtype.str[1:] in _IMAGE_TYPES
        if not (is_fit and 1 <= array.ndim <= 3):
            needs = "a device array of one to three dimensions, with elements of up to 32 bits"
            raise LaunchError(f"device.image needs {needs}")
        if (key := (_identity(array), array.shape)) not in self._images:
            self._images[key] = self._program.image(self._native(array), array.shape, array.dtype)
        if refresh := self._images[key].refresh:
            self._commands.append(("kernel", refresh(self._stream)))
        return self._images[key]

    def local(self, nbytes: int) -> Local:
        """Give an argument for OpenCL's ``__local`` pointers."""
        return Local(index(nbytes))

    def _read(self, array: DeviceArray) -> NDArray[Any]:
        found = np.empty(array.shape, array.dtype)
        if found.nbytes:
            target = found.reshape(-1).view(np.uint8)
            event = self._stream.download(target, array.block.buffer, array.offset)
            self._commands.append(("download", event))
            self._stream.wait()
        return found

    def _bind(
        self, key: Hashable, name: str, args: Any, grid: Shape, group: Shape | None, shared: int
    ) -> Launch:
        if not 1 <= len(grid) <= 3 or len(group or grid) != len(grid) or 0 in (group or ()):
            raise LaunchError("grid and group need the same number of sizes, from one to three")
        generation = self._program.generation
        kernel_arguments.vet(name, self._program.parameters(name), args)
        self._follow_build(generation)
        if len(self._launches) == _MOST_BINDINGS:
            self._stream.wait()
            self._launches.clear()
        natives = [self._native(each) for each in args]
        self._launches[key] = self._program.bind(name, natives, grid, group, index(shared))
        return self._launches[key]

    def _follow_build(self, generation: int) -> None:
        if generation != self._program.generation:
            self._stream.wait()
            self._launches.clear()
            for name in self._constants:
                self._fill_constant(name)

    def _fill_constant(self, name: str) -> None:
        if symbol := self._program.constant(name):
            source = self._constants[name]
            if source.nbytes > symbol[1]:
                raise LaunchError(f"{name} holds {symbol[1]:,} bytes, not {source.nbytes:,}")
            self.copy(self.array(Block(*symbol), source.shape, source.dtype), source)

    def _native(self, argument: Any) -> Any:
        if not isinstance(argument, DeviceArray):
            return argument
        buffer = argument.block.buffer
        if argument.offset:
            return self._backend.part(buffer, argument.offset, argument.nbytes)
        return buffer


def _shape(sizes: Any) -> Shape:
    try:
        shape = tuple(map(index, sizes)) if isinstance(sizes, tuple | list) else (index(sizes),)
    except TypeError:
        raise LaunchError(f"a size must be a whole number, and {sizes!r} was given") from None
    if shape and min(shape) < 0:
        raise LaunchError(f"a size cannot be negative, and {sizes!r} was given")
    return shape


def _identity(argument: Any) -> Hashable:
    """A binding holds its buffers, so no other can take the id of one."""
    if isinstance(argument, DeviceArray):
        extent = argument.offset and argument.nbytes
        return id(argument.block.buffer), argument.offset, extent, argument.dtype
    if isinstance(argument, np.generic):
        return argument.dtype, argument.tobytes()
    return argument if isinstance(argument, Local | Image) else type(argument).__name__
