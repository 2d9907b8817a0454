"""Plots of one workload on one machine at one size. One with nothing to show is None."""

from collections.abc import Mapping

from bench._analysis.run import fastest
from bench._analysis.standing import Entry, Standing
from bench._analysis.timings import Timing
from bench._analysis.words import code_name, faster_words, ratio_words, size_words, time_words
from bench._report.plots.charts import Bar, Bars, Chart, Plot, are_far_apart, label, ratio_bars
from bench._report.plots.colours import BASELINE, KINDS, PHASES, lighter
from bench._results.model import HOST
from bench._units import format_share, listed

_MOST_ROWS, _LEAST_GAP = 6, 1.1
_ROUTES = {
    "pageable": "plain copies",
    "staged": "copies staged on all cores",
    "pinned": "copies from pinned memory",
    "overlap": "pinned, in overlapping chunks",
    "zero-copy": "read in place (zero-copy)",
    "managed": "managed memory",
    "resident": "data already there",
}


def plot_of(standing: Standing, kind: str, finding: str, chart: Chart, caption: str) -> Plot:
    title = f"{standing.task}{standing.condition}: {finding}"
    return Plot(
        f"{standing.workload}-{kind}", title, chart, caption, standing.run.label, standing.workload
    )


def times(rows: Mapping[str, Bar], standing: Standing) -> Bars:
    axis = f"total time in ms at {size_words(standing.size)}; shorter is better"
    return Bars(tuple(rows), {"total": tuple(rows.values())}, axis)


def time_bar(seconds: float, kind: str) -> Bar:
    return Bar(1e3 * seconds, time_words(seconds), KINDS[kind])


def each_code(standing: Standing) -> dict[str, Entry]:
    """Give each kind of code on each piece of hardware. Those of the verdict are never left out."""
    run, found = standing.run, dict[str, Entry]()
    chosen = [each.timing for each in (standing.on_cpu, *standing.challengers) if each]
    every = run.every(standing.workload, standing.size)
    others = (
        timing
        for timing in run.select(standing.workload, standing.size, starts_in=standing.place)
        if not (timing.is_interpreted or timing.device.part_of)
        and timing.contender != run.baseline(standing.workload)
    )
    for timing in (*chosen, *sorted(others, key=lambda each: each.seconds)):
        entry = standing.entry(
            timing, [each for each in every if each.contender == timing.contender]
        )
        found.setdefault(f"{label(entry.name, 20)}, {code_name(timing)}", entry)
    kept = list(found.items())[:_MOST_ROWS]
    return dict(sorted(kept, key=lambda x: (x[1].kind != "cpu", x[1].name, -x[1].seconds)))


def speedup(standing: Standing) -> Plot | None:
    base, entries, cpu = standing.baseline, each_code(standing), standing.on_cpu
    if not (base and cpu) or all(each.seconds == base.seconds for each in entries.values()):
        return None
    part = "kernel" if standing.is_tiled else "work"

    def alone(entry: Entry) -> Bar | None:
        if not entry.kernel_s or not (standing.is_tiled or entry.kind != "cpu"):
            return None
        ratio = base.kernel_s / entry.kernel_s
        return Bar(ratio, f"{part} alone {ratio_words(ratio)}", lighter(KINDS[entry.kind]))

    def total(entry: Entry) -> Bar:
        ratio = base.seconds / entry.seconds
        return Bar(ratio, f"total {ratio_words(ratio)}", KINDS[entry.kind])

    rows: dict[str, dict[str, Bar | None]] = {}
    for name, entry in entries.items():
        if standing.is_tiled:
            rows[name] = {"kernel alone": alone(entry), "total": total(entry)}
        else:  # Only a card's work differs from its total, so that gets a row of its own.
            rows[name] = {"speedup": total(entry)}
            rows |= {f"{name}, no copies": {"speedup": bar} for bar in [alone(entry)] if bar}
    values, kinds = (
        [b.value for row in rows.values() for b in row.values() if b],
        [*next(iter(rows.values()))],
    )
    if min(values) <= 1 or not are_far_apart(values):
        rows = {base.name: dict.fromkeys(kinds, Bar(1, "1×", BASELINE)), **rows}
    series = {kind: tuple(row[kind] for row in rows.values()) for kind in kinds}
    axis = f"speedup over {base.name} at {size_words(standing.size)}"
    axis += ", scaled from a smaller size" if base.scaled_from else ""
    chart = ratio_bars(
        tuple(rows), {kind: bars for kind, bars in series.items() if any(bars)}, axis
    )

    first = (*standing.challengers, cpu)[0]
    whole = base.seconds / first.seconds
    if first is not cpu:
        best, other = sorted((first, cpu), key=lambda each: each.seconds)
        about = "about " if base.scaled_from else ""
        gains = [about + ratio_words(base.seconds / each.seconds) for each in (best, other)]
        finding = (
            f"over {base.name}, the {best.name} reaches {gains[0]} and the {other.name} {gains[1]}"
        )
        if best is cpu and (bar := alone(first)) and bar.value > base.seconds / cpu.seconds:
            finding += f", though its {part} alone reaches {ratio_words(bar.value)}"
    elif whole == 1 or (standing.is_tiled and not standing.beats_serial):
        finding = f"nothing clearly beats {base.name}, at {time_words(base.seconds)}"
    else:
        finding = f"{code_name(first.timing)} on the {first.name} is {faster_words(whole)} "
        finding += f"than {base.name}"
    caption = f"The baseline is {base.name}, which takes {time_words(base.seconds)}"
    caption += " on one core, compiled." if standing.is_tiled else "."
    if base.scaled_from:
        caption += f" That time is scaled from {size_words(base.scaled_from)}."
    caption += " The total is what a user waits for, with any copying."
    return plot_of(standing, "speedup", finding, chart, caption)


def phases(standing: Standing) -> Plot | None:
    entries = _with_phases(standing)
    parts = {f"{name}: {time_words(each.seconds)}": _parts(each) for name, each in entries.items()}
    if not any(len(own) > 1 for own in parts.values()):
        return None
    series = {
        phase: tuple(
            Bar(1e3 * own[phase], f"{phase} {time_words(own[phase])}", colour)
            if phase in own
            else None
            for own in parts.values()
        )
        for phase, colour in PHASES.items()
        if any(phase in own for own in parts.values())
    }
    chart = Bars(tuple(parts), series, f"time in ms at {size_words(standing.size)}", "stacked")

    copying = (each for each in entries.values() if "upload" in _parts(each))
    first = (*standing.challengers, *copying, *entries.values())[0]
    own, whose = _parts(first), f"the {first.name} spends"
    copying_s = own.get("upload", 0) + own.get("download", 0)
    if first.kind == "cpu" and copying_s:
        whose = "with copies, the CPU spends"
    share, cause = max((copying_s, "on copying"), (own.get("kernel", 0), "in the kernel"))
    finding = (
        f"{whose} {format_share(share / first.seconds)} of its {time_words(first.seconds)} {cause}"
    )
    caption = (
        "Each bar is one whole call. On a card, upload and download are all the time that the "
        "kernel does not hide. Pinned memory is memory that a card can fetch by itself."
        if any(each.kind == "gpu" for each in entries.values())
        else "Each bar is one whole call. These devices can work on the data where it lies."
    )
    return plot_of(standing, "phases", finding, chart, caption)


def efficiency(standing: Standing) -> Plot | None:
    rows, bests = {"the hardware's limit": Bar(100, "100%", BASELINE)}, dict[str, float]()
    for name, entry in each_code(standing).items():
        if share := entry.efficiency:
            rows[name] = Bar(100 * share, format_share(share), KINDS[entry.kind])
            bests[entry.name] = max(share, bests.get(entry.name, 0))
    if not bests:
        return None
    (first, share), *others = bests.items()
    reach = [f"{_of_limit(share)} the {first}'s limit"]
    reach += (f"{_of_limit(share)} the {name}'s" for name, share in others[:2])
    axis = f"kernel's speed at {size_words(standing.size)}, in % of the limit"
    caption = (
        "The limit is the rate of each device's own memory, or of its arithmetic where that takes "
        "longer, measured in the same run. Near it, no better kernel could gain much."
    )
    if any(each.alone and each.alone.run_off_s for each in each_code(standing).values()):
        caption += " A kernel that was in a run-off is scaled to its total there."
    if max(bests.values()) > 1:
        caption += " The limit is itself a measurement, so a kernel can pass it."
    chart = Bars(tuple(rows), {"efficiency": tuple(rows.values())}, axis)
    return plot_of(
        standing, "efficiency", f"the best kernels reach {listed(reach)}", chart, caption
    )


def _of_limit(share: float) -> str:
    return f"{format_share(share)} of" if share < 1 else "all of"


def routes(standing: Standing) -> Plot | None:
    """Slow routes stop at a smaller size, so this takes the largest that has the most."""
    if not standing.challengers:
        return None
    run, first = standing.run, min(standing.challengers, key=lambda each: each.kind != "gpu")

    def by_route(size: int) -> dict[str, Timing]:
        own = run.every(standing.workload, size, contender=first.timing.contender)
        bests = (
            (words, fastest(t for t in own if t.case.mode == m)) for m, words in _ROUTES.items()
        )
        return {words: best for words, best in bests if best}

    size = max(run.sizes(standing.workload), key=lambda size: (len(by_route(size)), size))
    at, found = Standing(run, standing.workload, size), by_route(size)
    whole = sorted(timing.seconds for timing in found.values() if not timing.is_resident)
    if len(whole) < 2 or whole[-1] < _LEAST_GAP * whole[0]:
        return None
    ranked = sorted(found.items(), key=lambda pair: -pair[1].seconds)
    rows = {words: time_bar(timing.seconds, first.kind) for words, timing in ranked}
    rows |= {"the CPU instead": time_bar(at.on_cpu.seconds, "cpu")} if at.on_cpu else {}
    finding = (
        f"the best route to the {first.name} is {faster_words(whole[-1] / whole[0])} than the worst"
    )
    caption = (
        "The kernel is the same in each; only the way of the data differs. Plain and staged "
        "copies start from an ordinary array. The others need the data in special memory."
    )
    return plot_of(standing, "routes", finding, times(rows, at), caption)


def _with_phases(standing: Standing) -> dict[str, Entry]:
    if standing.challengers:
        entries: dict[str, Entry] = {"CPU": standing.on_cpu} if standing.on_cpu else {}
        for each in standing.challengers:
            entries[label(each.name, 20)] = each
            if pinned := standing.if_pinned(each):
                entries[f"{label(each.name, 20)}, pinned"] = pinned
        return entries
    timings = standing.run.select(standing.workload, standing.size, hardware=HOST)
    copies = fastest(each for each in timings if each.upload_s and not each.overlaps)
    more = (
        {f"CPU, {code_name(copies)} with copies": standing.entry(copies, [copies])}
        if copies
        else {}
    )
    return each_code(standing) | more


def _parts(entry: Entry) -> dict[str, float]:
    """Give phases that add up to its total."""
    timing = entry.timing
    found: tuple[float | None, ...]
    if entry.kind == "gpu" and entry.kernel_s:
        is_measured = timing.transfer_s and not timing.overlaps
        up, down = (
            (timing.upload_s or 0, timing.download_s or 0) if is_measured else timing.work.over_link
        )
        copying = [entry.copying_s * each / ((up + down) or 1) for each in (up, down)]
        found = copying[0], entry.kernel_s, copying[1], timing.host_s
        total = entry.seconds
    else:
        found = timing.upload_s, timing.kernel_s, timing.download_s, timing.host_s
        total = timing.total.median
    busy = sum(filter(None, found))
    idle = total - busy if busy < 0.98 * total else 0
    scale = entry.seconds / (busy + idle)
    return {name: scale * s for name, s in zip(PHASES, (*found, idle), strict=True) if s}
