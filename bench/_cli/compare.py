"""``python -m bench compare``"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from pathlib import Path
from statistics import median
from typing import get_args

from bench._analysis.changes import Change, Result, compare
from bench._analysis.fleet import differences
from bench._analysis.run import Run
from bench._errors import UsageError
from bench._report import terminal
from bench._report.tables import Table
from bench._results import store
from bench._units import format_ratio, format_size, format_time

SUMMARY = "say of each case whether it got faster or slower; exit 1 on a real slowdown"
EXAMPLE = "compare before after --threshold 10%"

_ORDER = get_args(Result)


def add_options(parser: ArgumentParser) -> None:
    for name in ("old", "new"):
        parser.add_argument(
            name, type=Path, metavar=name.upper(), help="a run's folder or results.json"
        )
    parser.add_argument(
        "--threshold",
        type=_threshold,
        default=0.05,
        metavar="SHARE",
        help="the least change that counts, as 0.05 or 5%% (the default)",
    )


def execute(options: Namespace) -> int:
    old, new = Run(store.load(options.old), "OLD"), Run(store.load(options.new), "NEW")
    changes = list(compare(old, new, options.threshold))
    counts: Counter[str] = Counter(change.result for change in changes)
    margins = [change.margin for change in changes if change.margin]
    if not any(counts[name] for name in ("broken", "slower", "faster", "undecided")):
        raise UsageError("the two runs have no timed case in common")

    same_machine = len({(r.results.machine.cpu, r.results.machine.cores) for r in (old, new)}) == 1
    if not same_machine:
        terminal.say("These are different machines, which `report` sets side by side.", "yellow")
    for run in (run for run in (old, new) if run.shortfall):
        terminal.say(f"{run.label}: {run.shortfall}", "yellow")
    terminal.say(", ".join(f"{counts[name]} {name}" for name in _ORDER if counts[name]), "bold")
    if margins and same_machine:
        typical = format_ratio(median(margins))
        terminal.say(f"With this machine's noise, one case alone had to change by about {typical}.")
    for difference in differences([old, new]):
        terminal.say(difference)
    if (state := old.results.selection.cache) != new.results.selection.cache:
        terminal.say(f"Sizes that a cache could hold are undecided; --cache {state} compares them.")
    for device in new.devices.values():
        was, now = (f"{d.name} ({d.driver})" for d in (old.devices.get(device.id, device), device))
        if was != now:
            terminal.say(f"{device.id} was {was}, and is {now}.")
    terminal.say()
    rows = tuple(map(_row, sorted(changes, key=lambda change: _ORDER.index(change.result))))
    columns = "result", "workload", "case", "phase", "size", "old", "new", "new/old", "margin"
    terminal.show_table(Table("", columns, rows, range(4, 9)), titled=False)
    return 1 if counts["slower"] or counts["broken"] else 0


def _row(change: Change) -> tuple[str, ...]:
    case, old_s, new_s = change.case, change.old_s, change.new_s
    return (
        change.result,
        case.task,
        f"{case.device} {case.mode} {case.variant}",
        change.phase,
        format_size(case.size_bytes),
        *(format_time(seconds) if seconds else "" for seconds in (old_s, new_s)),
        format_ratio(new_s / old_s) if old_s and new_s else "",
        format_ratio(change.margin) if change.margin else "",
    )


def _threshold(text: str) -> float:
    match = re.fullmatch(r"(\d{1,6}\.?\d*|\.\d+) ?(%?)", text.strip())
    if not match:
        raise ArgumentTypeError(f"{text!r} is not a share, such as 0.05 or 5%")
    if not match[2] and float(match[1]) > 1:
        raise ArgumentTypeError(
            f"{text!r} could be {match[1]}% or {100 * float(match[1]):g}%; add the % sign"
        )
    return float(match[1]) / (100 if match[2] else 1)
