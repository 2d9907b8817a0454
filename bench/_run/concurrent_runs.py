"""How the runs on one machine notice each other."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from bench._processes.guard import Guard

_PREFIX = "hetero-bench-run-"
# A process's start time is reckoned from the boot time, which is only known roughly.
_CLOCK_SLACK_S = 5.0


class ConcurrentRuns:
    """An empty folder, named by its process, that stands for a run while that lasts."""

    def __init__(self) -> None:
        self._guard: Guard | None = None
        with suppress(OSError):  # A warning is not worth a run.
            self._guard = Guard(_place(), f"{_PREFIX}{os.getpid()}-")

    def has_company(self) -> bool:
        own = self._guard.folder.name if self._guard else ""
        with suppress(OSError):
            return any(_is_live(mark) for mark in _place().glob(f"{_PREFIX}*") if mark.name != own)
        return False

    def close(self) -> None:
        if self._guard:
            self._guard.close()


def _place() -> Path:
    """Give /tmp if possible, since all users share it, while TMPDIR may be one user's or job's."""
    is_common = os.name == "posix" and os.access("/tmp", os.W_OK)
    return Path("/tmp" if is_common else tempfile.gettempdir())


def _is_live(mark: Path) -> bool:
    """Tell whether a mark's process still runs, and is not a later one with the same id."""
    with suppress(OSError, ValueError, OverflowError, psutil.Error):
        process = psutil.Process(int(mark.name.removeprefix(_PREFIX).partition("-")[0]))
        return process.create_time() <= mark.stat().st_mtime + _CLOCK_SLACK_S
    return False
