"""A run's folder: finding one, and keeping other runs out of it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from bench._errors import UsageError
from bench._results import store

LOCAL = Path("reports", "local")
_NO_LOCKS_HERE = (errno.ENOLCK, errno.EOPNOTSUPP)


def require_unused(folder: Path) -> None:
    if os.path.lexists(folder / store.FILE_NAME):
        raise UsageError(
            f"{folder} already holds a run; choose another --out, or move that one. "
            "If it was interrupted, add --resume"
        )


def find_resumable(wanted: Path | None) -> Path:
    """Give the folder to resume: `wanted`, or else the newest unfinished run under `LOCAL`."""
    if wanted is not None:
        if not os.path.lexists(wanted / store.FILE_NAME):
            raise UsageError(f"{wanted} holds no run to resume; leave out --resume to start one")
        return wanted
    unfinished = []
    for path in LOCAL.glob(f"*/{store.FILE_NAME}"):
        with suppress(UsageError):  # A damaged run must not stand in the way of the others.
            if (results := store.load(path)).ceilings_pending or not results.is_finished:
                unfinished.append((results.started, path.parent))
    if not unfinished:
        raise UsageError(f"there is no unfinished run under {LOCAL}; name its folder with --out")
    return max(unfinished)[1]


@contextmanager
def claimed(wanted: Path | None) -> Iterator[Path]:
    """Lock `wanted` or a new folder against other runs, until this one ends or is killed."""
    try:
        folder = wanted or _new_folder()
        folder.mkdir(parents=True, exist_ok=True)
        lock = _lock(folder)
    except Timeout:
        raise UsageError(f"another run is writing to {folder} right now") from None
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"cannot write to {wanted or LOCAL}: {cause}") from error
    try:
        yield folder
    finally:
        with suppress(OSError):  # While it is held, so that nobody locks a file that then goes.
            Path(lock.lock_file).unlink()
        lock.release()


def _new_folder() -> Path:
    LOCAL.mkdir(parents=True, exist_ok=True)
    stem, numbers = datetime.now().strftime("%Y-%m-%d-%H%M%S"), count(2)
    folder = LOCAL / stem
    while True:
        with suppress(FileExistsError):  # Of two runs in one second, only one can make it.
            folder.mkdir()
            return folder
        folder = LOCAL / f"{stem}-{next(numbers)}"


def _lock(folder: Path) -> BaseFileLock:
    lock: BaseFileLock = FileLock(folder / ".hetero-bench.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS_HERE:
            raise
        # Some network disks have no locks. There, a file with its holder's process id is one.
        Path(lock.lock_file).unlink(missing_ok=True)
        lock = SoftFileLock(folder / ".hetero-bench.soft-lock", timeout=0.5, thread_local=False)
        lock.acquire()
    return lock
