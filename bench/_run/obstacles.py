"""What keeps a case from running, as far as that is known before its device is opened."""

from collections.abc import Iterator

from bench._backends.device import Device
from bench._measure.modes import MODES
from bench._results.model import Case, Measurement, Status, Work
from bench._results.privacy import reworded
from bench._units import MIB, format_size, listed
from bench._workloads.problem import Problem
from bench._workloads.task import Task

_LARGEST_INTERPRETED, _MOST_INTERPRETED_OPERATIONS = 4 * MIB, 16 * MIB
# A case is run five times at the least.
_LONGEST_UNTUNED_S = 15.0


def blank_measurement(case: Case, task: Task, device: Device) -> Measurement:
    """A case before it runs: ``ok`` if it is to run, else its final status and reason."""
    problem, mode = task.describe(case.size_bytes), MODES[case.mode]
    members = device.members or (device,)
    lacks = (lack for member in members for lack in _lacks(case, task, problem, member))
    if reason := mode.why_not(device) or next(filter(None, lacks), ""):
        return Measurement(case, work_of(problem), "", "unsupported", reason)
    obstacle = _too_slow(case, task, problem, device) or _too_large(case, task, problem, device)
    status: Status = "skipped" if obstacle else "ok"
    return Measurement(case, work_of(problem), mode.starts_in(device), status, obstacle)


def work_of(problem: Problem) -> Work:
    arrays = problem.kernel_arrays
    return Work(
        bytes_read=sum(array.nbytes for array in arrays if array.role == "input"),
        bytes_written=sum(array.nbytes for array in arrays if array.role == "output"),
        operations=problem.operations,
        precision=f"fp{8 * problem.real_bytes}" if problem.flops and problem.real_bytes else "",
        ceiling_bytes=problem.ceiling_bytes,
        rounds=problem.rounds,
        bytes_kept=sum(array.nbytes for array in arrays if array.kept),
    )


def can_interpret(problem: Problem) -> bool:
    is_small = problem.size <= _LARGEST_INTERPRETED
    return is_small and problem.operations <= _MOST_INTERPRETED_OPERATIONS


def runs_reference(device: Device) -> bool:
    return not (device.has_buffers or device.info.peer_of)


def _lacks(case: Case, task: Task, problem: Problem, device: Device) -> Iterator[str]:
    if device.first_core is not None:
        yield device.why_not_narrowed
    if runs_reference(device) and device.info.id != "python" and task.why_not_compiled:
        yield reworded("Numba cannot compile the reference: {}", task.why_not_compiled)
    if device.has_buffers and not device.info.peer_of:
        yield task.why_no_kernel(device.language)
        if problem.real_bytes == 8 and not device.has_fp64:
            yield "the device has no double precision (fp64)"
        if task.variants[case.variant].textures and not device.largest_texture:
            yield "the device has no images, which a texture needs"
        if task.variants[case.variant].textures and case.mode == "managed":
            yield "a texture cannot lie in managed memory"


def _too_slow(case: Case, task: Task, problem: Problem, device: Device) -> str:
    if not can_interpret(problem) and (device.info.id == "python" or task.why_not_compiled):
        limit = f"{_MOST_INTERPRETED_OPERATIONS:,} operations"
        if problem.size > _LARGEST_INTERPRETED:
            limit = format_size(_LARGEST_INTERPRETED)
        if task.why_not_compiled:
            return f"an interpreted reference is too slow to check a case above {limit}"
        return f"the interpreter is too slow above {limit}; speedups over it are scaled"
    untuned = runs_reference(device) or (device.info.kind == "cpu" and case.variant == "naive")
    seconds = task.reference_s(problem.size) / device.info.compute_units
    if problem.flops and untuned and seconds > _LONGEST_UNTUNED_S:
        return f"untuned code on the CPU would take about {seconds:,.0f} s for each sample"
    return ""


def _too_large(case: Case, task: Task, problem: Problem, device: Device) -> str:
    textures = task.variants[case.variant].textures if case.variant else ()
    texture_bytes = max((a.nbytes for a in problem.arrays if a.name in textures), default=0)
    for member in device.members or (device,):
        owner = f"{member.info.id}'s" if device.members else "the device's"
        if member.has_buffers and texture_bytes > member.largest_texture:
            return f"{owner} largest texture is {format_size(member.largest_texture)}"
        if limit := _limit(problem, member, case.mode):
            able = [
                name
                for name, other in MODES.items()
                if other.suits(member) and not _limit(problem, member, name)
            ]
            way_out = f"; {listed(able)} can stream the input through it" if able else ""
            return f"{owner} {limit}{way_out}"
    return ""


def _limit(problem: Problem, device: Device, name: str) -> str:
    arrays, mode = problem.kernel_arrays, MODES[name]
    buffers = [
        a.nbytes if a.shared or mode.whole_buffers(device) else min(a.nbytes, a.tile_bytes)
        for a in arrays
    ]
    if max(buffers, default=0) > device.largest_buffer:
        return f"largest buffer is {format_size(device.largest_buffer)}"
    if sum(a.nbytes for a in arrays if a.shared or not mode.streams) > device.info.memory_bytes:
        return f"memory is only {format_size(device.info.memory_bytes)}"
    return ""
