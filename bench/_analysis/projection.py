"""Totals on hardware that is not here, from the phases and ceilings of hardware that was."""

from dataclasses import dataclass

from bench._analysis.bounds import break_down, kernel_bound
from bench._analysis.run import Run, fastest, fastest_kernel
from bench._analysis.timings import Timing
from bench._results.model import HOST
from bench._units import MIB, format_rate

# Below this, latency hides the rates.
_LEAST_SIZE = 16 * MIB


@dataclass(frozen=True)
class WhatIf:
    """Imagined hardware. Its rates are bytes a second, and one left out stays as measured."""

    link: float | None = None
    memory: float | None = None
    shared: bool = False

    def __str__(self) -> str:
        parts = ["shared memory"] if self.shared else []
        parts += [f"link {format_rate(self.link)}"] if self.link else []
        parts += [f"memory {format_rate(self.memory)}"] if self.memory else []
        return ", ".join(parts)


@dataclass(frozen=True)
class GpuModel:
    """One workload on one measured card: a fixed cost, and seconds for each byte of input."""

    name: str
    link: float
    memory: float
    launch_s: float
    round_trip_s: float
    kernel_s: float
    operations: int
    """The number of operations that the kernel did in `kernel_s`."""
    pinned: float
    pageable: float
    hidden: float | None
    """The seconds per byte of zero-copy or overlap, whichever hides the kernel better."""
    staged: float | None
    host_copy: float | None
    """The memory rate of the host that did the staging."""
    kernel_follows_memory: bool
    """Whether memory bounds the kernel. If arithmetic does, other memory changes nothing."""

    def describe(self, what_if: WhatIf) -> str:
        return f"a GPU with {what_if}" if str(what_if) else f"the {self.name}"

    def total_s(self, what_if: WhatIf, cpu: Timing, starts_in: str) -> float:
        """Project the total time at a CPU case's size, with the finishing step on that CPU."""
        size, host_s = cpu.case.size_bytes, cpu.host_s or 0
        # An APU reads the memory that the CPU reads.
        usual = cpu.ceilings.rates.get("read", self.memory) if what_if.shared else self.memory
        kernel_s = self._kernel_s(cpu)
        if self.kernel_follows_memory:
            kernel_s *= self.memory / (what_if.memory or usual)
        if what_if.shared:
            return self.launch_s + kernel_s + host_s
        slower = self.link / (what_if.link or self.link)
        copied_s = size * self.pinned * slower
        hidden_s = max(size * self.hidden * slower, kernel_s) if self.hidden else None
        if starts_in == "ordinary":  # Staging, ours or the driver's, gains nothing from a link.
            routes = [max(copied_s, size * self.pageable) + kernel_s]
            if self.staged and self.host_copy and (copy := cpu.ceilings.rates.get("copy")):
                routes.append(max(size * self.staged * self.host_copy / copy, hidden_s or copied_s))
        else:
            routes = [copied_s + kernel_s, *filter(None, [hidden_s])]
        return self.round_trip_s + min(routes) + host_s

    def link_to_win(self, cpu: Timing) -> float | None:
        """Give the link rate needed to beat the CPU from pinned memory, or None if none will."""
        size = cpu.case.size_bytes
        spare_s = cpu.total.median - (cpu.host_s or 0) - self.round_trip_s
        routes = (self.pinned, spare_s - self._kernel_s(cpu)), (self.hidden, spare_s)
        needs = (self.link * size * cost / left_s for cost, left_s in routes if cost and left_s > 0)
        return min(needs, default=None)

    def shared_memory_to_win(self, cpu: Timing) -> float | None:
        left_s = cpu.total.median - (cpu.host_s or 0) - self.launch_s
        is_possible = left_s > 0 and self.kernel_follows_memory
        return self.memory * self._kernel_s(cpu) / left_s if is_possible else None

    def _kernel_s(self, cpu: Timing) -> float:
        return self.kernel_s * cpu.work.operations / self.operations


def fit_model(run: Run, workload: str) -> GpuModel | None:
    """Fit a model to the first discrete card that has both copying modes at a large size."""
    for hardware in run.accelerators(workload):
        sizes = run.sizes(workload, hardware)
        timings = run.select(workload, sizes[-1], hardware=hardware)
        pinned = fastest(t for t in timings if t.case.mode == "pinned")
        pageable = fastest(t for t in timings if t.case.mode == "pageable")
        kernel = fastest_kernel(timings)
        if not (pinned and pageable and kernel) or sizes[-1] < _LEAST_SIZE:
            continue
        probed = pinned.measurement.ceiling_bytes
        rates = run.ceilings(hardware, probed).rates
        if not {"link_up", "read"} <= rates.keys():
            continue
        trips = [t for t in run.select(workload, hardware=hardware) if t.case.mode == "pinned"]
        smallest = min(trips, key=lambda t: (t.case.size_bytes, t.total.median))
        hidden = fastest(t for t in timings if t.case.mode in ("zero-copy", "overlap"))
        staged = fastest(t for t in timings if t.case.mode == "staged")
        return GpuModel(
            name=pinned.device.name,
            link=rates["link_up"],
            memory=rates["read"],
            launch_s=pinned.launch_s,
            round_trip_s=max(smallest.launch_s, break_down(smallest).latency),
            kernel_s=kernel.kernel_s or 0,
            operations=kernel.work.operations,
            pinned=break_down(pinned).transfer / sizes[-1],
            pageable=break_down(pageable).transfer / sizes[-1],
            hidden=_on_the_way_s(hidden) / sizes[-1] if hidden else None,
            staged=_on_the_way_s(staged) / sizes[-1] if staged else None,
            host_copy=run.ceilings(HOST, probed).rates.get("copy"),
            kernel_follows_memory=not kernel.work.precision or kernel_bound(kernel) == "memory",
        )
    return None


def _on_the_way_s(timing: Timing) -> float:
    if timing.overlaps:
        return timing.total.median - (timing.host_s or 0)
    return break_down(timing).transfer
