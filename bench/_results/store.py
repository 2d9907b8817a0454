"""Writing and reading ``results.json``."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bench import _limits
from bench._errors import UsageError
from bench._results.migration import migrated
from bench._results.model import FORMAT, Heat, Measurement, Results
from bench._results.privacy import Redacted
from bench._results.whole_files import write_whole as write_whole

FILE_NAME = "results.json"
_LONGEST_S, _MOST_DIGITS = 1e6, 24


@dataclass(frozen=True)
class _Header:
    format: int
    run_id: str


class NotResultsError(UsageError):
    """The file is not a results file at all, as opposed to a damaged one."""


def encode(value: object) -> bytes:
    """Give JSON in which text that is `Redacted` has only the suite's own words."""
    return msgspec.json.encode(value, enc_hook=_own_words)


def _own_words(value: object) -> str:
    if not isinstance(value, Redacted):
        raise NotImplementedError
    return str(value)


def save(results: Results, folder: Path) -> None:
    write_whole(folder / FILE_NAME, encode(results) + b"\n")


def load(path: Path) -> Results:
    """Read a run's folder or its results file."""
    try:
        path = path / FILE_NAME if path.is_dir() else path
        content = _limits.read_at_most(path, _limits.RESULTS_BYTES)
        stored = json.loads(content, parse_constant=str, parse_float=_real, parse_int=_whole)
        header = msgspec.convert(stored, _Header)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except RecursionError:
        raise UsageError(f"{path} is damaged (it is nested too deeply)") from None
    except ValueError as error:
        if not content.strip() or b'"run_id"' in content[:200]:
            raise UsageError(f"{path} is cut short or damaged ({error})") from error
        raise NotResultsError(f"{path} is not a results file of this suite ({error})") from error
    if header.format > FORMAT:
        raise UsageError(
            f"{path} has format {header.format}, from a newer release; "
            f"this one reads up to format {FORMAT}, so upgrade it"
        )
    try:
        results = msgspec.convert(migrated(stored), Results)
        encode(results)  # Half of a surrogate pair is valid JSON, and no text.
    except ValueError as error:
        raise UsageError(f"{path} is damaged ({error})") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise UsageError(
            f"{path} is damaged (it lacks a part of format {header.format})"
        ) from error
    if fault := _find_fault(results):
        raise UsageError(f"{path} is damaged ({fault})")
    return results


# A number out of range stays text, which is then refused with its place in the file.
def _real(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text


def _whole(text: str) -> int | str:
    return int(text) if len(text) <= _MOST_DIGITS else text


def _find_fault(results: Results) -> str | None:
    found = {device.id for device in results.devices}
    listed = {device.id: device for device in (*results.devices, *results.derived_devices)}
    singles = {name for name, device in listed.items() if not device.members}
    unknown = {measurement.case.device for measurement in results.measurements} - listed.keys()
    unknown |= {case.device for heat in results.heats for case in heat.cases} - listed.keys()
    unknown |= {probe.device for probe in results.ceilings} - found
    unknown |= {member for device in listed.values() for member in device.members} - singles
    unknown |= {listed[name].whole for name in singles} - found
    if unknown:
        return f"device {min(unknown)!r} is measured but not listed"
    for measurement in results.measurements:
        if measurement.status == "ok" and min(measurement.samples.total, default=0) <= 0:
            return f"a case on {measurement.case.device} is ok but has no valid times"
        if part := _broken_part(measurement, len(listed[measurement.case.device].members) or 1):
            return f"a case on {measurement.case.device} has impossible {part}"
    return None if all(map(_is_whole, results.heats)) else "a heat has impossible times"


def _is_whole(heat: Heat) -> bool:
    rows = *heat.totals, *heat.kernels
    is_square = len(heat.totals) == len(heat.kernels) == len(heat.cases) and rows[1:]
    has_times = is_square and len({*map(len, rows)}) == 1 and min(rows[0], default=0) > 0
    return bool(heat.cases) and (not rows or (bool(has_times) and min(map(min, rows)) > 0))


def _broken_part(measurement: Measurement, members: int) -> str | None:
    for lane in measurement.timeline:
        fits = 0 <= lane.member < members and len(lane.starts) == len(lane.ends) > 0
        if not fits or not all(
            -1 < start <= end < _LONGEST_S
            for start, end in zip(lane.starts, lane.ends, strict=True)
        ):
            return "times in its timeline"
    if any(min(each.joules, each.window_s) <= 0 for each in measurement.energy):
        return "energy"
    is_timed_split = members > 1 and measurement.status == "ok"
    if is_timed_split and (len(measurement.shares) != members or min(measurement.shares) < 0):
        return "shares"
    return None
