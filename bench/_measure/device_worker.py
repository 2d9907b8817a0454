"""A worker's device or set, and the jobs that the parent can give it."""

import importlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from math import inf
from time import perf_counter

from bench._backends.base import Backend
from bench._backends.c import most_threads
from bench._backends.device import AnyDevice
from bench._backends.short_launches import InHalves
from bench._errors import CannotRunError
from bench._measure import inspection
from bench._measure.checking import Referee, load_inputs
from bench._measure.dataset import Dataset, SharedDataset
from bench._measure.device_context import DeviceContext, Program, prepare_drivers
from bench._measure.feasibility import goes_in_rows, require_runnable
from bench._measure.finalist import Finalist
from bench._measure.modes import MODES
from bench._measure.probes import Target
from bench._measure.routes.route import Job, Route
from bench._measure.sampling import StopRule, to_nanosecond
from bench._measure.sensors.watch import Watch
from bench._measure.stopwatch import Method, clock_fault, run_with_caches, time_route
from bench._measure.teams import choose_size
from bench._measure.timeline import PhaseTimer, StepwiseTimer
from bench._results.model import Cache, Case, Measurement, Probe, Setup, Tuning
from bench._units import MIB
from bench._user_code import pickling
from bench._workloads import reference
from bench._workloads.launch_config import halvings
from bench._workloads.problem import Arrays, Problem
from bench._workloads.task import Task

DatasetKey = tuple[str, int]
"""A task and a size."""
Tunings = Mapping[tuple[str, str], Tuning]
"""What `tune` found, by the id of a whole device and by task."""

# So small that the edge rows go round the ring of slots several times.
EDGE_CHUNK_TILES = 2
_MOST_TILES_IN_EDGE_CHUNKS, _EDGE_CHUNKS_OF_ROWS = 64, 10
_LARGEST_CACHED = 64 * MIB


class DeviceWorker:
    """It also serves the device narrowed to fewer cores, which is not worth a process."""

    def __init__(
        self,
        device: AnyDevice,
        datasets: Mapping[DatasetKey, SharedDataset],
        tunings: Tunings | None = None,
        narrowed: Sequence[AnyDevice] = (),
    ) -> None:
        self._datasets, self._tunings = datasets, dict(tunings or {})
        self._device = device
        self._narrowed = {each.info.id: each for each in narrowed}
        self._opened: dict[str, list[DeviceContext]] = {}
        prepare_drivers(device.members)
        self._running = ExitStack()
        self._entered: dict[Case, tuple[Task, Route, Referee]] = {}
        self._finalists: dict[Case, Finalist] = {}
        for dataset in datasets.values():
            self._load_code(dataset.task)

    def _load_code(self, task: Task) -> None:
        if task.origin:
            pickling.send_scripts_by_value()
            self._running.enter_context(task.running())

    def load_libraries(self) -> None:
        """Do the slow part of starting. It is no device's set-up, so workers may do it together."""
        reference.start_numba()
        importlib.import_module("bench._measure.ceilings")

    def load_library_of(self, case: Case) -> None:
        self._programs(case, self._datasets[case.task, case.size_bytes].task)

    @property
    def _own(self) -> list[DeviceContext]:
        return self._open(self._device)

    @property
    def backend(self) -> Backend:
        return self._own[0].backend

    def inspect_edges(self, case: Case, edges: Sequence[Dataset]) -> None:
        for dataset in edges:
            self._inspect(case, dataset, "edge check")

    def inspect(self, case: Case, repeat_s: float, most_s: float = inf) -> float:
        """Give a call's time. Where guard zones find no room, those on the edges must do."""
        dataset = self._datasets[case.task, case.size_bytes].open()
        try:
            return self._inspect(case, dataset, "before timing", repeat_s, most_s)
        except CannotRunError as error:
            if error.status != "skipped":
                raise
            return 0

    def _inspect(self, case: Case, dataset: Dataset, when: str, *limits: float) -> float:
        programs, seconds = self._programs(case, dataset.task), 0.0
        for context, program in zip(self._devices(case), programs, strict=True):
            if context.device.backend in dataset.task.variants[case.variant].backends:
                context.backend.activate()
                require_runnable(context, MODES["pageable"], dataset.problem, whole=True)
                seconds = inspection.inspect(program, dataset, when, *limits)
        return seconds

    def check_edges(self, case: Case, edges: Sequence[Dataset]) -> None:
        for dataset in edges:
            problem = dataset.problem
            is_small = len(problem.tiles) <= _MOST_TILES_IN_EDGE_CHUNKS
            chunk_bytes = EDGE_CHUNK_TILES * problem.tile_bytes if is_small else None
            if problem.call:
                chunk_bytes = problem.size // _EDGE_CHUNKS_OF_ROWS
            route = self.route(case, dataset.task, problem, chunk_bytes, inputs=dataset.arrays)
            Referee(route, dataset).check("edge check")
        divisible = [
            each
            for each in edges
            if case.variant
            and each.task.variants[case.variant].takes_tiles
            and each.problem.tiles[1:]
        ]
        for dataset in divisible:
            route = self.route(case, dataset.task, dataset.problem, in_halves=True)
            Referee(route, dataset).check("edge check with offsets above 0")

    def set_up(self, case: Case) -> Setup:
        """Open the device and compile. Only a worker's first job shows what that costs alone."""
        devices, task = self._devices(case), self._datasets[case.task, case.size_bytes].task
        open_s = sum(device.open_s for device in devices)
        compile_s = sum(program.compile_s for program in self._programs(case, task))
        if not task.variants[case.variant].takes_tiles:
            compile_s = max(0, self._first_call_s(case) - self._first_call_s(case))
        return Setup(to_nanosecond(open_s), to_nanosecond(compile_s), 0)

    def _first_call_s(self, case: Case) -> float:
        """A user's code compiles when it is first called, so a second call takes less by that."""
        (device,), dataset = self._devices(case), self._datasets[case.task, case.size_bytes].open()
        program, start = device.program(dataset.task, case.variant), perf_counter()
        job = self._job(case, dataset.task, dataset.problem, dataset.arrays)
        if program.launcher:
            program.launcher.forget()
        else:
            device.run_once(job, dataset.arrays)
        return perf_counter() - start

    def source_hashes(self, case: Case) -> dict[str, str]:
        return self._datasets[case.task, case.size_bytes].task.source_hashes()

    def measure(self, blank: Measurement, method: Method | None) -> Measurement:
        """Check, and then time under a referee. Without a method, only check."""
        case, devices = blank.case, self._devices(blank.case)
        dataset = self._datasets[case.task, case.size_bytes].open()
        programs = self._programs(case, dataset.task)
        new_timer = StepwiseTimer if clock_fault(devices) else PhaseTimer
        if method and method.cache == "cold":
            for device in devices:
                device.sweep()  # Its memory is no longer free for the case.
        # What a first call has to find out is no part of the set-up.
        job = self._job(case, dataset.task, dataset.problem, dataset.arrays)

        start = perf_counter()
        route = self.route(case, dataset.task, dataset.problem, inputs=dataset.arrays)
        for array in route.outputs:
            route.arrays[array.name].fill(0)  # Memory is only really allocated when first touched.
        allocate_s = perf_counter() - start
        referee = Referee(route, dataset)
        start = perf_counter()
        route.balance(new_timer)
        allocate_s += perf_counter() - start

        setup = replace(blank.setup or Setup(0, 0, 0), allocate_s=to_nanosecond(allocate_s))
        if job.fitted:
            setup = replace(setup, resident_s=to_nanosecond(job.fitted.resident_s))
        warmed_s, accuracy = referee.check("before timing")
        tunings = tuple(self._tuning(case, device) for device in devices)
        found = replace(
            blank,
            setup=setup,
            chunk_bytes=route.chunk_bytes,
            shares=route.shares,
            accuracy=accuracy,
            checked_against=dataset.checked_against,
            tunings=tunings if any(tunings) else (),
        )
        if method is None:
            if referee.alternates:
                referee.check("before timing")
            return found
        found = replace(
            found, threads=self._choose_team(case, programs[0], route, referee, method.cache)
        )
        found = time_route(found, route, referee, devices, method, self._watch, warmed_s)
        if job.function and blank.peer and dataset.task.origin:
            inspection.require_no_cache(route, dataset)
        return found

    def _choose_team(
        self, case: Case, program: Program, route: Route, referee: Referee, cache: Cache
    ) -> int:
        """Give the threads that a kernel in C may use, or 0 for any other.

        A narrowed device keeps all of its cores, since it is there to show what they do.
        """
        (context, *others), team = self._devices(case), program.team
        device = context.device
        if team is None:
            return 0
        team.size = most = most_threads(device)
        if others or device.info.part_of or most == 1:
            return 0
        state = cache if route.problem.nbytes <= _LARGEST_CACHED else None

        # On a CPU, threads that spin on after the finishing step slow the next kernel down.
        is_elsewhere = device.info.kind != "cpu"

        def call() -> tuple[float, float]:
            sample = run_with_caches(state, route, referee, [context], PhaseTimer)
            return (sample.phase("host") or 0) if is_elsewhere else sample.total, sample.total

        if not device.runs_kernels:
            choose_size(team, (most, *halvings(most)), call)
            return int(team.size)
        if route.problem.nbytes > _LARGEST_CACHED:
            # With a team in between, OpenMP would end and start `staged`'s threads in every run.
            choose_size(team, (most, 1), call)
        else:
            team.size = 1
        return 0

    def open_for(self, case: Case) -> None:
        self.load_libraries()
        self._devices(case)

    def enter(self, case: Case, shared: SharedDataset) -> None:
        """Set a case up for a heat, and check it. Other workers may be doing the same."""
        self._load_code(shared.task)
        dataset = shared.open()
        route = self.route(case, dataset.task, dataset.problem, inputs=dataset.arrays)
        self._entered[case] = dataset.task, route, (referee := Referee(route, dataset))
        referee.check("before a run-off")

    def get_ready(self, case: Case, cache: Cache) -> None:
        """Choose shares and threads by trial, which needs the machine to itself."""
        (task, route, referee), devices = self._entered.pop(case), self._devices(case)
        route.balance(StepwiseTimer if clock_fault(devices) else PhaseTimer)
        self._choose_team(case, self._programs(case, task)[0], route, referee, cache)
        call = partial(run_with_caches, cache, route, referee, devices, PhaseTimer)
        self._finalists[case] = Finalist(referee, call, not clock_fault(devices))

    def take_turn(self, case: Case) -> tuple[float, float]:
        return self._finalists[case].take_turn()

    def leave(self, case: Case) -> None:
        self._finalists.pop(case).referee.judge("in the last call of a run-off")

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
        for device in self._opened.get(self._device.info.id, ()):
            device.backend.close()

    def retune(self, task: str, tuning: Tuning) -> None:
        self._tunings[self._device.info.id, task] = tuning

    def route(
        self,
        case: Case,
        task: Task,
        problem: Problem,
        chunk_bytes: int | None = None,
        in_halves: bool = False,
        inputs: Arrays | None = None,
    ) -> Route:
        devices, programs = self._devices(case), self._programs(case, task)
        engines = (job := self._job(case, task, problem, inputs)).engines
        if in_halves:
            engines = tuple(replace(each, kernel=InHalves(each.kernel)) for each in engines)
        tuning = None if devices[1:] else self._tuning(case, devices[0])
        job = replace(job, tuned_chunk_bytes=tuning.chunk_bytes if tuning else 0)
        job = replace(job, teams=tuple(program.team for program in programs if program.team))
        return MODES[case.mode].route(replace(job, engines=engines, chunk_bytes=chunk_bytes))

    def _job(self, case: Case, task: Task, problem: Problem, inputs: Arrays | None) -> Job:
        """Give it an engine for each member, and the arrays that those on a device need."""
        devices, jobs = self._devices(case), []
        in_rows = goes_in_rows(case, task, problem, devices[0].device)
        is_whole = not (in_rows or task.variants[case.variant].takes_tiles)
        require_runnable(devices[0], MODES[case.mode], problem, is_whole)
        for device, program in zip(devices, self._programs(case, task), strict=True):
            device.backend.activate()
            if in_rows and inputs:
                jobs.append(program.job_in_rows(task, problem, inputs))
            else:
                jobs.append(program.job(problem, inputs))
        job = next((each for each in jobs if each.fitted), jobs[0])
        return replace(job, engines=tuple(each.engines[0] for each in jobs))

    def _programs(self, case: Case, task: Task) -> list[Program]:
        return [d.program(task, case.variant, self._tuning(case, d)) for d in self._devices(case)]

    def _tuning(self, case: Case, context: DeviceContext) -> Tuning | None:
        key = context.device.info.whole, case.task
        return self._tunings.get(key) if case.variant == "tuned" else None

    def _devices(self, case: Case) -> list[DeviceContext]:
        return self._open(self._narrowed.get(case.device, self._device))

    def _open(self, device: AnyDevice) -> list[DeviceContext]:
        if device.info.id not in self._opened:
            self._opened[device.info.id] = [DeviceContext(member) for member in device.members]
        return self._opened[device.info.id]

    @cached_property
    def _watch(self) -> Watch:
        cards = {device.device.info.hardware: device.card for device in self._own}
        return Watch([card for card in cards.values() if card])
