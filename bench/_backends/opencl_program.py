"""A user's OpenCL kernels."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyopencl as cl

from bench._backends import programs
from bench._backends.base import Buffer, EventSpan, Launch
from bench._backends.programs import Image, Kind, LaunchError, Local, Parameter, Shape
from bench._errors import CannotRunError
from bench._units import listed

_NUMBER = re.compile(r"(u|unsigned ?)?(char|short|int|long|half|float|double)(2|3|4|8|16)?\*?")
_CODES = {"char": "i1", "short": "i2", "int": "i4", "long": "i8"}
_CODES |= {"half": "f2", "float": "f4", "double": "f8"}
_CHANNELS = {"f2": "HALF_FLOAT", "f4": "FLOAT"}
_CHANNELS |= {f"i{size}": f"SIGNED_INT{8 * size}" for size in (1, 2, 4)}
_CHANNELS |= {f"u{size}": f"UNSIGNED_INT{8 * size}" for size in (1, 2, 4)}


def as_buffer(memory: Buffer, context: cl.Context) -> cl.Buffer:
    """Shared virtual memory can be copied, cut and filled through a buffer that lies over it."""
    buffer: cl.Buffer = memory if isinstance(memory, cl.Buffer) else memory.as_buffer(context)
    return buffer


def parameters_of(kernel: cl.Kernel) -> list[Parameter]:
    return [_parameter(kernel, index) for index in range(kernel.num_args)]


def _parameter(kernel: cl.Kernel, index: int) -> Parameter:
    asked, spaces = cl.kernel_arg_info, cl.kernel_arg_address_qualifier
    wanted = asked.TYPE_NAME, asked.NAME, asked.ADDRESS_QUALIFIER
    with suppress(cl.Error):
        type_name, name, space = (kernel.get_arg_info(index, each) for each in wanted)
        type_name, kind = str(type_name).rstrip("\0"), "array"
        declared = f"{type_name} {name}"
        if type_name.startswith("image"):
            return Parameter(declared, "image")
        kinds: dict[Any, Kind] = {spaces.LOCAL: "local memory", spaces.PRIVATE: "number"}
        kind = kinds.get(space, "array")
        if not (number := _NUMBER.fullmatch(type_name)):
            return Parameter(declared, kind)
        dtype = np.dtype(_CODES[number[2]].replace("i", "u" if number[1] else "i"))
        lanes = {None: 1, "3": 4}.get(number[3]) or int(number[3])
        return Parameter(
            declared, kind, dtype, dtype.itemsize * lanes if kind == "number" else None
        )
    return Parameter()


class Program(programs.Program):
    def __init__(
        self,
        program: cl.Program,
        context: cl.Context,
        device: cl.Device,
        event: Callable[..., EventSpan],
    ) -> None:
        self._program, self._context, self._device, self._mark = program, context, device, event

    def parameters(self, name: str) -> Sequence[Parameter]:
        if name not in (names := self._program.kernel_names.split(";")):
            raise LaunchError(f"there is no kernel named {name}, only {listed(names) or 'none'}")
        return parameters_of(cl.Kernel(self._program, name))

    def bind(
        self, name: str, arguments: Sequence[Any], grid: Shape, group: Shape | None, shared: int
    ) -> Launch:
        kernel, event = cl.Kernel(self._program, name), self._mark
        for index, argument in enumerate(arguments):
            try:
                kernel.set_arg(index, _native(argument))
            except cl.Error as error:
                mistake = f"argument {index + 1} of {name} has another size or kind than it takes"
                raise LaunchError(mistake) from error
        if group:
            asked = cl.kernel_work_group_info.WORK_GROUP_SIZE
            most: Any = kernel.get_work_group_info(asked, self._device)
            if np.prod(group) > most:
                limit = f"work-groups of {np.prod(group)} items, and the device allows it {most}"
                raise CannotRunError("unsupported", f"a kernel needs {limit}")
            grid = tuple(-(-items // size) * size for items, size in zip(grid, group, strict=True))

        # A kernel does not keep its buffers alive, so the launch holds on to them.
        def launch(stream: Any, held: object = arguments) -> EventSpan:
            return event(cl.enqueue_nd_range_kernel(stream.queue, kernel, grid, group))

        return launch

    def image(self, buffer: Buffer, shape: Shape, dtype: np.dtype[Any]) -> Image:
        if not self._device.image_support:
            raise CannotRunError("unsupported", "the device has no images")
        channel = getattr(cl.channel_type, _CHANNELS[dtype.str[1:]])
        form = cl.mem_flags.READ_ONLY, cl.ImageFormat(cl.channel_order.R, channel)
        source: Any = as_buffer(buffer, self._context)
        if len(shape) == 1 and not source.associated_memobject:
            return Image(cl.create_image(self._context, *form, shape, buffer=source), None)

        # PoCL lays no image over a part of a buffer, and crashes on a copy from one.
        whole, region = source.associated_memobject or source, shape[::-1]
        target: Any
        if len(shape) == 1:
            target = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, shape[0] * dtype.itemsize)
            image = cl.create_image(self._context, *form, shape, buffer=target)
            place: Any = {"src_offset": source.offset, "byte_count": target.size}
        else:
            target = image = cl.create_image(self._context, *form, region)
            place = {"offset": source.offset, "origin": (0,) * len(shape), "region": region}

        def refresh(stream: Any) -> EventSpan:
            return self._mark(cl.enqueue_copy(stream.queue, target, whole, **place))

        return Image(image, refresh)

    def constant(self, name: str) -> None:
        return None


def _native(argument: Any) -> Any:
    if isinstance(argument, Local):
        return cl.LocalMemory(argument.nbytes)
    if isinstance(argument, np.generic):
        return argument.tobytes()
    return argument.handle if isinstance(argument, Image) else argument
