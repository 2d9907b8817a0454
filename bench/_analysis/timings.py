"""A case that passed its checks, with its times summarised."""

from dataclasses import dataclass

from bench._analysis.ceilings import Ceilings
from bench._results.device_ids import is_set
from bench._results.intervals import busy_s
from bench._results.model import Case, Conditions, DeviceInfo, Measurement, Work
from bench._statistics import Estimate

# A ceiling is itself a measurement, so a kernel has to beat it by this much to be flagged.
_CEILING_NOISE = 1.05
# Other programs are worth a flag from half a core, and from a tenth of all cores.
_LEAST_OTHER_CORES, _LEAST_OTHER_SHARE = 0.5, 0.1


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
    """Of a set: the time at its members' own best rates, summed."""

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
        return is_set(self.case.device)

    @property
    def is_resident(self) -> bool:
        return self.starts_in == "device"

    @property
    def overlaps(self) -> bool:
        return bool(self.measurement.chunk_bytes) or self.is_split

    @property
    def hidden_share(self) -> float | None:
        """Of all the phases' busy time, the share that overlap took off the total."""
        timeline = self.measurement.timeline
        summed_s = sum(busy_s([lane]) for lane in timeline)
        if not (self.overlaps and summed_s):
            return None
        return round(max(0.0, 1 - busy_s(timeline) / summed_s), 6)

    @property
    def joules_per_byte(self) -> float | None:
        return sum(each.joules for each in self.measurement.energy) / self.case.size_bytes or None

    @property
    def name(self) -> str:
        """The device, with the mode and the variant where they say something."""
        words = [self.device.id, self.case.mode, self.case.variant]
        return " ".join(word for word in words if word not in ("", "host", "tuned"))

    @property
    def rate(self) -> float:
        """Bytes of input a second, end to end."""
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
        link_s = self.ceilings.link_s(self.work)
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
    def flags(self) -> tuple[str, ...]:
        efficiencies = (self.kernel_efficiency, self.kernel), (self.total_efficiency, self.total)
        busy_cores = max(_LEAST_OTHER_CORES, _LEAST_OTHER_SHARE * self.machine_cores)
        raised = {
            "noisy": self.total.is_noisy,
            "noisy kernel": not self.total.is_noisy and self.kernel and self.kernel.is_noisy,
            "throttled": self.conditions.throttling,
            "other load": (self.conditions.other_cores or 0) >= busy_cores
            or self.conditions.other_gpu_programs,
            "wall clock": self.measurement.clock_fault,
            "fits in cache": self.work.bytes_read + self.work.bytes_written <= self.cache_bytes,
            "above its ceiling": any(
                efficiency * time.median / (time.high or time.median) > _CEILING_NOISE
                for efficiency, time in efficiencies
                if efficiency and time
            ),
        }
        return tuple(flag for flag, is_raised in raised.items() if is_raised)
