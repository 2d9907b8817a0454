"""A worker's device or set, and the jobs that the parent can give it."""

import importlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from time import perf_counter

from bench._backends.base import Backend
from bench._backends.derived import narrowed
from bench._backends.device import Device
from bench._backends.short_launches import InHalves
from bench._errors import CannotRunError
from bench._measure.checking import check_run, load_inputs
from bench._measure.dataset import Dataset, SharedDataset
from bench._measure.modes import MODES
from bench._measure.opened import OpenedDevice, prepare_drivers
from bench._measure.probes import Target
from bench._measure.routes.route import Job, Route
from bench._measure.sampling import StopRule, to_nanosecond
from bench._measure.sensors.watch import Watch
from bench._measure.stopwatch import Method, clock_fault, time_route
from bench._measure.timeline import Log, StepwiseLog
from bench._results.device_ids import parse_narrowed
from bench._results.model import Case, Measurement, Probe, Setup, Tuning
from bench._user_code import pickling
from bench._workloads import reference
from bench._workloads.problem import Problem
from bench._workloads.task import Task

DatasetKey = tuple[str, int]
"""A task and a size."""

# So small that the edge rows go round the ring of slots several times.
EDGE_CHUNK_TILES = 2
_MOST_TILES_IN_EDGE_CHUNKS = 64


class Station:
    """It also serves the device narrowed to fewer cores, which is not worth a process."""

    def __init__(self, device: Device, datasets: Mapping[DatasetKey, SharedDataset]) -> None:
        self._datasets = datasets
        self._device = device
        self._narrowed: dict[int, OpenedDevice] = {}
        prepare_drivers(device.members or (device,))
        self._running = ExitStack()
        for dataset in datasets.values():
            if dataset.task.origin:
                pickling.send_scripts_by_value()
                self._running.enter_context(dataset.task.running())

    def load_libraries(self) -> None:
        """The slow part of starting that is no device's set-up, so workers may do it together."""
        reference.start_numba()
        importlib.import_module("bench._measure.ceilings")

    @cached_property
    def _own(self) -> list[OpenedDevice]:
        return [OpenedDevice(member) for member in self._device.members or (self._device,)]

    @property
    def backend(self) -> Backend:
        return self._own[0].backend

    def check_edges(self, case: Case, edges: Sequence[Dataset]) -> None:
        for dataset in edges:
            problem = dataset.problem
            is_small = len(problem.tiles) <= _MOST_TILES_IN_EDGE_CHUNKS
            chunk_bytes = EDGE_CHUNK_TILES * problem.tile_bytes if is_small else None
            route = self.route(case, dataset.task, problem, chunk_bytes)
            load_inputs(route, dataset.arrays)
            check_run(route, dataset, "edge check")
        divisible = [dataset for dataset in edges if case.variant and dataset.problem.tiles[1:]]
        for dataset in divisible[-1:]:
            route = self.route(case, dataset.task, dataset.problem, in_halves=True)
            load_inputs(route, dataset.arrays)
            check_run(route, dataset, "edge check with offsets above 0")

    def set_up(self, case: Case) -> Setup:
        """Open the device and compile. Only a worker's first job shows what that costs alone."""
        devices, task = self._devices(case), self._datasets[case.task, case.size_bytes].task
        open_s = sum(device.open_s for device in devices)
        compile_s = sum(device.program(task, case.variant).compile_s for device in devices)
        return Setup(to_nanosecond(open_s), to_nanosecond(compile_s), 0)

    def source_hashes(self, case: Case) -> dict[str, str]:
        return self._datasets[case.task, case.size_bytes].task.source_hashes()

    def measure(self, blank: Measurement, method: Method | None) -> Measurement:
        """Check, time and check again. Without a method, only check."""
        case, devices = blank.case, self._devices(blank.case)
        dataset = self._datasets[case.task, case.size_bytes].open()
        for device in devices:
            device.program(dataset.task, case.variant)
        new_log = StepwiseLog if clock_fault(devices) else Log
        for device in devices if method and method.cache == "cold" else ():
            device.sweep()  # Its memory is no longer free for the case.
        self._require(case, dataset.problem)  # What it has to find out is no part of the set-up.

        start = perf_counter()
        route = self.route(case, dataset.task, dataset.problem)
        for array in dataset.problem.outputs:
            route.arrays[array.name].fill(0)  # Memory is only really allocated when first touched.
        allocate_s = perf_counter() - start
        load_inputs(route, dataset.arrays)
        start = perf_counter()
        route.balance(new_log)
        allocate_s += perf_counter() - start

        setup = replace(blank.setup or Setup(0, 0, 0), allocate_s=to_nanosecond(allocate_s))
        warmed_s, accuracy = check_run(route, dataset, "before timing")
        tunings = tuple(each.device.tuning(case.task, case.variant) for each in devices)
        found = replace(
            blank,
            setup=setup,
            chunk_bytes=route.chunk_bytes,
            shares=route.shares,
            accuracy=accuracy,
            checked_against=dataset.checked_against,
            tunings=tunings if any(tunings) else (),
        )
        if method is not None:
            found = time_route(found, route, devices, method, self._watch, warmed_s)
            check_run(route, dataset, "after timing")
        return found

    def transform(self, case: Case) -> None:
        """Run once, and leave the device's outputs in the shared dataset."""
        dataset = self._datasets[case.task, case.size_bytes].open()
        route = self.route(case, dataset.task, dataset.problem)
        load_inputs(route, dataset.arrays)
        route.run()
        for array in dataset.problem.outputs:
            dataset.arrays[array.name][:] = route.arrays[array.name]

    def probe(self, targets: Sequence[Target], rule: StopRule, with_sizeless: bool) -> list[Probe]:
        from bench._measure.ceilings import Prober  # It imports Numba, which is slow.

        return Prober(self._own[0], targets, rule).measure(with_sizeless)

    def close(self) -> None:
        for device in vars(self).get("_own", ()):  # Only if they were opened.
            device.backend.close()

    def retune(self, task: str, tuning: Tuning) -> None:
        opened = self._own[0]
        opened.device = replace(opened.device, tunings=((task, tuning),))

    def route(
        self,
        case: Case,
        task: Task,
        problem: Problem,
        chunk_bytes: int | None = None,
        in_halves: bool = False,
    ) -> Route:
        devices = self._devices(case)
        programs = [device.program(task, case.variant) for device in devices]
        self._require(case, problem)
        engines = tuple(program.engine for program in programs)
        if in_halves:
            engines = tuple(replace(each, kernel=InHalves(each.kernel)) for each in engines)
        tuning = None if devices[1:] else devices[0].device.tuning(case.task, case.variant)
        chunk_bytes = chunk_bytes or (tuning.chunk_bytes if tuning else None)
        peer = task.peer_on(self._device.info)
        job = Job(problem, programs[0].reference, engines, chunk_bytes, peer)
        return MODES[case.mode].route(job)

    def _require(self, case: Case, problem: Problem) -> None:
        device = self._devices(case)[0]
        if case.mode == "zero-copy" and device.false_zero_copy:
            raise CannotRunError("unsupported", device.false_zero_copy)
        if case.mode != "zero-copy" and not MODES[case.mode].streams:
            nbytes = sum(array.nbytes for array in problem.kernel_arrays)
            device.require_free(nbytes, managed=case.mode == "managed")

    def _devices(self, case: Case) -> list[OpenedDevice]:
        _, cores = parse_narrowed(case.device)
        if cores is None or case.device == self._device.info.id:
            return self._own
        if cores not in self._narrowed:
            self._narrowed[cores] = OpenedDevice(narrowed(self._device, cores))
        return [self._narrowed[cores]]

    @cached_property
    def _watch(self) -> Watch:
        cards = {device.device.info.hardware: device.card for device in self._own}
        return Watch([card for card in cards.values() if card])
