"""Projections in words. Each says that it is one, and never declares a winner."""

from collections.abc import Iterator, Sequence

from bench._analysis.projection import WhatIf
from bench._analysis.published import model_for
from bench._analysis.run import Run
from bench._analysis.sentences.question import Question
from bench._analysis.timings import Timing
from bench._units import format_rate, format_ratio


def projections(about: Question, what_ifs: Sequence[WhatIf]) -> Iterator[str]:
    if about.cpu is None:
        return
    if not about.accelerators:
        yield from _describe_need(about.run, about.cpu)
    for what_if in what_ifs:
        yield from _describe_what_if(about.run, about.cpu, what_if)


def _describe_need(run: Run, cpu: Timing) -> Iterator[str]:
    if not (model := model_for(run, cpu.case.task)):
        return
    link, memory = model.link_to_win(cpu), model.shared_memory_to_win(cpu)
    yield f"Not measured here, but projected from the published {model.name}:"
    if link:
        ordinary = cpu.total.median / model.total_s(WhatIf(), cpu, "ordinary")
        yield (
            f"to win from pinned memory, such a card would need a link above {format_rate(link)} "
            f"(it had {format_rate(model.link)}); from an ordinary array it would run at "
            f"{format_ratio(ordinary)} this CPU's speed."
        )
    else:
        yield "no link would let such a card win at this size."
    if memory and (read := cpu.ceilings.rates.get("read")):
        yield (
            f"An APU would need to read memory above {format_rate(memory)}; "
            f"this CPU reads {format_rate(read)}."
        )


def _describe_what_if(run: Run, cpu: Timing, what_if: WhatIf) -> Iterator[str]:
    if not (model := model_for(run, cpu.case.task)):
        yield f"There is no GPU result to project {what_if} from."
        return
    ordinary, pinned = (
        format_ratio(cpu.total.median / model.total_s(what_if, cpu, place))
        for place in ("ordinary", "pinned")
    )
    text = f"With {what_if}, a GPU like the {model.name} is projected to run at {ordinary} the "
    text += "CPU's speed from an ordinary array"
    yield f"{text}." if what_if.shared else f"{text}, and {pinned} from pinned memory."
