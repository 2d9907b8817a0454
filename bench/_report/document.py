"""What a report says. The terminal, the page, the Markdown and the deck each lay it out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bench._analysis import fleet
from bench._analysis.prices import Prices
from bench._analysis.run import Run
from bench._analysis.slow_machines import slow_machines
from bench._analysis.standing import Standing
from bench._analysis.verdict import Verdict, judge
from bench._analysis.what_if import WhatIf
from bench._report import detail_tables, payback_tables, tables
from bench._report.facts import facts_of
from bench._report.plots import across, at_one_size, by_size, other_devices
from bench._report.plots.charts import Plot
from bench._report.tables import Table
from bench._results.model import DeviceInfo
from bench._units import listed, plural

# Beyond this many machines, the plots of each would bury the comparison.
_MOST_IN_DETAIL = 4

METHOD = (
    "Every case is checked against the serial Python reference, before it is timed and while it "
    "is timed: integers exactly, floating point within rounding. A case that fails has no time. "
    "Where the reference would take minutes, a library that was checked against it stands in.",
    "The total is one wall clock around upload, kernel, download and any finishing on the CPU. "
    "Compiling and allocating are not in it.",
    "Times are medians after a warm-up. Close rivals take turns in a run-off, whose times are then "
    "the ones quoted; if that does not tell them apart, they are too close to call.",
    "A GPU is judged against the best CPU code of the same machine at the same size. The "
    "hardware's limits are measured in the same run.",
)


@dataclass(frozen=True)
class Finding:
    """One workload on one machine."""

    verdict: Verdict
    standing: Standing | None
    plots: Mapping[str, Plot]
    """They are in reading order, each under its kind."""

    @property
    def has_apu(self) -> bool:
        return (
            any(each.kind == "apu" for each in self.standing.challengers)
            if self.standing
            else False
        )


@dataclass(frozen=True)
class Section:
    """The part of a report that is about one machine."""

    run: Run
    warnings: tuple[str, ...]
    findings: tuple[Finding, ...]
    is_detailed: bool
    overview: tuple[Plot, ...]
    projections: Table
    details: tuple[Table, ...]
    devices: Table
    facts: tuple[tuple[str, str], ...]
    not_ok: Table


@dataclass(frozen=True)
class Report:
    title: str
    warnings: tuple[str, ...]
    verdicts: tuple[Verdict, ...]
    """The verdicts across the machines, or those of the only machine."""
    sections: tuple[Section, ...]
    plots: tuple[Plot, ...]
    """The plots that compare machines, prices and dates."""
    prices: Prices
    priced: Table
    what_ifs: tuple[WhatIf, ...]
    across: tuple[Table, ...] = ()
    """This and the next two are only in a report of several runs."""
    slow: tuple[str, ...] = ()
    differences: tuple[str, ...] = ()

    @property
    def merged(self) -> bool:
        return len(self.sections) > 1

    @property
    def lead(self) -> Section:
        """Give the machine that has the most to show, and of those the latest."""

        def weight(section: Section) -> tuple[int, int, str]:
            first = [each.standing for each in section.findings if each.standing][:1]
            kinds = {each.kind for standing in first for each in standing.challengers}
            return len(kinds), sum(each.size for each in first), section.run.results.started

        return max(self.sections, key=weight)

    @property
    def all_plots(self) -> list[Plot]:
        own = (
            plot
            for section in self.sections
            for plots in (section.overview, *(each.plots.values() for each in section.findings))
            for plot in plots
        )
        return [*self.plots, *own]


def compose(runs: Sequence[Run], prices: Prices, what_ifs: Sequence[WhatIf]) -> Report:
    prefixes = [f"machine{number}-" if runs[1:] else "" for number in range(1, len(runs) + 1)]
    is_detailed = len(runs) <= _MOST_IN_DETAIL
    sections = tuple(
        _section(run, what_ifs, prefix, is_detailed)
        for run, prefix in zip(runs, prefixes, strict=True)
    )
    only, plots = sections[0], tuple(_plots_across(runs, prices))
    verdicts = tuple(each.verdict for each in only.findings)
    title, priced = f"Does a GPU pay on {only.run.label}?", tables.prices_table(runs, prices)
    report = Report(title, only.warnings, verdicts, sections, plots, prices, priced, (*what_ifs,))
    if len(runs) == 1:
        return report

    warnings = [f"{run.label}: {run.shortfall}" for run in runs if run.shortfall]
    if faulty := [run for run in runs if run.faults]:
        warnings.append(f"Some cases failed on {plural(len(faulty), 'machine')}, and have no time.")
    if slow := slow_machines(runs):
        warnings.append(f"Slower than machines with the same hardware: {listed(list(slow))}.")
    by_workload: dict[str, dict[str, Verdict]] = {}
    for section in sections:
        for verdict in (each.verdict for each in section.findings):
            by_workload.setdefault(verdict.workload, {})[section.run.label] = verdict
    # However many machines there are, the talk needs the plots of one, and of one with an APU.
    with_apu = [each for each in sections if each.findings and each.findings[0].has_apu]
    shown = [] if is_detailed else [report.lead, *with_apu[:1]]
    machines = len({run.results.machine.label for run in runs})
    compared = plural(len(runs), "machine" if machines == len(runs) else "run")
    return replace(
        report,
        title=f"Does a GPU pay? {compared} compared",
        warnings=tuple(warnings),
        verdicts=tuple(fleet.judge_fleet(runs, name, own) for name, own in by_workload.items()),
        sections=tuple(
            _section(each.run, what_ifs, prefix, True) if any(each is x for x in shown) else each
            for each, prefix in zip(sections, prefixes, strict=True)
        ),
        across=(
            tables.winners_table(by_workload),
            tables.machines_table(runs),
            tables.portability_table(list(fleet.portability(runs))),
        ),
        slow=tuple(sentence for sentences in slow.values() for sentence in sentences),
        differences=tuple(fleet.differences(runs)),
    )


def missing_gpu(
    found: Sequence[DeviceInfo], selected: Sequence[DeviceInfo], done: str = "measured"
) -> str | None:
    if all(device.kind == "cpu" for device in found):
        return f"No GPU or APU was found, so only the CPU is {done}."
    if all(device.kind == "cpu" for device in selected):
        return f"No GPU or APU was selected, so only the CPU is {done}."
    return None


def plots_of(standing: Standing, what_ifs: Sequence[WhatIf]) -> dict[str, Plot]:
    plots = {
        "speedup": at_one_size.speedup(standing),
        "phases": at_one_size.phases(standing),
        "routes": at_one_size.routes(standing),
        "sizes": by_size.sizes(standing, what_ifs),
        "efficiency": at_one_size.efficiency(standing),
        "apu": other_devices.apu(standing, what_ifs),
        "projection": other_devices.cards(standing, what_ifs),
    }
    return {kind: plot for kind, plot in plots.items() if plot}


def _plots_across(runs: Sequence[Run], prices: Prices) -> Iterator[Plot]:
    histories = fleet.histories(runs)
    latest = fleet.latest(runs)
    for workload in fleet.workloads_of(runs):
        yield from across.machines(latest, workload)
        yield from across.price(latest, workload, prices)
        for own in histories:
            prefix = f"machine{runs.index(own[-1]) + 1}-" if histories[1:] else ""
            yield from across.history(own, workload, prefix)


def _section(run: Run, what_ifs: Sequence[WhatIf], prefix: str, is_detailed: bool) -> Section:
    def named(plot: Plot) -> Plot:
        return replace(plot, name=prefix + plot.name)

    findings = []
    for workload in run.workloads:
        standing = Standing(run, workload, size) if (size := run.headline_size(workload)) else None
        plots = plots_of(standing, what_ifs) if standing and is_detailed else {}
        plots = {kind: named(plot) for kind, plot in plots.items()}
        findings.append(Finding(judge(run, workload, what_ifs), standing, plots))
    standings = [each.standing for each in findings if each.standing]
    details = [*payback_tables.tables_of(standings), *detail_tables.tables_of(run)]
    return Section(
        run,
        tuple(_warnings(run)),
        tuple(findings),
        is_detailed,
        tuple(map(named, across.overview(standings, what_ifs))) if is_detailed else (),
        payback_tables.projections_table(standings, what_ifs),
        (*(details if is_detailed else ()), tables.ceilings_table(run)),
        tables.devices_table(run.devices.values()),
        tuple(facts_of(run)),
        tables.not_ok_table(run.measurements),
    )


def _warnings(run: Run) -> Iterator[str]:
    # An unfinished run may not have reached its GPU yet.
    used = [run.device(measurement.case.device) for measurement in run.measurements]
    selected = run.results.devices if run.shortfall else used
    yield from filter(None, [missing_gpu(run.results.devices, selected), run.shortfall])
