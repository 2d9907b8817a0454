"""Which cases a selection stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench._backends.device import Device
from bench._errors import UsageError
from bench._measure.modes import MODES, native_mode
from bench._results.model import Case, Measurement, Selection, Work
from bench._run.discovery import Inventory
from bench._run.selection import select_devices, select_names
from bench._units import GIB, KIB, MIB, format_size
from bench._workloads.problem import Problem
from bench._workloads.registry import WORKLOADS

_SIZES = (4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB)
_SIZE_WITH_GPU = GIB
_QUICK_SIZES = (4 * KIB, MIB, 64 * MIB)
_LARGEST_INTERPRETED = 4 * MIB
_BUDGET_S, _QUICK_BUDGET_S = 40.0, 2.0
_MOST_PER_CASE_S = 1.0
# The shared dataset, a worker's host arrays and a CPU's or APU's buffers; then the processes.
_COPIES, _OVERHEAD_BYTES = 3, GIB


@dataclass(frozen=True)
class Plan:
    devices: tuple[Device, ...]
    """Those that have cases or only probe ceilings."""
    sizes: tuple[int, ...]
    cases: tuple[Case, ...]
    case_budget_s: float | None
    """None for a plan that only checks."""
    notes: tuple[str, ...]

    def device_of(self, case: Case) -> Device:
        return next(device for device in self.devices if device.info.id == case.device)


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
    workloads = select_names("workload", selection.workloads, WORKLOADS)
    has_gpu = any(device.info.kind != "cpu" for device in devices)
    default = _QUICK_SIZES if selection.quick else _SIZES + (_SIZE_WITH_GPU,) * has_gpu
    asked_for = selection.sizes or ([input_bytes] if input_bytes else [])
    optional = () if selection.sizes else usual_sizes or default
    sizes, notes = _sizes_that_fit(asked_for, optional, workloads, free_memory)
    cases = [
        case
        for device in devices
        for workload in workloads
        for case in _selected_cases(selection, device, workload, sizes)
    ]
    if not cases:
        ids = ", ".join(device.info.id for device in devices)
        raise UsageError(f"the selection matches nothing: {ids} cannot run in the chosen modes")

    # A GPU is only judged against the CPU at its best, whatever was selected.
    if has_gpu and timed:
        rivals = [d for d in inventory.devices if d.info.kind == "cpu" and d.info.id != "python"]
        cases += [
            native_case(w, size, device) for device in rivals for w in workloads for size in sizes
        ]
    # The interpreter needs one size that it can manage, for the others to be scaled from.
    if min(sizes) > _LARGEST_INTERPRETED and any(case.device == "python" for case in cases):
        cases += [Case(workload, MIB, "python", "host", "") for workload in workloads]

    unique = tuple(dict.fromkeys(cases))
    used = {case.device for case in unique}
    if any(device.info.kind == "cpu" and device.info.id in used for device in inventory.devices):
        used |= {"serial", "threads"}  # They probe the host's ceilings, with or without OpenCL.
    budget_s = _QUICK_BUDGET_S if selection.quick else _BUDGET_S
    return Plan(
        devices=tuple(device for device in inventory.devices if device.info.id in used),
        sizes=tuple(sizes),
        cases=unique,
        case_budget_s=min(_MOST_PER_CASE_S, budget_s / len(unique)) if timed else None,
        notes=tuple(notes),
    )


def _sizes_that_fit(
    asked_for: Sequence[int], optional: Sequence[int], workloads: Sequence[str], free_memory: int
) -> tuple[list[int], list[str]]:
    def memory_for(size: int) -> int:
        # The ceilings' probes need a source and a target, whatever the workload.
        largest = max(2 * size, *(WORKLOADS[name].describe(size).nbytes for name in workloads))
        return _COPIES * largest + _OVERHEAD_BYTES

    def shortage(size: int) -> str:
        needed, free = format_size(memory_for(size)), format_size(free_memory)
        return f"{format_size(size)} of input needs {needed} of memory, and {free} is free"

    sizes = sorted({*asked_for, *optional})
    if asked_for and memory_for(max(asked_for)) > free_memory:
        raise UsageError(f"{shortage(max(asked_for))}; choose smaller --sizes")
    left_out = [size for size in sizes if memory_for(size) > free_memory]
    if left_out == sizes:
        raise UsageError(shortage(sizes[0]))
    notes = [f"Left out: {shortage(size)}." for size in left_out]
    return [size for size in sizes if size not in left_out], notes


def _selected_cases(
    selection: Selection, device: Device, workload: str, sizes: Sequence[int]
) -> Iterator[Case]:
    modes = select_names("mode", selection.modes, MODES)
    modes = [mode for mode in modes if MODES[mode].needs_buffers == device.has_buffers]
    variants = select_names("variant", selection.variants, WORKLOADS[workload].variants)
    for variant in variants if device.has_buffers else [""]:
        # Unless it is asked for, another kernel than the tuned one gets a single case.
        briefly = variant not in ("", "tuned") and not selection.variants
        best_mode = [mode for mode in modes if mode == native_mode(device)] or modes[:1]
        for size in sizes[-1:] if briefly else sizes:
            for mode in best_mode if briefly else modes:
                yield Case(workload, size, device.info.id, mode, variant)


def native_case(workload: str, size: int, device: Device) -> Case:
    """The case in which a device is expected to do best."""
    variant = "tuned" if device.has_buffers else ""
    return Case(workload, size, device.info.id, native_mode(device), variant)


def blank_measurement(case: Case, device: Device) -> Measurement:
    """A case before it runs: ``ok`` if it is to run, else its final status and reason."""
    problem = WORKLOADS[case.workload].describe(case.size_bytes)
    work = Work(_traffic(problem, "input"), _traffic(problem, "output"), operations=problem.size)
    starts_in = MODES[case.mode].starts_in(device)
    if starts_in is None:
        return Measurement(case, work, "", "unsupported", device.zero_copy.why_not)
    obstacle = _obstacle(problem, device)
    return Measurement(case, work, starts_in, "skipped" if obstacle else "ok", obstacle)


def _traffic(problem: Problem, role: str) -> int:
    return sum(array.nbytes for array in problem.tiled if array.role == role)


def _obstacle(problem: Problem, device: Device) -> str:
    if device.info.id == "python" and problem.size > _LARGEST_INTERPRETED:
        limit = format_size(_LARGEST_INTERPRETED)
        return f"the interpreter is too slow above {limit}; speedups over it are scaled"
    if max(array.nbytes for array in problem.tiled) > device.largest_buffer:
        return f"the device's largest buffer is {format_size(device.largest_buffer)}"
    if sum(array.nbytes for array in problem.tiled) > device.info.memory_bytes:
        return f"the device has only {format_size(device.info.memory_bytes)} of memory"
    return ""
