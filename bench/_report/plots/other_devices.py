"""Plots of an APU, and of devices that were not measured."""

from collections.abc import Sequence

from bench._analysis.outlook import prospects
from bench._analysis.prospects import MEASURED_ERROR, Prospect
from bench._analysis.standing import Standing
from bench._analysis.what_if import WhatIf
from bench._analysis.words import at_most, faster_words, roughly_faster, time_words
from bench._report.plots.at_one_size import plot_of, time_bar, times
from bench._report.plots.charts import Bar, Plot, label
from bench._report.plots.colours import KINDS

_APU = (
    "An APU is a GPU that shares the CPU's memory, so it need not copy, and has that memory's rate."
)


def apu(standing: Standing, what_ifs: Sequence[WhatIf]) -> Plot | None:
    measured = next((each for each in standing.challengers if each.kind == "apu"), None)
    if not measured:
        found = (*prospects(standing, what_ifs), *prospects(standing, ()))
        return _projected(standing, "apu", [each for each in found if each.device.is_apu][:3])
    is_close = measured.outcome == "undecided"
    against = (
        "too close to the CPU to call"
        if is_close
        else f"{faster_words(measured.speedup)} than the CPU"
    )
    finding = f"the APU takes {time_words(measured.seconds)}, {against}"
    return plot_of(standing, "apu", finding, times(_measured(standing), standing), _APU)


def cards(standing: Standing, what_ifs: Sequence[WhatIf]) -> Plot | None:
    found = [each for each in prospects(standing, what_ifs) if not each.device.is_apu]
    return _projected(standing, "projection", found[:3])


def _measured(standing: Standing, suffix: str = "") -> dict[str, Bar]:
    entries = filter(None, [standing.on_cpu, *standing.challengers[:3]])
    return {label(each.name, 25) + suffix: time_bar(each.seconds, each.kind) for each in entries}


def _projected(standing: Standing, kind: str, found: Sequence[Prospect]) -> Plot | None:
    if not (cpu := standing.on_cpu):
        return None
    rows, findings = _measured(standing, ", measured"), []
    for each in found:
        colour = KINDS["apu" if each.device.is_apu else "gpu"]
        name, called = (
            (label(each.name, 25), f"the {each.name}") if each.bound else ("APU", "an APU")
        )
        if gain := each.estimates.get("ordinary"):
            seconds = cpu.seconds / gain
            rows[f"{name}, estimated"] = Bar(
                1e3 * seconds, f"about {time_words(seconds)}", colour, True
            )
            findings.append(f"{called} would be {roughly_faster(gain, 'the CPU')}")
        if each.bound and each.bound.is_telling:
            text = f"at least {time_words(each.bound.least_s)}"
            rows[f"{name}, at best"] = Bar(1e3 * each.bound.least_s, text, colour, True)
            findings.append(f"{called} would have {at_most(each.bound.gain)} the CPU's speed")
    if not findings:
        return None
    caption = [_APU] if kind == "apu" else []
    caption.append("Hatched bars are projected, not measured.")
    if any(each.bound for each in found):
        caption.append("“At best” is the time to move the data alone, which no kernel can beat.")
    for model in [each.model for each in found if each.model][:1]:
        caption.append(
            f"Estimates are scaled from the {model.name}, and can be {MEASURED_ERROR}× off"
        )
        caption[-1] += " on cards; on APUs they are untested." if kind == "apu" else "."
    chart = times(rows, standing)
    return plot_of(standing, kind, f"by projection, {findings[0]}", chart, " ".join(caption))
