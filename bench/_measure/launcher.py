"""A user's kernels and their `launch`, made into a kernel that any whole-array route can run."""

import pickle
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from time import perf_counter
from typing import Any

import numpy as np

from bench._backends.base import Allocate, Backend, Buffer, Memory, Stream
from bench._backends.programs import LaunchError, Program
from bench._errors import WrongOutputError
from bench._measure.array_libraries import LibraryLaunch
from bench._measure.device_arrays import Block, DeviceArray
from bench._measure.device_handle import DeviceHandle
from bench._measure.timeline import Commands
from bench._workloads.arguments import Slot, parts_of
from bench._workloads.kernel_files import folders_of, include_options
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.variants import LaunchedKernels, LibraryCall

Binder = Callable[[DeviceHandle, Any, Any], Callable[[], object]]
"""It takes a device with the positional and the keyword arguments, and gives the user's call."""


class Launcher:
    def __init__(self, backend: Backend, variant: LaunchedKernels | LibraryCall) -> None:
        self._backend, self._variant = backend, variant
        self._bind: Binder
        if isinstance(variant, LibraryCall):
            self._bind = LibraryLaunch(backend, variant).bind
        else:
            self._bind = lambda device, args, kw: partial(variant.launch, device, *args, **kw)
        self._programs: dict[tuple[str, ...], Program] = {}
        self._last: FittedLaunch | None = None

    def fitted(self, problem: Problem, inputs: Arrays, allocate: Allocate) -> "FittedLaunch":
        """Call it once, since only that tells which device arrays hold its answer."""
        if not (self._last and (self._last.asked, self._last.allocate) == (problem, allocate)):
            self._last = None  # Its resident arrays make room first.
            program = self._program(problem, inputs)
            fit = FittedLaunch(self._backend, allocate, self._bind, program, problem)
            fit.try_out(inputs)
            self._last = fit
        return self._last

    def forget(self) -> None:
        self._last = None

    def _program(self, problem: Problem, inputs: Arrays) -> Program | None:
        if isinstance(self._variant, LibraryCall):
            return None
        given: Any = self._variant.options
        if callable(given):
            args, kwargs = problem.as_call().with_arrays(lambda s: inputs[s.name].reshape(s.shape))
            given = given(*args, **kwargs)
        options = tuple(shlex.split(given) if isinstance(given, str) else map(str, given))
        if options not in self._programs:
            language = self._backend.device.driver.language
            includes = include_options(options, folders_of(self._variant.launch), language)
            source = self._variant.sources[language]
            self._programs[options] = self._backend.build(source, [*options, *includes])
        return self._programs[options]


@dataclass
class FittedLaunch:
    backend: Backend
    allocate: Allocate
    bind_call: Binder
    program: Program | None
    asked: Problem
    problem: Problem = field(init=False)
    """What a route must move: no resident array, and the outputs in this variant's own types."""
    returned: list[tuple[Slot, Any]] = field(default_factory=list)
    """The parts of the last answer that `launch` read back itself."""
    resident_s: float = 0.0
    resident: dict[str, Buffer] = field(default_factory=dict)
    _numbers: dict[str, int] = field(default_factory=dict)
    """For each output, which of a call's new arrays it is."""
    _device: DeviceHandle | None = None

    def try_out(self, inputs: Arrays) -> None:
        stream = self.backend.stream()
        buffers = {a.name: self.allocate(a.nbytes, a.name) for a in self.asked.inputs}
        for array in (array for array in self.asked.inputs if array.length):
            start = perf_counter()
            stream.upload(buffers[array.name], inputs[array.name].view(np.uint8))
            stream.wait()
            if array.resident:
                self.resident_s += perf_counter() - start
        self.resident = {a.name: buffers[a.name] for a in self.asked.inputs if a.resident}
        device = DeviceHandle(self.backend, self.allocate, self.program, {})
        device.begin(stream)
        outputs = list(self._outputs_in(self._caller(device, buffers)(), buffers))
        stream.wait()
        moved = [replace(a.uncut(), kept=False) for a in self.asked.inputs if not a.resident]
        self.problem = replace(self.asked, arrays=(*moved, *outputs), call=self.asked.as_call())

    def bind(
        self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range
    ) -> Callable[[Stream], Commands]:
        """An array that will be returned is made in the route's buffer, which spares a copy."""
        blocks = {a.name: Block(buffers[a.name], a.nbytes + a.spare_bytes) for a in problem.outputs}
        planned = {number: blocks[name] for name, number in self._numbers.items()}
        device = self._device = DeviceHandle(self.backend, self.allocate, self.program, planned)
        call = self._caller(device, {**buffers, **self.resident})
        targets = {
            a.name: device.array(blocks[a.name], (a.length,), a.dtype) for a in problem.outputs
        }

        def launch(stream: Stream) -> Commands:
            commands = device.begin(stream)
            self.returned = []
            for slot, value in call():
                target = targets.get(slot.name)
                if not isinstance(value, DeviceArray):
                    self.returned.append((slot, _on_host(slot, value)))
                elif target is None:
                    pass  # It is an argument that was changed in place, and comes back as that.
                elif value.nbytes != target.nbytes:
                    raise WrongOutputError(f"{slot.name} changed its length between two calls")
                elif value.block is not target.block or value.offset:
                    device.copy(target, value)
            return commands

        return launch

    def resident_now(self) -> dict[str, Memory]:
        stream, arrays = self.backend.stream(), (a for a in self.asked.inputs if a.resident)
        found = {array.name: np.empty(array.nbytes, np.uint8) for array in arrays if array.length}
        for name, memory in found.items():
            stream.download(memory, self.resident[name]).wait()
        return found

    def host_memory(self) -> list[Memory]:
        """Give what a CPU's cache could hold of the arrays that no route knows."""
        pooled = self._device.pool.buffers if self._device else ()
        behind = map(self.backend.host_memory_of, (*pooled, *self.resident.values()))
        return [memory for memory in behind if memory is not None]

    def _caller(self, device: DeviceHandle, buffers: Mapping[str, Buffer]) -> Any:
        inputs, call = {array.name: array for array in self.asked.inputs}, self.asked.as_call()

        def on_device(slot: Slot) -> DeviceArray:
            array = inputs[slot.name]
            return device.array(
                Block(buffers[slot.name], array.nbytes), slot.shape or (), array.dtype
            )

        args, kwargs = call.with_arrays(on_device, on_device=True)
        skeleton, launch = pickle.loads(call.returned), self.bind_call(device, args, kwargs)
        return lambda: parts_of(launch(), skeleton)

    def _outputs_in(
        self, answer: Iterable[tuple[Slot, Any]], arguments: Mapping[str, Buffer]
    ) -> Iterator[Array]:
        places = {name: (id(buffer), 0) for name, buffer in arguments.items()}
        for slot, value in answer:
            name = slot.name
            if value is None:
                raise LaunchError(f"launch returned nothing as {name}; return its device array")
            if not isinstance(value, DeviceArray):
                continue
            # A kernel sees only a row of elements, so that may stand for any shape.
            if self.asked.call and value.ndim > 1 and slot.shape not in (None, value.shape):
                shapes = f"{value.shape} for {name}, not {slot.shape}"
                raise WrongOutputError(f"it returned the shape {shapes}")
            block, spare = value.block, 0
            if name in places:
                if (id(block.buffer), value.offset) != places[name]:
                    raise WrongOutputError(f"the reference returns {name} itself, and not a copy")
                continue
            places[name] = id(block.buffer), value.offset
            if block.number not in (-1, *self._numbers.values()) and not value.offset:
                self._numbers[name], spare = block.number, block.nbytes - value.nbytes
            yield Array(name, "output", value.dtype, value.size, shared=True, spare_bytes=spare)


def _on_host(slot: Slot, value: Any) -> Any:
    """Read back a list of numbers, and give a flat array the shape of the reference's."""
    if isinstance(value, list):
        return [each.get().item() if isinstance(each, DeviceArray) else each for each in value]
    is_flat = isinstance(value, np.ndarray) and value.shape == (prod(slot.shape or ()),)
    return value.reshape(slot.shape or ()) if is_flat else value
