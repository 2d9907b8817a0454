"""Where `setup` keeps what it has fetched, and what a process needs in order to use it."""

import os
import platform
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

import platformdirs

from bench._errors import UsageError

Tool = Literal["opencl", "c"]

CURE = "run `python -m bench setup`"
COMPLETE = "complete"
"""The last file to be written. A folder without it is what an interruption left."""
FRAMEWORK = Path("Frameworks/OpenCL.framework/Versions/A/OpenCL")
"""On macOS it links to an OpenCL loader, since pyopencl asks for Apple's framework by name."""


def home() -> Path:
    """Machines of several kinds may share one user's folder."""
    try:
        data = platformdirs.user_data_path("hetero-bench", appauthor=False)
    except RuntimeError as error:
        raise UsageError("there is no home folder to keep tools in; set HOME") from error
    return data / f"tools-{sys.platform}-{platform.machine().lower()}"


def root(tool: Tool) -> Path | None:
    """Give the folder with the tool's `bin` and `lib`, if all of it is there."""
    with suppress(OSError, UsageError):
        if (home() / tool / COMPLETE).exists():
            return home() / tool / ("Library" if sys.platform == "win32" else "")
    return None


def owns(library: str | None) -> bool:
    folder = root("opencl")
    return bool(library and folder and Path(library).is_relative_to(folder))


def first_in(variable: str, *folders: Path) -> dict[str, str]:
    places = [*map(str, folders), os.environ.get(variable)]
    return {variable: os.pathsep.join(filter(None, places))}
