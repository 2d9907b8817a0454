"""Shared memory that has no name at any place, so that a killed run leaves none behind."""

import os
import shutil
import sys
import tempfile
import weakref
from contextlib import suppress
from multiprocessing.heap import Arena

_IN_MEMORY = "/dev/shm"


def unnamed_arena(nbytes: int) -> Arena:
    if sys.platform == "win32":
        return Arena(nbytes)
    # Outside /dev/shm, an arena would make itself a folder, which only a clean exit removes.
    with tempfile.TemporaryFile(dir=_folder_for(nbytes)) as file:
        file.truncate(nbytes)
        descriptor = os.dup(file.fileno())
    arena = Arena(nbytes, descriptor)
    weakref.finalize(arena, os.close, descriptor)
    return arena


def _folder_for(nbytes: int) -> str | None:
    """None for the temporary folder: macOS has no /dev/shm, and many containers a tiny one."""
    with suppress(OSError):
        if os.access(_IN_MEMORY, os.W_OK) and shutil.disk_usage(_IN_MEMORY).free >= nbytes:
            return _IN_MEMORY
    return None
