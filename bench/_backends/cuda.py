"""CUDA devices, through either of the drivers that `cuda_calls` describes."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata

import numpy as np
from cuda.bindings import driver as bindings

from bench import _machine
from bench._backends import base, cuda_driver, cuda_memory, cuda_program, fitting, nvrtc
from bench._backends.base import Buffer, EventSpan, Launch, Memory, Shared
from bench._backends.cuda_calls import Arguments, Card, Function, Module, checked
from bench._backends.cuda_recorder import Recorder
from bench._backends.cuda_stream import BoundKernel, SpareEvents, Stream
from bench._backends.cuda_texture import Texture
from bench._backends.device import THROUGH, Device, Driver, Features, PciAddress, ZeroCopy
from bench._backends.programs import Program
from bench._results.model import DeviceInfo
from bench._workloads.description import OnCard
from bench._workloads.launch_config import LaunchConfig
from bench._workloads.problem import Array, Problem
from bench._workloads.sources import Source


def list_devices(library: None) -> list[Device]:
    *preferred, last = cuda_driver.candidates()
    for package in preferred:
        # pycuda does not load without the libraries of the toolkit that it was built with.
        with suppress(ImportError):
            return _list_through(package)
    return _list_through(last)


def _list_through(package: str) -> list[Device]:
    return [_describe(card, index, package) for index, card in enumerate(_cards(package))]


def _cards(package: str) -> Sequence[Card]:
    cards: Sequence[Card] = importlib.import_module(cuda_driver.MODULES[package]).cards()
    return cards


def _describe(card: Card, index: int, package: str) -> Device:
    major, minor = divmod(checked(bindings.cuDriverGetVersion())[0], 1000)
    versions = f"CUDA {major}.{minor // 10}, NVRTC {nvrtc.version()}"
    info = DeviceInfo(
        id="cuda",
        kind="apu" if card.attribute("INTEGRATED") else "gpu",
        name=card.name,
        driver=f"{versions}{THROUGH}{package} {metadata.version(package)}",
        memory_bytes=card.memory_bytes,
        compute_units=card.attribute("MULTIPROCESSOR_COUNT"),
        cache_bytes=card.attribute("L2_CACHE_SIZE"),
        hardware="",
    )
    maps = card.attribute("CAN_MAP_HOST_MEMORY")
    features = Features(
        largest_buffer=info.memory_bytes,
        zero_copy=ZeroCopy("pinned") if maps else ZeroCopy(None, "the card cannot map host memory"),
        has_watchdog=bool(card.attribute("KERNEL_EXEC_TIMEOUT")),
        largest_texture=4 * card.attribute("MAXIMUM_TEXTURE1D_LINEAR_WIDTH"),
        why_not_managed=""
        if card.attribute("MANAGED_MEMORY")
        else "the card has no managed memory",
    )
    pci = PciAddress(*(card.attribute(f"PCI_{part}_ID") for part in ("DOMAIN", "BUS", "DEVICE")))
    return Device(info, Driver(__name__, "cuda", (index,), package), features, pci, card.name)


class Backend(base.Backend):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        (self._index,) = device.driver.index
        card = _cards(str(device.driver.library))[self._index]
        major, minor = (card.attribute(f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
        self._capability = 10 * major + minor
        self._local_bytes = card.attribute("MAX_SHARED_MEMORY_PER_BLOCK")
        self._prefetches = bool(card.attribute("CONCURRENT_MANAGED_ACCESS"))
        self._context = card.open()
        self.context_handle = self._context.handle
        """The CUcontext, as an integer."""
        self._modules: dict[tuple[Source, LaunchConfig], Module] = {}
        self._spare_events: SpareEvents = []

    def activate(self) -> None:
        self._context.activate()

    def wait_for_all(self) -> None:
        checked(bindings.cuCtxSynchronize())

    def close(self) -> None:
        bindings.cuProfilerStop()  # Or a profiler would lose what it has buffered.

    def compile(self, spec: base.KernelSpec) -> base.Kernel:
        if spec.library:
            return _LibraryCall(spec.library)
        source = spec.sources["cuda"]

        def built(config: LaunchConfig) -> Function:
            options = config.options()
            if config.flushes_subnormals:
                options += nvrtc.flushing_options()
            if spec.vet:
                spec.vet(program := cuda_program.Program(source, options, self._capability))
                name = program.lower(spec.function).decode()
                return self._context.load(program.code).function(name)
            if (source, config) not in self._modules:
                code = nvrtc.compile_image(source.text, source.file_name, options, self._capability)
                self._modules[source, config] = self._context.load(code)
            return self._modules[source, config].function(spec.function)

        def footprint(config: LaunchConfig) -> fitting.Footprint:
            function = builds[config] = built(config)
            limits = map(function.attribute, ("MAX_THREADS_PER_BLOCK", "SHARED_SIZE_BYTES"))
            return fitting.Footprint(*limits)

        builds: dict[LaunchConfig, Function] = {}
        config = fitting.fitted(spec, footprint, self._local_bytes)
        return _Kernel(builds[config], config, spec.textures)

    def build(self, source: Source, options: Sequence[str]) -> Program:
        return cuda_program.Program(source, options, self._capability)

    def allocate(self, nbytes: int) -> Buffer:
        return self._context.allocate(max(nbytes, 1))

    def part(self, buffer: Buffer, offset: int, nbytes: int) -> Buffer:
        return _Part(buffer, offset)

    def pin(self, nbytes: int) -> Memory:
        return cuda_memory.pinned(self._context, nbytes)[:nbytes]

    def pin_existing(self, memory: Memory) -> Memory:
        in_place = cuda_memory.register(self._context, memory)
        return memory if in_place else super().pin_existing(memory)

    def share(self, nbytes: int) -> Shared:
        return cuda_memory.mapped(self._context, nbytes)

    def manage(self, nbytes: int) -> Shared:
        memory = self._context.allocate_managed(max(nbytes, 1))
        if self._prefetches:
            return cuda_memory.Prefetched(memory.ctypes.data, memory, self._index)
        return Shared(memory.ctypes.data, memory)

    def free_memory(self) -> int:
        """An APU's driver leaves out the cached files that the system would give up."""
        free = self._context.free_memory()
        return max(free, _machine.available_memory()) if self.device.info.kind == "apu" else free

    def stream(self) -> Stream:
        return Stream(self._context, self._spare_events)

    def recorder(self) -> Recorder:
        return Recorder(self.context_handle, self.stream())


@dataclass(frozen=True)
class _Part:
    whole: Buffer
    offset: int

    def __int__(self) -> int:
        return int(self.whole) + self.offset


@dataclass(frozen=True)
class _Kernel:
    function: Function
    config: LaunchConfig
    textures: tuple[str, ...]

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> BoundKernel:
        textured = (array for array in problem.kernel_arrays if array.name in self.textures)
        bound = {**buffers, **{a.name: Texture(int(buffers[a.name]), a.nbytes) for a in textured}}
        words = np.array(list(map(int, base.kernel_arguments(problem, bound, tiles))), np.uint64)
        pointers = np.array([words.ctypes.data + 8 * n for n in range(len(words))], np.uintp)
        grid, block = (self.config.groups(problem, tiles), 1, 1), (self.config.group_size, 1, 1)
        held = dict(buffers), bound
        return BoundKernel(self.function, grid, block, Arguments(words, pointers), held)


@dataclass(frozen=True)
class _LibraryCall:
    function: Callable[..., object]

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        arguments = *(_on_card(a, buffers, tiles) for a in problem.kernel_arrays), *problem.scalars

        def launch(stream: Stream, held: object = (dict(buffers),)) -> EventSpan:
            return stream.timed(self.function, stream.handle, *arguments)

        return launch


def _on_card(array: Array, buffers: Mapping[str, Buffer], tiles: range) -> OnCard:
    span = array.span(tiles)
    address = int(buffers[array.name]) + span.start * array.itemsize
    return OnCard(address, span.stop - span.start, str(array.dtype))
