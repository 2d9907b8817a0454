"""CUDA devices, through pycuda."""

import atexit
import mmap
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.bindings import driver as bindings
from pycuda import driver as cuda

from bench._backends import base, cuda_program, fitting, nvrtc
from bench._backends.base import Buffer, EventSpan, Launch, Memory, Shared
from bench._backends.cuda_texture import Texture
from bench._backends.device import Device, Driver, Features, PciAddress, ZeroCopy
from bench._backends.programs import Program
from bench._errors import CannotRunError
from bench._results.model import DeviceInfo
from bench._units import MIB
from bench._workloads.description import OnCard
from bench._workloads.launch_config import LaunchConfig
from bench._workloads.problem import Array, Problem
from bench._workloads.sources import Source

# NumPy asks for huge pages from this size up.
_LEAST_REGISTERED = 4 * MIB
_TEXTURE_WORDS = cuda.device_attribute.MAXIMUM_TEXTURE1D_LINEAR_WIDTH


def list_devices(library: None) -> list[Device]:
    cuda.init()
    return [_describe(cuda.Device(index), index) for index in range(cuda.Device.count())]


def _describe(device: cuda.Device, index: int) -> Device:
    major, minor = divmod(cuda.get_driver_version(), 1000)
    info = DeviceInfo(
        id="cuda",
        kind="apu" if device.integrated else "gpu",
        name=device.name(),
        driver=f"CUDA {major}.{minor // 10}, NVRTC {nvrtc.version()}",
        memory_bytes=device.total_memory(),
        compute_units=device.multiprocessor_count,
        cache_bytes=device.l2_cache_size,
        hardware="",
    )
    maps = device.can_map_host_memory
    bus = device.get_attribute(cuda.device_attribute.PCI_BUS_ID)  # `pci_bus_id` is a method.
    features = Features(
        largest_buffer=info.memory_bytes,
        zero_copy=ZeroCopy("pinned") if maps else ZeroCopy(None, "the card cannot map host memory"),
        has_watchdog=bool(device.kernel_exec_timeout),
        largest_texture=4 * device.get_attribute(_TEXTURE_WORDS),
        why_not_managed="" if device.managed_memory else "the card has no managed memory",
    )
    pci = PciAddress(device.pci_domain_id, bus, device.pci_device_id)
    return Device(info, Driver(__name__, "cuda", (index,)), features, pci)


class Backend(base.Backend):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        cuda.init()
        handle = cuda.Device(*device.driver.index)
        major, minor = handle.compute_capability()
        self._capability = 10 * major + minor
        self._local_bytes = handle.max_shared_memory_per_block
        self._context = handle.retain_primary_context()
        self._context.push()
        atexit.register(cuda.Context.pop)  # A context left pushed aborts the process at exit.
        self._modules: dict[tuple[Source, LaunchConfig], cuda.Module] = {}

    def activate(self) -> None:
        if cuda.Context.get_current() != self._context:
            cuda.Context.pop()
            self._context.push()

    def close(self) -> None:
        bindings.cuProfilerStop()  # Or a profiler would lose what it has buffered.

    def compile(self, spec: base.KernelSpec) -> base.Kernel:
        if spec.library:
            return _LibraryCall(spec.library)
        source = spec.sources["cuda"]

        def built(config: LaunchConfig) -> tuple[cuda.Module, str]:
            options = config.options()
            if config.flushes_subnormals:
                options += nvrtc.flushing_options()
            if spec.vet:
                spec.vet(program := cuda_program.Program(source, options, self._capability))
                return cuda.module_from_buffer(program.code), program.lower(spec.function).decode()
            if (source, config) not in self._modules:
                code = nvrtc.compile_image(source.text, source.file_name, options, self._capability)
                self._modules[source, config] = cuda.module_from_buffer(code)
            return self._modules[source, config], spec.function

        def footprint(config: LaunchConfig) -> fitting.Footprint:
            module, name = builds[config] = built(config)
            kernel = module.get_function(name)
            return fitting.Footprint(kernel.max_threads_per_block, kernel.shared_size_bytes)

        builds: dict[LaunchConfig, tuple[cuda.Module, str]] = {}
        config = fitting.fitted(spec, footprint, self._local_bytes)
        return _Kernel(*builds[config], config, spec.textures)

    def build(self, source: Source, options: Sequence[str]) -> Program:
        return cuda_program.Program(source, options, self._capability)

    def allocate(self, nbytes: int) -> Buffer:
        return cuda.mem_alloc(max(nbytes, 1))

    def part(self, buffer: Buffer, offset: int, nbytes: int) -> Buffer:
        return _Part(buffer, offset)

    def pin(self, nbytes: int) -> Memory:
        return _pinned(nbytes)[:nbytes]

    def share(self, nbytes: int) -> Shared:
        memory = _pinned(nbytes)
        error, pointer = bindings.cuMemHostGetDevicePointer(memory.ctypes.data, 0)
        if error != bindings.CUresult.CUDA_SUCCESS:
            raise CannotRunError("unsupported", f"mapping host memory gave {error.name}")
        return Shared(int(pointer), memory)

    def manage(self, nbytes: int) -> Shared:
        flags = cuda.mem_attach_flags.GLOBAL
        memory = cuda.managed_empty(max(nbytes, 1), np.uint8, mem_flags=flags)
        return Shared(memory.base.get_device_pointer(), memory)

    def free_memory(self) -> int:
        return int(cuda.mem_get_info()[0])

    def stream(self) -> base.Stream:
        return _Stream(cuda.Stream())


@dataclass(frozen=True)
class _Part:
    whole: Buffer
    offset: int

    def __int__(self) -> int:
        return int(self.whole) + self.offset


def _pinned(nbytes: int) -> Memory:
    """Pin and map it for every card. An array of our own has huge pages, unlike the driver's."""
    if nbytes >= _LEAST_REGISTERED:
        # Not by register_host_memory, which raises SystemError in pycuda 2026.1.
        pages = base.ordinary(nbytes + -nbytes % mmap.PAGESIZE)
        flags = bindings.CU_MEMHOSTREGISTER_PORTABLE | bindings.CU_MEMHOSTREGISTER_DEVICEMAP
        (error,) = bindings.cuMemHostRegister(pages.ctypes.data, len(pages), flags)
        if error == bindings.CUresult.CUDA_SUCCESS:  # Some Jetsons refuse.
            weakref.finalize(pages.base, bindings.cuMemHostUnregister, pages.ctypes.data)
            return pages
    flags = cuda.host_alloc_flags.PORTABLE | cuda.host_alloc_flags.DEVICEMAP
    memory: Memory = cuda.pagelocked_empty(max(nbytes, 1), np.uint8, mem_flags=flags)
    return memory


@dataclass(frozen=True)
class _Kernel:
    module: cuda.Module
    function: str
    config: LaunchConfig
    textures: tuple[str, ...]

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        kernel = self.module.get_function(self.function)
        textured = (array for array in problem.kernel_arrays if array.name in self.textures)
        bound = {**buffers, **{a.name: Texture(int(buffers[a.name]), a.nbytes) for a in textured}}
        arguments = [int(value) for value in base.kernel_arguments(problem, bound, tiles)]
        kernel.prepare("PQQ" * len(problem.kernel_arrays) + "Q" * len(problem.scalars))
        group = (self.config.group_size, 1, 1)
        grid = (self.config.groups(problem, tiles), 1, 1)

        # A kernel keeps neither its module nor its buffers alive, so the launch holds on to them.
        def launch(
            stream: _Stream, held: object = (self.module, dict(buffers), bound)
        ) -> EventSpan:
            return stream.timed(kernel.prepared_async_call, grid, group, stream.handle, *arguments)

        return launch


@dataclass(frozen=True)
class _LibraryCall:
    function: Callable[..., object]

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        arguments = *(_on_card(a, buffers, tiles) for a in problem.kernel_arrays), *problem.scalars

        def launch(stream: _Stream, held: object = (dict(buffers),)) -> EventSpan:
            return stream.timed(self.function, stream.handle.handle, *arguments)

        return launch


def _on_card(array: Array, buffers: Mapping[str, Buffer], tiles: range) -> OnCard:
    span = array.span(tiles)
    address = int(buffers[array.name]) + span.start * array.itemsize
    return OnCard(address, span.stop - span.start, str(array.dtype))


@dataclass(frozen=True)
class _Stream(base.Stream):
    handle: cuda.Stream

    def upload(self, target: Buffer, source: Memory, offset: int = 0) -> EventSpan:
        return self.timed(cuda.memcpy_htod_async, int(target) + offset, source, self.handle)

    def download(self, target: Memory, source: Buffer, offset: int = 0) -> EventSpan:
        return self.timed(cuda.memcpy_dtoh_async, target, int(source) + offset, self.handle)

    def copy(
        self, target: Buffer, start: int, source: Buffer, offset: int, nbytes: int
    ) -> EventSpan:
        places = int(target) + start, int(source) + offset
        return self.timed(cuda.memcpy_dtod_async, *places, nbytes, self.handle)

    def zero(self, target: Buffer, nbytes: int) -> EventSpan:
        return self.timed(cuda.memset_d8_async, int(target), 0, nbytes, self.handle)

    def after(self, event: Any) -> None:
        self.handle.wait_for_event(event.end)

    def flush(self) -> None:
        if sys.platform == "win32":  # Its driver gathers commands until it is asked about them.
            self.handle.is_done()

    def wait(self) -> None:
        self.handle.synchronize()

    def timed(self, command: Callable[..., object], *arguments: object) -> EventSpan:
        start, end = cuda.Event(), cuda.Event()
        start.record(self.handle)
        command(*arguments)
        end.record(self.handle)
        return _EventSpan(start, end)


@dataclass(slots=True)
class _EventSpan:
    start: cuda.Event
    end: cuda.Event

    def wait(self) -> None:
        self.end.synchronize()

    def since(self, origin: "_EventSpan") -> tuple[float, float]:
        return self.start.time_since(origin.start) / 1e3, self.end.time_since(origin.start) / 1e3

    def through(self, last: "_EventSpan") -> "_EventSpan":
        return _EventSpan(self.start, last.end)
