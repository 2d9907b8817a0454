"""Plots across workloads, machines and dates."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from bench._analysis.fleet import entrants, name_leader, names_of
from bench._analysis.outlook import prospects
from bench._analysis.prices import Prices, priced_entrants
from bench._analysis.prospects import MEASURED_ERROR
from bench._analysis.run import Run, common_size
from bench._analysis.standing import Standing
from bench._analysis.what_if import WhatIf
from bench._analysis.words import (
    capital,
    faster_words,
    hardware_name,
    rate_words,
    ratio_words,
    roughly,
    size_words,
    task_words,
    time_words,
)
from bench._report.plots.charts import Bar, Bars, Line, Lines, Plot, label, ratio_bars
from bench._report.plots.colours import KINDS
from bench._report.text import in_pages
from bench._units import format_number, format_price, listed

_MOST_BARS, _MOST_DATES, _DAY_S = 11, 5, 86400


def overview(standings: Sequence[Standing], what_ifs: Sequence[WhatIf]) -> Iterator[Plot]:
    """Set a card against the CPU in every workload; without one, its estimate."""
    found = [(each, _against_cpu(each, what_ifs)) for each in standings if each.on_cpu]
    has_card = any(each.challengers for each in standings)
    shown = sorted(
        ((each, bar) for each, bar in found if bar and bar.is_projected != has_card),
        key=lambda pair: _work_per_byte(pair[0]),
    )
    if len(shown) < 2:
        return
    first, wins = shown[0][0], [_wins(each, bar) for each, bar in shown]
    names = {each.challengers[0].name for each, _ in shown if each.challengers}
    names = names or {prospects(first, what_ifs)[0].name}
    name = "best GPU" if len(names) > 1 else names.pop()
    title = f"the {name} wins" if has_card else f"by projection, the {name} would win"
    count = f"{sum(wins) or 'none'} of {len(shown)} workloads"
    title += f" {count}".replace("none of 2 workloads", "neither workload")
    if any(wins) and wins == sorted(wins) and not all(wins):
        least = format_number(_work_per_byte(shown[wins.index(True)][0]), 2)
        title += f": those from {least} operations per byte up"
    caption = (
        "The work for each byte that must be copied rises from top to bottom, and is in brackets. "
        "A bar that is longer than the CPU's is a win, with the copies counted."
    )
    if not has_card:
        caption += f" These are estimates, which can be {MEASURED_ERROR}× off."
    for number, page in enumerate(pages := in_pages(shown, _MOST_BARS), 1):
        rows = tuple(
            f"{label(each.task, 28)} ({format_number(_work_per_byte(each), 2)})" for each, _ in page
        )
        axis = f"the {label(name, 20)}'s speedup, by operations per byte"
        bars = Bar(1, "1×", KINDS["cpu"]), *(bar for _, bar in page)
        chart = ratio_bars(("the CPU", *rows), {"total": bars}, axis)
        suffix, counted = _page_of(number, len(pages))
        yield Plot(f"overview{suffix}", capital(title) + counted, chart, caption, first.run.label)


def machines(runs: Sequence[Run], workload: str) -> Iterator[Plot]:
    size = common_size(runs, workload)
    field = entrants(runs, workload, size) if size else []
    if not size or len({run for run, _ in field}) < 2:
        return
    caption = "Each processor's best total, at a size that the machines share."
    if absent := [r.label for r in runs if workload in r.tasks and r not in dict(field)]:
        caption += f" There is no time at that size on {listed(absent)}."
    title = f"{task_words(field[0][1].case)}: {name_leader(field)}"
    named = [(name, timing) for name, (_, timing) in zip(names_of(field), field, strict=True)]
    for number, page in enumerate(pages := in_pages(named, _MOST_BARS), 1):
        rows = tuple(name for name, _ in page)
        rates = [(timing.quoted_rate, timing.device.kind) for _, timing in page]
        bars = (Bar(r / 1e9, rate_words(r), KINDS[kind]) for r, kind in rates)
        chart = Bars(rows, {"rate": tuple(bars)}, f"GB/s of input at {size_words(size)}")
        suffix, counted = _page_of(number, len(pages))
        yield Plot(f"{workload}-machines{suffix}", title + counted, chart, caption, "", workload)


def price(runs: Sequence[Run], workload: str, prices: Prices) -> Iterator[Plot]:
    if not (field := priced_entrants(runs, workload, prices)[:_MOST_BARS]):
        return
    rows, bars, case = [], [], field[0].timing.case
    for each in field:
        name, value = (
            hardware_name(each.run, each.timing.device.hardware),
            each.megabytes_per_s_per_price,
        )
        rows.append(f"{name} of {each.run.label}" if runs[1:] else name)
        text = f"{format_number(value, 2)} at a price of {format_price(each.price)}"
        bars.append(Bar(value, text, KINDS[each.timing.device.kind]))
    axis = f"MB/s of input for each unit of price, at {size_words(case.size_bytes)}"
    title = f"the {rows[0]} gives {format_number(bars[0].value, 2)} MB/s for each unit of price"
    caption = "Each processor's best total. A card's price leaves out the host that it needs."
    chart = Bars(tuple(rows), {"rate for the price": tuple(bars)}, axis)
    yield Plot(f"{workload}-price", f"{task_words(case)}: {title}", chart, caption, "", workload)


def history(runs: Sequence[Run], workload: str, prefix: str) -> Iterator[Plot]:
    """`runs` are of one machine, the oldest first."""
    if not (size := common_size(runs, workload)):
        return
    points: dict[tuple[str, str], list[tuple[float, str, float]]] = {}
    for run in runs:
        at, started = Standing(run, workload, size), run.results.started
        day = datetime.fromisoformat(started).timestamp() / _DAY_S
        for each in filter(None, [at.on_cpu, *at.challengers]):
            points.setdefault((each.name, each.kind), []).append((day, started[:10], each.seconds))
    lines = [
        Line(
            name,
            KINDS[kind],
            tuple(day for day, _, _ in own),
            tuple(1e3 * seconds for _, _, seconds in own),
            tuple(f"{date}: {time_words(seconds)}" for _, date, seconds in own),
        )
        for (name, kind), own in points.items()
        if own[1:]
    ]
    if not lines:
        return
    best = min(lines, key=lambda line: line.ys[-1])
    dated = [(day, text[:10]) for day, text in zip(best.xs, best.texts, strict=True)]
    ticks = dated[:1]
    for day, date in dated:
        if day - ticks[-1][0] >= (dated[-1][0] - dated[0][0]) / _MOST_DATES:
            ticks.append((day, date))
    task = task_words(next(run.tasks[workload] for run in runs if workload in run.tasks))
    ratio = best.ys[0] / best.ys[-1]
    change = "within 10% of its time" if 1 / 1.1 < ratio < 1.1 else f"{faster_words(ratio)} than"
    title = f"{task}: the {best.label} is {change} on {dated[0][1]}"
    caption = f"Best totals at {size_words(size)}. `compare` tells a real change from noise."
    chart = Lines(tuple(lines), dates=tuple(ticks))
    yield Plot(
        f"{prefix}{workload}-history",
        title,
        chart,
        caption,
        runs[0].results.machine.label,
        workload,
    )


def _against_cpu(standing: Standing, what_ifs: Sequence[WhatIf]) -> Bar | None:
    for first in standing.challengers[:1]:
        text = f"{ratio_words(first.speedup)}, {first.outcome.replace('undecided', 'too close')}"
        return Bar(first.speedup, text, KINDS[first.kind])
    for prospect in prospects(standing, what_ifs)[:1]:
        if gain := prospect.estimates.get("ordinary"):
            colour = KINDS["apu" if prospect.device.is_apu else "gpu"]
            return Bar(gain, f"about {roughly(gain)}", colour, True)
    return None


def _wins(standing: Standing, bar: Bar) -> bool:
    return standing.challengers[0].outcome == "wins" if standing.challengers else bar.value > 1


def _work_per_byte(standing: Standing) -> float:
    return standing.run.every(standing.workload, standing.size)[0].work.per_byte_moved


def _page_of(number: int, count: int) -> tuple[str, str]:
    """Give what a page adds to a plot's name, and to its title."""
    return f"-{number}" if number > 1 else "", f" ({number} of {count})" if count > 1 else ""
