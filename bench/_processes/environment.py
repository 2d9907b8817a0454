"""The environment variables of a worker."""

import os
import shutil
import tempfile
from pathlib import Path

import platformdirs

from bench._units import MIB

_LEAST_FOR_CACHES = 32 * MIB


def worker_environment(folder: Path) -> dict[str, str]:
    """Give ours, with temporary files in that folder, and the caches too if they lack room.

    PoCL lists no device without a cache, and aborts on a full one.
    """
    names = ["TMPDIR", "TEMP", "TMP"]
    if not _has_room_for_caches():
        names.append("XDG_CACHE_HOME")
    # A case that is named as compiled must be so.
    return os.environ | dict.fromkeys(names, str(folder)) | {"NUMBA_DISABLE_JIT": "0"}


def _has_room_for_caches() -> bool:
    try:
        (caches := platformdirs.user_cache_path()).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=caches) as file:  # Only writing shows a full quota.
            file.write(bytes(1 << 16))
        return shutil.disk_usage(caches).free >= _LEAST_FOR_CACHES
    except (OSError, RuntimeError):  # The latter means that there is no home folder.
        return False
