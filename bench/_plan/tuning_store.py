"""What `tune` has found, kept for each device, driver, task and kernel."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeGuard

import msgspec
import platformdirs

from bench import _limits
from bench._backends.device import THROUGH, AnyDevice, Device, DeviceSet
from bench._errors import UsageError
from bench._measure.device_worker import Tunings
from bench._results.model import Tuning
from bench._results.whole_files import write_whole
from bench._workloads.task import Task


@dataclass(frozen=True)
class Key:
    device: str
    compute_units: int
    driver: str
    task: str
    kernel_sha256: str


@dataclass(frozen=True)
class _Stored:
    key: Key
    tuning: Tuning
    sha256: str = ""
    """It covers the other two fields, to tell an edited file. Release 0.1 stored none."""

    @property
    def is_edited(self) -> bool:
        return self.sha256 not in ("", _digest(self.key, self.tuning))


class _NoFolderError(UsageError):
    pass


def folder() -> Path:
    if chosen := os.environ.get("BENCH_TUNINGS"):
        return Path(chosen)
    try:
        return platformdirs.user_data_path("hetero-bench", False) / "tunings"
    except RuntimeError as error:
        cure = "set HOME, or name a folder in BENCH_TUNINGS"
        raise _NoFolderError(f"there is no home folder to keep tunings in; {cure}") from error


def is_tunable(device: AnyDevice, task: Task) -> TypeGuard[Device]:
    if isinstance(device, DeviceSet) or device.info.part_of or "tuned" not in task.kernels:
        return False
    kernels = task.kernels["tuned"]
    return device.runs_kernels and device.backend not in kernels.lacks


def stored_tunings(devices: Sequence[AnyDevice], tasks: Sequence[Task]) -> Tunings:
    with suppress(_NoFolderError):
        return {
            (device.info.id, task.name): stored.tuning
            for device in devices
            for task in tasks
            if is_tunable(device, task)
            for stored in list(_files_for(task, device).values())[:1]
        }
    return {}


def require_replaceable(task: Task, device: Device) -> None:
    _refuse_edited(_files_for(task, device))


def store(task: Task, device: Device, tuning: Tuning | None) -> None:
    """Store the tuning, or with None go back to the workload's own settings."""
    key, earlier = _key(task, device), _files_for(task, device)
    _refuse_edited(earlier)
    if tuning:
        stored = _Stored(key, tuning, _digest(key, tuning))
        write_whole(_path(key), msgspec.json.format(msgspec.json.encode(stored)))
        earlier.pop(_path(key), None)
    _delete(earlier)


def forget(is_chosen: Callable[[Key], bool]) -> int:
    """Delete those tunings, whatever kernel and driver they were for, and count them."""
    chosen = {path: stored for path, stored in _every_file() if is_chosen(stored.key)}
    _refuse_edited(chosen)
    _delete(chosen)
    return len(chosen)


def _refuse_edited(files: dict[Path, _Stored]) -> None:
    for path, stored in files.items():
        if stored.is_edited:
            raise UsageError(f"{path} was edited after `tune` wrote it; move or delete it first")


def _delete(files: dict[Path, _Stored]) -> None:
    try:
        for path in files:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write to {folder()}: {error.strerror}") from error


def _files_for(task: Task, device: Device) -> dict[Path, _Stored]:
    """Find its files. The one of today's form comes first."""
    key = _key(task, device)
    own = {_path(key): _read(_path(key))} if os.path.lexists(_path(key)) else {}
    return own | {
        path: stored for path, stored in _every_file() if _is_released(stored, key, task, device)
    }


def _every_file() -> Iterator[tuple[Path, _Stored]]:
    """Under another name, a file is the user's own copy."""
    for path in sorted(folder().glob("*.json")):
        with suppress(UsageError):
            if _path((stored := _read(path)).key) == path:
                yield path, stored


def _read(path: Path) -> _Stored:
    try:
        content = _limits.read_at_most(path, _limits.RECORD_BYTES)
        return msgspec.convert(json.loads(content), _Stored)
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"cannot read the tuning {path} ({error}); delete it") from error


def _key(task: Task, device: Device) -> Key:
    """The declared launch counts as part of the kernel, since a user may change what it means."""
    info, declared = device.info, task.kernels["tuned"].on(device.info.kind)
    launch = declared.group_size, declared.per_item
    others = declared.other_group_sizes, declared.other_per_items
    kernel = _digest(task.files.sources[device.driver.language].sha256, launch, others)
    driver = info.driver.partition(THROUGH)[0]  # A kernel is the same whichever package starts it.
    return Key(info.name, info.compute_units, driver, task.name, kernel)


def _is_released(stored: _Stored, key: Key, task: Task, device: Device) -> bool:
    """Tell whether release 0.1 stored it for this. Our kernels still take each of its settings."""
    if stored.sha256 or replace(stored.key, kernel_sha256=key.kernel_sha256) != key:
        return False
    declared = task.kernels["tuned"].on(device.info.kind)
    hashed = (
        f"{task.files.sources[device.backend].sha256} Geometry(group_size={declared.group_size}, "
        f"per_item={declared.per_item}, macros=(), "
        f"other_group_sizes={declared.other_group_sizes}, "
        f"other_per_items={declared.other_per_items}, flushes_subnormals=False)"
    )
    is_same_kernel = stored.key.kernel_sha256 == hashlib.sha256(hashed.encode()).hexdigest()
    return is_same_kernel or not task.origin


def _path(key: Key) -> Path:
    return folder() / f"{hashlib.sha256(msgspec.json.encode(key)).hexdigest()[:24]}.json"


def _digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()
