"""Which cases a selection stands for, and which others are needed to judge those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench._backends.device import AnyDevice, Device, DeviceSet
from bench._measure.feasibility import can_interpret
from bench._measure.modes import MODES, native_mode
from bench._plan.selection import best_first, select_names, usual_set
from bench._plan.sizes import SIZE_WITH_GPU, is_for_cards_only, is_heavy, size_when_slow
from bench._results.model import Case, Selection
from bench._units import KIB, MIB
from bench._workloads.task import Task

Placed = tuple[Case, AnyDevice]

# Where the reference takes this long, each further mode on a CPU would cost minutes for no news.
_LONGEST_COPIED_S = 60.0


@dataclass(frozen=True)
class Scope:
    """A selection for one task, with its words resolved."""

    selection: Selection
    task: Task
    sizes: Sequence[int]
    named: Sequence[AnyDevice]
    found: Sequence[Device]
    is_timed: bool

    @property
    def has_gpu(self) -> bool:
        return any(device.info.kind != "cpu" for device in self.named)

    def can_use(self, device: Device) -> bool:
        variants = (self.task.variants[name] for name in self.task.variants_on(device.backend))
        has_code = any(device.backend not in variant.lacks for variant in variants)
        return has_code and not device.features.why_not_at_all

    def place(self, device: AnyDevice, mode: str, variant: str, size: int) -> Placed:
        return self.task.case(size, device.info.id, mode, variant), device


def selected(scope: Scope) -> Iterator[Placed]:
    for device in scope.named:
        yield from _on_device(scope, device, scope.sizes)
    if together := _usual_split(scope):
        sizes = scope.sizes if _in_full(scope.selection, "split") else scope.sizes[-1:]
        yield from _on_device(scope, together, sizes)
    for device in _fewer_cores(scope):
        yield from _on_device(scope, device, [size_when_slow(scope.task, scope.sizes)])


def yardsticks(scope: Scope, chosen: Sequence[Placed]) -> Iterator[Placed]:
    """A GPU is only judged against the CPU at its best, and a set against its members at theirs."""
    if scope.is_timed:
        yield from _cpu_rivals(scope)
        for case, device in chosen:
            if isinstance(device, DeviceSet):
                yield from (_alone(scope, case, each) for each in device.members)
    interpreters = (
        device for case, device in chosen if (case.device, case.variant) == ("python", "")
    )
    if interpreter := next(interpreters, None):
        yield from (scope.place(interpreter, "host", "", size) for size in _to_scale_from(scope))


def is_worth_its_time(scope: Scope, case: Case) -> bool:
    """Default sizes that only a card calls for would take one core minutes, for no news."""
    selection, task = scope.selection, scope.task
    is_default = scope.has_gpu and not (selection.sizes or selection.quick or selection.full)
    is_own = case.size_bytes in (task.fixed_size, task.file_size)
    is_long = case.device == "serial" and is_for_cards_only(task, case.size_bytes)
    return is_own or not (is_default and is_long)


def native_case(task: Task, size: int, device: AnyDevice) -> Case:
    variant = _variants_on(device, task)[0]
    return task.case(size, device.info.id, native_mode(device), variant)


def _alone(scope: Scope, case: Case, member: Device) -> Placed:
    task = scope.task
    if task.is_tiled:
        variant = _variants_on(member, task)[0]
    else:
        variant = case.variant if member.runs_kernels else "rows"
    mode = "overlap" if member.info.kind == "gpu" else native_mode(member)
    return scope.place(member, mode, variant, case.size_bytes)


def _variants_on(device: AnyDevice, task: Task) -> list[str]:
    """A set splits what all of its devices can run, and its host member runs the reference."""
    if not isinstance(device, DeviceSet):
        return task.variants_on(device.backend)
    if not task.in_blocks:
        return list(task.kernels)
    backends = {member.backend for member in device.members if member.runs_kernels}
    return [name for name, variant in task.variants.items() if backends <= {*variant.backends}]


def _cpu_rivals(scope: Scope) -> Iterator[Placed]:
    """A function without tiles is the code that the user has today, so it always competes."""
    task = scope.task
    for device in (device for device in scope.found if device.info.kind == "cpu"):
        for name in _variants_on(device, task):
            is_best = name in ("tuned", *task.peers) or (not name and device.info.id != "python")
            if (scope.has_gpu and is_best) or not (name or task.is_tiled):
                mode = native_mode(device)
                yield from (scope.place(device, mode, name, size) for size in scope.sizes)


def _to_scale_from(scope: Scope) -> list[int]:
    """The interpreter needs one size that it can manage, for the others to be scaled from."""
    task = scope.task
    if task.fixed_size or not task.is_tiled or can_interpret(task.describe(scope.sizes[0])):
        return []
    small = filter(can_interpret, map(task.describe, (4 * KIB, 64 * KIB, MIB)))
    return [problem.size for problem in small][-1:]


def _usual_split(scope: Scope) -> DeviceSet | None:
    """Split between the selected hardware, and with the CPU if a single card is asked to."""
    selection, singles = scope.selection, [d for d in scope.named if isinstance(d, Device)]
    if len(singles) < len(scope.named) or (selection.quick and not _in_full(selection, "split")):
        return None

    def can_share(device: Device) -> bool:
        is_able = scope.task.is_tiled or device.info.kind != "cpu" or device.info.id == "threads"
        return is_able and scope.can_use(device) and not device.info.part_of

    whole = list(filter(can_share, singles))
    cpus = [device for device in scope.found if device.info.kind == "cpu" and can_share(device)]
    return usual_set(whole) or (usual_set(whole + cpus) if "split" in selection.modes else None)


def _fewer_cores(scope: Scope) -> Iterator[Device]:
    if scope.selection.quick or not (
        scope.is_timed and (scope.task.is_tiled or scope.selection.full)
    ):
        return
    steps = (2, 3) if scope.selection.full else (2,)
    has_serial = any(device.info.id == "serial" for device in scope.named)
    singles = (d for d in scope.named if isinstance(d, Device) and not d.info.part_of)
    cpus = best_first(d for d in singles if d.info.kind == "cpu" and scope.can_use(d))
    for device in cpus if scope.selection.full else cpus[:1]:
        counts = {1, *(step * 2**power for step in steps for power in range(12))}
        if device.info.id == "threads" and has_serial:
            counts.remove(1)  # That is `serial`.
        yield from (device.narrowed(n) for n in sorted(counts) if n < device.info.compute_units)


def _on_device(scope: Scope, device: AnyDevice, sizes: Sequence[int]) -> Iterator[Placed]:
    selection, task, was_named = scope.selection, scope.task, device in scope.named
    suiting = [m for m in select_names("mode", selection.modes, MODES) if MODES[m].suits(device)]
    native = [mode for mode in suiting if mode == native_mode(device)]
    if device.info.part_of and not was_named:
        suiting = native
    for variant in _variants_on(device, task):
        if variant and not {variant, "all"} & {*(selection.variants or [variant])}:
            continue
        takes_tiles = task.variants[variant].takes_tiles or task.in_blocks
        modes = [mode for mode in suiting if takes_tiles or not MODES[mode].needs_tiles]
        if variant in ("", "tuned", *task.peers) or selection.variants:
            by_mode = {mode: _sizes_of(scope, device, mode, sizes) for mode in modes}
            wanted = [(mode, size) for size in sizes for mode in modes if size in by_mode[mode]]
        elif was_named:  # Unless it is asked for, another kernel than the tuned one gets one mode.
            is_slow = device.info.kind == "cpu" and is_heavy(task, sizes[-1])
            one = size_when_slow(task, sizes) if is_slow else sizes[-1]
            few = sizes if selection.full else [one]
            wanted = [(mode, size) for mode in native or modes[:1] for size in few]
        else:
            wanted = []
        yield from (scope.place(device, mode, variant, size) for mode, size in wanted)


def _sizes_of(scope: Scope, device: AnyDevice, name: str, sizes: Sequence[int]) -> Sequence[int]:
    """Give the sizes at which a mode has something to tell."""
    selection, task, mode = scope.selection, scope.task, MODES[name]
    if _in_full(selection, name):
        return sizes
    if scope.is_timed and not task.is_tiled:
        return sizes if name in _for_functions(device) else []
    if name == native_mode(device):
        return sizes
    on_cpu, is_resident = device.info.kind == "cpu", mode.starts_in(device.members[0]) == "device"
    if on_cpu and task.reference_s(sizes[0]) > _LONGEST_COPIED_S:
        return []
    if on_cpu:  # One way of copying, at one size, shows what copies cost where there is no link.
        return [size_when_slow(task, sizes)] if name == "pageable" or not scope.is_timed else []
    # Chunks would send a kept matrix in every round.
    if mode.holds == "pages" or (mode.streams and task.describe(0).rounds > 1):
        return [size_when_slow(task, sizes)]
    if name == "pageable" and not (selection.modes or selection.sizes):
        # Long before this size, staging has overtaken the driver's own copy.
        return [size for size in sizes if size < SIZE_WITH_GPU / 2] or sizes[:1]
    return sizes[-1:] if selection.quick and (mode.streams or is_resident) else sizes


def _for_functions(device: AnyDevice) -> list[str]:
    """A user's arrays are ordinary ones. They take the best route, or are there already."""
    takes_them = MODES[native_mode(device)].starts_in(device.members[0]) == "ordinary"
    best = native_mode(device) if takes_them else "staged"
    return [best] if device.info.kind == "cpu" else [best, "resident"]


def _in_full(selection: Selection, mode: str) -> bool:
    return selection.full or bool({mode, "all"} & set(selection.modes))
