"""A case that passed its checks, with its times summarised."""

from dataclasses import dataclass
from statistics import median
from typing import get_args

from bench._analysis.ceilings import Ceilings
from bench._results.intervals import busy_s
from bench._results.model import Case, Conditions, DeviceInfo, Lane, Measurement, Phase, Work
from bench._statistics import Estimate

YOUR_FUNCTION = "your function"
"""The contender's name for the reference of a workload without tiles."""

# A ceiling is itself a measurement, so a kernel has to beat it by this much to be flagged.
_CEILING_NOISE = 1.05
# Below this size, a probe is mostly the cost of a call.
_FAR_ABOVE, _LEAST_FOR_ONE_PASS = 2, 1 << 20
# Other programs are worth a flag from half a core, and from a tenth of all cores.
_LEAST_OTHER_CORES, _LEAST_OTHER_SHARE = 0.5, 0.1


def contender_of(measurement: Measurement, device: str = "") -> str:
    """Name who competes: a device with the workload's own code, or a peer on a device."""
    variant, device = measurement.case.variant, device or measurement.case.device
    if not measurement.peer:
        return device if measurement.work.is_tiled else YOUR_FUNCTION
    return variant if device == "python" or measurement.advice else f"{variant} on {device}"


@dataclass(frozen=True)
class Timing:
    measurement: Measurement
    device: DeviceInfo
    ceilings: Ceilings
    cache_bytes: int
    machine_cores: int
    launch_s: float
    setup_s: float
    total: Estimate
    kernel: Estimate | None
    staging_s: float | None
    upload_s: float | None
    download_s: float | None
    host_s: float | None
    members_s: float | None = None
    """The time that a set would take at the sum of its members' own best rates."""
    run_off_s: float | None = None
    """Its median over all the heats that it was in."""

    @property
    def seconds(self) -> float:
        """Give the total that verdicts and charts quote: a run-off's is the fairer."""
        return self.run_off_s or self.total.median

    @property
    def quoted_rate(self) -> float:
        """Give the bytes of input a second, by that total."""
        return self.case.size_bytes / self.seconds

    @property
    def case(self) -> Case:
        return self.measurement.case

    @property
    def work(self) -> Work:
        return self.measurement.work

    @property
    def starts_in(self) -> str:
        return self.measurement.starts_in

    @property
    def conditions(self) -> Conditions:
        return self.measurement.conditions or Conditions()

    @property
    def is_split(self) -> bool:
        return bool(self.device.members)

    @property
    def is_resident(self) -> bool:
        return self.starts_in == "device"

    @property
    def overlaps(self) -> bool:
        return bool(self.measurement.chunk_bytes) or self.is_split

    @property
    def hidden_share(self) -> float | None:
        """Give the share of all the phases' busy time that overlap took off the total."""
        timeline = self.measurement.timeline
        summed_s = sum(busy_s([lane]) for lane in timeline)
        if not (self.overlaps and summed_s):
            return None
        return round(max(0.0, 1 - busy_s(timeline) / summed_s), 6)

    @property
    def lanes(self) -> list[tuple[str, Lane]]:
        """Give the timeline's lanes with their names, by member and phase, and the host's last."""

        def place(lane: Lane) -> tuple[bool, int, int]:
            return lane.phase == "host", lane.member, get_args(Phase).index(lane.phase)

        def name(lane: Lane) -> str:
            is_members = self.is_split and lane.phase not in ("staging", "host")
            return f"{self.device.members[lane.member]} {lane.phase}" if is_members else lane.phase

        return [(name(lane), lane) for lane in sorted(self.measurement.timeline, key=place)]

    @property
    def joules_per_byte(self) -> float | None:
        return sum(each.joules for each in self.measurement.energy) / self.case.size_bytes or None

    @property
    def name(self) -> str:
        own = "" if self.is_peer or self.case.variant == "tuned" else self.case.variant
        words = [self.contender, self.case.mode, own]
        return " ".join(word for word in words if word not in ("", "host"))

    @property
    def is_peer(self) -> bool:
        return bool(self.measurement.peer)

    @property
    def is_made(self) -> bool:
        """Tell whether the suite made it from the user's function."""
        return bool(self.measurement.advice)

    @property
    def contender(self) -> str:
        return contender_of(self.measurement)

    @property
    def whole_contender(self) -> str:
        """Name the contender as if it had all of its device's cores."""
        return contender_of(self.measurement, self.device.whole)

    @property
    def is_interpreted(self) -> bool:
        """Tell whether this is a tiled reference, which was written to define, not to compete."""
        return self.contender == "python"

    @property
    def rate(self) -> float:
        """Give the bytes of input a second, end to end."""
        return self.case.size_bytes / self.total.median

    @property
    def kernel_s(self) -> float | None:
        return self.kernel.median if self.kernel else None

    @property
    def transfer_s(self) -> float:
        return (self.upload_s or 0) + (self.download_s or 0)

    @property
    def kernel_crosses_link(self) -> bool:
        return self.device.kind == "gpu" and self.case.mode in ("zero-copy", "managed")

    @property
    def least_total_s(self) -> float | None:
        kernel_s = self.ceilings.kernel_s(self.work)
        if self.is_split:  # Its ceilings are the host's, whose memory all members share.
            return self.members_s and max(self.members_s, self.ceilings.memory_s(self.work) or 0)
        if self.device.kind != "gpu" or self.is_resident:
            return kernel_s
        in_turns = self.measurement.samples.link
        link_s = median(in_turns) if in_turns else self.ceilings.link_s(self.work)
        return kernel_s and link_s and max(kernel_s, link_s)

    @property
    def kernel_efficiency(self) -> float | None:
        least_s = self.ceilings.kernel_s(self.work)
        if self.kernel_crosses_link or self.is_split or not (least_s and self.kernel):
            return None
        return least_s / self.kernel.median

    @property
    def total_efficiency(self) -> float | None:
        return self.least_total_s and self.least_total_s / self.total.median

    @property
    def beats_memory_by(self) -> float | None:
        """Give how far even its slow samples outrun one pass over its data, if that is far."""
        least_s, time = self.ceilings.one_pass_s(self.work), self.kernel or self.total
        ratio = (least_s or 0) / (time.high or time.median)
        is_telling = self.case.size_bytes >= _LEAST_FOR_ONE_PASS and not self.is_split
        return ratio if is_telling and ratio > _FAR_ABOVE else None

    @property
    def flags(self) -> tuple[str, ...]:
        efficiencies = (self.kernel_efficiency, self.kernel), (self.total_efficiency, self.total)
        busy_cores = max(_LEAST_OTHER_CORES, _LEAST_OTHER_SHARE * self.machine_cores)
        # Where the phases have a few runs of their own, they have no interval to judge by.
        kernel = self.kernel if self.kernel and self.kernel.low else None
        raised = {
            "noisy": self.total.is_noisy,
            "noisy kernel": not self.total.is_noisy and kernel and kernel.is_noisy,
            "throttled": self.conditions.throttling,
            "other load": (self.conditions.other_cores or 0) >= busy_cores
            or self.conditions.other_gpu_programs,
            "wall clock": self.measurement.clock_fault,
            "fits in cache": self.work.bytes_read + self.work.bytes_written <= self.cache_bytes,
            "above its ceiling": self.beats_memory_by
            or any(
                efficiency * time.median / (time.high or time.median) > _CEILING_NOISE
                for efficiency, time in efficiencies
                if efficiency and time
            ),
        }
        return tuple(flag for flag, is_raised in raised.items() if is_raised)
