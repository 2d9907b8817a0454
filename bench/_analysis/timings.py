"""A case that passed its checks, with its times summarised."""

from dataclasses import dataclass

from bench._analysis.ceilings import Ceilings
from bench._results.model import Case, DeviceInfo, Work
from bench._statistics import Estimate

# A ceiling is itself a measurement, so a kernel has to beat it by this much to be flagged.
_CEILING_NOISE = 1.05


@dataclass(frozen=True)
class Timing:
    case: Case
    device: DeviceInfo
    starts_in: str
    work: Work
    ceilings: Ceilings
    cache_bytes: int
    launch_s: float
    setup_s: float
    total: Estimate
    kernel: Estimate | None
    upload_s: float | None
    download_s: float | None
    host_s: float | None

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
        return self.device.kind == "gpu" and self.case.mode == "zero-copy"

    @property
    def least_total_s(self) -> float | None:
        kernel_s = self.ceilings.kernel_s(self.work)
        if self.device.kind != "gpu":
            return kernel_s
        link_s = self.ceilings.link_s(self.work)
        return kernel_s and link_s and max(kernel_s, link_s)

    @property
    def kernel_efficiency(self) -> float | None:
        least_s = self.ceilings.kernel_s(self.work)
        if self.kernel_crosses_link or not (least_s and self.kernel):
            return None
        return least_s / self.kernel.median

    @property
    def total_efficiency(self) -> float | None:
        return self.least_total_s and self.least_total_s / self.total.median

    @property
    def flags(self) -> tuple[str, ...]:
        efficiencies = (self.kernel_efficiency, self.kernel), (self.total_efficiency, self.total)
        raised = {
            "noisy": self.total.is_noisy,
            "fits in cache": self.work.bytes_read + self.work.bytes_written <= self.cache_bytes,
            "above its ceiling": any(
                efficiency * time.median / (time.high or time.median) > _CEILING_NOISE
                for efficiency, time in efficiencies
                if efficiency and time
            ),
        }
        return tuple(flag for flag, is_raised in raised.items() if is_raised)
