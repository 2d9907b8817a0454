"""CSV files: ``results.csv``, and the data behind each plot."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

import pandas as pd

from bench._analysis.prices import Prices
from bench._analysis.run import Run
from bench._analysis.speedups import speedups
from bench._report.text import plain
from bench._results.model import Measurement, Tuning, settings
from bench._results.privacy import in_full

Cell = str | float | None

COLUMNS = """
    machine workload parameters size_bytes device device_name kind backend threads mode starts_in
    variant cache status reason flags samples setup_s upload_s kernel_s download_s host_s total_s
    total_low_s total_high_s speedup_python speedup_serial speedup_best_cpu kernel_efficiency
    total_efficiency python_scaled_from_bytes parallel_efficiency speedup_per_compute_unit
    bytes_per_s price bytes_per_s_per_price staging_s hidden_share chunk_bytes shares
    joules_per_byte energy_covers cpu_mhz gpu_mhz gpu_memory_mhz other_cores throttled_by
    clock_fault operations operations_per_byte_moved rmse nrmse max_error share_of_tolerance
    checked_against tuning n peer allowed_error run_off_s
""".split()


def results_csv(runs: Sequence[Run], prices: Prices) -> bytes:
    return to_csv((row for run in runs for row in _rows(run, prices)), COLUMNS)


def results_frame(run: Run) -> pd.DataFrame:
    """Give the results as a data frame, with unredacted reasons since it is not stored."""
    frame = pd.DataFrame(_rows(run, {}), columns=COLUMNS)
    return frame.assign(reason=[in_full(each.reason) for each in run.measurements])


def _rows(run: Run, prices: Prices) -> list[dict[str, Cell]]:
    return [_row(run, measurement, prices) for measurement in run.measurements]


def to_csv(rows: Iterable[Mapping[str, Cell]], columns: list[str] | None = None) -> bytes:
    cells = [{name: _cell(value) for name, value in row.items()} for row in rows]
    # As objects, a column of whole numbers stays whole where some are missing.
    frame = pd.DataFrame(cells, columns=columns, dtype=object)
    return frame.to_csv(index=False, lineterminator="\n").encode()


def _cell(value: Cell) -> Cell:
    if isinstance(value, float):
        return float(f"{value:.7g}")
    if isinstance(value, str):
        text = plain(value)
        # A spreadsheet would run such text as a formula.
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return value


def _row(run: Run, measurement: Measurement, prices: Prices) -> dict[str, Cell]:
    case = measurement.case
    device = run.device(case.device)
    row: dict[str, Cell] = {
        "machine": run.label,
        "workload": case.workload,
        "parameters": " ".join(settings(case.parameters)),
        "size_bytes": case.size_bytes,
        "device": device.id,
        "device_name": device.name,
        "kind": device.kind,
        "backend": device.backend,
        "threads": (measurement.threads or device.compute_units) if device.kind == "cpu" else None,
        "mode": case.mode,
        "starts_in": measurement.starts_in,
        "variant": case.variant,
        "n": measurement.work.n or None,
        "peer": measurement.peer,
        "status": measurement.status,
        "reason": str(measurement.reason),
    }
    if not (timing := run.timings.get(case)):
        return row
    gains, price = speedups(run, timing), prices.get((run.label, device.hardware))
    return row | {
        "cache": measurement.cache,
        "flags": "; ".join(timing.flags),
        "samples": len(measurement.samples.total),
        "setup_s": timing.setup_s or None,
        "upload_s": timing.upload_s,
        "kernel_s": timing.kernel_s,
        "download_s": timing.download_s,
        "host_s": timing.host_s,
        "total_s": timing.total.median,
        "run_off_s": timing.run_off_s,
        "total_low_s": timing.total.low,
        "total_high_s": timing.total.high,
        "speedup_python": gains.python,
        "speedup_serial": gains.serial,
        "speedup_best_cpu": gains.best_cpu,
        "kernel_efficiency": timing.kernel_efficiency,
        "total_efficiency": timing.total_efficiency,
        "python_scaled_from_bytes": gains.python_scaled_from,
        "parallel_efficiency": gains.parallel_efficiency,
        "speedup_per_compute_unit": gains.per_compute_unit,
        "bytes_per_s": timing.rate,
        "price": price,
        "bytes_per_s_per_price": price and timing.rate / price,
        "staging_s": timing.staging_s,
        "hidden_share": timing.hidden_share,
        "chunk_bytes": measurement.chunk_bytes or None,
        "shares": "; ".join(f"{share:.3f}" for share in measurement.shares),
        "joules_per_byte": timing.joules_per_byte,
        "energy_covers": "; ".join(each.part for each in measurement.energy),
        "cpu_mhz": timing.conditions.cpu_mhz,
        "gpu_mhz": timing.conditions.gpu_mhz,
        "gpu_memory_mhz": timing.conditions.gpu_memory_mhz,
        "other_cores": timing.conditions.other_cores,
        "throttled_by": "; ".join(timing.conditions.throttling),
        "clock_fault": measurement.clock_fault,
        "operations": timing.work.operations,
        "operations_per_byte_moved": timing.work.per_byte_moved,
        **(asdict(measurement.accuracy) if measurement.accuracy else {}),
        "allowed_error": measurement.accuracy and (measurement.accuracy.allowed_error or None),
        "checked_against": measurement.checked_against,
        "tuning": "; ".join(map(_settings, measurement.tunings)),
    }


def _settings(tuning: Tuning | None) -> str:
    chosen = asdict(tuning) if tuning else {}
    return " ".join(f"{name}={value}" for name, value in chosen.items() if value) or "none"
