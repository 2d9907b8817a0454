"""One machine's results, ready to be asked questions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial

from bench._analysis.ceilings import find_ceilings, launch_latency
from bench._analysis.timings import Timing
from bench._results.model import HOST, DeviceInfo, Measurement, Results
from bench._statistics import estimate


class Run:
    def __init__(self, results: Results, label: str | None = None) -> None:
        self.results = results
        self.label = label or results.machine.label
        self.devices = {device.id: device for device in results.devices}
        self.ceilings = cache(partial(find_ceilings, results))
        """By hardware and size."""
        self._launch_s = {device: launch_latency(results, device) for device in self.devices}
        order = list(self.devices)
        self.measurements = sorted(
            results.measurements,
            key=lambda m: (m.case.workload, m.case.size_bytes, order.index(m.case.device)),
        )
        self.workloads = list(dict.fromkeys(m.case.workload for m in self.measurements))
        self.timings = {m.case: self._summarise(m) for m in self.measurements if m.status == "ok"}
        self.faults = [m for m in self.measurements if m.is_fault]

    @property
    def shortfall(self) -> str | None:
        if self.results.is_finished:
            return None
        done, planned = len(self.measurements), self.results.planned_cases
        return f"This run stopped early: it has {done} of its {planned} cases."

    def select(
        self,
        workload: str,
        size: int | None = None,
        *,
        hardware: str | None = None,
        device: str | None = None,
        starts_in: str | None = None,
    ) -> list[Timing]:
        """A CPU reads ordinary and pinned memory alike, so it matches any starting place."""
        return [
            timing
            for case, timing in self.timings.items()
            if case.workload == workload
            and size in (None, case.size_bytes)
            and hardware in (None, timing.device.hardware)
            and device in (None, case.device)
            and (starts_in in (None, timing.starts_in) or timing.device.kind == "cpu")
        ]

    def best_cpu(self, workload: str, size: int) -> Timing | None:
        return fastest(self.select(workload, size, hardware=HOST))

    def sizes(self, workload: str, hardware: str | None = None) -> list[int]:
        return sorted({t.case.size_bytes for t in self.select(workload, hardware=hardware)})

    def hardware(self, workload: str) -> list[str]:
        return list(dict.fromkeys(timing.device.hardware for timing in self.select(workload)))

    def accelerators(self, workload: str) -> list[str]:
        """The GPUs and APUs that have times. A card counts once, whatever drives it."""
        return [hardware for hardware in self.hardware(workload) if hardware != HOST]

    def headline_size(self, workload: str) -> int | None:
        return common_size([self], workload)

    def best_of_each_hardware(self, workload: str, size: int, starts_in: str) -> list[Timing]:
        """Fastest first."""
        bests = (
            fastest(self.select(workload, size, hardware=hardware, starts_in=starts_in))
            for hardware in self.hardware(workload)
        )
        return sorted(filter(None, bests), key=lambda timing: timing.total.median)

    def describe(self, hardware: str) -> DeviceInfo:
        return next(device for device in self.devices.values() if device.hardware == hardware)

    def noun(self, hardware: str) -> str:
        """``CPU``, ``APU`` or ``GPU``, with the id where there are two of a kind."""
        kind = self.describe(hardware).kind
        of_kind = {device.hardware for device in self.devices.values() if device.kind == kind}
        return kind.upper() if len(of_kind) == 1 else f"{kind.upper()} {hardware}"

    def _summarise(self, measurement: Measurement) -> Timing:
        case, samples, setup = measurement.case, measurement.samples, measurement.setup
        device, total = self.devices[case.device], estimate(samples.total)
        assert total is not None
        same_hardware = [d for d in self.devices.values() if d.hardware == device.hardware]
        return Timing(
            case,
            device,
            measurement.starts_in,
            measurement.work,
            self.ceilings(device.hardware, case.size_bytes),
            # NVIDIA's OpenCL reports a smaller cache than the card has.
            cache_bytes=max(other.cache_bytes for other in same_hardware),
            launch_s=self._launch_s[device.id],
            setup_s=setup.open_s + setup.compile_s + setup.allocate_s if setup else 0.0,
            total=total,
            kernel=estimate(samples.kernel),
            upload_s=_phase(samples.upload),
            download_s=_phase(samples.download),
            host_s=_phase(samples.host),
        )


def common_size(runs: Sequence[Run], workload: str) -> int | None:
    """The largest of the sizes at which the most hardware has times."""
    counts = Counter(
        size
        for run in runs
        for hardware in run.hardware(workload)
        for size in run.sizes(workload, hardware)
    )
    return max(counts, key=lambda size: (counts[size], size), default=None)


def fastest(timings: Iterable[Timing]) -> Timing | None:
    return min(timings, key=lambda timing: timing.total.median, default=None)


def fastest_kernel(timings: Iterable[Timing]) -> Timing | None:
    """Among the kernels that work on their device's own memory.

    Each comes from its fastest mode, since the luckiest of several timings would flatter it.
    """
    kernels: dict[tuple[str, str], Timing] = {}
    for timing in sorted(timings, key=lambda timing: timing.total.median):
        if timing.kernel and not timing.kernel_crosses_link:
            kernels.setdefault((timing.device.id, timing.case.variant), timing)
    return min(kernels.values(), key=lambda timing: timing.kernel_s or 0, default=None)


def _phase(samples: tuple[float, ...]) -> float | None:
    found = estimate(samples)
    return found.median if found else None
