"""Running the heats that the planner asks for. No process serves in two heats of one contest."""

import random
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

from bench import _machine
from bench._analysis.leads import LEAST_HEATS
from bench._errors import CodeError, ReferenceFault, WrongOutputError
from bench._measure.dataset import SharedDataset
from bench._measure.device_worker import DatasetKey, DeviceWorker
from bench._measure.feasibility import blank_measurement
from bench._plan.plan import Plan
from bench._plan.run_offs import Field, next_heats
from bench._plan.sizes import memory_for
from bench._results.model import Case, Heat, Measurement, Results
from bench._results.privacy import reworded
from bench._run import datasets
from bench._run.findings import FAULTS, Fault, Finding, Progress, describe_fault, untimed
from bench._run.remote_worker import RemoteWorker, patience_for
from bench._units import GIB, format_size
from bench._workloads.task import SEED

_MOST_ROUNDS, _ENOUGH_S = 5, 0.8
_MUCH_MEMORY = 8 * GIB

Workers = Mapping[str, RemoteWorker]
Turn = Callable[[], tuple[float, float]]
"""It times one finalist, and gives its total and its kernel's time."""


def take_turns(
    turns: Mapping[Case, Turn], rng: random.Random, clock: Callable[[], float] = perf_counter
) -> Heat:
    """Give each finalist a turn in every round, in a new order each time."""
    start, times = clock(), {case: list[tuple[float, float]]() for case in turns}
    for _ in range(_MOST_ROUNDS):
        for case in rng.sample(list(turns), len(turns)):
            times[case].append(turns[case]())
        if clock() - start > _ENOUGH_S * len(turns) / 2:
            break
    totals, kernels = (tuple(tuple(t[n] for t in own) for own in times.values()) for n in (0, 1))
    return Heat(tuple(turns), totals, kernels)


class RunOffs:
    def __init__(self, plan: Plan, progress: Progress, results: Callable[[], Results]) -> None:
        """`results` gives them as they stand, with all that this has yielded."""
        self._plan, self._progress, self._results = plan, progress, results
        self._datasets: dict[DatasetKey, SharedDataset] = {}
        self._rng = random.Random()

    def run(self, made: dict[DatasetKey, SharedDataset]) -> Iterator[Finding]:
        """`made` has datasets that exist already. They are taken out, so that they can be freed."""
        self._datasets = dict(made)
        made.clear()
        ready: list[Workers] = []
        with ExitStack() as stack:
            while fields := next_heats(self._plan, self._results()):
                self._datasets = {k: kept for k, kept in self._datasets.items() if k in fields}
                ready = ready or self._new_workers(next(iter(fields.values())), stack)
                yield from self._one_heat_each(fields, workers := ready.pop())
                for worker in workers.values():
                    worker.close()

    def _new_workers(self, field: Field, stack: ExitStack) -> list[Workers]:
        """Starting takes longer than a heat, so those of several start at once if there is room."""
        plan = self._plan
        has_room = all(device.info.memory_bytes >= _MUCH_MEMORY for device in plan.workers)
        sets: list[Workers] = [
            {
                device.info.id: stack.enter_context(
                    closing(RemoteWorker(device, {}, plan.tunings, plan.guests_of(device)))
                )
                for device in plan.workers
            }
            for _ in range(LEAST_HEATS if has_room else 1)
        ]
        cases = {plan.worker_of(plan.device_of(case)): case for case in field}

        def start(worker: RemoteWorker) -> None:
            with suppress(*FAULTS):  # Its heat will meet the same fault, and report it.
                worker.call(DeviceWorker.open_for, cases[worker.device.info.id])

        if sets[1:]:
            with ThreadPoolExecutor(len(sets) * len(cases)) as pool:
                list(pool.map(start, (workers[name] for workers in sets for name in cases)))
        return sets

    def _one_heat_each(
        self, fields: Mapping[DatasetKey, Field], workers: Workers
    ) -> Iterator[Finding]:
        """Give each contest one heat, those that arise meanwhile too."""
        tasks, done = self._plan.tasks, set[DatasetKey]()
        origin = tasks[next(iter(fields))[0]].origin  # A worker loads no two users' code.
        while ahead := [k for k in fields if k not in done and tasks[k[0]].origin == origin]:
            self._progress.expect(sum(_cost(fields[key]) for key in ahead))
            for key in ahead:
                self._progress.begin(f"{key[0]} {format_size(key[1])}: run-off", _cost(fields[key]))
                yield from self._heat(key, fields[key], workers)
            done.update(ahead)
            fields = next_heats(self._plan, self._results())

    def _heat(self, key: DatasetKey, field: Field, workers: Workers) -> Iterator[Finding]:
        plan, task = self._plan, self._plan.tasks[key[0]]
        blanks = {case: blank_measurement(case, task, plan.device_of(case)) for case in field}
        worker_of = {case: workers[plan.worker_of(plan.device_of(case))] for case in field}
        wrong: list[Measurement] = []

        def ask(case: Case, job: Callable[..., Any], *arguments: object) -> Any:
            try:
                size = patience_for(task, blanks[case])
                return worker_of[case].call(job, case, *arguments, size=size)
            except WrongOutputError as error:
                fault = Fault("wrong", str(error))
                wrong.extend(untimed(blanks[case], fault, self._results().measurements))
                raise

        def on_each(job: Callable[..., object], *arguments: object) -> None:
            """The workers do this together. In each, a case's place in memory is left to chance."""
            order = self._rng.sample(field, len(field))

            def in_one(worker: RemoteWorker) -> None:
                for case in (case for case in order if worker_of[case] is worker):
                    ask(case, job, *arguments)

            list(pool.map(in_one, workers.values()))

        pool = ThreadPoolExecutor(len(workers) + 1)  # One of its threads waits for the others.
        try:
            starting = pool.submit(on_each, DeviceWorker.open_for)
            dataset = self._dataset(key)
            starting.result()
            start = perf_counter()
            on_each(DeviceWorker.enter, dataset)
            for case in field:
                ask(case, DeviceWorker.get_ready, plan.cache)
            turns = {case: partial(ask, case, DeviceWorker.take_turn) for case in field}
            heat = take_turns(turns, self._rng)
            on_each(DeviceWorker.leave)
            yield replace(heat, wall_s=round(perf_counter() - start, 3))
        except (*FAULTS, ReferenceFault, CodeError) as error:
            pool.shutdown()
            for worker in workers.values():
                worker.close()
            note = f"No run-off for {key[0]} at {format_size(key[1])}: {{}}"
            yield from wrong
            if not wrong:
                yield reworded(note, describe_fault(error).reason)
            yield Heat(field)
        finally:
            pool.shutdown(wait=False)

    def _dataset(self, key: DatasetKey) -> SharedDataset:
        """Keep it for the next heat, as long as there is memory to spare."""
        if key not in self._datasets:
            task = self._plan.tasks[key[0]]
            if _machine.available_memory() < 2 * memory_for(task, key[1]):
                self._datasets.clear()
            with task.running(ReferenceFault):
                self._datasets[key] = datasets.prepare(task, key[1], SEED).shared
        return self._datasets[key]


def _cost(field: Field) -> float:
    return len(field) * (0.3 + field[0].size_bytes / 1e9)
