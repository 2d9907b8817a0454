"""``trace.json``: each case's timeline, in the Trace Event format that Perfetto opens."""

from collections.abc import Iterator, Sequence

import msgspec

from bench._analysis.run import Run
from bench._analysis.timings import Timing
from bench._report.text import plain
from bench._units import format_size

Event = dict[str, object]


def trace_json(runs: Sequence[Run]) -> bytes:
    """Encode the timelines, each case as a process from time 0 and each phase as a thread."""
    cases = [(run, t) for run in runs for t in run.timings.values() if t.measurement.timeline]
    events = [
        event
        for number, (run, timing) in enumerate(cases, 1)
        for event in _events(number, f"{run.label}: " if runs[1:] else "", timing)
    ]
    return msgspec.json.encode({"traceEvents": events}) + b"\n"


def _events(process: int, prefix: str, timing: Timing) -> Iterator[Event]:
    case = timing.case
    name = plain(f"{prefix}{case.task} {format_size(case.size_bytes)} {timing.name}")
    yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}
    for number, (label, lane) in enumerate(timing.lanes, 1):
        place = {"pid": process, "tid": 1000 * process + number}
        yield {"ph": "M", "name": "thread_name", **place, "args": {"name": label}}
        reached = 0
        for start, end in zip(lane.starts, lane.ends, strict=True):
            # Perfetto drops a slice that starts before the last one ends, even by rounding.
            start_ns = max(reached, round(1e9 * start))
            reached = max(start_ns, round(1e9 * end))
            times = {"ts": start_ns / 1e3, "dur": (reached - start_ns) / 1e3}
            yield {"ph": "X", "name": lane.phase, **place, **times}
