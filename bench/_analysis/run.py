"""One machine's results, ready to be asked questions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

from bench._analysis.ceilings import find_ceilings, launch_latency
from bench._analysis.timings import YOUR_FUNCTION, Timing
from bench._results.model import HOST, Case, DeviceInfo, InputFile, Measurement, Results, settings
from bench._statistics import estimate
from bench._workloads.registry import WORKLOADS

_FAR_BELOW = 12


class Run:
    def __init__(
        self, results: Results, label: str | None = None, only: Collection[str] = ()
    ) -> None:
        """`only` names the workloads or the tasks to keep, if not all."""
        self.results = results
        self.label = label or results.machine.label
        self.devices = {device.id: device for device in results.devices}
        """The devices that were found, by id. `device` also knows narrowed ones and sets."""
        self._listed = {device.id: device for device in results.derived_devices} | self.devices
        self.ceilings = cache(partial(find_ceilings, results))
        """A cached lookup of the ceilings by hardware, size and, optionally, cache state."""
        self._launch_s = {d.id: launch_latency(results, d.id) for d in results.devices}
        kept = (m for c, m in results.by_case.items() if not only or {c.workload, c.task} & {*only})
        self.measurements = sorted(kept, key=self._reading_order)
        self._turns: dict[Case, list[float]] = defaultdict(list)
        for heat in results.heats:
            for case, totals in zip(heat.cases, heat.totals, strict=False):
                self._turns[case] += totals
        self.tasks = {measurement.case.task: measurement.case for measurement in self.measurements}
        """One case of each task, which tells the task's workload and parameters."""
        self.workloads = list(self.tasks)
        """The names of the workloads with their parameters, as `Case.task` has them."""
        self.timings = {m.case: self._summarise(m) for m in self.measurements if m.status == "ok"}
        self._cases: dict[tuple[str, int | None], list[Case]] = defaultdict(list)
        """The timed cases of each task, at each size and at all of them."""
        for case in self.timings:
            for size in (case.size_bytes, None):
                self._cases[case.task, size].append(case)
        for timing in [timing for timing in self.timings.values() if timing.is_split]:
            self.timings[timing.case] = replace(timing, members_s=self._members_s(timing))
        whole = (t for t in self.timings.values() if t.case.device in self.devices)
        by_device = sorted(whole, key=lambda timing: list(self.devices).index(timing.case.device))
        self.contenders = {timing.contender: timing.device for timing in by_device}
        """The device of each contender that has a time on a whole device."""
        self.faults = [m for m in self.measurements if m.is_fault]

    @property
    def shortfall(self) -> str | None:
        if self.results.is_finished:
            return None
        done, planned = self.results.cases_done, self.results.planned_cases
        return f"This run stopped early: it has {done} of its {planned} cases."

    def device(self, device_id: str) -> DeviceInfo:
        return self._listed[device_id]

    def wholes(self, device_id: str) -> list[str]:
        """Give the ids of the found devices that a device or a set is made of."""
        return [self.device(each).whole for each in self.device(device_id).members or [device_id]]

    def input_of(self, workload: str) -> InputFile | None:
        """Give the input file, if the workload read it, at the size that takes it whole."""
        file = self.results.input
        size = file.sizes_by_task.get(workload) if file else None
        return replace(file, size_bytes=size) if file and size else None

    def every(
        self,
        workload: str,
        size: int | None = None,
        *,
        hardware: str | None = None,
        contender: str | None = None,
    ) -> list[Timing]:
        return [
            timing
            for timing in map(self.timings.__getitem__, self._cases.get((workload, size), ()))
            if hardware in (None, timing.device.hardware) and contender in (None, timing.contender)
        ]

    def select(
        self,
        workload: str,
        size: int | None = None,
        *,
        hardware: str | None = None,
        contender: str | None = None,
        starts_in: str | None = None,
    ) -> list[Timing]:
        """List the cases in which one device does the whole job: neither resident nor split.

        A CPU reads ordinary and pinned memory alike, so it matches either starting place.
        """
        return [
            timing
            for timing in self.every(workload, size, hardware=hardware, contender=contender)
            if not (timing.is_resident or timing.is_split)
            and (starts_in in (None, timing.starts_in) or _alike(timing, starts_in))
        ]

    def baseline(self, workload: str) -> str:
        """Name the contender that the others are set against, where there is no GPU."""
        return "serial" if all(t.work.is_tiled for t in self.every(workload)) else YOUR_FUNCTION

    def best_cpu(self, workload: str, size: int) -> Timing | None:
        return fastest(self.select(workload, size, hardware=HOST))

    def sizes(self, workload: str, hardware: str | None = None) -> list[int]:
        return sorted({t.case.size_bytes for t in self.every(workload, hardware=hardware)})

    def hardware(self, workload: str) -> list[str]:
        singles = (timing for timing in self.every(workload) if not timing.is_split)
        return list(dict.fromkeys(timing.device.hardware for timing in singles))

    def accelerators(self, workload: str) -> list[str]:
        """List the GPUs and APUs that have times. A card counts once, whatever drives it."""
        return [hardware for hardware in self.hardware(workload) if hardware != HOST]

    def headline_size(self, workload: str) -> int | None:
        return common_size([self], workload) or max(self.sizes(workload), default=None)

    def best_of_each_hardware(self, workload: str, size: int, starts_in: str) -> list[Timing]:
        """List the best case of each piece of hardware, fastest first."""
        bests: dict[str, Timing] = {}
        for timing in sorted(
            self.select(workload, size, starts_in=starts_in), key=lambda t: t.seconds
        ):
            bests.setdefault(timing.device.hardware, timing)
        return list(bests.values())

    def describe(self, hardware: str) -> DeviceInfo:
        return next(device for device in self.devices.values() if device.hardware == hardware)

    def noun(self, hardware: str) -> str:
        """Name the hardware ``CPU``, ``APU`` or ``GPU``, with its id if there are two of a kind."""
        kind = self.describe(hardware).kind
        of_kind = {device.hardware for device in self.devices.values() if device.kind == kind}
        return kind.upper() if len(of_kind) == 1 else f"{kind.upper()} {hardware}"

    def _reading_order(self, measurement: Measurement) -> tuple[object, ...]:
        case, order = measurement.case, list(self.devices)
        places = [order.index(whole) for whole in self.wholes(case.device)]
        cores = self.device(case.device).compute_units
        values = [(len(word), word) for word in settings(case.parameters)]  # So 9 is before 10.
        shipped = [*WORKLOADS, case.workload].index(case.workload)
        return shipped, case.workload, values, case.size_bytes, len(places), places, -cores

    def _summarise(self, measurement: Measurement) -> Timing:
        case, samples, setup = measurement.case, measurement.samples, measurement.setup
        device, total = self.device(case.device), estimate(samples.total)
        assert total is not None
        hardware = HOST if device.members else device.hardware
        same_hardware = [d for d in self.devices.values() if d.hardware == hardware]
        probed = measurement.ceiling_bytes
        ceilings = self.ceilings(hardware, probed, measurement.cache)
        if (samples.upload or measurement.work.rounds > 1) and not device.members:
            # The kernel may find in the cache what an upload or the last round has left there.
            in_chunk = round(probed / case.size_bytes) * measurement.chunk_bytes
            warm = self.ceilings(hardware, min(in_chunk or probed, probed), "warm")
            ceilings = ceilings.or_higher(warm)
        return Timing(
            measurement,
            device,
            ceilings,
            # NVIDIA's OpenCL reports a smaller cache than the card has.
            cache_bytes=max(other.cache_bytes for other in (device, *same_hardware)),
            machine_cores=self.results.machine.cores,
            launch_s=max(self._launch_s[whole] for whole in self.wholes(case.device)),
            setup_s=setup.open_s + setup.compile_s + setup.allocate_s + setup.resident_s
            if setup
            else 0.0,
            total=total,
            kernel=estimate(samples.kernel),
            staging_s=_phase(samples.staging),
            upload_s=_phase(samples.upload),
            download_s=_phase(samples.download),
            host_s=_phase(samples.host),
            run_off_s=_phase(self._turns[case]),
        )

    def _members_s(self, timing: Timing) -> float | None:
        case = timing.case
        alone = [
            self.select(case.task, case.size_bytes, contender=m) for m in timing.device.members
        ]
        rates = [1 / best.total.median for best in map(fastest, alone) if best]
        return 1 / sum(rates) if len(rates) == len(alone) else None


def common_size(runs: Sequence[Run], workload: str) -> int | None:
    """Give the largest of the sizes at which the most hardware has times.

    A run that stops far below the others has no say, or it would drag all down to its size.
    """
    reach = {run: max(run.sizes(workload), default=0) for run in runs}
    counts = Counter(
        size
        for run in runs
        if _FAR_BELOW * reach[run] > max(reach.values())
        for hardware in run.hardware(workload)
        for size in run.sizes(workload, hardware)
    )
    return max(counts, key=lambda size: (counts[size], size), default=None)


def fastest(timings: Iterable[Timing]) -> Timing | None:
    return min(timings, key=lambda timing: timing.total.median, default=None)


def fastest_kernel(timings: Iterable[Timing]) -> Timing | None:
    """Give the fastest of the kernels that work in one launch on their device's own memory.

    Each comes from its fastest mode, since the luckiest of several timings would flatter it.
    """
    kernels: dict[tuple[str, str], Timing] = {}
    for timing in sorted(timings, key=lambda timing: timing.total.median):
        if timing.kernel and not (timing.kernel_crosses_link or timing.overlaps):
            kernels.setdefault((timing.device.id, timing.case.variant), timing)
    return min(kernels.values(), key=lambda timing: timing.kernel_s or 0, default=None)


def _alike(timing: Timing, place: str | None) -> bool:
    return timing.device.kind == "cpu" and {timing.starts_in, place} == {"ordinary", "pinned"}


def _phase(samples: Sequence[float]) -> float | None:
    found = estimate(samples)
    return found.median if found else None
