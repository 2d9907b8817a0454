"""A run from its request to its stored results, whether new or resumed. Nothing here prints.

with prepare(request).open() as recorder:
    results = recorder.measure(progress)
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench import _limits, _machine
from bench._errors import UsageError
from bench._plan.discovery import Inventory, discover
from bench._plan.plan import Plan, long_waits, make_plan, next_cases
from bench._plan.tasks import select_tasks
from bench._results import folders, store
from bench._results.model import Cache, Measurement, Results, Selection
from bench._run import differences, repeating, resuming
from bench._run.concurrent_runs import ConcurrentRuns
from bench._run.findings import Finding, Progress, add_finding
from bench._run.heats import RunOffs
from bench._run.recording import load_input, start_results, timestamp
from bench._run.runner import Runner
from bench._units import listed
from bench._workloads.task import Task

SHARED_MACHINE = "This run shares the hardware with another one, so its times may be too long."

Listener = Callable[[Results], None]
"""A callback that is given the results each time that they have been stored."""


@dataclass(frozen=True)
class Request:
    """The options of a run. One left out has its default, or on resuming its stored value."""

    selection: Selection
    cache: Cache | None = None
    """The cache state, if given. It replaces the selection's, which cannot be left out."""
    input: Path | None = None
    out: Path | None = None
    label: str | None = None
    like: Path | None = None
    resume: bool = False
    own: tuple[Task, ...] = ()
    """Workloads that the selection names, and that have no path."""
    like_sizes: tuple[int, ...] = ()
    """The sizes of a model run, in place of `like` where the selection has the rest of its plan."""


@dataclass(frozen=True)
class PreparedRun:
    """A run that has passed every check that needs nothing to be written."""

    plan: Plan
    results: Results
    folder: Path | None
    """The run's folder, or None if a new one is to be made."""
    is_resumed: bool = False
    warnings: tuple[str, ...] = ()
    """Warnings that are shown to the user and, unlike the results' notes, not stored."""

    @contextmanager
    def open(self, on_store: Listener | None = None) -> Iterator["Recorder"]:
        """Claim the folder, and store the results so far."""
        with folders.claimed(self.folder) as folder, closing(ConcurrentRuns()) as concurrent_runs:
            if not self.is_resumed:
                folders.require_unused(folder)
            elif store.load(folder) != self.results:
                raise UsageError(f"another run has just written to {folder}; try again")
            yield Recorder(self, folder, concurrent_runs, on_store)


class Recorder:
    """Keeps the results file of a claimed folder up to date."""

    def __init__(
        self,
        prepared: PreparedRun,
        folder: Path,
        concurrent_runs: ConcurrentRuns,
        on_store: Listener | None = None,
    ) -> None:
        self.folder = folder
        self.results = prepared.results
        self._prepared = prepared
        self._concurrent_runs = concurrent_runs
        self._on_store = on_store
        if not prepared.is_resumed:
            self._store(self.results)
        elif self.results.ceilings_pending:
            done = f"{self.results.cases_done} of {self.results.planned_cases} cases"
            self.record(f"Interrupted after {done}, and resumed at {timestamp()}.")

    def measure(self, progress: Progress) -> Results:
        """Run the rest of the plan on this machine."""
        with closing(self._findings(progress)) as findings:  # An error here ends the workers too.
            for finding in findings:
                self.record(finding)
        return self.finish()

    def record(self, finding: Finding) -> None:
        """Add a finding to the results, which are on disk when this returns."""
        self._store(add_finding(self.results, finding))

    def finish(self) -> Results:
        if self.results.ceilings_pending:
            self._store(replace(self.results, ceilings_pending=False))
        return self.results

    def _findings(self, progress: Progress) -> Generator[Finding, None, None]:
        runner = Runner(self._prepared.plan, progress, self.results)
        yield from runner.run()
        run_offs = RunOffs(self._prepared.plan, progress, lambda: self.results)
        yield from run_offs.run(runner.last_datasets)

    def _store(self, results: Results) -> None:
        if SHARED_MACHINE not in results.notes and self._concurrent_runs.has_company():
            results = add_finding(results, SHARED_MACHINE)
        store.save(results, self.folder)
        self.results = results
        if self._on_store:
            self._on_store(results)


def prepare(request: Request) -> PreparedRun:
    _limits.require_at_most(len(request.label or ""), _limits.LABEL_LETTERS, "letters in the label")
    model = store.load(request.like) if request.like else None
    if model:
        selection = repeating.selection_like(model, request.selection, request.cache)
        request = replace(request, selection=selection, cache=selection.cache)
    prepare_kind = _prepare_resumed if request.resume else _prepare_new
    prepared = prepare_kind(request, model.planned_sizes if model else request.like_sizes)
    departures = repeating.departures(model, prepared.results) if model else ()
    return replace(prepared, warnings=(*departures, *long_waits(prepared.plan)))


def prepare_check(request: Request) -> tuple[Plan, Inventory]:
    """Plan the same cases as a run would, to check them and time nothing."""
    selection, content = request.selection, load_input(request.input)[0]
    tasks = select_tasks(selection.workloads, selection.settings, content, request.own)
    inventory, free = discover(), _machine.available_memory()
    return make_plan(selection, inventory, tasks, free, False, request.like_sizes), inventory


def check_only(plan: Plan, progress: Progress) -> list[Measurement]:
    return [found for found in Runner(plan, progress).run() if isinstance(found, Measurement)]


def _prepare_new(request: Request, like_sizes: tuple[int, ...]) -> PreparedRun:
    if request.out:
        folders.require_unused(request.out)
    selection = replace(request.selection, cache=request.cache or "cold")
    content, file = load_input(request.input)
    tasks = select_tasks(selection.workloads, selection.settings, content, request.own)
    inventory = discover()
    free = _machine.available_memory()
    plan = make_plan(selection, inventory, tasks, free, True, like_sizes)
    results = start_results(selection, request.label, file, inventory, plan, free, like_sizes)
    return PreparedRun(plan, results, request.out)


def _prepare_resumed(request: Request, like_sizes: tuple[int, ...]) -> PreparedRun:
    folder = folders.find_resumable(request.out)
    stored = store.load(folder)
    with _as_refusal_to_resume(folder):
        selection = resuming.selection_for(stored.selection, request.selection, request.cache)
        content, file = load_input(request.input)
        inventory = discover()
        devices = [device.info for device in inventory.devices]
        if changes := list(differences.in_setting(stored, file, request.label, devices)):
            raise UsageError(listed(changes))
        tasks = select_tasks(selection.workloads, selection.settings, content, request.own)
        usual = like_sizes or stored.like_sizes
        plan_for = partial(make_plan, selection, inventory, tasks, timed=True, usual_sizes=usual)
        plan = plan_for(stored.free_memory_bytes)
        if changes := resuming.changes_in(plan, selection, stored):
            raise UsageError(listed(changes))
        if rest := next_cases(plan, stored.measurements):
            resuming.require_room(rest, plan_for(_machine.available_memory()))
    return PreparedRun(plan, stored, folder, is_resumed=True)


@contextmanager
def _as_refusal_to_resume(folder: Path) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"cannot resume the run in {folder}: {error}") from error
