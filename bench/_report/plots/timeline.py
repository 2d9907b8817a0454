"""When each phase was busy, on the routes where they overlap."""

from collections.abc import Iterator
from typing import get_args

from bench._analysis.timings import Timing
from bench._report.plots.charts import Plot, Timeline, Track
from bench._report.plots.colours import GREY, colour_of
from bench._report.plots.subject import Subject, case_label
from bench._results.intervals import busy_s, hidden_share
from bench._results.model import Lane, Phase
from bench._units import format_share, format_size, format_time

_ON_HOST = ("staging", "host")


def overlapped(subject: Subject, workload: str) -> Iterator[Plot]:
    found = [t for t in subject.run.every(workload) if t.overlaps and t.measurement.timeline]
    found = [timing for timing in found if timing.device.kind != "cpu"] or found
    size = max((timing.case.size_bytes for timing in found), default=0)
    bests: dict[str, Timing] = {}
    for timing in sorted(found, key=lambda timing: timing.total.median):
        if timing.case.size_bytes == size:
            bests.setdefault(timing.case.mode, timing)
    if not bests:
        return
    tracks = tuple(_track(subject, t, lane) for t in bests.values() for lane in ordered_lanes(t))
    lead = bests.get("overlap") or next(iter(bests.values()))
    title = f"{workload}: {case_label(lead)} hides {format_share(lead.hidden_share or 0)} "
    title += f"of its phases' time at {format_size(size)}"
    method = (
        "The sample with the median total, for the fastest case of each mode in which phases "
        "overlap. A phase is hidden while another is busy too."
    )
    yield subject.plot(f"{workload}-timeline", title, Timeline(tracks), method, rank=4)


def ordered_lanes(timing: Timing) -> list[Lane]:
    def place(lane: Lane) -> tuple[bool, int, int]:
        return lane.phase == "host", lane.member, get_args(Phase).index(lane.phase)

    return sorted(timing.measurement.timeline, key=place)


def lane_label(timing: Timing, lane: Lane) -> str:
    if timing.is_split and lane.phase not in _ON_HOST:
        return f"{timing.device.members[lane.member]} {lane.phase}"
    return lane.phase


def _track(subject: Subject, timing: Timing, lane: Lane) -> Track:
    device = subject.run.wholes(timing.device.id)[lane.member]
    hidden = hidden_share(lane, timing.measurement.timeline)
    return Track(
        f"{case_label(timing)}, {format_time(timing.total.median)}",
        lane_label(timing, lane),
        GREY if lane.phase in _ON_HOST else colour_of(subject.colours, device),
        lane.starts,
        lane.ends,
        f"{format_time(busy_s([lane]))}, {hidden:.0%} hidden",
    )
