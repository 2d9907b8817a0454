"""Which cases a selection stands for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bench._backends.derived import narrowed
from bench._backends.device import Device
from bench._errors import UsageError
from bench._measure.modes import MODES, native_mode
from bench._measure.sampling import StopRule
from bench._measure.stopwatch import Method
from bench._results.device_ids import whole_ids
from bench._results.model import Cache, Case, Selection
from bench._run.discovery import Inventory
from bench._run.obstacles import can_interpret
from bench._run.peers import can_take, with_peers
from bench._run.selection import select_devices, select_names, usual_set
from bench._run.sizes import is_for_cards_only, is_heavy, size_when_slow, sizes_for
from bench._units import GIB, KIB, MIB
from bench._workloads.registry import WORKLOADS
from bench._workloads.task import Task


@dataclass(frozen=True)
class _Effort:
    sizes: tuple[int, ...]
    with_gpu: tuple[int, ...]
    """Further sizes."""
    budget_s: float
    """For the samples of all cases."""
    rule: StopRule
    """Its budget is the most for one case."""


_SIZE_WITH_GPU = GIB
_QUICK = _Effort((4 * KIB, MIB, 64 * MIB), (), 2.0, StopRule(1.0))
_USUAL = _Effort(
    (4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB), (_SIZE_WITH_GPU,), 28.0, StopRule(1.0)
)
_FULL = _Effort(
    tuple(4**power * KIB for power in range(1, 10)),
    (_SIZE_WITH_GPU,),
    600.0,
    StopRule(3.0, 0.005, 500),
)
# Below this, the energy would be that of a machine that waits for its driver.
_LEAST_FOR_ENERGY = 16 * MIB
# Where the reference takes this long, each further mode on a CPU would cost minutes for no news.
_LONGEST_COPIED_S = 60.0
# The budgets for all cases are those of so many tasks, and grow with more.
_TASKS_IN_BUDGET = 2


@dataclass(frozen=True)
class Plan:
    devices: tuple[Device, ...]
    """Those that have cases or only probe ceilings."""
    tasks: Mapping[str, Task]
    """By name."""
    sizes: tuple[int, ...]
    """As they were asked for. A task takes the nearest shape that it has."""
    cases: tuple[Case, ...]
    asked: frozenset[Case]
    """The cases that the selection names. The others are added to judge those."""
    rule: StopRule | None
    """None for a plan that only checks."""
    cache: Cache
    with_energy: frozenset[Case]
    notes: tuple[str, ...]

    @property
    def workers(self) -> list[Device]:
        """A narrowed device is served by the worker of the whole one."""
        return [device for device in self.devices if device.first_core is None]

    def device_of(self, case: Case) -> Device:
        return next(device for device in self.devices if device.info.id == case.device)

    def method_for(self, case: Case) -> Method | None:
        return Method(self.rule, self.cache, case in self.with_energy) if self.rule else None


def make_plan(
    selection: Selection,
    inventory: Inventory,
    tasks: Sequence[Task],
    free_memory: int,
    timed: bool,
    usual_sizes: Sequence[int] = (),
) -> Plan:
    """`usual_sizes` replace the default ones."""
    inventory = with_peers(inventory, tasks)
    devices = select_devices(selection.devices, inventory)
    select_names("variant", selection.variants, dict.fromkeys(v for t in tasks for v in t.variants))
    has_gpu = any(device.info.kind != "cpu" for device in devices)
    effort = _QUICK if selection.quick else _FULL if selection.full else _USUAL
    usual = usual_sizes or effort.sizes + effort.with_gpu * has_gpu
    rivals = [d for d in inventory.devices if d.info.kind == "cpu" and d.info.id != "python"]
    known = {device.info.id: device for device in inventory.devices}
    sizes: dict[str, list[int]] = {}
    notes: list[str] = []
    cases: list[Case] = []
    for task in tasks:
        offered = _usual_for(task, usual, effort)
        own, left_out = sizes_for(task, selection.sizes, offered, has_gpu, free_memory)
        sizes[task.name] = own
        notes += left_out + task.notes
        entries = [(device, own) for device in devices if can_take(device, task)]
        entries += _usual_split(selection, devices, rivals, own)
        entries += _scaling(selection, devices, size_when_slow(task, own)) if timed else []
        for device, own_sizes in entries:
            cases += _selected_cases(selection, device, task, own_sizes, device in devices)
            known[device.info.id] = device
    if not cases:
        ids = ", ".join(device.info.id for device in devices)
        hint = "; name a set to split between, as in --devices opencl:0+threads"
        raise UsageError(
            f"the selection matches nothing: {ids} cannot run in the chosen modes"
            + hint * ("split" in selection.modes)
        )

    asked = frozenset(cases)
    # A GPU is only judged against the CPU at its best, and a set against its members at theirs.
    if has_gpu and timed:
        pairs = ((task, rival) for rival in rivals for task in tasks if can_take(rival, task))
        cases += [native_case(t.name, size, d) for t, d in pairs for size in sizes[t.name]]
    for case in [case for case in cases if timed and case.mode == "split"]:
        for member in known[case.device].members:
            alone = native_case(case.task, case.size_bytes, member)
            cases.append(replace(alone, mode="overlap") if member.info.kind == "gpu" else alone)
            known.setdefault(member.info.id, member)
    # The interpreter needs one size that it can manage, for the others to be scaled from.
    if any(case.device == "python" for case in cases):
        cases += [case for task in tasks for case in _to_scale_from(task, sizes[task.name][0])]

    if has_gpu and effort is _USUAL and not selection.sizes:
        cases = _without_long_serial(cases, tasks)

    unique = tuple(dict.fromkeys(cases))
    used = _used_devices(unique, known)
    budget_s = min(
        effort.rule.budget_s, effort.budget_s * max(1, len(tasks) / _TASKS_IN_BUDGET) / len(unique)
    )
    return Plan(
        devices=used,
        tasks={task.name: task for task in tasks},
        sizes=_as_asked_for(selection.sizes or usual, tasks, sizes),
        cases=unique,
        asked=asked,
        rule=replace(effort.rule, budget_s=budget_s) if timed else None,
        cache=selection.cache,
        with_energy=frozenset(_with_energy(selection, unique, used, sizes)),
        notes=tuple(dict.fromkeys(notes)),
    )


def _usual_for(task: Task, usual: Sequence[int], effort: _Effort) -> Sequence[int]:
    """Floating point takes several times longer to check, so by default it has a size less."""
    is_default = effort is _USUAL and set(effort.sizes) <= set(usual)
    is_spared = is_default and task.workload in WORKLOADS and task.describe(0).flops
    return [size for size in usual if not (is_spared and size in effort.with_gpu)]


def _without_long_serial(cases: Sequence[Case], tasks: Sequence[Task]) -> list[Case]:
    """Default sizes that only a card calls for would take one core minutes, for no news."""
    long = {
        (task.name, size)
        for task in tasks
        for size in {case.size_bytes for case in cases if case.task == task.name}
        if size not in (task.fixed_size, task.file_size) and is_for_cards_only(task, size)
    }
    return [c for c in cases if c.device != "serial" or (c.task, c.size_bytes) not in long]


def _as_asked_for(
    asked_for: Sequence[int], tasks: Sequence[Task], sizes: Mapping[str, list[int]]
) -> tuple[int, ...]:
    def taken(size: int) -> bool:
        return any(task.describe(size).size in sizes[task.name] for task in tasks)

    of_files = (size for task in tasks if (size := task.file_size) and size in sizes[task.name])
    return tuple(sorted({*filter(taken, asked_for), *of_files})) or tuple(asked_for[:1])


def _to_scale_from(task: Task, smallest: int) -> list[Case]:
    if task.fixed_size or can_interpret(task.describe(smallest)):
        return []
    small = filter(can_interpret, map(task.describe, (4 * KIB, 64 * KIB, MIB)))
    return [Case.of(task.name, problem.size, "python", "host", "") for problem in small][-1:]


def _usual_split(
    selection: Selection, devices: Sequence[Device], rivals: Sequence[Device], sizes: list[int]
) -> Iterator[tuple[Device, list[int]]]:
    """Between the selected hardware; and with the CPU, if a single card is asked to split."""
    whole = [device for device in devices if device.first_core is None]
    wanted = not selection.quick or _in_full(selection, "split")
    if wanted and not any(device.members for device in devices):
        found = usual_set(whole)
        if not found and "split" in selection.modes:
            found = usual_set([*whole, *rivals])
        if found:
            yield found, sizes if _in_full(selection, "split") else sizes[-1:]


def _scaling(
    selection: Selection, devices: Sequence[Device], size: int
) -> Iterator[tuple[Device, list[int]]]:
    for device in () if selection.quick else devices:
        is_whole = device.first_core is None and not device.members
        if device.info.kind == "cpu" and is_whole and not device.info.peer_of:
            steps = (2, 3) if selection.full else (2,)
            counts = {1, *(step * 2**power for step in steps for power in range(12))}
            if device.info.id == "threads" and any(d.info.id == "serial" for d in devices):
                counts.remove(1)  # That is `serial`.
            for cores in sorted(count for count in counts if count < device.info.compute_units):
                yield narrowed(device, cores), [size]


def _selected_cases(
    selection: Selection, device: Device, task: Task, sizes: Sequence[int], was_named: bool
) -> Iterator[Case]:
    modes = [m for m in select_names("mode", selection.modes, MODES) if MODES[m].suits(device)]
    variants = [name for name in task.variants if {name, "all"} & {*(selection.variants or [name])}]
    native = [mode for mode in modes if mode == native_mode(device)]
    if device.first_core is not None and not was_named:
        modes = native
    for variant in variants if _has_variants(device) else [""]:
        if variant in ("", "tuned") or selection.variants:
            by_mode = {mode: _sizes_of(selection, device, task, mode, sizes) for mode in modes}
            wanted = [(mode, size) for size in sizes for mode in modes if size in by_mode[mode]]
        elif was_named:  # Unless it is asked for, another kernel than the tuned one gets one mode.
            is_slow = device.info.kind == "cpu" and is_heavy(task, sizes[-1])
            one = size_when_slow(task, sizes) if is_slow else sizes[-1]
            few = sizes if selection.full else [one]
            wanted = [(mode, size) for mode in native or modes[:1] for size in few]
        else:
            wanted = []
        yield from (
            Case.of(task.name, size, device.info.id, mode, variant) for mode, size in wanted
        )


def _sizes_of(
    selection: Selection, device: Device, task: Task, mode: str, sizes: Sequence[int]
) -> Sequence[int]:
    if _in_full(selection, mode):
        return sizes
    # A CPU has no link to hide, so chunks only show that they work there.
    on_cpu = device.info.kind == "cpu"
    if on_cpu and mode != native_mode(device) and task.reference_s(sizes[0]) > _LONGEST_COPIED_S:
        return []
    # Chunks would send a matrix that could stay on the device again in every round.
    resends = MODES[mode].streams and task.describe(0).rounds > 1
    if mode == "managed" or (mode in ("staged", "overlap") and (on_cpu or resends)):
        return [size_when_slow(task, sizes)]
    if on_cpu and mode != native_mode(device):  # Copies cost nothing beside much arithmetic.
        sizes = [size for size in sizes if not is_heavy(task, size)] or sizes[:1]
    if mode in ("pageable", "pinned") and on_cpu and not selection.sizes:
        for_cards = task.describe(_SIZE_WITH_GPU).size
        return [size for size in sizes if size != for_cards]
    if selection.quick and mode in ("staged", "overlap", "resident"):
        return sizes[-1:]
    return sizes


def _in_full(selection: Selection, mode: str) -> bool:
    return selection.full or bool({mode, "all"} & set(selection.modes))


def _used_devices(cases: Sequence[Case], by_id: Mapping[str, Device]) -> tuple[Device, ...]:
    used = {name for case in cases for name in (case.device, *whole_ids(case.device))}
    used |= {by_id[name].info.peer_of for name in used} - {""}  # They probe its ceilings.
    if any(by_id[name].info.kind == "cpu" for name in used):
        used |= {"serial", "threads"}  # They probe the host's ceilings, with or without OpenCL.
    return tuple(device for name, device in by_id.items() if name in used)


def _with_energy(
    selection: Selection,
    cases: Sequence[Case],
    devices: Sequence[Device],
    sizes: Mapping[str, list[int]],
) -> Iterator[Case]:
    """Each takes a second, so by default one backend stands for a card, and one mode for a CPU."""
    if selection.quick:
        return
    by_id = {device.info.id: device for device in devices}
    leads: dict[str, str] = {}
    for case in (
        case for case in cases if _LEAST_FOR_ENERGY <= case.size_bytes == sizes[case.task][-1]
    ):
        device = by_id[case.device]
        if device.info.kind == "cpu":
            typical = case.mode == native_mode(device) and device.first_core is None
        else:
            typical = leads.setdefault(device.info.hardware, case.device) == case.device
        if selection.full or (typical and case.variant != "naive"):
            yield case


def native_case(task: str, size: int, device: Device) -> Case:
    return Case.of(task, size, device.info.id, native_mode(device), "tuned" * _has_variants(device))


def _has_variants(device: Device) -> bool:
    return device.has_buffers and not device.info.peer_of
