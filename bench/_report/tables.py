"""The tables of a report, as text that any output can lay out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bench._analysis.bounds import find_bound
from bench._analysis.fleet import Portability, workloads_of
from bench._analysis.prices import Prices, priced_entrants
from bench._analysis.run import Run
from bench._analysis.scaling import without_scaling
from bench._analysis.speedups import speedups
from bench._analysis.standing import Standing
from bench._analysis.timings import Timing
from bench._analysis.verdict import Verdict
from bench._report.plots.at_one_size import each_code
from bench._results.model import DeviceInfo, Measurement
from bench._units import (
    format_number,
    format_price,
    format_rate,
    format_ratio,
    format_share,
    format_size,
    format_time,
    listed,
    plural,
)

_MOST_NAMED = 6


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: range = range(0)
    """The columns that align right."""
    note: str = ""

    def only(self, *columns: str) -> "Table":
        kept = [self.columns.index(column) for column in columns if column in self.columns]
        numeric = [new for new, old in enumerate(kept) if old in self.numeric]
        return Table(
            self.title,
            tuple(self.columns[old] for old in kept),
            tuple(tuple(row[old] for old in kept) for row in self.rows),
            range(numeric[0], numeric[-1] + 1) if numeric else range(0),
            self.note,
        )

    def with_status(self, *statuses: str) -> "Table":
        column = self.columns.index("status")
        return replace(self, rows=tuple(row for row in self.rows if row[column] in statuses))

    def without_empty_columns(self) -> "Table":
        filled = (name for n, name in enumerate(self.columns) if any(row[n] for row in self.rows))
        return self.only(*filled)


def summary_table(standing: Standing) -> Table:
    """Give the figures of the plots at the verdict's size."""
    base, rows = standing.baseline, []
    for name, entry in each_code(standing).items():
        share = entry.efficiency
        times = (format_time(each) if each else "" for each in (entry.seconds, entry.kernel_s))
        gain = format_ratio(base.seconds / entry.seconds) if base else ""
        rows.append((name, *times, gain, format_share(share) if share else ""))
    over = f"vs {base.name}" if base else "speedup"
    columns = "code", "total", "kernel alone", over, "kernel efficiency"
    return Table(standing.subject, columns, tuple(rows), range(1, 5)).without_empty_columns()


def timings_table(run: Run, workload: str, size: int) -> Table:
    # Resident data is another question than the rest, so it does not head the table.
    timings = without_scaling(run, run.every(workload, size))
    timings.sort(key=lambda timing: (timing.is_resident, timing.total.median))
    columns = (
        *(
            "kind",
            "case",
            "total",
            "95% interval",
            "run-off",
            "staging",
            "upload",
            "kernel",
            "download",
        ),
        *("host", "hidden", "vs best CPU", "vs serial", "vs python", "kernel eff.", "total eff."),
        "bound by",
        "flags",
    )
    rows = tuple(_timing_row(run, timing) for timing in timings)
    scaled = {speedups(run, timing).python_scaled_from for timing in timings} - {None}
    note = (
        f"≈ The interpreter's time is scaled from {format_size(scaled.pop() or 0)}."
        if scaled
        else ""
    )
    table = Table(
        f"Every case of {workload} at {format_size(size)}", columns, rows, range(2, 16), note
    )
    return table.without_empty_columns()


def _timing_row(run: Run, timing: Timing) -> tuple[str, ...]:
    total, gains = timing.total, speedups(run, timing)
    if timing.is_resident:  # The baselines include the finishing step. The verdict is fair to them.
        gains = replace(gains, best_cpu=None, serial=None, python=None, python_scaled_from=None)
    times = timing.staging_s, timing.upload_s, timing.kernel_s, timing.download_s, timing.host_s
    interval = ""
    if total.low and total.high:
        interval = f"−{1 - total.low / total.median:.1%} +{total.high / total.median - 1:.1%}"
    shares = timing.kernel_efficiency, timing.total_efficiency
    return (
        "set" if timing.is_split else timing.device.kind.upper(),
        timing.name,
        format_time(total.median),
        interval,
        format_time(timing.run_off_s) if timing.run_off_s else "",
        *(format_time(seconds) if seconds else "" for seconds in times),
        format_share(timing.hidden_share) if timing.hidden_share is not None else "",
        *(format_ratio(ratio) if ratio else "" for ratio in (gains.best_cpu, gains.serial)),
        ("≈" if gains.python_scaled_from else "")
        + (format_ratio(gains.python) if gains.python else ""),
        *(format_share(share) if share else "" for share in shares),
        find_bound(timing).cause if timing.work.is_counted else "",
        ", ".join(timing.flags),
    )


def ceilings_table(run: Run) -> Table:
    rates = {
        "read": "read",
        "write": "write",
        "copy": "copy",
        "link_up": "link up",
        "link_down": "link down",
        "link_both": "link, both ways",
        "pin": "pinning an array",
    }
    largest: dict[str, int] = {}
    for probe in run.results.ceilings:
        hardware = run.devices[probe.device].hardware
        largest[hardware] = max(probe.size_bytes, largest.get(hardware, 0))
    found = [run.ceilings(hardware, size).rates for hardware, size in largest.items()]
    rows = [
        (label, *(format_rate(each[name]) if name in each else "" for each in found))
        for name, label in rates.items()
    ]
    rows += [
        (name, *(f"{format_number(r[name] / 1e9)} GFLOP/s" if name in r else "" for r in found))
        for name in ("fp32", "fp64")
    ]
    columns = ("ceiling", *(f"{run.noun(h)} at {format_size(n)}" for h, n in largest.items()))
    filled = tuple(row for row in rows if any(row[1:]))
    return Table("Measured ceilings", columns, filled, range(1, len(columns)))


def devices_table(devices: Iterable[DeviceInfo]) -> Table:
    rows = tuple(
        (
            device.id,
            device.kind,
            device.name,
            device.driver,
            str(device.compute_units),
            format_size(device.memory_bytes),
            device.hardware if device.kind != "cpu" and device.hardware != device.id else "",
        )
        for device in devices
    )
    columns = "id", "kind", "name", "driver", "units", "memory", "same card as"
    return Table("Devices", columns, rows, range(4, 6)).without_empty_columns()


def not_ok_table(
    measurements: Iterable[Measurement],
    title: str = "Cases without a time",
    wording: Callable[[str], str] = str,
) -> Table:
    """Tabulate the cases that are not ok, faults first, with all sizes of a case in one row."""
    sizes: dict[tuple[str, ...], list[int]] = {}
    for each in sorted(measurements, key=lambda m: not m.is_fault):
        if each.status != "ok":
            case = each.case
            name = " ".join(filter(None, (case.task, case.device, case.mode, case.variant)))
            sizes.setdefault((each.status, name, wording(each.reason)), []).append(case.size_bytes)
    rows = tuple(
        (status, name, ", ".join(map(format_size, sorted(found))), reason)
        for (status, name, reason), found in sizes.items()
    )
    return Table(title, ("status", "case", "sizes", "reason"), rows)


def winners_table(verdicts: Mapping[str, Mapping[str, Verdict]]) -> Table:
    """`verdicts` are by workload, and then by machine."""
    rows = tuple(
        (verdict.subject, label, verdict.claim)
        for own in verdicts.values()
        for label, verdict in own.items()
    )
    return Table("Who wins on each machine", ("workload", "machine", "finding"), rows)


def machines_table(runs: Sequence[Run]) -> Table:
    rows = []
    for run in runs:
        machine = run.results.machine
        cards = dict.fromkeys(d.hardware for d in run.devices.values() if d.kind != "cpu")
        names = (f"{run.describe(card).name} ({run.noun(card)})" for card in cards)
        cpu = f"{machine.cpu}, {plural(machine.cores, 'core')}"
        rows.append((run.label, cpu, ", ".join(names) or "none", run.results.started[:10]))
    return Table("Machines", ("machine", "CPU", "GPU or APU", "measured"), tuple(rows))


def prices_table(runs: Sequence[Run], prices: Prices) -> Table:
    rows = tuple(
        (
            f"{workload} at {format_size(each.timing.case.size_bytes)}",
            each.run.label if runs[1:] else "",
            f"{each.timing.device.kind.upper()} {each.timing.name}",
            format_rate(each.timing.quoted_rate),
            format_price(each.price),
            format_number(each.megabytes_per_s_per_price),
        )
        for workload in workloads_of(runs)
        for each in priced_entrants(runs, workload, prices)
    )
    columns = "workload", "machine", "best case", "rate", "price", "MB/s per unit of price"
    return Table("Throughput for the price", columns, rows, range(3, 6)).without_empty_columns()


def portability_table(scores: Sequence[Portability]) -> Table:
    rows = tuple(
        (
            each.workload,
            each.backend,
            f"{each.over} ({len(each.devices)})",
            "not measured on all" if each.score is None else f"{each.score:.2f}",
        )
        for each in scores
    )
    note = " ".join(
        [
            "The harmonic mean of a backend's kernel efficiency, and 0 if it cannot run on one "
            "device of the set (Pennycook).",
            *_name_sets({each.over: each.devices for each in scores}),
        ]
    )
    columns = "workload", "backend", "over", "score"
    return Table("Portability", columns, rows, range(3, 4), note)


def _name_sets(sets: dict[str, tuple[str, ...]]) -> Iterator[str]:
    for name, devices in sets.items():
        members = listed(devices) if len(devices) <= _MOST_NAMED else "those of every machine"
        yield f"The set “{name}” is: {members}."
