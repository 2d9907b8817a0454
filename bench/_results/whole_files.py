"""Replacing a file in one step, so that it is never half written."""

import glob
import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench._errors import UsageError

_REPLACE_PAUSES_S = (0.01, 0.05, 0.25, 1.0)


def write_whole(path: Path, content: bytes) -> None:
    # Named by process, so that two writers of one file cannot mix their bytes.
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                # Or a power cut could leave an empty file, and a full network disk go unnoticed.
                os.fsync(file.fileno())
            _replace(partial, path)
        finally:
            with suppress(OSError):
                partial.unlink()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _replace(partial: Path, path: Path) -> None:
    """Replace the file, with retries since Windows refuses while another program has it open."""
    for pause_s in _REPLACE_PAUSES_S:
        with suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(pause_s)
    partial.replace(path)


def _remove_abandoned(path: Path) -> None:
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        with suppress(OSError, ValueError, OverflowError):
            if not psutil.pid_exists(int(partial.stem.rpartition(".")[2])):
                partial.unlink()
