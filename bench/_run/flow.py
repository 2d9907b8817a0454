"""A run from its request to its stored results, whether new or resumed. Nothing here prints.

with prepare(request).open() as recorder:
    results = recorder.measure(progress)
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench import _machine
from bench._errors import UsageError
from bench._results import folders, store
from bench._results.model import Cache, Measurement, Results, Selection
from bench._run import differences, repeating, resuming
from bench._run.discovery import Inventory, discover
from bench._run.plan import Plan, make_plan
from bench._run.presence import Presence
from bench._run.recording import add_finding, load_input, start_results, timestamp
from bench._run.runner import Finding, Progress, Runner
from bench._run.tasks import select_tasks
from bench._run.tuning_store import with_tunings
from bench._units import listed
from bench._workloads.task import Task

SHARED_MACHINE = "This run shares the hardware with another one, so its times may be too long."

Listener = Callable[[Results], None]
"""Is given the results each time that they have been stored."""


@dataclass(frozen=True)
class Request:
    """What is left out has its default, or on resuming its stored value."""

    selection: Selection
    cache: Cache | None = None
    """It replaces that of the selection, which cannot be left out."""
    input: Path | None = None
    out: Path | None = None
    label: str | None = None
    like: Path | None = None
    resume: bool = False
    own: tuple[Task, ...] = ()
    """Workloads that the selection names, and that have no path."""
    like_sizes: tuple[int, ...] = ()
    """In place of `like`, where the selection already has the rest of that run's plan."""


@dataclass(frozen=True)
class PreparedRun:
    """It has passed every check that needs nothing to be written."""

    plan: Plan
    rest: Plan
    """What has yet to run."""
    results: Results
    folder: Path | None
    """None for a new one."""
    is_resumed: bool = False
    warnings: tuple[str, ...] = ()
    """For the user only, unlike the notes of the results."""

    @contextmanager
    def open(self, on_store: Listener | None = None) -> Iterator["Recorder"]:
        """Claim the folder, and store the results so far."""
        with folders.claimed(self.folder) as folder, closing(Presence()) as presence:
            if not self.is_resumed:
                folders.require_unused(folder)
            elif store.load(folder) != self.results:
                raise UsageError(f"another run has just written to {folder}; try again")
            yield Recorder(self, folder, presence, on_store)


class Recorder:
    """Keeps the results file of a claimed folder up to date."""

    def __init__(
        self,
        prepared: PreparedRun,
        folder: Path,
        presence: Presence,
        on_store: Listener | None = None,
    ) -> None:
        self.folder = folder
        self.results = prepared.results
        self._prepared = prepared
        self._presence = presence
        self._on_store = on_store
        if not prepared.is_resumed:
            self._store(self.results)
        elif self.results.ceilings_pending:
            done = f"{len(self.results.measurements)} of {self.results.planned_cases} cases"
            self.record(f"Interrupted after {done}, and resumed at {timestamp()}.")

    def measure(self, progress: Progress) -> Results:
        """Run the rest of the plan on this machine."""
        with closing(self._findings(progress)) as findings:  # An error here ends the workers too.
            for finding in findings:
                self.record(finding)
        return self.finish()

    def record(self, finding: Finding) -> None:
        """It is on disk when this returns. A case that is stored already keeps its first result."""
        stored = (measurement.case for measurement in self.results.measurements)
        if not (isinstance(finding, Measurement) and finding.case in stored):
            self._store(add_finding(self.results, finding))

    def finish(self) -> Results:
        if self.results.ceilings_pending:
            self._store(replace(self.results, ceilings_pending=False))
        return self.results

    def _findings(self, progress: Progress) -> Generator[Finding, None, None]:
        if self._prepared.rest.cases:
            yield from Runner(self._prepared.rest, progress, self.results.source_hashes).run()

    def _store(self, results: Results) -> None:
        if SHARED_MACHINE not in results.notes and self._presence.has_company():
            results = add_finding(results, SHARED_MACHINE)
        store.save(results, self.folder)
        self.results = results
        if self._on_store:
            self._on_store(results)


def prepare(request: Request) -> PreparedRun:
    model = store.load(request.like) if request.like else None
    if model:
        selection = repeating.selection_like(model, request.selection, request.cache)
        request = replace(request, selection=selection, cache=selection.cache)
    prepare_kind = _prepare_resumed if request.resume else _prepare_new
    prepared = prepare_kind(request, model.planned_sizes if model else request.like_sizes)
    departures = repeating.departures(model, prepared.results) if model else ()
    return replace(prepared, warnings=tuple(departures))


def _prepare_new(request: Request, like_sizes: tuple[int, ...]) -> PreparedRun:
    if request.out:
        folders.require_unused(request.out)
    selection = replace(request.selection, cache=request.cache or "cold")
    content, file = load_input(request.input)
    tasks = select_tasks(selection.workloads, selection.settings, content, request.own)
    inventory = discover()
    free = _machine.available_memory()
    plan = _plan(selection, inventory, tasks, like_sizes, free)
    results = start_results(selection, request.label, file, inventory, plan, free, like_sizes)
    return PreparedRun(plan, plan, results, request.out)


def _prepare_resumed(request: Request, like_sizes: tuple[int, ...]) -> PreparedRun:
    folder = folders.find_resumable(request.out)
    stored = store.load(folder)
    with _as_refusal_to_resume(folder):
        if not stored.plan_sha256:
            raise UsageError("it is from an earlier release, which did not store its plan")
        selection = resuming.selection_for(stored.selection, request.selection, request.cache)
        content, file = load_input(request.input)
        inventory = discover()
        devices = [device.info for device in inventory.devices]
        if changes := list(differences.in_setting(stored, file, request.label, devices)):
            raise UsageError(listed(changes))
        tasks = select_tasks(selection.workloads, selection.settings, content, request.own)
        plan_for = partial(_plan, selection, inventory, tasks, like_sizes or stored.like_sizes)
        plan = plan_for(stored.free_memory_bytes)
        if changes := resuming.changes_in(plan, selection, stored):
            raise UsageError(listed(changes))
        rest = resuming.rest_of(plan, stored)
        if rest.cases:
            resuming.require_room(rest, plan_for(_machine.available_memory()))
    return PreparedRun(plan, rest, stored, folder, is_resumed=True)


def _plan(
    selection: Selection,
    inventory: Inventory,
    tasks: list[Task],
    like_sizes: tuple[int, ...],
    free_memory: int,
) -> Plan:
    return make_plan(
        selection, with_tunings(inventory, tasks), tasks, free_memory, True, like_sizes
    )


@contextmanager
def _as_refusal_to_resume(folder: Path) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"cannot resume the run in {folder}: {error}") from error
