"""Every reason why a case cannot run, short of a driver's own refusal.

Most are known from the plan. Some show in the results so far, and two once a device is open.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import log
from statistics import median
from typing import TYPE_CHECKING

from bench._backends.device import AnyDevice, Device, DeviceSet
from bench._errors import CannotRunError
from bench._measure.modes import MODES, Mode
from bench._results.model import Case, Measurement, Status, Work
from bench._units import MIB, format_size, listed
from bench._workloads.problem import Problem
from bench._workloads.task import Task
from bench._workloads.variants import LibraryCall, TileKernels, TileReference

if TYPE_CHECKING:
    from bench._measure.device_context import DeviceContext

_LARGEST_INTERPRETED, _MOST_INTERPRETED_OPERATIONS = 4 * MIB, 16 * MIB
# A case is run five times at the least.
_LONGEST_UNTUNED_S, _LONGEST_IN_SWEEP_S = 15.0, 10.0
_STEEPEST_POWER = 3
# The share of a card's memory that is taken to be free, where nobody says.
_PRESUMED_FREE = 0.5
_LEAST_ASKED_FOR = MIB
# The share of a device's memory that whole arrays may take. A library makes temporaries too.
_ROOM_FOR_KERNELS, _ROOM_FOR_LIBRARY = 0.8, 0.25


def blank_measurement(case: Case, task: Task, device: AnyDevice) -> Measurement:
    """Give a case before it runs: ``ok`` if it is to run, else its final status and reason."""
    problem, mode = task.describe(case.size_bytes), MODES[case.mode]
    lacks = (lack for member in device.members for lack in _lacks(case, task, problem, member))
    variant = task.variants[case.variant]
    blank = Measurement(case, work_of(problem), "", "ok", peer=variant.peer, advice=variant.advice)
    if reason := next(filter(None, lacks), ""):
        return replace(blank, status="unsupported", reason=reason)
    obstacle = _too_slow(case, task, problem, device) or _too_large(case, task, problem, device)
    status: Status = "skipped" if obstacle else "ok"
    starts_in = mode.starts_in(device.members[0])
    return replace(blank, starts_in=starts_in, status=status, reason=obstacle)


def goes_in_rows(case: Case, task: Task, problem: Problem, device: Device) -> bool:
    """A function's rows go in chunks where the mode needs that, or the device is too small."""
    mode, is_library = MODES[case.mode], isinstance(task.variants[case.variant], LibraryCall)
    if not (task.in_blocks and mode.streams):
        return False
    room = device.info.memory_bytes * (_ROOM_FOR_LIBRARY if is_library else _ROOM_FOR_KERNELS)
    return mode.needs_tiles or problem.nbytes > room or bool(_limit(problem, device, mode, True))


def in_time(blank: Measurement, smaller: Sequence[Measurement]) -> Measurement:
    """End a sweep where its times at the smaller sizes, in rising order, foretell minutes."""
    points = [(each.case.size_bytes, median(each.samples.total)) for each in smaller[-2:]]
    if not points:
        return blank
    (first_size, first_s), (size, seconds) = points[0], points[-1]
    power = log(seconds / first_s) / log(size / first_size) if points[1:] else 1
    expected_s = seconds * (blank.case.size_bytes / size) ** min(max(1, power), _STEEPEST_POWER)
    if expected_s <= _LONGEST_IN_SWEEP_S:
        return blank
    reason = f"a call would take about {expected_s:,.0f} s; name the size to time it all the same"
    return replace(blank, status="skipped", reason=reason)


def require_runnable(context: "DeviceContext", mode: Mode, problem: Problem, whole: bool) -> None:
    """Ask the open device. More managed memory than is free can hang a card."""
    info, is_managed = context.device.info, mode.holds == "pages"
    if mode.holds == "nothing" and context.false_zero_copy:
        raise CannotRunError("unsupported", context.false_zero_copy)
    if info.kind == "cpu" or mode.holds == "nothing" or (mode.streams and not whole):
        return
    nbytes = sum(array.nbytes for array in problem.kernel_arrays)
    if is_managed or nbytes >= _LEAST_ASKED_FOR:
        free = context.free_memory()
        if free is None:
            free = int(info.memory_bytes * (_PRESUMED_FREE if is_managed else 1))
        if nbytes > free:
            limit = f"it needs {format_size(nbytes)}, and the card has {format_size(free)} free"
            way_out = "" if whole else "; staged can stream the input through it"
            raise CannotRunError("skipped", limit + way_out)


def work_of(problem: Problem) -> Work:
    arrays = problem.kernel_arrays
    return Work(
        bytes_read=sum(array.nbytes for array in arrays if array.role == "input"),
        bytes_written=sum(array.nbytes for array in arrays if array.comes_back),
        operations=problem.operations,
        precision=f"fp{8 * problem.real_bytes}" if problem.flops and problem.real_bytes else "",
        ceiling_bytes=problem.ceiling_bytes,
        rounds=problem.rounds,
        bytes_kept=sum(array.nbytes for array in arrays if array.kept),
        bytes_resident=sum(array.nbytes for array in arrays if array.resident),
        is_tiled=not problem.call,
        n=problem.n,
    )


def can_interpret(problem: Problem) -> bool:
    is_small = problem.size <= _LARGEST_INTERPRETED
    return is_small and problem.operations <= _MOST_INTERPRETED_OPERATIONS


def _lacks(case: Case, task: Task, problem: Problem, device: Device) -> Iterator[str]:
    variant, features = task.variant_for(case.variant, device.backend), device.features
    yield features.why_not_at_all
    yield MODES[case.mode].why_not(device)
    yield features.why_not_narrowed if device.info.part_of else ""
    yield variant.lacks.get(device.backend, "")
    if not task.is_tiled and device.backend not in (*variant.backends, "threads"):
        yield "of the host's devices, only threads can take a share of a function's rows"
    if task.is_tiled and problem.real_bytes == 8 and not features.has_fp64:
        yield "the device has no double precision (fp64)"
    if isinstance(variant, TileKernels) and variant.textures:
        if not features.largest_texture:
            yield "the device has no images, which a texture needs"
        if MODES[case.mode].holds == "pages":
            yield "a texture cannot lie in managed memory"


def _too_slow(case: Case, task: Task, problem: Problem, device: AnyDevice) -> str:
    runs_reference = isinstance(task.variants[case.variant], TileReference)
    is_interpreted = runs_reference and device.info.id == "python"
    if not can_interpret(problem) and (is_interpreted or task.files.why_not_compiled):
        limit = f"{_MOST_INTERPRETED_OPERATIONS:,} operations"
        if problem.size > _LARGEST_INTERPRETED:
            limit = format_size(_LARGEST_INTERPRETED)
        if task.files.why_not_compiled:
            return f"an interpreted reference is too slow to check a case above {limit}"
        return f"the interpreter is too slow above {limit}; speedups over it are scaled"
    is_naive = case.variant == "naive" and case.variant in task.kernels
    untuned = runs_reference or (device.info.kind == "cpu" and is_naive)
    seconds = task.reference_s(problem.size) / device.info.compute_units
    if problem.flops and untuned and seconds > _LONGEST_UNTUNED_S:
        return f"untuned code on the CPU would take about {seconds:,.0f} s for each sample"
    return ""


def _too_large(case: Case, task: Task, problem: Problem, device: AnyDevice) -> str:
    for member in device.members:
        owner = f"{member.info.id}'s" if isinstance(device, DeviceSet) else "the device's"
        variant, largest = (
            task.variant_for(case.variant, member.backend),
            member.features.largest_texture,
        )
        textures = variant.textures if isinstance(variant, TileKernels) else ()
        if any(array.nbytes > largest for array in problem.arrays if array.name in textures):
            return f"{owner} largest texture is {format_size(largest)}"
        if limit := _limit_of(case, task, problem, member):
            able = [
                name
                for name, other in MODES.items()
                if other.suits(member)
                and not _limit_of(replace(case, mode=name), task, problem, member)
            ]
            way_out = f"; {listed(able)} can stream the input through it" if able else ""
            return f"{owner} {limit}{way_out}"
    return ""


def _limit_of(case: Case, task: Task, problem: Problem, device: Device) -> str:
    mode = MODES[case.mode]
    if goes_in_rows(case, task, problem, device):
        with suppress(CannotRunError):
            return _limit(task.in_row_tiles(problem), device, mode, whole=False)
    return _limit(
        problem, device, mode, not task.variant_for(case.variant, device.backend).takes_tiles
    )


def _limit(problem: Problem, device: Device, mode: Mode, whole: bool) -> str:
    arrays, largest = problem.kernel_arrays, device.features.largest_buffer
    is_cut = not (whole or mode.whole_buffers(device))
    buffers = (min(a.nbytes, a.tile_bytes) if is_cut and a.is_cut else a.nbytes for a in arrays)
    if max(buffers, default=0) > largest:
        return f"largest buffer is {format_size(largest)}"
    held = sum(a.nbytes for a in arrays if a.shared or whole or not mode.streams)
    if held > device.info.memory_bytes:
        return f"memory is only {format_size(device.info.memory_bytes)}"
    return ""
