"""What `tune` has found, kept for each device, driver, task and kernel."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import platformdirs

from bench._backends.device import Device
from bench._errors import UsageError
from bench._results.model import Tuning
from bench._results.whole_files import write_whole
from bench._run.discovery import Inventory
from bench._workloads.task import Task


@dataclass(frozen=True)
class _Key:
    device: str
    compute_units: int
    driver: str
    task: str
    kernel_sha256: str


@dataclass(frozen=True)
class _Stored:
    key: _Key
    """For whoever reads the file. Its name is what finds it."""
    tuning: Tuning


def folder() -> Path:
    chosen = os.environ.get("BENCH_TUNINGS")
    return (
        Path(chosen) if chosen else platformdirs.user_data_path("hetero-bench", False) / "tunings"
    )


def is_tunable(task: Task, device: Device) -> bool:
    is_single = not (device.members or device.info.peer_of) and device.first_core is None
    return is_single and device.has_buffers and not task.why_no_kernel(device.language)


def with_tunings(inventory: Inventory, tasks: Sequence[Task]) -> Inventory:
    def tuned(device: Device) -> Device:
        found = ((task.name, _load(task, device)) for task in tasks if is_tunable(task, device))
        return replace(device, tunings=tuple((name, tuning) for name, tuning in found if tuning))

    return replace(inventory, devices=tuple(map(tuned, inventory.devices)))


def store(task: Task, device: Device, tuning: Tuning | None) -> None:
    """None goes back to the workload's own settings."""
    key = _key(task, device)
    try:
        if tuning is None:
            _path(key).unlink(missing_ok=True)
        else:
            write_whole(_path(key), msgspec.json.format(msgspec.json.encode(_Stored(key, tuning))))
    except OSError as error:
        raise UsageError(f"cannot write to {folder()}: {error.strerror}") from error


def _load(task: Task, device: Device) -> Tuning | None:
    path = _path(_key(task, device))
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Stored).tuning
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise UsageError(
            f"cannot read the tuning {path} ({error}); delete it, or tune again"
        ) from error


def _key(task: Task, device: Device) -> _Key:
    """The declared launch counts as part of the kernel, since a user may change what it means."""
    info, declared = device.info, task.geometry("tuned", device.info.kind)
    kernel = hashlib.sha256(f"{task.sources[device.language].sha256} {declared}".encode())
    return _Key(info.name, info.compute_units, info.driver, task.name, kernel.hexdigest())


def _path(key: _Key) -> Path:
    return folder() / f"{hashlib.sha256(msgspec.json.encode(key)).hexdigest()[:24]}.json"
