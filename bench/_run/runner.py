"""Carrying out a plan, one worker at a time."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from math import inf

from bench._backends.device import cure_for
from bench._errors import (
    CannotRunError,
    CodeError,
    CompileError,
    ReferenceFault,
    UsageError,
)
from bench._measure.dataset import Dataset, SharedDataset, has_other
from bench._measure.device_worker import DatasetKey, DeviceWorker
from bench._measure.probes import Target
from bench._plan.plan import Plan, next_cases
from bench._plan.probing import Probing, lacking_probes, probe_schedule, to_judge_functions
from bench._plan.sizes import is_heavy
from bench._processes.worker import HangError, WorkerError
from bench._results.model import Case, Measurement, Results, Setup
from bench._results.privacy import reworded
from bench._run import datasets, differences
from bench._run.findings import FAULTS, Fault, Finding, Progress, describe_fault, untimed
from bench._run.remote_worker import RemoteWorker, patience_for
from bench._units import format_size, format_time, listed
from bench._workloads.task import SEED
from bench._workloads.variants import Variant

# How long a variant is called again and again, to meet what goes wrong only now and then.
_FIRST_REPEATS_S, _LATER_REPEATS_S, _QUICK_REPEATS_S, _SHIPPED_REPEATS_S = 3.0, 0.3, 0.1, 0.005
_HOPELESS, _LEAST_HOPELESS_S, _QUICK_HOPELESS_S = 5, 0.2, 0.05
_PROBE_SHARE_OF_CASE_BUDGET, _MOST_PROBE_SAMPLES = 0.2, 25


class Runner:
    def __init__(self, plan: Plan, progress: Progress, earlier: Results | None = None) -> None:
        self._plan, self._progress, self._earlier = plan, progress, earlier
        self._found = list(earlier.measurements) if earlier else []
        self._hashes = dict(earlier.source_hashes) if earlier else {}
        self._setups: dict[Case, Setup] = {}
        self._timed = plan.rule is not None
        self._edges: dict[str, list[Dataset]] = {}
        self._edge_faults: dict[Case, Fault | None] = {}
        self._kernel_faults: dict[Case, Fault | None] = {}
        """Faults that hold for every mode: at one size, or with a size of 1 at all of them."""
        self._call_s: dict[Case, float] = {}
        self._untimed: dict[DatasetKey, str] = {}
        self._probed: set[str] = set()
        self.last_datasets: dict[DatasetKey, SharedDataset] = {}
        """Those of the last batch, which has the largest size, and so most of the run-offs."""
        self._has_arithmetic = any(blank.work.precision for blank in plan.blanks)

    def run(self) -> Iterator[Finding]:
        for finding in self._findings():
            if isinstance(finding, Measurement):
                self._found.append(finding)
            yield finding

    def _findings(self) -> Iterator[Finding]:
        while ahead := next_cases(self._plan, self._found):
            yield from (blank for blank in ahead if blank.status != "ok")
            cases = [blank.case for blank in ahead if blank.status == "ok"]
            batches = list(datasets.batches(map(_key_of, cases), self._plan.tasks))
            schedule = list(probe_schedule(self._plan, batches))
            probes = (each for by_worker in schedule for each in by_worker.values())
            self._progress.expect(
                sum(map(self._case_cost, cases))
                + sum(_dataset_cost(size) for batch in batches for _, size in batch)
                + sum(_probe_cost(each.before) + _probe_cost(each.after) for each in probes)
            )
            for batch, by_worker in zip(batches, schedule, strict=True):
                yield from self._run_batch(batch, by_worker)
        lacking = to_judge_functions(self._plan, self._found, self._earlier)
        if self._earlier and self._earlier.ceilings_pending:
            lacking |= {
                w: p for w, p in lacking_probes(self._plan, self._earlier).items() if p.after
            }
        if cost := sum(_probe_cost(each.after) for each in lacking.values()):
            self._progress.expect(cost)
            yield from self._run_batch([], lacking)

    def _ahead(self, keys: Collection[DatasetKey], worker: str = "") -> list[Measurement]:
        """Ask the planner anew, since each result may change what is left."""
        return [
            blank
            for blank in next_cases(self._plan, self._found)
            if _key_of(blank.case) in keys
            and worker in ("", self._plan.worker_of(self._plan.device_of(blank.case)))
        ]

    def _run_batch(
        self, batch: Sequence[DatasetKey], probes: Mapping[str, Probing]
    ) -> Iterator[Finding]:
        shared: dict[DatasetKey, SharedDataset] = {}
        if batch:
            self.last_datasets = shared
        for key in batch:
            yield from self._make_dataset(key, shared)
        plan = self._plan
        workers = [
            RemoteWorker(device, shared, plan.tunings, plan.guests_of(device))
            for device in plan.workers
            if self._ahead(shared, device.info.id) or probes.get(device.info.id, Probing()).after
        ]
        with ExitStack() as stack:
            with _starting(workers, partial(self._open_early, shared)):
                for worker in workers:
                    stack.enter_context(closing(worker))
            for worker in workers:
                probing = probes.get(worker.device.info.id, Probing())
                yield from self._probe(worker, probing.before)
                while ahead := self._ahead(shared, worker.device.info.id):
                    blank = ahead[0]
                    yield from self._run_case(worker, blank) if blank.status == "ok" else [blank]
                yield from self._probe(worker, probing.after)
                worker.close()

    def _open_early(self, keys: Collection[DatasetKey], worker: RemoteWorker) -> None:
        """Opening a card and importing its library take seconds, and need not wait their turn."""
        for blank in self._ahead(keys, worker.device.info.id)[:1]:
            if not self._plan.tasks[blank.case.task].is_tiled:
                worker.call(DeviceWorker.load_library_of, blank.case)

    def _make_dataset(
        self, key: DatasetKey, shared: dict[DatasetKey, SharedDataset]
    ) -> Iterator[Finding]:
        """Where the reference fails, every case of that size fails with it."""
        (name, size), task = key, self._plan.tasks[key[0]]
        self._progress.begin(f"{name} {format_size(size)}: reference", _dataset_cost(size))
        try:
            with task.running(ReferenceFault):
                if name not in self._edges:
                    self._edges[name] = datasets.edge_datasets(task, SEED)
                prepared = datasets.prepare(task, size, SEED)
            shared[key], self._untimed[key] = prepared.shared, prepared.why_not_timed
            yield from self._new_hashes(task.source_hashes())
            yield from filter(None, [prepared.note])
            return
        except ReferenceFault as error:
            reason = str(error)
        except CodeError as error:
            reason = reworded("the reference or its data failed: {}", describe_fault(error).reason)
        yield from (replace(b, status="failed", reason=reason) for b in self._ahead([key]))

    def _run_case(self, worker: RemoteWorker, blank: Measurement) -> Iterator[Finding]:
        case = blank.case
        step = f"{case.task} {format_size(case.size_bytes)}: {case.device} {case.mode}"
        self._progress.begin(f"{step} {case.variant}".strip(), self._case_cost(case))
        why_not_timed = self._untimed[_key_of(case)]
        try:
            fault = self._check_and_set_up(worker, blank, self._timed and not why_not_timed)
            if fault is None:
                blank = replace(blank, setup=self._setups.get(_kernel_on(worker, case)))
                method = None if why_not_timed else self._plan.method_for(case)
                found = worker.call(DeviceWorker.measure, blank, method, size=self._weight(blank))
                if self._plan.tasks[case.task].origin:
                    yield from self._new_hashes(worker.call(DeviceWorker.source_hashes, case))
                if not why_not_timed:
                    yield found
                    return
                fault = Fault("skipped", why_not_timed)
        except FAULTS as error:
            fault = self._of_route(case, self._fault(worker, case, error))
            if fault.status == "wrong":  # What fails now and then could pass the fewer calls ahead.
                self._edge_faults[replace(_kernel_on(worker, case), mode=case.mode)] = fault
        yield from untimed(blank, fault, self._found)

    def _fault(self, worker: RemoteWorker, case: Case, error: Exception, cure: str = "") -> Fault:
        """A crash or a hang passes through no line of the user's, so their function is named."""
        fault, place = describe_fault(error, cure), self._variant(case).place
        if place and isinstance(error, WorkerError) and not re.match(r".*:\d+: ", error.summary):
            fault = replace(fault, reason=reworded(f"in the call at {place}, {{}}", fault.reason))
        if isinstance(error, HangError) and self._plan.tasks[case.task].origin:
            # Each other mode would cost a minute.
            self._kernel_faults[_kernel_on(worker, case)] = fault
        return fault

    def _of_route(self, case: Case, fault: Fault) -> Fault:
        return fault.on_some_rows() if self._plan.is_in_rows(case) else fault

    def _variant(self, case: Case) -> Variant:
        return self._plan.tasks[case.task].variants[case.variant]

    def _weight(self, blank: Measurement) -> int:
        return patience_for(self._plan.tasks[blank.case.task], blank)

    def _check_and_set_up(
        self, worker: RemoteWorker, blank: Measurement, is_timed: bool
    ) -> Fault | None:
        """Set-up is timed in a new process, once the check has left the caches on disk warm."""
        kernel = _kernel_on(worker, case := blank.case)
        is_faulty = self._kernel_faults.get(kernel)
        is_faulty = is_faulty or self._edge_faults.get(replace(kernel, mode=case.mode))
        is_spared = not self._plan.tasks[case.task].is_tiled and (
            self._plan.is_quick or blank.advice
        )
        if kernel in self._setups or is_faulty or is_spared or not is_timed:
            return self._inspect(worker, blank) or self._check_edges(worker, case)
        with closing(worker.fresh()) as fresh:
            with _starting([fresh]):
                fault = self._inspect(worker, blank) or self._check_edges(worker, case)
                if not (fault or case.variant or self._plan.tasks[case.task].is_tiled):
                    worker.call(DeviceWorker.measure, blank, None, size=self._weight(blank))
            if fault is None:
                self._setups[kernel] = fresh.call(
                    DeviceWorker.set_up, case, size=self._weight(blank)
                )
        return fault

    def _inspect(self, worker: RemoteWorker, blank: Measurement) -> Fault | None:
        """Check a variant between guard zones: once on the edges, and once at each size."""
        case, task = blank.case, self._plan.tasks[blank.case.task]
        kernel, faults = _kernel_on(worker, case), self._kernel_faults
        if faults.get(kernel) or not case.variant:
            return faults.get(kernel)
        is_first = kernel not in faults
        on_edges = partial(self._on_edges, worker, DeviceWorker.inspect_edges, case)
        if is_first:
            faults[kernel] = on_edges(self._edges_for(case)) if task.is_tiled else None
        at_size = replace(kernel, size_bytes=case.size_bytes, mode="at one size")
        is_affordable = has_other(task, task.describe(case.size_bytes))
        if is_affordable and not (faults[kernel] or at_size in faults):
            try:
                faults[at_size] = self._call_often(worker, blank, is_first)
            except FAULTS as error:
                fault = faults[at_size] = self._fault(worker, case, error)
                if fault.status == "wrong":  # Larger sizes get fewer calls to show it in.
                    faults[kernel] = fault
        if is_first and not (task.is_tiled or faults[kernel] or faults.get(at_size)):
            faults[kernel] = on_edges(self._edges_for(case))  # Now only an odd n can be to blame.
        return faults[kernel] or faults.get(at_size)

    def _call_often(self, worker: RemoteWorker, blank: Measurement, is_first: bool) -> Fault | None:
        """A made variant may be hopeless, as a loop over elements is on a card."""
        case, task = blank.case, self._plan.tasks[blank.case.task]
        repeat_s = _FIRST_REPEATS_S if is_first else _LATER_REPEATS_S
        if blank.advice:
            repeat_s = _QUICK_REPEATS_S if self._plan.is_quick else _LATER_REPEATS_S
        repeat_s = repeat_s if task.origin else _SHIPPED_REPEATS_S
        # On a card, this call's plain copies may take far longer than the route that is timed.
        is_brief = self._plan.is_quick and case.mode == "host"
        least_s = _QUICK_HOPELESS_S if is_brief else _LEAST_HOPELESS_S
        most_s = max(least_s, _HOPELESS * task.reference_s(case.size_bytes))
        most_s, kernel = most_s if blank.advice else inf, _kernel_on(worker, case)
        if self._call_s.get(kernel, 0) <= most_s:  # A larger input would take no less time.
            weight = 2 * self._weight(blank)
            seconds = worker.call(DeviceWorker.inspect, case, repeat_s, most_s, size=weight)
            self._call_s[kernel] = seconds
        if self._call_s[kernel] <= most_s:
            return None
        time = format_time(self._call_s[kernel])
        return Fault("skipped", f"one call took {time}, far longer than your function")

    def _new_hashes(self, hashes: dict[str, str]) -> Iterator[Finding]:
        """A module may be imported late, and edited while the run goes on."""
        for change in differences.in_sources(self._hashes, hashes):
            raise UsageError(f"{change} since the run began; undo that, or start a new run")
        if new := {name: sha for name, sha in hashes.items() if name not in self._hashes}:
            self._hashes |= new
            yield new

    def _check_edges(self, worker: RemoteWorker, case: Case) -> Fault | None:
        """Check a mode once for all sizes and numbers of cores. What fails is timed at none."""
        key = replace(_kernel_on(worker, case), mode=case.mode)
        if key not in self._edge_faults:
            edges = self._edges_for(case)
            if case.variant:  # It has been inspected, so only the route is still in doubt.
                edges = datasets.at_chunk_edges(edges)
            self._edge_faults[key] = self._on_edges(worker, DeviceWorker.check_edges, key, edges)
        return (fault := self._edge_faults[key]) and self._of_route(case, fault)

    def _edges_for(self, case: Case) -> list[Dataset]:
        return datasets.edges_for(self._variant(case).takes_tiles, self._edges[case.task])

    def _on_edges(
        self, worker: RemoteWorker, check: Callable[..., None], case: Case, edges: list[Dataset]
    ) -> Fault | None:
        task = self._plan.tasks[case.task]
        try:
            worker.call(check, case, edges)
        except FAULTS as error:
            # A user's code is a likelier suspect than the driver.
            fault = self._fault(worker, case, error, "" if task.origin else cure_for(worker.device))
            return _with_edges_named(fault, error, edges) if task.origin else fault
        return None

    def _probe(self, worker: RemoteWorker, targets: Sequence[Target]) -> Iterator[Finding]:
        if not (targets and self._plan.rule):
            return
        info = worker.device.info
        self._progress.begin(f"ceilings: {info.id}", _probe_cost(targets))
        # A CPU's arithmetic rate halves for as long as two of its threads share a core.
        may_drift = info.kind != "gpu" and self._has_arithmetic
        with_sizeless = may_drift or info.id not in self._probed
        self._probed.add(info.id)
        budget_s = _PROBE_SHARE_OF_CASE_BUDGET * self._plan.rule.budget_s
        rule = replace(self._plan.rule, budget_s=budget_s, most=_MOST_PROBE_SAMPLES)
        try:
            yield worker.call(
                DeviceWorker.probe, targets, rule, with_sizeless, size=_bytes_of(targets)
            )
        except FAULTS as error:
            yield reworded(f"No ceilings from {info.id}: {{}}", describe_fault(error).reason)

    def _case_cost(self, case: Case) -> float:
        task, runs = self._plan.tasks[case.task], 10 if self._timed else 2
        is_tuned = case.variant not in ("", "naive")
        # Vector units gain far more on arithmetic than on a pass over memory.
        speedup = 50 if is_tuned and is_heavy(task, case.size_bytes) else 4
        return 0.1 + runs * task.reference_s(case.size_bytes) / speedup


def _with_edges_named(fault: Fault, error: Exception, edges: Sequence[Dataset]) -> Fault:
    """The case's own size may be innocent."""
    if not edges or isinstance(error, CannotRunError | CompileError):
        return fault
    if odd := [f"n={each.problem.n}" for each in edges if each.problem.n]:
        cure = "if it has rules about sizes, give n or round it in make"
        words = f"{{}}; it was tried at {listed(odd)}, which fill no whole group: {cure}"
    elif fault.status == "failed":
        least, most = (format_size(edges[end].problem.size) for end in (0, -1))
        words = f"{{}} (edge check, on {least} to {most})"
    else:
        return fault
    return replace(fault, reason=reworded(words, fault.reason))


def _key_of(case: Case) -> DatasetKey:
    return case.task, case.size_bytes


def _kernel_on(worker: RemoteWorker, case: Case) -> Case:
    """Give what the cases of one kernel have in common, at any size and on any number of cores."""
    return replace(case, size_bytes=1, mode="", device=worker.device.info.id)


@contextmanager
def _starting(
    workers: Sequence[RemoteWorker], then: Callable[[RemoteWorker], None] = lambda worker: None
) -> Iterator[None]:
    """Let the workers load their libraries together, beside work that is not timed."""

    def start(worker: RemoteWorker) -> None:
        with suppress(*FAULTS):  # Its first case will meet the same fault, and report it.
            worker.call(DeviceWorker.load_libraries)
            then(worker)

    with ThreadPoolExecutor() as pool:
        started = pool.map(start, workers)
        yield
        list(started)


def _dataset_cost(size: int) -> float:
    return 0.2 + size / 1e9


def _probe_cost(targets: Sequence[Target]) -> float:
    return 1 + _bytes_of(targets) / 3e8 if targets else 0


def _bytes_of(targets: Sequence[Target]) -> int:
    return sum(target.size for target in targets)
