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
from bench._run.obstacles import LARGEST_INTERPRETED
from bench._run.selection import select_devices, select_names, select_tasks, usual_set
from bench._units import GIB, KIB, MIB, format_size
from bench._workloads.registry import workload_of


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
# Page faults and single cores are slow, so their one size is no larger than this.
_LARGEST_WHEN_SLOW = 256 * MIB
# Below this, the energy would be that of a machine that waits for its driver.
_LEAST_FOR_ENERGY = 16 * MIB
# A workload that writes many times its input stops at this, unless --sizes asks for more.
_HEAVIEST_USUAL = 2 * GIB
# The shared dataset, a worker's host arrays and a CPU's or APU's buffers; then the processes.
_COPIES, _OVERHEAD_BYTES = 3, GIB


@dataclass(frozen=True)
class Plan:
    devices: tuple[Device, ...]
    """Those that have cases or only probe ceilings."""
    sizes: tuple[int, ...]
    cases: tuple[Case, ...]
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
    input_bytes: int | None,
    free_memory: int,
    timed: bool,
    usual_sizes: Sequence[int] = (),
) -> Plan:
    """`usual_sizes` replace the default ones."""
    devices = select_devices(selection.devices, inventory)
    tasks = select_tasks(selection.workloads, selection.settings)
    has_gpu = any(device.info.kind != "cpu" for device in devices)
    effort = _QUICK if selection.quick else _FULL if selection.full else _USUAL
    asked_for = selection.sizes or ([input_bytes] if input_bytes else [])
    optional = () if selection.sizes else usual_sizes or effort.sizes + effort.with_gpu * has_gpu
    rivals = [d for d in inventory.devices if d.info.kind == "cpu" and d.info.id != "python"]
    known = {device.info.id: device for device in inventory.devices}
    sizes: dict[str, list[int]] = {}
    notes: list[str] = []
    cases: list[Case] = []
    for task in tasks:
        sizes[task], left_out = _sizes_that_fit(asked_for, optional, task, free_memory)
        notes += left_out
        entries = [(device, sizes[task]) for device in devices]
        entries += _usual_split(selection, devices, rivals, sizes[task])
        entries += _scaling(selection, devices, sizes[task]) if timed else []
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

    # A GPU is only judged against the CPU at its best, and a set against its members at theirs.
    if has_gpu and timed:
        cases += [native_case(t, size, d) for d in rivals for t in tasks for size in sizes[t]]
    for case in [case for case in cases if timed and case.mode == "split"]:
        for member in known[case.device].members:
            alone = native_case(case.task, case.size_bytes, member)
            cases.append(replace(alone, mode="overlap") if member.info.kind == "gpu" else alone)
            known.setdefault(member.info.id, member)
    # The interpreter needs one size that it can manage, for the others to be scaled from.
    if any(case.device == "python" for case in cases):
        too_large = [task for task in tasks if sizes[task][0] > LARGEST_INTERPRETED]
        cases += [Case.of(task, MIB, "python", "host", "") for task in too_large]

    unique = tuple(dict.fromkeys(cases))
    used = _used_devices(unique, known)
    budget_s = min(effort.rule.budget_s, effort.budget_s / len(unique))
    return Plan(
        devices=used,
        sizes=tuple(sorted({size for own in sizes.values() for size in own})),
        cases=unique,
        rule=replace(effort.rule, budget_s=budget_s) if timed else None,
        cache=selection.cache,
        with_energy=frozenset(_with_energy(selection, unique, used, sizes)),
        notes=tuple(notes),
    )


def _sizes_that_fit(
    asked_for: Sequence[int], optional: Sequence[int], task: str, free_memory: int
) -> tuple[list[int], list[str]]:
    describe = workload_of(task).describe

    def memory_for(size: int) -> int:
        problem = describe(size)
        # The ceilings' probes need a source and a target, whatever the workload.
        with_probes = problem.nbytes + 2 * problem.growth * size
        return max(_COPIES * problem.nbytes, with_probes) + _OVERHEAD_BYTES

    def shortage(size: int) -> str:
        needed, free = format_size(memory_for(size)), format_size(free_memory)
        return (
            f"{format_size(size)} of input needs {needed} of memory for {task}, and {free} is free"
        )

    growth = describe(0).growth
    modest = [size for size in optional if growth == 1 or growth * size <= _HEAVIEST_USUAL]
    sizes = sorted({*asked_for, *(modest or optional[:1])})
    if asked_for and memory_for(max(asked_for)) > free_memory:
        raise UsageError(f"{shortage(max(asked_for))}; choose smaller --sizes")
    left_out = [size for size in sizes if memory_for(size) > free_memory]
    if left_out == sizes:
        raise UsageError(shortage(sizes[0]))
    notes = [f"Left out: {shortage(size)}." for size in left_out]
    return [size for size in sizes if size not in left_out], notes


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
    selection: Selection, devices: Sequence[Device], sizes: Sequence[int]
) -> Iterator[tuple[Device, list[int]]]:
    for device in () if selection.quick else devices:
        if device.info.kind == "cpu" and device.first_core is None and not device.members:
            steps = (2, 3) if selection.full else (2,)
            counts = {1, *(step * 2**power for step in steps for power in range(12))}
            if device.info.id == "threads" and any(d.info.id == "serial" for d in devices):
                counts.remove(1)  # That is `serial`.
            for cores in sorted(count for count in counts if count < device.info.compute_units):
                yield narrowed(device, cores), [_size_when_slow(sizes)]


def _selected_cases(
    selection: Selection, device: Device, task: str, sizes: Sequence[int], was_named: bool
) -> Iterator[Case]:
    modes = [m for m in select_names("mode", selection.modes, MODES) if MODES[m].suits(device)]
    variants = select_names("variant", selection.variants, workload_of(task).variants)
    native = [mode for mode in modes if mode == native_mode(device)]
    if device.first_core is not None and not was_named:
        modes = native
    for variant in variants if device.has_buffers else [""]:
        if variant in ("", "tuned") or selection.variants:
            wanted = [(mode, size) for size in sizes for mode in modes]
            wanted = [(m, n) for m, n in wanted if n in _sizes_of(selection, device, m, sizes)]
        elif was_named:  # Unless it is asked for, another kernel than the tuned one gets one mode.
            few = sizes if selection.full else sizes[-1:]
            wanted = [(mode, size) for mode in native or modes[:1] for size in few]
        else:
            wanted = []
        yield from (Case.of(task, size, device.info.id, mode, variant) for mode, size in wanted)


def _sizes_of(
    selection: Selection, device: Device, mode: str, sizes: Sequence[int]
) -> Sequence[int]:
    if _in_full(selection, mode):
        return sizes
    # A CPU has no link to hide, so chunks only show that they work there.
    if mode == "managed" or (mode in ("staged", "overlap") and device.info.kind == "cpu"):
        return [_size_when_slow(sizes)]
    if mode in ("pageable", "pinned") and device.info.kind == "cpu" and not selection.sizes:
        return [size for size in sizes if size != _SIZE_WITH_GPU]  # It is there for the cards.
    if selection.quick and mode in ("staged", "overlap", "resident"):
        return sizes[-1:]
    return sizes


def _in_full(selection: Selection, mode: str) -> bool:
    return selection.full or bool({mode, "all"} & set(selection.modes))


def _size_when_slow(sizes: Sequence[int]) -> int:
    return max((size for size in sizes if size <= _LARGEST_WHEN_SLOW), default=sizes[0])


def _used_devices(cases: Sequence[Case], by_id: Mapping[str, Device]) -> tuple[Device, ...]:
    used = {name for case in cases for name in (case.device, *whole_ids(case.device))}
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
    variant = "tuned" if device.has_buffers else ""
    return Case.of(task, size, device.info.id, native_mode(device), variant)
