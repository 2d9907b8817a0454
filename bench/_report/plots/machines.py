"""Plots across machines."""

from collections.abc import Iterator, Sequence

from bench._analysis.fleet import entrants, name_leader
from bench._analysis.prices import Prices, priced_entrants
from bench._analysis.run import Run, common_size
from bench._report.plots.charts import Bar, Bars, Plot
from bench._report.plots.colours import colour_of, device_colours
from bench._report.plots.subject import case_label
from bench._report.text import in_pages
from bench._units import format_number, format_price, format_rate, format_size

_MOST_BARS = 12


def side_by_side(runs: Sequence[Run], workload: str) -> Iterator[Plot]:
    size = common_size(runs, workload)
    field = entrants(runs, workload, size) if size else []
    machines = list(dict.fromkeys(run for run, _ in field))
    if not size or len(machines) < 2:
        return
    crowded, bars = len(field) > _MOST_BARS, []
    for run in machines:
        own = [timing for other, timing in field if other is run]
        for timing in own[:1] if crowded else own:
            rate, case = format_rate(timing.rate), case_label(timing)
            rate += " (fits in cache)" if "fits in cache" in timing.flags else ""
            label, text, group = (
                (run.label, f"{rate}, {case}", "") if crowded else (case, rate, run.label)
            )
            bars.append(
                Bar(
                    label,
                    timing.rate / 1e9,
                    text,
                    colour_of(device_colours(run), timing.whole_contender),
                    group,
                )
            )

    for number, page in enumerate(in_pages(bars, _MOST_BARS)):
        finding = name_leader(field)
        if number:
            best, worst = (format_rate(1e9 * bar.value) for bar in (page[0], page[-1]))
            finding = f"the next {len(page)} machines reach {best} down to {worst}"
        axis = f"GB/s of input, end to end at {format_size(size)}"
        yield Plot(
            f"{workload}-machines" + (f"-{number + 1}" if number else ""),
            f"{workload}: {finding}",
            Bars(tuple(page), axis, (bars[0].value, "fastest") if number else None),
            f"The best case of each {'machine' if crowded else 'processor'}, at the largest size "
            "that they share. Rates stand side by side; no speedup crosses between machines.",
            "From an ordinary array",
            rank=2 if number else 0,
        )


def per_price(runs: Sequence[Run], workload: str, prices: Prices) -> Iterator[Plot]:
    field = priced_entrants(runs, workload, prices)
    if not field:
        return
    bars, names = [], []
    for each in field:
        noun, value = each.run.noun(each.timing.device.hardware), each.megabytes_per_s_per_price
        names.append(f"{noun} of {each.run.label}" if runs[1:] else noun)
        text = f"{format_number(value)} (price {format_price(each.price)})"
        bars.append(
            Bar(
                names[-1],
                value,
                text,
                colour_of(device_colours(each.run), each.timing.whole_contender),
            )
        )
    size = format_size(field[0].timing.case.size_bytes)
    yield Plot(
        f"{workload}-price",
        f"{workload}: the {names[0]} gives {format_number(bars[0].value)} MB/s "
        f"for each unit of price{', the most of those priced' if bars[1:] else ''}",
        Bars(tuple(bars), f"MB/s of input for each unit of price, at {size}"),
        "The end-to-end rate of each processor's best case, over the price that was given for it. "
        "A card's price leaves out the host that it needs.",
        "From an ordinary array",
        rank=1,
    )
