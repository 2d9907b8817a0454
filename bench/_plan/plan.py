"""The planner: what a request comes to on this machine, and which cases run next.

A run is a loop over `next_cases`, whether it is new or resumed.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

from bench._backends.device import AnyDevice, Device
from bench._errors import UsageError
from bench._measure.device_worker import Tunings
from bench._measure.feasibility import blank_measurement, goes_in_rows, in_time
from bench._measure.modes import native_mode
from bench._measure.sampling import StopRule
from bench._measure.stopwatch import Method
from bench._plan import cases
from bench._plan.discovery import Inventory
from bench._plan.row_trial import find_independent_rows
from bench._plan.selection import select_devices, select_names
from bench._plan.sizes import SIZE_WITH_GPU, sizes_for
from bench._plan.tuning_store import stored_tunings
from bench._results.model import Cache, Case, Measurement, Selection
from bench._units import KIB, MIB, format_time, plural
from bench._workloads.task import Task
from bench._workloads.variants import TileReference


@dataclass(frozen=True)
class _Effort:
    sizes: tuple[int, ...]
    with_gpu: tuple[int, ...]
    """The further sizes of a run that has a GPU."""
    budget_s: float
    """The time for the samples of all cases."""
    rule: StopRule
    """Its budget is the most for one case."""
    run_off_s: float


_QUICK = _Effort((4 * KIB, MIB, 64 * MIB), (), 2.0, StopRule(1.0), 1.5)
_USUAL = _Effort(
    (4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB), (SIZE_WITH_GPU,), 28.0, StopRule(1.0), 10.0
)
_FULL = _Effort(
    tuple(4**power * KIB for power in range(1, 10)),
    (SIZE_WITH_GPU,),
    600.0,
    StopRule(3.0, 0.005, 500),
    120.0,
)
# Below this, the energy would be that of a machine that waits for its driver.
_LEAST_FOR_ENERGY = 16 * MIB
# The budgets for all cases are those of so many tasks, and grow with more.
_TASKS_IN_BUDGET = 2
# Someone is waiting for the answer on a function, and its checks take longer.
_SHARE_FOR_FUNCTIONS = 0.5
_LARGEST_FOR_FUNCTIONS = 64 * MIB
# Checking and timing a function at one size call it about so often.
_CALLS_AT_A_SIZE, _PATIENCE_S = 30, 60


@dataclass(frozen=True)
class Plan:
    devices: tuple[AnyDevice, ...]
    """The devices that have cases, or only probe ceilings."""
    tasks: Mapping[str, Task]
    sizes: tuple[int, ...]
    """The sizes as they were asked for. A task takes the nearest shape that it has."""
    cases: tuple[Case, ...]
    asked: frozenset[Case]
    """The cases that the selection names. The others are added to judge those."""
    sweeps: frozenset[str]
    """The tasks whose sizes nobody named, so that a slow variant may stop early."""
    bisected: frozenset[str]
    """The tasks that may be run at further sizes, to find their crossovers."""
    run_off_s: float
    """After so long, a run-off that has had its least number of heats stays undecided."""
    is_quick: bool
    rule: StopRule | None
    """It is None for a plan that only checks."""
    cache: Cache
    with_energy: frozenset[Case]
    tunings: Tunings
    notes: tuple[str, ...]

    @property
    def workers(self) -> list[AnyDevice]:
        return [device for device in self.devices if self.worker_of(device) == device.info.id]

    def worker_of(self, device: AnyDevice) -> str:
        """Name the device whose worker serves this one.

        A narrowed device is served by the whole one's. Where there are only functions, all that
        run on the host share one process, as they would in the user's program.
        """
        if any(task.is_tiled for task in self.tasks.values()):
            return device.info.whole
        on_host = [each.info.id for each in self.devices if each.info.id in TileReference.backends]
        # The last has the most cores, and may have to probe the host's ceilings.
        return on_host[-1] if device.info.whole in on_host else device.info.whole

    @cached_property
    def blanks(self) -> list[Measurement]:
        """Give every case before it runs, by task and from the smallest size up."""
        ordered = sorted(self.cases, key=lambda case: (case.task, case.size_bytes))
        return [blank_measurement(c, self.tasks[c.task], self.device_of(c)) for c in ordered]

    def guests_of(self, host: AnyDevice) -> list[AnyDevice]:
        return [d for d in self.devices if d is not host and self.worker_of(d) == host.info.id]

    def device_of(self, case: Case) -> AnyDevice:
        return next(device for device in self.devices if device.info.id == case.device)

    def is_in_rows(self, case: Case) -> bool:
        """The suite chose to cut the arrays there, so a fault says nothing of the variant."""
        task, device = self.tasks[case.task], self.device_of(case).members[0]
        return goes_in_rows(case, task, task.describe(case.size_bytes), device)

    def method_for(self, case: Case) -> Method | None:
        return Method(self.rule, self.cache, case in self.with_energy) if self.rule else None


def next_cases(plan: Plan, found: Sequence[Measurement]) -> list[Measurement]:
    """Give what is left after these findings. A case that is not ``ok`` is final as it stands."""
    done = {measurement.case for measurement in found}
    swept: dict[Case, list[Measurement]] = defaultdict(list)
    for each in sorted({m.case: m for m in found}.values(), key=lambda m: m.case.size_bytes):
        if each.samples.total and _may_stop_early(plan, each):
            swept[replace(each.case, size_bytes=1)].append(each)

    hopeful = {blank.case for blank in plan.blanks if blank.advice and blank.status == "ok"}
    withdrawn = {
        (each.case.task, each.case.variant): each.reason
        for each in found
        if each.status == "unsupported" and each.case in hopeful and not plan.is_in_rows(each.case)
    }

    def judged(blank: Measurement) -> Measurement:
        if reason := withdrawn.get((blank.case.task, blank.case.variant)):
            return replace(blank, status="unsupported", reason=reason, starts_in="")
        if not (swept and blank.status == "ok" and _may_stop_early(plan, blank)):
            return blank
        timed = swept.get(replace(blank.case, size_bytes=1), ())
        return in_time(blank, [m for m in timed if m.case.size_bytes < blank.case.size_bytes])

    return [judged(blank) for blank in plan.blanks if blank.case not in done]


def long_waits(plan: Plan) -> Iterator[str]:
    """Say how long a slow function will take, before anything has been measured."""
    for name, task in ((name, task) for name, task in plan.tasks.items() if not task.is_tiled):
        calls = [task.reference_s(n) for n in {c.size_bytes for c in plan.cases if c.task == name}]
        if (seconds := _CALLS_AT_A_SIZE * sum(calls)) > _PATIENCE_S:
            wait = f"about {plural(ceil(seconds / 60), 'minute')}"
            yield f"One call of {name} takes {format_time(max(calls))}, so this will take {wait}."


def _may_stop_early(plan: Plan, measurement: Measurement) -> bool:
    """The sizes were chosen for the reference, and a peer may be far slower."""
    return bool(measurement.peer) and measurement.case.task in plan.sweeps


def make_plan(
    selection: Selection,
    inventory: Inventory,
    tasks: Sequence[Task],
    free_memory: int,
    timed: bool,
    usual_sizes: Sequence[int] = (),
) -> Plan:
    """`usual_sizes` replace the default ones."""
    variants = dict.fromkeys(name for task in tasks for name in task.variants if name)
    named = select_devices(selection.devices, inventory, variants)
    select_names("variant", selection.variants, variants)
    has_gpu = any(device.info.kind != "cpu" for device in named)
    effort = _QUICK if selection.quick else _FULL if selection.full else _USUAL
    usual = usual_sizes or ((*effort.sizes, *effort.with_gpu) if has_gpu else effort.sizes)

    sizes: dict[str, list[int]] = {}
    notes: list[str] = []
    chosen: list[Case] = []
    placed: dict[Case, AnyDevice] = {}
    for task in tasks:
        offered = _usual_for(task, usual, effort)
        sizes[task.name], left_out = sizes_for(task, selection.sizes, offered, has_gpu, free_memory)
        if timed and all(task.describe(size).is_view for size in sizes[task.name]):
            raise UsageError(
                f"{task.workload} only returns a view of its arguments, so there is no work to "
                "time; return a copy if that is the work"
            )
        find_independent_rows(task, sizes[task.name])
        notes += left_out + task.notes
        scope = cases.Scope(selection, task, sizes[task.name], named, inventory.devices, timed)
        own = list(cases.selected(scope))
        chosen += [case for case, _ in own]
        everything = (*own, *cases.yardsticks(scope, own))
        placed |= {c: device for c, device in everything if cases.is_worth_its_time(scope, c)}
    if not chosen:
        raise _nothing_matches(selection, named)

    is_narrow = selection.variants and "all" not in selection.variants
    share = 1 if selection.full or any(task.is_tiled for task in tasks) else _SHARE_FOR_FUNCTIONS
    budget_s = share * effort.budget_s * max(1, len(tasks) / _TASKS_IN_BUDGET) / len(placed)
    devices = _used_devices([*placed.values()], inventory.devices)
    return Plan(
        devices=devices,
        tasks={task.name: task for task in tasks},
        sizes=_as_asked_for(selection.sizes or usual, tasks, sizes),
        cases=tuple(placed),
        asked=frozenset(case for case in chosen if case.variant or not is_narrow),
        sweeps=frozenset(task.name for task in tasks if not selection.sizes and task.is_swept),
        bisected=frozenset(
            task.name
            for task in tasks
            if not (selection.sizes or selection.quick or task.has_own_sizes)
        ),
        run_off_s=effort.run_off_s,
        is_quick=selection.quick,
        rule=replace(effort.rule, budget_s=min(effort.rule.budget_s, budget_s)) if timed else None,
        cache=selection.cache,
        with_energy=frozenset(_with_energy(selection, placed, sizes)),
        tunings=stored_tunings(devices, tasks),
        notes=tuple(dict.fromkeys(notes)),
    )


def _nothing_matches(selection: Selection, named: Sequence[AnyDevice]) -> UsageError:
    ids = ", ".join(device.info.id for device in named)
    hint = "; name a set to split between, as in --devices opencl:0+threads"
    return UsageError(
        f"the selection matches nothing: {ids} cannot run the chosen variants and modes"
        + (hint if "split" in selection.modes else "")
    )


def _usual_for(task: Task, usual: Sequence[int], effort: _Effort) -> Sequence[int]:
    """Floating point takes several times longer to check, so by default ours have a size less.

    A function's every call is checked, on two sets of data, so it stops sooner still.
    """
    is_default = effort is _USUAL and set(effort.sizes) <= set(usual)
    if is_default and not task.is_tiled:
        return sorted({min(size, _LARGEST_FOR_FUNCTIONS) for size in usual})
    is_spared = is_default and not task.origin and task.describe(0).flops
    return [size for size in usual if not (is_spared and size in effort.with_gpu)]


def _as_asked_for(
    asked_for: Sequence[int], tasks: Sequence[Task], sizes: Mapping[str, list[int]]
) -> tuple[int, ...]:
    def taken(size: int) -> bool:
        return any(task.describe(size).size in sizes[task.name] for task in tasks)

    of_files = (size for task in tasks if (size := task.file_size) and size in sizes[task.name])
    return tuple(sorted({*filter(taken, asked_for), *of_files})) or tuple(asked_for[:1])


def _used_devices(placed: Sequence[AnyDevice], found: Sequence[Device]) -> tuple[AnyDevice, ...]:
    """Give the found devices in their order, and then those that are made from them."""
    derived = {d.info.id: d for each in placed for d in (*each.members, each)}
    wholes = {member.info.whole for device in placed for member in device.members}
    if any(device.info.kind == "cpu" for device in derived.values()):
        # They probe the host's ceilings, with or without OpenCL.
        has_c = any(d.info.id == "c" and not d.features.why_not_at_all for d in found)
        wholes |= {"serial", "c" if has_c else "threads"}
    own = [device for device in found if device.info.id in wholes]
    return (*own, *(device for name, device in derived.items() if name not in wholes))


def _with_energy(
    selection: Selection, placed: Mapping[Case, AnyDevice], sizes: Mapping[str, list[int]]
) -> Iterator[Case]:
    """Each takes a second, so by default one backend stands for a card, and one mode for a CPU."""
    leads: dict[str, tuple[str, str]] = {}
    for case, device in placed.items():
        if selection.quick or not _LEAST_FOR_ENERGY <= case.size_bytes == sizes[case.task][-1]:
            continue
        if device.info.kind == "cpu":
            typical = case.mode == native_mode(device) and not device.info.part_of
        else:
            own = case.device, case.variant
            typical = leads.setdefault(device.info.hardware, own) == own
        if selection.full or (typical and case.variant != "naive"):
            yield case
