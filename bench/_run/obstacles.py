"""What keeps a case from running, as far as that is known before its device is opened."""

from bench._backends.device import Device
from bench._measure.modes import MODES
from bench._results.model import Case, Measurement, Status, Work
from bench._units import MIB, format_size, listed
from bench._workloads.problem import Problem
from bench._workloads.registry import workload_of

LARGEST_INTERPRETED = 4 * MIB


def blank_measurement(case: Case, device: Device) -> Measurement:
    """A case before it runs: ``ok`` if it is to run, else its final status and reason."""
    problem, mode = workload_of(case.task).describe(case.size_bytes), MODES[case.mode]
    traffic = _traffic(problem, "input"), _traffic(problem, "output")
    work = Work(*traffic, operations=problem.size, growth=problem.growth)
    members = device.members or (device,)
    narrowings = (each.why_not_narrowed for each in members if each.first_core is not None)
    if reason := mode.why_not(device) or next(filter(None, narrowings), ""):
        return Measurement(case, work, "", "unsupported", reason)
    obstacle = _obstacle(problem, device, case.mode)
    status: Status = "skipped" if obstacle else "ok"
    return Measurement(case, work, mode.starts_in(device), status, obstacle)


def _traffic(problem: Problem, role: str) -> int:
    return sum(array.nbytes for array in problem.tiled if array.role == role)


def _obstacle(problem: Problem, device: Device, mode: str) -> str:
    if device.info.id == "python" and problem.size > LARGEST_INTERPRETED:
        limit = format_size(LARGEST_INTERPRETED)
        return f"the interpreter is too slow above {limit}; speedups over it are scaled"
    for member in device.members or (device,):
        if limit := _limit(problem, member, mode):
            able = [
                name
                for name, other in MODES.items()
                if other.suits(member) and not _limit(problem, member, name)
            ]
            owner = f"{member.info.id}'s" if device.members else "the device's"
            way_out = f"; {listed(able)} can stream the input through it" if able else ""
            return f"{owner} {limit}{way_out}"
    return ""


def _limit(problem: Problem, device: Device, name: str) -> str:
    sizes, mode = [array.nbytes for array in problem.tiled], MODES[name]
    if mode.whole_buffers(device) and max(sizes) > device.largest_buffer:
        return f"largest buffer is {format_size(device.largest_buffer)}"
    if not mode.streams and sum(sizes) > device.info.memory_bytes:
        return f"memory is only {format_size(device.info.memory_bytes)}"
    return ""
