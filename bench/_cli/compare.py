"""``python -m bench compare``"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median

from bench._analysis.changes import RESULTS, Change, compare
from bench._analysis.fleet import differences
from bench._analysis.run import Run
from bench._cli.status import FINDING
from bench._errors import UsageError
from bench._report import terminal
from bench._report.tables import Table
from bench._results import store
from bench._units import format_ratio, format_size, format_time, listed

SUMMARY = "say of each case whether it got faster or slower; exit 1 on a real slowdown"
EXAMPLE = "compare before after --threshold 10%"

_COLUMNS = (
    "result",
    "workload",
    "case",
    "phase",
    "size",
    "old",
    "new",
    "new/old",
    "margin",
    "reason",
)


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
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def execute(options: Namespace) -> int:
    old, new = Run(store.load(options.old), "OLD"), Run(store.load(options.new), "NEW")
    changes = sorted(compare(old, new, options.threshold), key=lambda c: RESULTS.index(c.result))
    counts = {name: sum(change.result == name for change in changes) for name in RESULTS}
    if counts["not judged"] == len(changes):
        causes = _not_judged(changes) or "neither run has a time"
        raise UsageError(f"the two runs have no timed case in common that can be judged: {causes}")

    notes = list(_notes(old, new, changes))
    if options.json:
        cases = [asdict(change.case) | _fields(change) for change in changes]
        terminal.show_json({"counts": counts, "notes": notes, "cases": cases})
    else:
        terminal.say(", ".join(f"{n} {name}" for name, n in counts.items() if n), "bold")
        for note in (*notes, ""):
            terminal.say(note)
        rows = tuple(map(_row, changes))
        terminal.show_table(Table("", _COLUMNS, rows, range(4, 9)), titled=False)
    return FINDING if counts["slower"] or counts["broken"] else 0


def _notes(old: Run, new: Run, changes: Sequence[Change]) -> Iterator[str]:
    if causes := _not_judged(changes):
        yield f"Not judged: {causes}."
    margins = [each.margin for each in changes if each.margin and each.result == "undecided"]
    if len({(run.results.machine.cpu, run.results.machine.cores) for run in (old, new)}) > 1:
        yield "These are different machines, which `report` sets side by side."
    elif margins:
        typical = format_ratio(median(margins))
        yield f"With this machine's noise, one case alone had to change by about {typical}."
    yield from (f"{run.label}: {run.shortfall}" for run in (old, new) if run.shortfall)
    yield from differences([old, new])
    for device in new.devices.values():
        was, now = (f"{d.name} ({d.driver})" for d in (old.devices.get(device.id, device), device))
        if was != now:
            yield f"{device.id} was {was}, and is {now}."


def _not_judged(changes: Sequence[Change]) -> str:
    reasons = Counter(change.reason for change in changes if change.result == "not judged")
    return listed(f"{count} {reason}" for reason, count in reasons.items()) if reasons else ""


def _fields(change: Change) -> dict[str, object]:
    return {name: value for name, value in asdict(change).items() if name != "case"}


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
        change.reason,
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
