"""OpenCL devices, through pyopencl."""

import ctypes
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from bench import _machine
from bench._backends import base, fitting, opencl_drivers, opencl_program, opencl_traits
from bench._backends.base import Buffer, EventSpan, Launch, Memory, Shared
from bench._backends.device import Device, Driver, Features, PciAddress
from bench._backends.opencl_program import as_buffer
from bench._backends.opencl_queue import READ_WRITE, Events, Queue, RusticlQueue, Svm, map_buffer
from bench._backends.opencl_recorder import Recorder, loader
from bench._backends.programs import LaunchError, Program
from bench._errors import CannotRunError, CompileError
from bench._results.model import DeviceInfo
from bench._units import format_size
from bench._workloads.launch_config import LaunchConfig
from bench._workloads.problem import Problem
from bench._workloads.sources import Source

_WORDS = cl.ImageFormat(cl.channel_order.R, cl.channel_type.UNSIGNED_INT32)
_BY_COUNTS = cl.device_partition_property.BY_COUNTS
_PCI_BUS_INFO_KHR = 0x410F
_NO_SVM = "the driver has no shared virtual memory (SVM)"


def list_devices(library: str | None) -> list[Device]:
    opencl_drivers.load_only(library)
    try:
        platforms = cl.get_platforms()
    except cl.LogicError:  # Having no driver is an error in OpenCL.
        return []
    if library:
        for platform in platforms:
            _require_known_cpu(platform)
    found, faults = list[Device](), []
    # A card is named after its first driver, and Microsoft's is only a layer over Direct3D.
    for number, platform in sorted(enumerate(platforms), key=lambda p: p[1].name == "OpenCLOn12"):
        try:
            for place, device in enumerate(platform.get_devices()):
                if not opencl_traits.poses_as_gpu(_properties(device)):
                    found.append(_describe(device, library, (number, place)))
        except cl.Error as error:  # Outside Linux, all of the system's drivers share this process.
            faults.append(error)
    if faults and not found:
        raise faults[0]
    return found


def _require_known_cpu(platform: cl.Platform) -> None:
    """PoCL before 4 lists a CPU that is newer than its LLVM, and then compiles nothing for it."""
    is_old = re.search(r"PoCL [0-3]\.", platform.version, re.IGNORECASE)
    if is_old:
        for device in platform.get_devices()[:1]:
            try:
                with warnings.catch_warnings(action="ignore"):
                    cl.Program(cl.Context([device]), "__kernel void nothing() {}").build()
            except cl.Error as error:
                if opencl_drivers.UNKNOWN_CPU in str(error):
                    raise RuntimeError(opencl_drivers.UNKNOWN_CPU) from error


def _properties(device: cl.Device) -> opencl_traits.Properties:
    unified = _optional(device, "host_unified_memory")
    timeout = _optional(device, "kernel_exec_timeout_nv")
    return opencl_traits.Properties(
        platform=device.platform.name.strip(),
        vendor=device.vendor.strip(),
        name=device.name.strip(),
        is_cpu=bool(device.type & cl.device_type.CPU),
        unified_memory=None if unified is None else bool(unified),
        kernel_timeout=None if timeout is None else bool(timeout),
    )


def _describe(device: cl.Device, library: str | None, index: tuple[int, int]) -> Device:
    properties = _properties(device)
    info = DeviceInfo(
        id="opencl",
        kind=opencl_traits.kind_of(properties),
        name=properties.name,
        driver=f"{properties.platform} {device.driver_version.strip()}",
        memory_bytes=device.global_mem_size or _machine.total_memory(),  # PoCL needs /sys for it.
        compute_units=max(1, device.max_compute_units),
        cache_bytes=_optional(device, "global_mem_cache_size") or 0,
        hardware="",
    )
    features = Features(
        largest_buffer=device.max_mem_alloc_size // 64 * 64,  # So that padding still fits.
        zero_copy=opencl_traits.zero_copy_of(properties),
        has_fp64="cl_khr_fp64" in device.extensions,
        has_watchdog=opencl_traits.has_watchdog(properties),
        largest_texture=_largest_texture(device),
        why_not_managed="" if _optional(device, "svm_capabilities") else _NO_SVM,
        why_not_narrowed="" if _can_partition(device) else "the driver has no sub-devices",
        pins_by_buffer=info.kind != "cpu",
    )
    cure = opencl_drivers.cure_for(properties.platform, library)
    driver = Driver(__name__, "opencl", index, library, _platform_name(device.platform), cure)
    board = info.name
    with suppress(cl.Error, AttributeError):
        board = device.board_name_amd.strip() or board
    return Device(info, driver, features, None if properties.is_cpu else _address(device), board)


def _address(device: cl.Device) -> PciAddress | None:
    bus, slot = _optional(device, "pci_bus_id_nv"), _optional(device, "pci_slot_id_nv")
    if bus is not None and slot is not None:
        return PciAddress(_optional(device, "pci_domain_id_nv") or 0, bus, slot)
    if "cl_khr_pci_bus_info" in device.extensions:  # pyopencl does not wrap it.
        words = (ctypes.c_uint32 * 4)()
        handle, size = ctypes.c_void_p(device.int_ptr), ctypes.c_size_t(ctypes.sizeof(words))
        if not loader().clGetDeviceInfo(handle, _PCI_BUS_INFO_KHR, size, words, None):
            return PciAddress(*words[:3])
    with suppress(cl.Error, AttributeError):
        return PciAddress(0, device.topology_amd.bus % 256, device.topology_amd.device)
    return None


def _optional(device: cl.Device, name: str) -> int | None:
    try:
        return int(getattr(device, name))
    except (cl.Error, AttributeError):
        return None


def _largest_texture(device: cl.Device) -> int:
    words = _optional(device, "image_support") and _optional(device, "image_max_buffer_size")
    return 4 * (words or 0)


def _can_partition(device: cl.Device) -> bool:
    try:
        schemes: Any = device.partition_properties  # Its type stub says that it is no list.
        return _BY_COUNTS in schemes
    except cl.Error:
        return False


def _platform_name(platform: cl.Platform) -> str:
    return f"{platform.name} {platform.version}"


def prepare(devices: Sequence[Device]) -> None:
    """Choose this process's drivers, before any of them is opened."""
    opencl_drivers.load_only(*(device.driver.library for device in devices))


def try_kernel(device: Device) -> None:
    """Build and run one. A driver without a linker lists its device, and fails only here."""
    prepare([device])
    context, word = cl.Context([_find(device)]), np.zeros(1, np.int32)
    queue, buffer = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
    text = "__kernel void one(__global int *word) { *word = 1; }"
    kernel = cl.Kernel(cl.Program(context, text).build(), "one")
    kernel.set_arg(0, buffer)
    cl.enqueue_nd_range_kernel(queue, kernel, (1,), None).wait()
    cl.enqueue_copy(queue, word, buffer)
    if word[0] != 1:
        raise CompileError("a kernel ran, and wrote nothing")


def _find(device: Device) -> cl.Device:
    platform_index, device_index = device.driver.index
    platforms = cl.get_platforms()
    named = [
        platform for platform in platforms if _platform_name(platform) == device.driver.platform
    ]
    if not named:
        raise CannotRunError("unsupported", "these devices' drivers cannot share a process")
    whole = (named[0] if len(named) == 1 else platforms[platform_index]).get_devices()[device_index]
    if not device.info.part_of:
        return whole
    counts = filter(None, [device.first_core, device.info.compute_units])
    scheme: list[Any] = [_BY_COUNTS, *counts, 0]  # The 0 ends the counts.
    return whole.create_sub_devices(scheme)[-1]


class Backend(base.Backend):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self._handle = _find(device)
        self._context = cl.Context([self._handle])
        # Every queue names its device: PoCL's context would give the whole one for a sub-device.
        self._mapping_queue = cl.CommandQueue(self._context, self._handle)
        self.library_queue = cl.CommandQueue(self._context, self._handle)
        self._programs: dict[tuple[Source, LaunchConfig], cl.Program] = {}

    def compile(self, spec: base.KernelSpec) -> base.Kernel:
        source, handle, asked = spec.sources["opencl"], self._handle, cl.kernel_work_group_info
        if spec.textures and not self._reads_words():
            raise CannotRunError("unsupported", "the device has no images of single 32-bit words")

        def footprint(config: LaunchConfig) -> fitting.Footprint:
            program = self._build(source, config, is_users=bool(spec.vet))
            if spec.vet:
                spec.vet(opencl_program.Program(program, self._context, handle, Events))
            ask = cl.Kernel(program, spec.function).get_work_group_info
            largest_group = min(ask(asked.WORK_GROUP_SIZE, handle), handle.max_work_item_sizes[0])
            return fitting.Footprint(largest_group, ask(asked.LOCAL_MEM_SIZE, handle))

        config = fitting.fitted(spec, footprint, handle.local_mem_size)
        return _Kernel(self._build(source, config), spec.function, config, spec.textures)

    def _reads_words(self) -> bool:
        """OpenCL 1.2 only promises formats of four channels."""
        use = cl.mem_flags.READ_ONLY, cl.mem_object_type.IMAGE1D_BUFFER
        return _WORDS in cl.get_supported_image_formats(self._context, *use)

    def _build(self, source: Source, config: LaunchConfig, is_users: bool = False) -> cl.Program:
        if (source, config) not in self._programs:
            options = [*config.options(), f"-DCPU_SHAPE={int(self.device.info.kind == 'cpu')}"]
            if config.flushes_subnormals:
                options.append("-cl-denorms-are-zero")
            self._programs[source, config] = self._built(source, options, is_users)
        return self._programs[source, config]

    def build(self, source: Source, options: Sequence[str]) -> Program:
        program = self._built(source, list(options), is_users=True)
        return opencl_program.Program(program, self._context, self._handle, Events)

    def _built(self, source: Source, options: list[str], is_users: bool) -> cl.Program:
        cache_dir: Any = None
        if is_users:  # A binary from pyopencl's own cache would not know its kernels' parameters.
            options, cache_dir = [*options, "-cl-kernel-arg-info"], False
        # PoCL 5 has aborted when one build ran twice at once, so namesakes get their own.
        if self.device.namesakes:
            options.append(f"-DNAMESAKE={self.device.namesakes}")
        program = cl.Program(self._context, source.numbered)
        try:
            with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                program.build(options, cache_dir=cache_dir)
        except cl.Error as error:
            raise CompileError(str(error)) from error
        return program

    def _require_room(self, nbytes: int) -> None:
        """Whole arrays are judged before a case starts, but a chunk's size is chosen later."""
        if nbytes > (largest := self.device.features.largest_buffer):
            limit = f"the device's largest buffer is {format_size(largest)}"
            raise CannotRunError("skipped", f"{limit}, and it needs one of {format_size(nbytes)}")

    def allocate(self, nbytes: int) -> Buffer:
        self._require_room(nbytes)
        if self.device.info.kind != "cpu":
            return cl.Buffer(self._context, cl.mem_flags.READ_WRITE, max(nbytes, 1))
        # The driver would do the same, but this way the buffer can be flushed from the caches.
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        return cl.Buffer(self._context, flags, hostbuf=base.ordinary(base.padded(nbytes)))

    def part(self, buffer: Buffer, offset: int, nbytes: int) -> Buffer:
        if offset % (step := self._handle.mem_base_addr_align // 8):
            raise LaunchError(
                f"in OpenCL, a slice for a kernel must start at a multiple of {step} bytes; "
                "pass the whole array, and the start as a number"
            )
        part: Any = as_buffer(buffer, self._context)
        whole = part.associated_memobject or part  # A part can have no parts of its own.
        made = whole.get_sub_region(part.offset + offset, max(1, nbytes))
        made.whole = buffer  # The driver keeps a buffer alive, but not the array behind it.
        return made

    def host_memory_of(self, buffer: Buffer) -> Memory | None:
        memory: Memory | None = buffer.hostbuf
        return memory

    def pin(self, nbytes: int) -> Memory:
        if self.device.info.kind == "cpu":  # There is no link, and so nothing to pin for.
            return base.ordinary(nbytes)
        # OpenCL has no call for it: drivers pin an ALLOC_HOST_PTR buffer, which we keep mapped.
        return self._map_new(cl.mem_flags.ALLOC_HOST_PTR, max(nbytes, 1)).memory[:nbytes]

    def share(self, nbytes: int) -> Shared:
        if self.device.features.zero_copy.starts_in == "ordinary":
            return self.borrow(base.ordinary(base.padded(nbytes)))
        return self._map_new(cl.mem_flags.ALLOC_HOST_PTR, base.padded(nbytes))

    def borrow(self, memory: Memory) -> Shared:
        return self._map_new(cl.mem_flags.USE_HOST_PTR, len(memory), memory)

    def manage(self, nbytes: int) -> Shared:
        svm = cl.SVMAllocation(self._context, base.padded(nbytes), 0, cl.svm_mem_flags.READ_WRITE)
        mapping = svm.map(self._mapping_queue, flags=READ_WRITE)
        return Svm(svm, mapping.array.view(np.uint8), mapping)

    def free_memory(self) -> int | None:
        try:
            free_kib: Any = self._handle.global_free_memory_amd
        except (cl.Error, AttributeError):
            return None
        return 1024 * int(np.max(free_kib))

    def _map_new(self, flag: int, nbytes: int, memory: Memory | None = None) -> Shared:
        self._require_room(nbytes)
        buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE | flag, nbytes, hostbuf=memory)
        mapped = map_buffer(self._mapping_queue, buffer)
        self._mapping_queue.finish()
        return Shared(buffer, mapped)

    def stream(self) -> base.Stream:
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        kind = RusticlQueue if self._handle.platform.name == "rusticl" else Queue
        return kind(cl.CommandQueue(self._context, self._handle, profiling), self._context)

    def wait_for_all(self) -> None:
        """OpenCL cannot wait for a whole device, so only the arrays' own queue is waited for."""
        self.library_queue.finish()

    def recorder(self) -> Recorder:
        return Recorder(cl.CommandQueue(self._context, self._handle))


@dataclass(frozen=True)
class _Kernel:
    program: cl.Program
    function: str
    config: LaunchConfig
    textures: tuple[str, ...]

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        kernel = cl.Kernel(self.program, self.function)
        textures = {name: _texture(buffers[name]) for name in self.textures}
        arguments = base.kernel_arguments(problem, {**buffers, **textures}, tiles)
        for position, argument in enumerate(arguments):
            kernel.set_arg(position, argument)
        group = (self.config.group_size,)
        grid = (self.config.groups(problem, tiles) * self.config.group_size,)

        # A kernel does not keep its buffers alive, so the launch holds on to them.
        def launch(stream: Queue, held: object = (arguments, dict(buffers))) -> EventSpan:
            return stream.launch(kernel, grid, group)

        return launch


def _texture(buffer: cl.Buffer) -> cl.Image:
    flags = cl.mem_flags.READ_ONLY
    return cl.create_image(buffer.context, flags, _WORDS, (buffer.size // 4,), buffer=buffer)
