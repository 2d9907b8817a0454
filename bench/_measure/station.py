"""One opened device, and the jobs that the parent can give it."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter

from bench._backends.base import Backend, Kernel, KernelSpec
from bench._backends.device import Device
from bench._measure.ceilings import Prober
from bench._measure.checking import Dataset, check_run, load_inputs
from bench._measure.modes import MODES, Route, Sample
from bench._measure.sampling import take_samples, to_nanosecond
from bench._measure.shared import SharedDataset
from bench._results.model import Case, Probe, Samples, Setup
from bench._workloads import reference
from bench._workloads.problem import Problem
from bench._workloads.registry import WORKLOADS

DatasetKey = tuple[str, int]
"""A workload and a size."""


@dataclass(frozen=True)
class _Program:
    kernel: Kernel
    reference: reference.Reference
    compile_s: float


class Station:
    def __init__(self, device: Device, datasets: Mapping[DatasetKey, SharedDataset]) -> None:
        self._datasets = datasets
        self._programs: dict[tuple[str, str], _Program] = {}
        module = importlib.import_module(device.module)
        start = perf_counter()
        self.backend: Backend = module.Backend(device)
        self._open_s = perf_counter() - start

    def check_edges(self, case: Case, edges: Sequence[Dataset]) -> None:
        for dataset in edges:
            route = self.route(case, dataset.problem)
            load_inputs(route, dataset.arrays)
            check_run(route, dataset, "edge check")

    def measure(self, case: Case, budget_s: float | None) -> tuple[Setup, Samples]:
        """Check, time and check again. Without a budget, only check."""
        dataset = self._datasets[case.workload, case.size_bytes].open()
        program = self._program(case)
        start = perf_counter()
        route = self.route(case, dataset.problem)
        for array in dataset.problem.outputs:
            route.arrays[array.name].fill(0)  # Memory is only really allocated when first touched.
        times = self._open_s, program.compile_s, perf_counter() - start
        setup = Setup(*map(to_nanosecond, times))

        load_inputs(route, dataset.arrays)
        check_run(route, dataset, "before timing")
        samples = []
        if budget_s is not None:
            samples = take_samples(route.run, budget_s)
            check_run(route, dataset, "after timing")
        return setup, _by_phase(samples)

    def transform(self, case: Case) -> None:
        """Run once, and leave the device's outputs in the shared dataset."""
        dataset = self._datasets[case.workload, case.size_bytes].open()
        route = self.route(case, dataset.problem)
        load_inputs(route, dataset.arrays)
        route.run()
        for array in dataset.problem.outputs:
            dataset.arrays[array.name][:] = route.arrays[array.name]

    def probe(self, sizes: Sequence[int], budget_s: float, with_sizeless: bool) -> list[Probe]:
        return Prober(self.backend, sizes, budget_s).measure(with_sizeless)

    def route(self, case: Case, problem: Problem) -> Route:
        program = self._program(case)
        return MODES[case.mode].route(self.backend, problem, program.reference, program.kernel)

    def _program(self, case: Case) -> _Program:
        key = case.workload, case.variant
        if key not in self._programs:
            self._programs[key] = self._compile(case)
        return self._programs[key]

    def _compile(self, case: Case) -> _Program:
        workload = WORKLOADS[case.workload]
        load = reference.interpreted if self.backend.interpreted else reference.compiled
        on_host = load(workload.name)
        if not self.backend.interpreted:
            reference.start_numba()  # Loading a library is no device's set-up.

        start = perf_counter()
        geometry = workload.variants[case.variant or "tuned"].on(self.backend.device.info.kind)
        function = f"{workload.name}_{case.variant}"
        kernel = self.backend.compile(
            KernelSpec(workload.name, function, geometry, on_host.function)
        )
        # Numba and PoCL finish compiling at the first launch.
        MODES[case.mode].route(self.backend, workload.describe(0), on_host, kernel).run()
        return _Program(kernel, on_host, perf_counter() - start)


def _by_phase(samples: Sequence[Sample]) -> Samples:
    def phase(name: str) -> tuple[float, ...]:
        times = (getattr(sample, name) for sample in samples)
        return tuple(to_nanosecond(time) for time in times if time is not None)

    return Samples(**{name: phase(name) for name in Sample.__slots__})
