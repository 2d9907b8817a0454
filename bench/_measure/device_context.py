"""An opened device, with what has been found out about it."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import perf_counter

from bench._backends import c
from bench._backends.base import Allocate, Backend, Buffer, Kernel, KernelSpec, Launch, ordinary
from bench._backends.device import Device
from bench._backends.short_launches import ShortLaunches
from bench._measure import events
from bench._measure.checking import load_inputs
from bench._measure.false_zero_copy import find_false_zero_copy
from bench._measure.kernel_arguments import vet_tile_kernel
from bench._measure.launcher import Launcher
from bench._measure.probes import filled, memory_probes, probe_problem
from bench._measure.routes.call import Call
from bench._measure.routes.copied import Pageable
from bench._measure.routes.route import Engine, Job
from bench._measure.row_kernels import RowsOnDevice, RowsOnThreads
from bench._measure.sensors.card import Card, find_card
from bench._results.model import Tuning
from bench._units import MIB
from bench._workloads import reference
from bench._workloads.problem import Arrays, Problem
from bench._workloads.task import Task
from bench._workloads.variants import (
    CudaLibrary,
    HostCall,
    LaunchedKernels,
    LibraryCall,
    TileKernels,
    Variant,
)

# Drivers understate their caches: NVIDIA's OpenCL says 4 MB of 50, and AMD's omits the largest.
_LEAST_SWEEP = 256 * MIB


@dataclass(frozen=True)
class Program:
    """A variant on one device."""

    engine: Engine
    reference: reference.Reference
    compile_s: float
    function: Callable[..., object] | None = None
    launcher: Launcher | None = None
    textures: tuple[str, ...] = ()
    team: c.Team | None = None
    """The threads of its C: on the device `c` those of the kernel, else of the finishing step."""

    def job(
        self, problem: Problem, inputs: Arrays | None = None, allocate: Allocate | None = None
    ) -> Job:
        """A user's `launch` needs the inputs, to be tried out on."""
        engine = replace(self.engine, guarded=allocate) if allocate else self.engine
        if self.launcher:
            assert inputs is not None
            fitted = self.launcher.fitted(problem, inputs, allocate or self.engine.allocate)
            engines = (replace(engine, kernel=fitted),)
            return Job(fitted.problem, self.reference, engines, fitted=fitted)
        return Job(problem, self.reference, (engine,), function=self.function)

    def job_in_rows(self, task: Task, problem: Problem, inputs: Arrays) -> Job:
        """Give the job of a function with independent rows, in tiles."""
        tiled, backend = task.in_row_tiles(problem), self.engine.backend
        if not self.launcher:
            assert task.in_blocks
            engine = Engine(backend, RowsOnThreads(backend, task.in_blocks, tiled, inputs))
            return Job(tiled, self.reference, (engine,))
        rows = RowsOnDevice(backend, self.launcher, self.engine.allocate, tiled, inputs)
        return Job(rows.problem, self.reference, (Engine(backend, rows),), fitted=rows.first)


class _NoKernel:
    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        raise NotImplementedError


def prepare_drivers(devices: Sequence[Device]) -> None:
    for name in dict.fromkeys(device.driver.module for device in devices):
        if prepare := getattr(importlib.import_module(name), "prepare", None):
            prepare([device for device in devices if device.driver.module == name])


def kernel_spec(kernels: TileKernels, kind: str, tuning: Tuning | None = None) -> KernelSpec:
    config = kernels.on(kind)
    if tuning:
        # Or `tune` would time one size, and store another.
        smaller = config.smaller_groups if tuning.group_size == config.group_size else ()
        config = replace(
            config, group_size=tuning.group_size, per_item=tuning.per_item, smaller_groups=smaller
        )
    library = kernels.call if isinstance(kernels, CudaLibrary) else None
    return KernelSpec(kernels.sources, kernels.function, config, None, kernels.textures, library)


class DeviceContext:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._programs: dict[tuple[str, str, Tuning | None], Program] = {}
        module = importlib.import_module(device.driver.module)
        start = perf_counter()
        self.backend: Backend = module.Backend(device)
        self.open_s = perf_counter() - start

    def program(self, task: Task, variant: str, tuning: Tuning | None = None) -> Program:
        if (key := (task.name, variant, tuning)) not in self._programs:
            self.backend.activate()
            kind = task.variant_for(variant, self.device.backend)
            self._programs[key] = self._prepare(task, kind, tuning)
        return self._programs[key]

    def kernel(self, spec: KernelSpec) -> Kernel:
        kernel = self.backend.compile(spec)
        if not self.device.runs_kernels:
            return kernel
        return ShortLaunches(kernel, spec.config, self.device)

    def _prepare(self, task: Task, kind: Variant, tuning: Tuning | None) -> Program:
        on_host = task.reference(self.backend.interpreted)
        engine = Engine(self.backend, _NoKernel())
        if isinstance(kind, HostCall):
            return Program(engine, on_host, 0, function=kind.function)
        if isinstance(kind, LaunchedKernels | LibraryCall):
            return Program(engine, on_host, 0, launcher=Launcher(self.backend, kind))
        if not self.backend.interpreted:
            reference.start_numba()  # Loading a library is no device's set-up.
        problem, inputs = next(task.edges(seed=0))

        start, spec = perf_counter(), KernelSpec.of_function(on_host.kernel)
        if isinstance(kind, TileKernels):
            spec = kernel_spec(kind, self.device.info.kind, tuning)
            if task.origin and (source := spec.sources.get(self.device.backend)):
                spec = replace(spec, vet=partial(vet_tile_kernel, source, spec, problem))
        engine = Engine(self.backend, kernel := self.kernel(spec))
        team = kernel.function.team if isinstance(kernel, c.Kernel) else None
        if on_host.finishing_step and (source := spec.sources.get("c")):
            own = team or c.Team(c.most_threads(self.device))
            if step := c.finishing_step(source, spec.config.flags, len(problem.arrays), own):
                on_host, team = replace(on_host, finishing_step=step), own
        # Numba and PoCL finish compiling at the first launch.
        self.run_once(Job(problem, on_host, (engine,)), inputs)
        return Program(engine, on_host, perf_counter() - start, textures=spec.textures, team=team)

    def run_once(self, job: Job, inputs: Arrays) -> None:
        route = (Call if job.function else Pageable)(job)
        load_inputs(route, inputs)
        route.restore()
        route.run()

    @cached_property
    def card(self) -> Card | None:
        return find_card(self.device.pci) if self.device.pci else None

    @cached_property
    def clock_fault(self) -> str:
        self.backend.activate()
        return events.time_base_fault(self.backend)

    @cached_property
    def false_zero_copy(self) -> str:
        """Say why the device's zero-copy is none; empty if it is."""
        if self.device.info.kind != "gpu":
            return ""
        return find_false_zero_copy(self.backend, self._bind_read, self.sweep)

    def free_memory(self) -> int | None:
        answers = self.backend.free_memory(), self.card.free_memory() if self.card else None
        return min((answer for answer in answers if answer is not None), default=None)

    def sweep(self) -> None:
        """Fill a card's caches with other data."""
        if self.device.info.kind != "cpu":
            self.backend.activate()
            self._sweep()

    @cached_property
    def _sweep(self) -> Callable[[], None]:
        info, stream = self.device.info, self.backend.stream()
        wanted = max(2 * info.cache_bytes, _LEAST_SWEEP)
        nbytes = (
            min(wanted, self.device.features.largest_buffer, info.memory_bytes // 8) // MIB * MIB
        )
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
