"""Plots of how good one machine's kernels are, over all workloads."""

from collections.abc import Iterator, Sequence
from itertools import product

from bench._analysis.run import Run, fastest_kernel
from bench._analysis.timings import Timing
from bench._report.plots.charts import Bar, Bars, Lines, Plot, Series
from bench._report.plots.overview import short_name
from bench._report.plots.subject import Subject, device_label
from bench._units import format_number, format_ratio, format_share, format_size

_MOST_LONG_LABELS = 4
_INTENSITIES = (1 / 8, 256.0)


def efficiency(subject: Subject) -> Iterator[Plot]:
    run = subject.run
    shown = [
        (timing, share)
        for workload, device in product(run.workloads, run.contenders)
        if (timing := fastest_kernel(_at_headline(run, workload, device)))
        and (share := timing.kernel_efficiency)
    ]
    if not shown:
        return
    bars = tuple(
        Bar(device_label(t), 100 * share, _flagged(t, share), subject.colour(t), _group(t))
        for t, share in shown
    )
    bests: dict[tuple[str, str], float] = {}
    for timing, share in shown:
        key = timing.case.task, timing.device.hardware
        bests[key] = max(share, bests.get(key, 0))
    reach = _range([format_share(share) for share in sorted(bests.values())])
    title = f"The best kernel on each processor reaches {reach} of what its hardware allows"
    chart = Bars(bars, "kernel efficiency, % of the hardware's ceiling", (100, "ceiling"))
    method = (
        "The least time that the measured ceilings allow, over the kernel's median time. A ceiling "
        "is the best that any backend reached on that hardware at that size, with all of its cores."
    )
    yield subject.plot("efficiency", title, chart, method, rank=4)


def roofline(subject: Subject) -> Iterator[Plot]:
    run = subject.run
    points, roofs, under_slope = [], {}, []
    least, most = _INTENSITIES
    for workload in run.workloads:
        for hardware in run.hardware(workload):
            timings = run.every(workload, run.headline_size(workload), hardware=hardware)
            best = fastest_kernel(timings)
            if not (best and best.kernel_s and best.ceilings.memory_s(best.work)):
                continue
            rates, work, noun = best.ceilings.rates, best.work, run.noun(hardware)
            bandwidth = max(rates["read"], rates["write"], 2 * rates["copy"])
            intensity = work.operations / sum(work.in_memory)
            reached = work.operations / best.kernel_s / 1e9
            colour = subject.colour(best)
            label = short_name(best.case)
            if len(run.workloads) <= _MOST_LONG_LABELS:
                label += f", {noun}"
            points.append(Series(label, colour, (intensity,), (reached,)))
            most = max(most, 2 * intensity)
            if peak := rates.get("fp32"):
                xs = sorted({least, most, min(max(peak / bandwidth, least), most)})
                ys = tuple(min(peak, x * bandwidth) / 1e9 for x in xs)
                roofs[hardware] = Series(f"{noun} roof", colour, tuple(xs), ys, style="limit")
                under_slope.append(intensity < peak / bandwidth)
    if not roofs:
        return
    title = (
        "There is too little work per byte here for arithmetic to be the limit"
        if all(under_slope)
        else "Some kernels do enough work per byte for arithmetic to be their limit"
    )
    chart = Lines(
        (*roofs.values(), *points),
        "operations per byte of memory traffic (log scale)",
        "billion operations a second",
        x_holds="numbers",
    )
    method = (
        "Each processor's best kernel under its roof: the measured memory rate, then the measured "
        "fp32 rate. A sequence workload counts one operation for each byte of input."
    )
    yield subject.plot("roofline", title, chart, method, rank=8)


def cuda_and_opencl(subject: Subject) -> Iterator[Plot]:
    run = subject.run
    pairs = [
        (cuda, opencl)
        for workload, first, second in product(run.workloads, run.contenders, run.contenders)
        if (cuda := fastest_kernel(_at_headline(run, workload, first)))
        and (opencl := fastest_kernel(_at_headline(run, workload, second)))
        and (cuda.device.backend, opencl.device.backend) == ("cuda", "opencl")
        and cuda.device.hardware == opencl.device.hardware
        and first.removesuffix(cuda.device.id) == second.removesuffix(opencl.device.id)
    ]
    if not pairs:
        return
    bars = tuple(
        Bar(device_label(t), _rate(t), _rate_text(t), subject.colour(t), _group(t))
        for pair in pairs
        for t in pair
    )
    shares = sorted(_rate(opencl) / _rate(cuda) for cuda, opencl in pairs)
    reach = _range([format_share(share) for share in shares])
    title = f"On the same card, OpenCL's kernels run at {reach} of CUDA's rate"
    method = (
        "The kernel alone, by device events. Both backends run the same algorithm and shape. "
        "CUDA's events stand around a kernel, so they count a few microseconds more."
    )
    yield subject.plot("cuda-and-opencl", title, Bars(bars, "GB/s of input"), method, rank=6)


def naive_and_tuned(subject: Subject) -> Iterator[Plot]:
    run, bars = subject.run, []
    for workload, device in product(run.workloads, run.contenders):
        timings = _at_headline(run, workload, device)
        naive = fastest_kernel(timing for timing in timings if timing.case.variant == "naive")
        tuned = fastest_kernel(timing for timing in timings if timing.case.variant == "tuned")
        if naive and tuned:
            ratio = _rate(tuned) / _rate(naive)
            text = f"{format_ratio(ratio)} ({format_number(_rate(naive))} → {_rate_text(tuned)})"
            bars.append(Bar(device_label(tuned), ratio, text, subject.colour(tuned), _group(tuned)))
    if not bars:
        return
    reach = _range([format_ratio(ratio) for ratio in sorted(bar.value for bar in bars)])
    title = f"Tuned kernels run at {reach} the speed of naive ones"
    chart = Bars(tuple(bars), "speedup of tuned over naive, kernel alone", (1, "naive"))
    method = (
        "The naive kernel is the first that one would write. The tuned one gives the same output "
        "with wide, ordered memory accesses and less arithmetic. In brackets are the two rates."
    )
    yield subject.plot("naive-and-tuned", title, chart, method, rank=6)


def _at_headline(run: Run, workload: str, device: str) -> list[Timing]:
    size = run.headline_size(workload)
    return run.every(workload, size, contender=device) if size else []


def _group(timing: Timing) -> str:
    return f"{timing.case.task}, {format_size(timing.case.size_bytes)}"


def _rate(timing: Timing) -> float:
    assert timing.kernel_s
    return timing.case.size_bytes / timing.kernel_s / 1e9


def _rate_text(timing: Timing) -> str:
    return f"{format_number(_rate(timing))} GB/s"


def _flagged(timing: Timing, share: float) -> str:
    flag = " (above its ceiling)" if "above its ceiling" in timing.flags else ""
    return format_share(share) + flag


def _range(ordered: Sequence[str]) -> str:
    return ordered[0] if ordered[0] == ordered[-1] else f"{ordered[0]} to {ordered[-1]}"
