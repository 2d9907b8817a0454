"""An opened device, with what has been found out about it."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter

from bench._backends.base import Backend, Buffer, Kernel, KernelSpec, Launch, ordinary
from bench._backends.device import Device
from bench._backends.fitting import halvings
from bench._backends.short_launches import ShortLaunches
from bench._errors import CannotRunError
from bench._measure import events
from bench._measure.checking import load_inputs
from bench._measure.false_zero_copy import find_false_zero_copy
from bench._measure.modes import MODES
from bench._measure.probes import filled, memory_probes, probe_problem
from bench._measure.routes.copied import Pageable
from bench._measure.routes.route import Engine, Job
from bench._measure.sensors.card import Card, find_card
from bench._results.model import Tuning
from bench._units import MIB, format_size
from bench._workloads import reference
from bench._workloads.geometry import Geometry
from bench._workloads.registry import WORKLOADS
from bench._workloads.task import Task

# Drivers understate their caches: NVIDIA's OpenCL says 4 MB of 50, and AMD's omits the largest.
_LEAST_SWEEP = 256 * MIB
# Of a card's memory, where nobody says how much of it is free.
_PRESUMED_FREE = 0.5
_LEAST_ASKED_FOR = MIB
# The tuned GPU kernels share a piece of work between up to 32 items of one group.
_LEAST_TUNED_GPU_GROUP = 32


@dataclass(frozen=True)
class Program:
    engine: Engine
    reference: reference.Reference
    compile_s: float


def prepare_drivers(devices: Sequence[Device]) -> None:
    for name in dict.fromkeys(device.module for device in devices):
        if prepare := getattr(importlib.import_module(name), "prepare", None):
            prepare([device for device in devices if device.module == name])


def kernel_spec(task: Task, variant: str, device: Device) -> KernelSpec:
    geometry = task.geometry(variant or "tuned", device.info.kind)
    smaller = _smaller_groups(task, geometry, device.info.kind == "cpu" or variant == "naive")
    if tuning := device.tuning(task.name, variant):
        if tuning.group_size != geometry.group_size:
            smaller = ()  # Or `tune` would time one size, and store another.
        geometry = replace(geometry, group_size=tuning.group_size, per_item=tuning.per_item)
    name, textures = task.kernel_name(variant), task.variants[variant or "tuned"].textures
    return KernelSpec(task.sources, name, geometry, textures=textures, smaller_groups=smaller)


def _smaller_groups(task: Task, geometry: Geometry, items_work_alone: bool) -> tuple[int, ...]:
    if task.workload in WORKLOADS:
        return halvings(geometry.group_size, 1 if items_work_alone else _LEAST_TUNED_GPU_GROUP)
    # A user's kernel is only known to be right at the sizes that its description lists.
    listed = sorted(geometry.other_group_sizes, reverse=True)
    return tuple(size for size in listed if size < geometry.group_size)


class OpenedDevice:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._programs: dict[tuple[str, str, Tuning | None], Program] = {}
        module = importlib.import_module(device.module)
        start = perf_counter()
        self.backend: Backend = module.Backend(device)
        self.open_s = perf_counter() - start

    def program(self, task: Task, variant: str) -> Program:
        variant = variant if self.device.has_buffers else ""
        key = task.name, variant, self.device.tuning(task.name, variant)
        if key not in self._programs:
            self.backend.activate()
            self._programs[key] = self._compile(task, variant)
        return self._programs[key]

    def kernel(self, spec: KernelSpec) -> Kernel:
        kernel = self.backend.compile(spec)
        if not self.device.has_buffers:
            return kernel
        return ShortLaunches(kernel, spec.geometry, self.device)

    def _compile(self, task: Task, variant: str) -> Program:
        on_host = task.reference(self.backend.interpreted)
        if not self.backend.interpreted:
            reference.start_numba()  # Loading a library is no device's set-up.
        problem, inputs = next(task.edges(seed=0))
        peer = task.peer_on(self.device.info)

        start = perf_counter()
        spec = replace(
            kernel_spec(task, variant, self.device), on_host=on_host.kernel, library=peer
        )
        engine = Engine(self.backend, self.kernel(spec))
        # Numba and PoCL finish compiling at the first launch.
        job = Job(problem, on_host, (engine,), peer=peer)
        route = (Pageable if self.device.has_buffers else MODES["host"].route)(job)
        load_inputs(route, inputs)
        route.run()
        return Program(engine, on_host, perf_counter() - start)

    @cached_property
    def card(self) -> Card | None:
        return find_card(self.device.pci) if self.device.pci else None

    @cached_property
    def clock_fault(self) -> str:
        self.backend.activate()
        return events.time_base_fault(self.backend) if self.device.has_buffers else ""

    @cached_property
    def false_zero_copy(self) -> str:
        """Why the device's zero-copy is none; empty if it is."""
        if self.device.info.kind != "gpu":
            return ""
        return find_false_zero_copy(self.backend, self._bind_read, self.sweep)

    def require_free(self, nbytes: int, managed: bool) -> None:
        """More managed memory than is free can hang a card, so for that no news is bad news."""
        if self.device.info.kind == "cpu" or not (managed or nbytes >= _LEAST_ASKED_FOR):
            return
        answers = self.backend.free_memory(), self.card.free_memory() if self.card else None
        known = [answer for answer in answers if answer is not None]
        free = min(
            known, default=self.device.info.memory_bytes * (_PRESUMED_FREE if managed else 1)
        )
        if nbytes > free:
            limit = f"it needs {format_size(nbytes)}, and the card has {format_size(free)} free"
            raise CannotRunError("skipped", f"{limit}; staged can stream the input through it")

    def sweep(self) -> None:
        """Fill a card's caches with other data."""
        if self.device.info.kind != "cpu":
            self.backend.activate()
            self._sweep()

    @cached_property
    def _sweep(self) -> Callable[[], None]:
        info, stream = self.device.info, self.backend.stream()
        wanted = max(2 * info.cache_bytes, _LEAST_SWEEP)
        nbytes = min(wanted, self.device.largest_buffer, info.memory_bytes // 8) // MIB * MIB
        scratch = self.backend.allocate(nbytes)
        stream.upload(scratch, filled(ordinary(nbytes)))
        launch = self._bind_read(scratch, nbytes)

        def sweep() -> None:
            launch(stream)
            stream.wait()

        return sweep

    def _bind_read(self, source: Buffer, nbytes: int) -> Launch:
        """It leaves no dirty lines, which the next kernel would have to write back."""
        _, _, spec = memory_probes(self.device)[0]
        problem, buffers = probe_problem(nbytes), {"source": source}
        buffers["target"] = self.backend.allocate(64)
        return self.backend.compile(spec).bind(problem, buffers, problem.tiles)
