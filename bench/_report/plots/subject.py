"""The machine that a set of plots is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bench._analysis.run import Run
from bench._analysis.timings import Timing
from bench._report.plots.charts import Chart, Plot
from bench._report.plots.colours import colour_of, device_colours
from bench._results.labels import hardware_label
from bench._results.model import HOST


@dataclass(frozen=True)
class Subject:
    run: Run
    prefix: str = ""
    """The prefix of the plots' file names, where a report has several machines."""

    @cached_property
    def colours(self) -> dict[str, str]:
        return device_colours(self.run)

    def colour(self, timing: Timing) -> str:
        return colour_of(self.colours, timing.whole_contender)

    def plot(self, name: str, title: str, chart: Chart, method: str, rank: int) -> Plot:
        return Plot(f"{self.prefix}{name}", title, chart, method, self._source(), rank)

    def _source(self) -> str:
        run, machine = self.run, self.run.results.machine
        ids = (whole for case in run.timings for whole in run.wholes(case.device))
        used = dict.fromkeys(run.devices[device].hardware for device in ids)
        names = [
            f"{run.noun(h)}: {machine.cpu} ×{machine.cores}"
            if h == HOST
            else f"{run.noun(h)}: {run.describe(h).name}"
            for h in used
        ]
        unnamed = run.label == hardware_label(machine.cpu, machine.cores, run.devices.values())
        return " · ".join(names if unnamed else [run.label, *names])


def kind_label(timing: Timing) -> str:
    return "set" if timing.is_split else timing.device.kind.upper()


def device_label(timing: Timing) -> str:
    return f"{kind_label(timing)} {timing.contender}"


def case_label(timing: Timing) -> str:
    return f"{kind_label(timing)} {timing.name}"


def without_naive(timings: Sequence[Timing]) -> list[Timing]:
    """Drop the naive variant's timings, unless they are all that a contender has."""
    has_other = {t.contender for t in timings if t.case.variant != "naive"}
    return [t for t in timings if t.case.variant != "naive" or t.contender not in has_other]
