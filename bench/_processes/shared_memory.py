"""Memory that several processes map. Guards remove it, however a run ends."""

import mmap
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench._errors import UsageError
from bench._processes.guard import Guard
from bench._units import format_size

_IN_MEMORY = Path("/dev/shm")


class SharedMemory:
    """Memory that lasts as long as this object. A copy in another process only refers to it.

    The standard library's has no way out where /dev/shm is too small, as in many containers.
    """

    def __init__(self, nbytes: int) -> None:
        place = _place_for(nbytes)
        try:
            folder = _FOLDERS.get(place) or _FOLDERS.setdefault(place, _Folder(place))
            self._path = folder.path / os.urandom(8).hex()
            weakref.finalize(self, folder.remove, self._path)
            with self._path.open("xb") as file:
                file.truncate(max(1, nbytes))
        except OSError as error:
            room = f"{format_size(nbytes)} of shared memory"
            raise UsageError(f"cannot keep {room} in {place}: {error.strerror}") from error

    def open(self) -> NDArray[np.uint8]:
        """Map the memory, for as long as the array or a view of it lasts."""
        with self._path.open("r+b") as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0), np.uint8)


class _Folder:
    def __init__(self, parent: Path) -> None:
        guard = Guard(parent, "hetero-bench-data-")
        self.path = guard.folder
        weakref.finalize(self, guard.close)

    def remove(self, path: Path) -> None:
        with suppress(OSError):  # Windows keeps a file that is mapped. The guard gets it later.
            path.unlink()


_FOLDERS: weakref.WeakValueDictionary[Path, _Folder] = weakref.WeakValueDictionary()


def _place_for(nbytes: int) -> Path:
    with suppress(OSError):
        if os.access(_IN_MEMORY, os.W_OK) and shutil.disk_usage(_IN_MEMORY).free >= nbytes:
            return _IN_MEMORY
    return Path(tempfile.gettempdir())
