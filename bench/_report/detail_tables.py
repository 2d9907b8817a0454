"""Tables of what only some cases have: rounding, overlap, several numbers of threads, energy."""

from collections.abc import Iterator

from bench._analysis.precision import penalties
from bench._analysis.run import Run
from bench._analysis.scaling import scalings
from bench._analysis.timings import Timing
from bench._report.tables import Table
from bench._results.intervals import busy_s, hidden_share
from bench._results.model import Accuracy
from bench._units import (
    format_energy,
    format_number,
    format_ratio,
    format_share,
    format_size,
    format_time,
    listed,
)


def tables_of(run: Run) -> Iterator[Table]:
    makers = _scaling, _energy, _accuracy, _double_precision, _overlap, _disturbances
    return (table for make in makers if (table := make(run)).rows)


def _disturbances(run: Run) -> Table:
    rows = tuple(
        (f"{case.task} at {format_size(case.size_bytes)}", timing.name, "; ".join(found))
        for case, timing in run.timings.items()
        if case.size_bytes == run.headline_size(case.task) and (found := [*_disturbed_by(timing)])
    )
    return Table("What disturbed the timing", ("workload", "case", "cause"), rows)


def _disturbed_by(timing: Timing) -> Iterator[str]:
    state = timing.conditions
    if state.throttling:
        yield f"it was throttled by {listed(state.throttling)}"
    if "other load" in timing.flags:
        cores = f"kept {format_number(state.other_cores or 0, 2)} cores busy"
        yield f"other programs {'used the card' if state.other_gpu_programs else cores}"
    if fault := timing.measurement.clock_fault:
        yield f"its phases are timed by the wall clock: {fault}"


def _accuracy(run: Run) -> Table:
    largest = {
        (case.task, case.device, case.variant): (timing, accuracy)
        for case, timing in run.timings.items()
        if (accuracy := timing.measurement.accuracy) and case.device in run.devices
    }
    rows = tuple(
        (
            f"{task} at {format_size(timing.case.size_bytes)}",
            f"{device} {variant}".removesuffix("tuned").strip(),
            *(f"{error:.1e}" for error in (found.rmse, found.nrmse, found.max_error)),
            *_closest_call(found),
            timing.measurement.checked_against,
        )
        for (task, device, variant), (timing, found) in largest.items()
    )
    note = (
        "Against the reference, in float64 for tiled work, or the library that is named. The "
        "normalised RMSE is over the right answer's root mean square. The closest call is the "
        "error that came nearest to what its element was allowed."
    )
    errors = "RMSE", "normalised", "greatest error", "closest call", "allowed there", "used"
    columns = "workload", "device", *errors, "checked against"
    return Table("Rounding errors", columns, rows, range(2, 8), note).without_empty_columns()


def _closest_call(found: Accuracy) -> tuple[str, ...]:
    """Give the error that came nearest to what its element was allowed, beside that."""
    errors = found.share_of_tolerance * found.allowed_error, found.allowed_error
    texts = (f"{error:.1e}" if found.allowed_error else "" for error in errors)
    return *texts, format_share(found.share_of_tolerance)


def _double_precision(run: Run) -> Table:
    rows = tuple(
        (each.device, each.task or "multiply-adds alone", format_ratio(each.ratio))
        for each in penalties(run)
    )
    note = "The time for one operation in float64, over that in float32, in the kernel alone."
    return Table("The fp64 penalty", ("device", "work", "penalty"), rows, range(2, 3), note)


def _overlap(run: Run) -> Table:
    largest = {
        (case.task, case.device, case.mode, case.variant): timing
        for case, timing in run.timings.items()
        if timing.overlaps
    }
    rows = tuple(
        (
            f"{timing.case.task} at {format_size(timing.case.size_bytes)}",
            timing.name,
            label,
            format_time(busy_s([lane])),
            format_share(hidden_share(lane, timing.measurement.timeline)),
        )
        for timing in largest.values()
        for label, lane in timing.lanes
    )
    note = "Of the sample with the median total. A phase is hidden while another is busy too."
    columns = "workload", "case", "phase", "busy", "hidden"
    return Table("Phases that overlap", columns, rows, range(3, 5), note)


def _scaling(run: Run) -> Table:
    rows = tuple(
        (
            f"{workload} at {format_size(each.case.size_bytes)}",
            each.device,
            str(timing.device.compute_units),
            format_time(timing.total.median),
            format_ratio(each.speedup(timing).median),
            format_share(each.efficiency(timing)),
        )
        for workload in run.workloads
        for each in scalings(run, workload)
        for timing in each.timings
    )
    columns = "workload", "device", "threads", "total", "vs one thread", "parallel eff."
    note = "An efficiency over 100% is noise, or the caches that more cores bring."
    return Table("Scaling on the CPU", columns, rows, range(2, 6), note)


def _energy(run: Run) -> Table:
    rows = tuple(
        (
            f"{case.task} at {format_size(case.size_bytes)}",
            timing.name,
            format_energy(timing.joules_per_byte),
            f"{format_number(timing.joules_per_byte * timing.rate)} W",
            format_time(min(each.window_s for each in timing.measurement.energy)),
            listed(f"the {each.part}" for each in timing.measurement.energy),
        )
        for case, timing in run.timings.items()
        if timing.joules_per_byte
    )
    note = (
        "From runs back to back, idle power included. Parts of the machine that are not named "
        "have no counter, and are left out."
    )
    columns = "workload", "case", "for each byte", "power", "window", "covers"
    return Table("Energy", columns, rows, range(2, 5), note)
