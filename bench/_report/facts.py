"""What a reader needs in order to repeat a run."""

from collections.abc import Iterable, Iterator

from bench._analysis.run import Run
from bench._units import format_size, listed, plural

_CACHES = {
    "cold": "cold: the data is taken out of them before each sample",
    "warm": "warm: each sample finds what the last one left",
}


def facts_of(run: Run) -> Iterator[tuple[str, str]]:
    results, machine = run.results, run.results.machine
    yield "CPU", f"{machine.cpu}, {plural(machine.cores, 'core')}"
    yield "Memory", format_size(machine.memory_bytes)
    yield "System", machine.system
    yield "Started", results.started
    command = ["python -m bench", *results.command] if results.command else ["bench.run"]
    yield "Command", " ".join(command)
    if file := results.input:
        size = f"{plural(file.records, 'record')}, {format_size(file.size_bytes)} of data"
        others = {case.workload: None for task, case in run.tasks.items() if not run.input_of(task)}
        rest = f"; generated data for {listed(others)}" if others else ""
        yield "Input", f"{file.name} ({size}), joined, then repeated or cut to each size{rest}"
    else:
        yield "Input", f"generated data with realistic content (seed {results.seed})"
    yield "Caches", _CACHES[results.selection.cache]
    if clocks := _clocks(run):
        yield "Clocks", clocks
    if tuned := _tuned(run):
        yield "Tuned", f"the settings that `tune` stored were used for {listed(tuned)}"
    yield "Versions", listed(f"{name} {version}" for name, version in results.versions.items())
    for note in results.notes:
        yield "Note", note


def _tuned(run: Run) -> list[str]:
    sizes = {
        f"{case.task} on {case.device}": tuning.size_bytes
        for case, timing in run.timings.items()
        if case.device in run.devices
        for tuning in filter(None, timing.measurement.tunings)
    }
    return [f"{use} (found at {format_size(size)})" if size else use for use, size in sizes.items()]


def _clocks(run: Run) -> str:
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
