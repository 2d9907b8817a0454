"""Carrying out a plan, one worker at a time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Protocol

from bench._errors import (
    CannotRunError,
    CodeError,
    CompileError,
    UsageError,
    WrongOutputError,
)
from bench._measure.dataset import Dataset, SharedDataset
from bench._measure.modes import MODES
from bench._measure.probes import Target
from bench._measure.station import DatasetKey, Station
from bench._processes.worker import FINDINGS, WorkerError
from bench._results.device_ids import parse_narrowed
from bench._results.model import Case, Measurement, Probe, Setup, Status
from bench._results.privacy import Redacted, reworded
from bench._run import datasets, differences
from bench._run.obstacles import blank_measurement, runs_reference
from bench._run.plan import Plan
from bench._run.probing import Probing, probe_schedule
from bench._run.remote import RemoteStation
from bench._run.sizes import is_heavy
from bench._units import format_size
from bench._workloads.registry import WORKLOADS

SEED = 1
_FLOPS_PER_BYTE = 20
_FAULTS = (*FINDINGS, WorkerError)
_PROBE_SHARE_OF_CASE_BUDGET, _MOST_PROBE_SAMPLES = 0.2, 25

Finding = Measurement | list[Probe] | dict[str, str] | str
"""What a run yields as it goes. A dict has hashes of further modules, and text is a note."""


class Progress(Protocol):
    def expect(self, cost: float) -> None:
        """Add to the work ahead, in rough seconds."""

    def begin(self, step: str, cost: float) -> None:
        """The previous step is over and this one starts."""


@dataclass(frozen=True)
class Fault:
    status: Status
    reason: str


class Runner:
    def __init__(
        self, plan: Plan, progress: Progress, hashes: Mapping[str, str] | None = None
    ) -> None:
        """`hashes` are those of the code that the run has measured so far."""
        self._plan = plan
        self._hashes = dict(hashes or {})
        self._setups: dict[Case, Setup] = {}
        self._progress = progress
        self._timed = plan.rule is not None
        self._edges: dict[str, list[Dataset]] = {}
        self._edge_faults: dict[Case, Fault | None] = {}
        self._sound_kernels: set[Case] = set()
        self._probed: set[str] = set()
        self._has_arithmetic = any(
            plan.tasks[case.task].describe(case.size_bytes).flops
            for case in {case.task: case for case in plan.cases}.values()
        )

    def run(self) -> Iterator[Finding]:
        pending: dict[DatasetKey, list[Measurement]] = {}
        for case in sorted(self._plan.cases, key=lambda case: (case.task, case.size_bytes)):
            blank = blank_measurement(case, self._plan.tasks[case.task], self._plan.device_of(case))
            if blank.status == "ok":
                pending.setdefault((case.task, case.size_bytes), []).append(blank)
                self._progress.expect(self._case_cost(case))
            else:
                yield blank

        batches = list(datasets.batches(pending, self._plan.tasks))
        schedule = list(probe_schedule(self._plan, batches))
        for batch, probes in zip(batches, schedule, strict=True):
            self._progress.expect(sum(_dataset_cost(size) for _, size in batch))
            for each in probes.values():
                self._progress.expect(_probe_cost(each.before) + _probe_cost(each.after))
        for batch, probes in zip(batches, schedule, strict=True):
            yield from self._run_batch({key: pending[key] for key in batch}, probes)

    def _run_batch(
        self, batch: Mapping[DatasetKey, list[Measurement]], probes: Mapping[str, Probing]
    ) -> Iterator[Finding]:
        shared: dict[DatasetKey, SharedDataset] = {}
        for (name, size), blanks in batch.items():
            self._progress.begin(f"{name} {format_size(size)}: reference", _dataset_cost(size))
            task = self._plan.tasks[name]
            try:
                with task.running(WrongOutputError):
                    if name not in self._edges:
                        self._edges[name] = datasets.edge_datasets(task, SEED)
                    shared[name, size] = datasets.shared_dataset(task, size, SEED)
                yield from self._new_hashes(task.source_hashes())
            except WrongOutputError as error:
                reason = datasets.explain_disagreement(error)
                yield from (replace(blank, status="failed", reason=reason) for blank in blanks)
            except CodeError as error:
                reason = describe_fault(error).reason
                yield from (replace(blank, status="failed", reason=reason) for blank in blanks)

        by_worker: dict[str, list[Measurement]] = defaultdict(list)
        for blank in (blank for key in shared for blank in batch[key]):
            by_worker[parse_narrowed(blank.case.device)[0]].append(blank)
        stations = [
            RemoteStation(device, shared)
            for device in self._plan.workers
            if by_worker[device.info.id] or probes[device.info.id].after
        ]
        with ExitStack() as stack:
            with _starting(stations):
                for station in stations:
                    stack.enter_context(closing(station))
            for station in stations:
                device_id = station.device.info.id
                yield from self._probe(station, probes[device_id].before)
                for blank in by_worker[device_id]:
                    yield from self._run_case(station, blank)
                yield from self._probe(station, probes[device_id].after)
                station.close()

    def _run_case(self, station: RemoteStation, blank: Measurement) -> Iterator[Finding]:
        case = blank.case
        step = f"{case.task} {format_size(case.size_bytes)}: {case.device} {case.mode}"
        self._progress.begin(f"{step} {case.variant}".strip(), self._case_cost(case))
        try:
            fault = self._check_and_set_up(station, case)
            if fault is None:
                blank = replace(blank, setup=self._setups.get(_kernel_on(station, case)))
                method = self._plan.method_for(case)
                found = station.call(Station.measure, blank, method, size=weight(blank))
                if self._plan.tasks[case.task].origin:
                    yield from self._new_hashes(station.call(Station.source_hashes, case))
                yield found
                return
        except _FAULTS as error:
            fault = describe_fault(error)
        starts_in = "" if fault.status == "unsupported" else blank.starts_in
        yield replace(
            blank, status=fault.status, reason=fault.reason, starts_in=starts_in, setup=None
        )

    def _check_and_set_up(self, station: RemoteStation, case: Case) -> Fault | None:
        """Set-up is timed in a new process, once the check has left the caches on disk warm."""
        kernel = _kernel_on(station, case)
        is_known = kernel in self._setups or self._edge_faults.get(replace(kernel, mode=case.mode))
        if is_known or not self._timed:
            return self._check_edges(station, case)
        with closing(station.fresh()) as fresh:
            with _starting([fresh]):
                fault = self._check_edges(station, case)
            if fault is None:
                self._setups[kernel] = fresh.call(Station.set_up, case)
        return fault

    def _new_hashes(self, hashes: dict[str, str]) -> Iterator[Finding]:
        """A module may be imported late, and edited while the run goes on."""
        for change in differences.in_sources(self._hashes, hashes):
            raise UsageError(f"{change} since the run began; undo that, or start a new run")
        if new := {name: sha for name, sha in hashes.items() if name not in self._hashes}:
            self._hashes |= new
            yield new

    def _check_edges(self, station: RemoteStation, case: Case) -> Fault | None:
        """Once for all sizes and numbers of cores: a kernel that fails here is timed at none."""
        kernel = _kernel_on(station, case)
        key = replace(kernel, mode=case.mode)
        if key not in self._edge_faults:
            edges = self._edges[case.task]
            is_ours = self._plan.tasks[case.task].workload in WORKLOADS  # Else it is the suspect.
            if kernel in self._sound_kernels:  # Only the route is still in doubt.
                edges = datasets.at_chunk_edges(edges)
            try:
                station.call(Station.check_edges, key, edges)
                self._edge_faults[key] = None
                if not MODES[case.mode].streams:  # Chunks would keep long rows from the kernel.
                    self._sound_kernels.add(kernel)
            except _FAULTS as error:
                self._edge_faults[key] = describe_fault(error, station.device.cure * is_ours)
        return self._edge_faults[key]

    def _probe(self, station: RemoteStation, targets: Sequence[Target]) -> Iterator[Finding]:
        if not (targets and self._plan.rule):
            return
        info = station.device.info
        self._progress.begin(f"ceilings: {info.id}", _probe_cost(targets))
        # A CPU's arithmetic rate halves for as long as two of its threads share a core.
        may_drift = info.kind != "gpu" and self._has_arithmetic
        with_sizeless = may_drift or info.id not in self._probed
        self._probed.add(info.id)
        budget_s = _PROBE_SHARE_OF_CASE_BUDGET * self._plan.rule.budget_s
        rule = replace(self._plan.rule, budget_s=budget_s, most=_MOST_PROBE_SAMPLES)
        try:
            yield station.call(Station.probe, targets, rule, with_sizeless, size=_bytes_of(targets))
        except _FAULTS as error:
            yield reworded(f"No ceilings from {info.id}: {{}}", describe_fault(error).reason)

    def _case_cost(self, case: Case) -> float:
        task, runs = self._plan.tasks[case.task], 10 if self._timed else 2
        is_tuned = case.variant != "naive" and not runs_reference(self._plan.device_of(case))
        # Vector units gain far more on arithmetic than on a pass over memory.
        speedup = 50 if is_tuned and is_heavy(task, case.size_bytes) else 4
        return 0.1 + runs * task.reference_s(case.size_bytes) / speedup


def weight(blank: Measurement) -> int:
    """The bytes of plain work that would take as long, for a time limit."""
    return max(blank.case.size_bytes * blank.work.rounds, blank.work.operations // _FLOPS_PER_BYTE)


def _kernel_on(station: RemoteStation, case: Case) -> Case:
    """Give what the cases of one kernel have in common, at any size and on any number of cores."""
    return replace(case, size_bytes=1, mode="", device=station.device.info.id)


@contextmanager
def _starting(stations: Sequence[RemoteStation]) -> Iterator[None]:
    """Let the workers load their libraries together, beside work that is not timed."""

    def start(station: RemoteStation) -> None:
        with suppress(WorkerError):  # Its first case will meet the same fault, and report it.
            station.call(Station.load_libraries)

    with ThreadPoolExecutor() as pool:
        started = pool.map(start, stations)
        yield
        list(started)


def _dataset_cost(size: int) -> float:
    return 0.2 + size / 1e9


def _probe_cost(targets: Sequence[Target]) -> float:
    return 1 + _bytes_of(targets) / 3e8 if targets else 0


def _bytes_of(targets: Sequence[Target]) -> int:
    return sum(target.size for target in targets)


def describe_fault(error: Exception, cure: str = "") -> Fault:
    if isinstance(error, WrongOutputError):
        return Fault("wrong", str(error))
    if isinstance(error, CannotRunError):
        return Fault(error.status, error.reason)
    message = str(error)
    if isinstance(error, CompileError):
        errors = [line for line in message.splitlines() if re.search(r"\berror\b", line)]
        summary, message = (
            "does not compile",
            f"does not compile: {errors[0] if errors else message}",
        )
    else:
        summary = error.summary if isinstance(error, CodeError) else type(error).__name__
    advice = f". If no kernel runs on this device, {cure}" if cure else ""
    return Fault("failed", Redacted(summary + advice, " ".join(message.split())[:2000] + advice))
