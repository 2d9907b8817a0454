"""The machine behind the times: its state, its cores and its energy."""

from collections.abc import Iterable, Iterator

from bench._analysis.run import Run, fastest
from bench._analysis.scaling import scalings
from bench._analysis.sentences.question import ALL_PLACES, PLACES, Question
from bench._analysis.timings import Timing
from bench._units import (
    format_energy,
    format_number,
    format_ratio,
    format_share,
    format_size,
    listed,
)


def conditions(about: Question) -> Iterator[str]:
    """Say what disturbed the timing of the cases that decide the verdict."""
    deciding = {
        timing.case: timing
        for place in PLACES
        for timing in about.run.best_of_each_hardware(about.workload, about.size, place)
    }
    for timing in deciding.values():
        state = timing.conditions
        if state.throttling:
            yield f"{timing.name} was throttled by {listed(state.throttling)}."
        if "other load" in timing.flags:
            cores = f"kept {format_number(state.other_cores or 0, 2)} cores busy"
            did = "used the card" if state.other_gpu_programs else cores
            yield f"Other programs {did} while {timing.name} was timed."
        if fault := timing.measurement.clock_fault:
            yield f"The phases of {timing.name} are timed by the wall clock: {fault}."


def scaling(about: Question) -> Iterator[str]:
    for each in scalings(about.run, about.workload):
        most, size = each.timings[-1], each.case.size_bytes
        at = f" at {format_size(size)}" if size != about.size else ""
        share = each.efficiency(most)
        doubt = "; the excess is noise or added cache" if round(share, 2) > 1 else ""
        yield (
            f"On {most.device.compute_units} cores{at}, {each.device} has "
            f"{format_ratio(each.speedup(most).median)} the speed of one "
            f"({format_share(share)} efficient{doubt})."
        )


def energy(about: Question) -> Iterator[str]:
    """Give each piece of hardware's energy per byte apart, since they meter different parts."""
    for hardware in about.run.hardware(about.workload):
        timings = about.run.every(about.workload, about.size, hardware=hardware)
        metered = [timing for timing in timings if timing.joules_per_byte]
        bests = (fastest(t for t in metered if t.starts_in == place) for place in ALL_PLACES)
        if shown := list(filter(None, bests)):
            uses = listed(f"{format_energy(t.joules_per_byte or 0)} on {t.name}" for t in shown)
            yield f"For each byte, {uses}, counting only {covered_parts(shown[0])}."


def covered_parts(timing: Timing) -> str:
    return listed(f"the {each.part}" for each in timing.measurement.energy)


def describe_clocks(run: Run) -> str:
    states = [timing.conditions for timing in run.timings.values()]
    clocks = {
        "CPU": _range(state.cpu_mhz for state in states),
        "GPU": _range(state.gpu_mhz for state in states),
        "GPU memory": _range(state.gpu_memory_mhz for state in states),
    }
    return ", ".join(f"{name} {text} MHz" for name, text in clocks.items() if text)


def _range(values: Iterable[float | None]) -> str:
    known = sorted(value for value in values if value)
    return " to ".join(dict.fromkeys(f"{value:,.0f}" for value in known[:1] + known[-1:]))
