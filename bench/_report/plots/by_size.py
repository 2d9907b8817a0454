"""The plot of one workload's times over all of its sizes."""

from collections.abc import Callable, Iterator, Sequence

from bench._analysis.gain import most_gain
from bench._analysis.outlook import prospects
from bench._analysis.prospects import Prospect
from bench._analysis.reasons import crossover_words
from bench._analysis.standing import Challenger, Standing
from bench._analysis.what_if import WhatIf
from bench._analysis.words import ratio_words, size_words, time_words
from bench._report.plots.at_one_size import plot_of
from bench._report.plots.charts import Line, Lines, Plot, label
from bench._report.plots.colours import BASELINE, KINDS

_MOST_CARDS = 3

SecondsAt = Callable[[Standing], float | None]


def sizes(standing: Standing, what_ifs: Sequence[WhatIf]) -> Plot | None:
    run, workload = standing.run, standing.workload
    each_size = [Standing(run, workload, size) for size in run.sizes(workload)]

    def line(name: str, colour: str, at: SecondsAt, is_dashed: bool = False) -> Iterator[Line]:
        points = [(each.size, seconds) for each in each_size if (seconds := at(each))]
        if points[1:]:
            texts = tuple(f"{size_words(size)}: {time_words(s)}" for size, s in points)
            xs, ys = tuple(x for x, _ in points), tuple(1e3 * s for _, s in points)
            yield Line(name, colour, xs, ys, texts, is_dashed)

    lines = [*line("serial code" if standing.is_tiled else "your function", BASELINE, _as_it_is)]
    on_cpu = line("CPU at its best", KINDS["cpu"], _on_cpu)
    lines += (each for each in on_cpu if all(each.ys != other.ys for other in lines))
    caption = "Lower is faster. Each point is the best total at that size."
    for card in standing.challengers[:_MOST_CARDS]:
        lines += line(card.name, KINDS[card.kind], _of(card, "seconds"))
    if not lines:
        return None

    mark = None
    if standing.challengers and (found := standing.crossover(card := standing.challengers[0])):
        finding = crossover_words(found, card.name)
        if found.between:
            mark = (
                found.between[1],
                f"{label(card.name, 20)} wins from {size_words(found.between[1])}",
            )
        if card.kind == "gpu":
            name = f"{label(card.name, 12)}, kernel"
            lines += line(name, KINDS["gpu"], _of(card, "kernel_s"), True)
            caption += " The dashed line is the card's time for data that is there already."
            alone = standing.crossover(card, "device")
            if alone and alone.between and not mark:
                mark = alone.between[1], f"kernel alone wins from {size_words(alone.between[1])}"
    else:
        finding = _gain_by_size(each_size)
        for prospect in [p for p in prospects(standing, what_ifs) if not p.device.is_apu][:1]:

            def least_s(at: Standing, prospect: Prospect = prospect) -> float | None:
                return most_gain(prospect.device, at.cpu).least_s if at.cpu else None

            lines += line("a GPU's copies", KINDS["gpu"], least_s, True)
            caption += (
                f" The dashed line is not measured: the {prospect.name} needs that long at least."
            )
    return plot_of(standing, "sizes", finding, Lines(tuple(lines), mark), caption)


def _as_it_is(at: Standing) -> float | None:
    return at.baseline.seconds if at.baseline and not at.baseline.scaled_from else None


def _on_cpu(at: Standing) -> float | None:
    return at.on_cpu.seconds if at.on_cpu else None


def _of(card: Challenger, time: str) -> SecondsAt:
    def at_size(at: Standing) -> float | None:
        hardware = card.timing.device.hardware
        own = (each for each in at.challengers if each.timing.device.hardware == hardware)
        return next((getattr(each, time) for each in own), None)

    return at_size


def _gain_by_size(each_size: Sequence[Standing]) -> str:
    known = [(at, base) for at in each_size if (base := _as_it_is(at))]
    gains = [(at, base / at.on_cpu.seconds) for at, base in known if at.on_cpu]
    if not gains[1:]:
        last = next(
            filter(None, (at.on_cpu or next(iter(at.challengers), None) for at in each_size[::-1]))
        )
        size = size_words(last.timing.case.size_bytes)
        return f"the {last.name} takes {time_words(last.seconds)} at {size}"
    over = "serial code" if each_size[0].is_tiled else "your function"
    small, large = (size_words(at.size) for at, _ in (gains[0], gains[-1]))
    first, final = (
        ratio_words(gain) if (at.beats_serial if at.is_tiled else gain > 1) else ""
        for at, gain in (gains[0], gains[-1])
    )
    if not (first or final):
        return f"the CPU has no clear gain over {over} at {small} or at {large}"
    ends = f"{first or 'unclear'} at {small}, and {final or 'unclear'} at {large}"
    return f"the CPU's gain over {over} is {ends}"
