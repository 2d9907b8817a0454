"""Tables and verdicts on standard output, and warnings on standard error."""

import json
import os
import shutil
import textwrap
from collections.abc import Iterable

import rich.console
import rich.table
from rich.text import Text

from bench._analysis.verdict import Verdict
from bench._report.document import Report, Section
from bench._report.tables import Table, not_ok_table, timings_table
from bench._report.text import plain
from bench._report.untimed import missed
from bench._results.privacy import in_full

_MOST_TEXT_COLUMNS = 100
_SHORT_COLUMNS = (
    *(
        "kind",
        "case",
        "staging",
        "upload",
        "kernel",
        "download",
        "host",
        "total",
        "run-off",
        "vs best CPU",
    ),
    *("hidden", "kernel eff.", "bound by", "flags"),
)


class Console(rich.console.Console):
    def on_broken_pipe(self) -> None:
        """Discard further output, so that a closed pipe changes no file and no exit status."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def warn(text: str) -> None:
    Console(soft_wrap=True, stderr=True).print(Text(plain(in_full(text))))


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(plain(text), style))


def show_json(value: object) -> None:
    Console().out(json.dumps(value, indent=2), highlight=False)


def show_table(table: Table, titled: bool = True) -> None:
    if not table.rows:
        return
    if titled:
        say(table.title, "bold")
    grid = rich.table.Table(box=None, pad_edge=False, padding=(0, 1), header_style="underline")
    for number, name in enumerate(table.columns):
        grid.add_column(name, justify="right" if number in table.numeric else "left")
    for row in table.rows:
        grid.add_row(*(Text(plain(cell)) for cell in row))
    # A table is never squeezed: a cut number misleads, and a wrapped reason cannot be searched.
    console = Console(width=10_000)
    for line in console.render_lines(grid, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text)
    for words in textwrap.wrap(plain(table.note), _MOST_TEXT_COLUMNS):
        say(words, "dim")
    say()


def show_report(report: Report, is_verbose: bool, already_said: str | None = None) -> None:
    """Show the verdicts, with the faults and what was asked for. The rest is for `is_verbose`."""
    _show_warnings(warning for warning in report.warnings if warning != already_said)
    show_verdicts(report.verdicts)
    _show_warnings(report.slow)
    for section in report.sections:
        if report.merged and (is_verbose or report.what_ifs):
            say(f"On {section.run.label}", "underline")
            show_verdicts(each.verdict for each in section.findings if is_verbose)
        show_tables(report, section, is_verbose)
        if not (is_verbose or report.merged):
            show_table(not_ok_table(missed(section.run), wording=in_full))
    for table in (*(report.across if is_verbose else ()), report.priced):
        show_table(table)
    if is_verbose:
        _show_warnings(report.differences)
    elif report.differences:
        _show_warnings(["The runs differ in more than hardware; --verbose says how."])


def show_tables(report: Report, section: Section, is_verbose: bool) -> None:
    run = section.run
    if is_verbose:
        for standing in filter(None, (each.standing for each in section.findings)):
            show_table(timings_table(run, standing.workload, standing.size).only(*_SHORT_COLUMNS))
        for table in (*section.details, not_ok_table(run.measurements, wording=in_full)):
            show_table(table)
    if is_verbose or report.what_ifs:
        show_table(section.projections)


def _show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(warning, "yellow")


def show_verdicts(verdicts: Iterable[Verdict]) -> None:
    width = min(_MOST_TEXT_COLUMNS, shutil.get_terminal_size((_MOST_TEXT_COLUMNS, 0)).columns)
    for verdict in verdicts:
        say(verdict.title, "bold")
        for text in map(plain, verdict.lines):
            for line in textwrap.wrap(
                text, width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
            ):
                say(line)
        say()
