"""The OpenCL drivers installed here, found without loading any."""

import importlib.util
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from bench import _machine

INSTALL_CURE = (
    "install your GPU vendor's OpenCL driver, or PoCL for the CPU "
    "(Debian and Ubuntu: apt install pocl-opencl-icd)"
)
LINKER_CURE = "install the system's ld and libgcc (Debian and Ubuntu: apt install binutils gcc)"
_NEWER_POCL_CURE = (
    "install the system's ld and libgcc, and a PoCL that knows this CPU "
    "(Debian and Ubuntu: apt install gcc pocl-opencl-icd)"
)


def driver_libraries() -> list[str | None]:
    """The system's drivers, then PyPI's PoCL. None stands for all that the system would load."""
    if sys.platform != "linux":
        return [None]
    libraries = [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(":") if name]
    system = os.environ.get("OPENCL_VENDOR_PATH") or "/etc/OpenCL/vendors"
    if chosen := os.environ.get("OCL_ICD_VENDORS"):
        libraries += _named_by(Path(system, chosen) if chosen.endswith(".icd") else Path(chosen))
    else:
        libraries += _listed_in(Path(system)) + _listed_in(Path(sys.prefix, "etc/OpenCL/vendors"))
    pyopencl = importlib.util.find_spec("pyopencl")
    if pyopencl and pyopencl.origin:
        bundled = Path(pyopencl.origin).with_name(".libs")
        libraries += [str(bundled / name) for name in _listed_in(bundled)]
    return list(dict.fromkeys(libraries)) or [None]


def load_only(*libraries: str | None) -> None:
    """Hide every other driver. Call it after importing pyopencl and before any OpenCL call."""
    if _machine.usable_cores() < (os.cpu_count() or 1):  # PoCL would count every core.
        for variable in ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"):
            os.environ.setdefault(variable, str(_machine.usable_cores()))
    if named := list(dict.fromkeys(filter(None, libraries))):
        os.environ["OCL_ICD_VENDORS"] = named[0]
        os.environ.pop("OCL_ICD_FILENAMES", None)
        os.environ.pop("PYOPENCL_HOME", None)  # Or pyopencl's loader adds PyPI's PoCL.
        if named[1:]:
            os.environ["OCL_ICD_FILENAMES"] = ":".join(named[1:])


def cure_for(platform: str) -> str:
    if platform != "Portable Computing Language":
        return ""
    return _NEWER_POCL_CURE if shutil.which("ld") else LINKER_CURE


def _named_by(path: Path) -> list[str]:
    if path.is_dir():
        return _listed_in(path)
    return _read_icd(path) if path.suffix == ".icd" else [str(path)]


def _listed_in(folder: Path) -> list[str]:
    return [library for path in sorted(folder.glob("*.icd")) for library in _read_icd(path)]


def _read_icd(path: Path) -> list[str]:
    with suppress(OSError, UnicodeError):
        return path.read_text().strip().splitlines()[:1]
    return []
