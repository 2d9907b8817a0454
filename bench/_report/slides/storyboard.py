"""Which slides a report becomes: a talk on its first workload, and an appendix with the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bench._analysis.outlook import prospects
from bench._analysis.reasons import crossover_words
from bench._analysis.standing import Standing
from bench._analysis.verdict import Verdict
from bench._analysis.words import (
    at_most,
    capital,
    code_name,
    faster_words,
    hardware_name,
    model_name,
    size_words,
)
from bench._report.document import METHOD, Finding, Report
from bench._report.plots.charts import Plot, label
from bench._report.slides.content import MOST_WORDS, Grid, Slide, Text, count_words
from bench._report.slides.examples import example_of
from bench._results.model import HOST
from bench._units import listed, plural
from bench._workloads.registry import WORKLOADS

MOST_SLIDES = 14
APPENDIX = "Appendix"
_MOST_ROWS = 7
_TOPICS = {
    "speedup": ("cpu", "gpu", "caution"),
    "phases": ("change", "resident"),
    "sizes": ("file",),
    "projection": ("outlook", "estimate"),
}
"""The lines of the verdict that the speaker adds to each kind of plot."""


def storyboard(report: Report) -> list[Slide]:
    section = report.lead
    finding = next((each for each in section.findings if each.standing), None)
    if not (finding and finding.standing):
        return [_cover(report, report.title, "Nothing has a time."), *_untimed(report)]
    standing, plots = finding.standing, finding.plots
    opening, ending = [_cover(report, *_question(report, finding))], _conclusions(report, finding)
    if standing.is_tiled:
        name, size = standing.run.tasks[standing.workload].workload, size_words(standing.size)
        opening += (
            example_of(name, name in WORKLOADS, size),
            *_compared(report, standing),
            _method(standing),
        )
    else:
        ending = [_method(standing), *_what_to_change(finding.verdict)]

    own = [plot for plot in report.plots if plot.workload == standing.workload]
    groups = [[_of_plot(plot, finding.verdict, kind)] for kind, plot in plots.items()]
    if "apu" in plots and not finding.has_apu:
        measured = (slide for other, slide in _elsewhere(report, finding, "apu") if other.has_apu)
        groups[[*plots].index("apu")] = [*measured][:1] or groups[[*plots].index("apu")]
    groups += ([*map(_of_plot, each)] for each in (section.overview, own))
    # Where there is too much for one talk, these go to the appendix, in this order.
    spare = [groups[n] for n, kind in enumerate(plots) if kind in ("routes", "projection")]
    moved: list[Slide] = []
    for group in (*spare, groups[-1], groups[-2]):
        if len([*opening, *ending]) + sum(map(len, groups)) > MOST_SLIDES:
            moved += group
            group.clear()
    talk = [*opening, *(slide for group in groups for slide in group), *ending]

    appendix = [*moved, *_other_findings(report, finding), *_untimed(report)]
    appendix += (_of_plot(plot) for plot in report.plots if plot not in own)
    notes = "These slides are for questions. The page report.html has every size and table."
    return [*talk, Slide(APPENDIX, Text((), True), notes), *appendix] if appendix else talk


def _question(report: Report, finding: Finding) -> tuple[str, str]:
    """A talk on a user's function opens with the decision."""
    verdict, standing = finding.verdict, finding.standing
    if standing and not standing.is_tiled:
        return f"{verdict.subject}: {verdict.headline}", f"{capital(verdict.claim)}."
    task = standing.task if standing else verdict.subject
    return f"Does a GPU pay for {task}?", "Serial code against parallel hardware"


def _cover(report: Report, title: str, line: str) -> Slide:
    runs = [each.run for each in report.sections if each.findings] or [report.lead.run]
    labels = list(dict.fromkeys(run.results.machine.label for run in runs))
    dates = sorted({run.results.started[:10] for run in runs})
    where = [plural(len(labels), "machine")] if labels[2:] else map(label, labels)
    when = " to ".join(dict.fromkeys((dates[0], dates[-1])))
    lines = _within(title, [line, *where, when])
    notes = [
        "A GPU computes faster than a CPU, but the data has to get there and back. We asked "
        f"whether it pays all the same, and measured on {listed(run.label for run in runs)}.",
        *report.warnings,
        *([f"The charts of one machine are from {report.lead.run.label}."] if runs[1:] else []),
    ]
    return Slide(title, Text(lines, is_cover=True), "\n".join(notes))


def _compared(report: Report, standing: Standing) -> Iterator[Slide]:
    run, rows, count = standing.run, [], 0
    machine = run.results.machine
    if standing.baseline:
        rows.append(("Baseline", "1 CPU core", "serial, compiled"))
    for hardware in run.hardware(standing.workload):
        timings = run.every(standing.workload, hardware=hardware)
        codes = {code_name(t): None for t in timings if t.contender not in ("python", "serial")}
        name = hardware_name(run, hardware)
        if hardware == HOST:
            name = f"{label(model_name(machine.cpu), 30)}, {plural(machine.cores, 'core')}"
        if codes:
            rows.append((run.describe(hardware).kind.upper(), label(name), ", ".join(codes)))
        count += len(codes)
    notes = (
        "The baseline is the serial Python reference, compiled by Numba, since beating an "
        "interpreter would prove little. Each device is shown by its best code and its best route."
    )
    if standing.challengers and run.tasks[standing.workload].workload in WORKLOADS:
        notes += " The CPU's code is tuned as seriously as the GPU's."
    who = f"On {label(run.label)}, we" if report.merged else "We"
    title = f"{who} timed {plural(count, 'parallel version')}"
    title += " against serial code" if standing.baseline else ""
    return _in_pages(title, rows, notes) if count else iter(())


def _method(standing: Standing) -> Slide:
    run, count = standing.run, len(standing.run.every(standing.workload))
    title = f"All {count:,} timed cases" if count > 1 else "The 1 timed case"
    title += " gave the reference's answer"
    rows = (
        ("A GPU card", "upload", "kernel", "download"),
        ("A CPU or APU", "", "kernel", ""),
        ("One clock", "total: what the user waits for"),
    )
    faults = [f"{plural(len(run.faults), 'case')} did not pass."] if run.faults else []
    return Slide(title, Grid(rows, is_diagram=True), "\n".join([*METHOD, *faults]))


def _of_plot(plot: Plot, verdict: Verdict | None = None, kind: str = "") -> Slide:
    said = (
        [text for topic, text in verdict.points if topic in _TOPICS.get(kind, ())]
        if verdict
        else []
    )
    where = [f"The measurements are from {plot.source}."] if plot.source and not verdict else []
    return Slide(plot.title, plot.chart, "\n".join([f"{plot.title}.", plot.caption, *said, *where]))


def _conclusions(report: Report, finding: Finding) -> list[Slide]:
    verdict, standing = finding.verdict, finding.standing
    assert standing
    notes = [str(verdict)]
    for other in (each for each in report.verdicts if each is not verdict):
        notes.append(str(other) if other.workload == verdict.workload else other.title)
    rivals = [
        f
        for each in report.sections
        for f in each.findings
        if f.verdict.winner and f is not finding
    ]
    if any(each.verdict.workload == verdict.workload for each in rivals):
        across = next(each for each in report.verdicts if each.workload == verdict.workload)
        title = f"Conclusion: for {across.subject}, {across.headline}"
        return [Slide(title, Text(_within(title, across.lines)), "\n".join(notes))]
    title, lines = (
        f"Conclusion: {verdict.claim}",
        [f"{capital(verdict.headline)}.".replace(" it ", f" {standing.task} ", 1)],
    )
    lines += (text for topic, text in verdict.points if topic == "caution")
    cpu, card = standing.on_cpu, next((c for c in standing.challengers if c.kind == "gpu"), None)
    if card and card.outcome != "wins" and (uses := standing.uses_to_repay(card)):
        lines.append(f"The {card.name} pays if data is used {max(2, uses):,} times.")
    elif card and card.kernel_s and cpu and cpu.kernel_s:
        lines.append(
            f"The {card.name}'s kernel alone is {faster_words(cpu.kernel_s / card.kernel_s)}."
        )
    for first in standing.challengers[:1]:
        if found := standing.crossover(first):
            lines.append(f"{capital(crossover_words(found, first.name))}.")
    for each in prospects(standing, report.what_ifs)[: 0 if card else 1]:
        if each.bound and each.bound.is_telling:
            gain = f"could gain {at_most(each.bound.gain)}" if each.bound.gain > 1 else "cannot win"
            lines.append(f"The {each.name} {gain}.")
    lines += (
        f"{plot.title.partition(':')[0].partition(' (')[0]}." for plot in report.lead.overview[:1]
    )
    return [Slide(title, Text(_within(title, lines)), "\n".join(notes))]


def _what_to_change(verdict: Verdict) -> Iterator[Slide]:
    if advice := dict(verdict.points).get("how"):
        title = f"What to change: {verdict.claim}"
        if lines := _within(title, advice.replace(". ", ".\n").splitlines()):
            yield Slide(title, Text(lines), str(verdict))


def _other_findings(report: Report, told: Finding) -> Iterator[Slide]:
    """Give the first plot of each other workload, and the talk's workload on the other machines."""
    for finding in (each for each in report.lead.findings if each is not told):
        for plot in [*finding.plots.values()][:1]:
            yield replace(_of_plot(plot), notes=f"{finding.verdict}\n{plot.caption}")
    yield from (slide for _, slide in _elsewhere(report, told, "speedup"))
    yield from _only_elsewhere(report)


def _only_elsewhere(report: Report) -> Iterator[Slide]:
    """Give each workload that the talk's machine did not run, from a machine with a GPU if any."""
    shown = {each.verdict.workload for each in report.lead.findings if each.standing}
    found = [(s.run, each) for s in report.sections for each in s.findings if each.standing]
    for run, finding in sorted(found, key=lambda pair: not pair[1].verdict.winner):
        verdict, plot = finding.verdict, next(iter(finding.plots.values()), None)
        if verdict.workload not in shown:
            shown.add(verdict.workload)
            claim = plot.title if plot else f"{verdict.subject}: {verdict.claim}"
            title = f"On {label(run.label)}, {claim}"
            body = plot.chart if plot else Text(_within(title, verdict.lines))
            yield Slide(title, body, str(verdict))


def _elsewhere(report: Report, told: Finding, kind: str) -> Iterator[tuple[Finding, Slide]]:
    for section in (each for each in report.sections if each is not report.lead):
        for other in section.findings:
            if other.verdict.workload == told.verdict.workload and kind in other.plots:
                slide = _of_plot(other.plots[kind], other.verdict, kind)
                yield other, replace(slide, title=f"On {label(section.run.label)}, {slide.title}")


def _untimed(report: Report) -> Iterator[Slide]:
    for section in (each for each in report.sections if each.run.faults):
        found = section.not_ok.with_status("wrong", "failed").rows
        on = f" on {label(section.run.label)}" if report.merged else ""
        title = f"{plural(len(section.run.faults), 'case')} did not pass{on}"
        faults = section.run.faults
        rows = dict.fromkeys((label(f.case.task), f.case.device, f.status) for f in faults)
        yield from _in_pages(title, list(rows), "\n".join(": ".join(row) for row in found))


def _in_pages(title: str, rows: Sequence[tuple[str, ...]], notes: str) -> Iterator[Slide]:
    pages: list[list[tuple[str, ...]]] = [[]]
    for row in rows:
        cells = [cell for each in (*pages[-1], row) for cell in each]
        is_full = count_words(title, "(1 of 2)", *cells) > MOST_WORDS or pages[-1][_MOST_ROWS - 1 :]
        if is_full and pages[-1]:
            pages.append([])
        pages[-1].append(row)
    for number, page in enumerate(pages, 1):
        counted = f"{title} ({number} of {len(pages)})" if pages[1:] else title
        yield Slide(counted, Grid(tuple(page)), notes)


def _within(title: str, lines: Iterable[str]) -> tuple[str, ...]:
    """Keep the lines that fit a slide. The notes have them all."""
    kept: list[str] = []
    for line in lines:
        if count_words(title, *kept, line) <= MOST_WORDS:
            kept.append(line)
    return tuple(kept)
