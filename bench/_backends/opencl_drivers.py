"""The OpenCL drivers installed here, found without loading any, and the cures for their faults."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bench import _machine
from bench._backends.device import Device
from bench._backends.listing import Listing

INSTALL_CURE = (
    "install your GPU vendor's OpenCL driver, or PoCL for the CPU "
    "(Debian and Ubuntu: apt install pocl-opencl-icd)"
)
LINKER_CURE = "install the system's ld and libgcc (Debian and Ubuntu: apt install binutils gcc)"
UNKNOWN_CPU = "unknown target CPU"
_NEWER_POCL_CURE = "install PoCL 4 or later, from your system's packages or from conda-forge"
_OTHER_POCL_CURE = f"install the system's ld and libgcc, or {_NEWER_POCL_CURE}"
_POCL_CACHE_CURE = "set POCL_CACHE_DIR to a folder that can be written"
_UPDATE_CURE = "update or reinstall its OpenCL driver"


def libraries() -> list[str | None]:
    """Name the system's drivers, then PyPI's PoCL. None stands for all that the system loads."""
    if sys.platform != "linux":
        return [None]
    named = [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(":") if name]
    chosen = os.environ.get("OCL_ICD_VENDORS", "")  # A folder, a registration or a library.
    if chosen and not chosen.endswith(".icd") and not os.path.isdir(chosen):  # noqa: PTH112
        named.append(chosen)
    named += filter(None, map(_library_in, _registrations()))
    pyopencl = importlib.util.find_spec("pyopencl")
    if pyopencl and pyopencl.origin:
        bundled = Path(pyopencl.origin).with_name(".libs")
        names = filter(None, map(_library_in, _icd_files(bundled)))
        named += [str(bundled / name) for name in names]
    return list(dict.fromkeys(named)) or [None]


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


def whats_missing(
    listings: Sequence[Listing], found: Sequence[Device]
) -> Iterator[tuple[str, str]]:
    has_cpu = any(device.info.kind == "cpu" for each in listings for device in each.devices)
    for listing in listings:
        if not (listing.devices or (has_cpu and UNKNOWN_CPU in listing.fault)):
            yield explain_no_device(listing.library, listing.fault)
        elif any(device.driver.cure == LINKER_CURE for device in listing.devices):
            yield "PoCL cannot run a kernel without a linker", LINKER_CURE
    # A half-removed driver leaves a file that should name a library, and does not.
    for path in (path for path in _registrations() if not _library_in(path)):
        reason = f"{path.name} is empty or cannot be read, and so names no driver"
        yield reason, f"reinstall that driver, or delete {path}"


def explain_no_device(library: str | None, fault: str) -> tuple[str, str]:
    """Give the cause and the cure. Without a fault, the driver answered with an empty list."""
    if library is None:
        if fault:
            return fault, f"update or remove the driver that fails, or {INSTALL_CURE}"
        return "no driver is installed, or none lists a device", INSTALL_CURE
    name = Path(library).name
    if UNKNOWN_CPU in fault:
        return f"the driver {name} is a PoCL that is older than this CPU", _NEWER_POCL_CURE
    reason = f"the driver {name} gave no device ({fault or 'it loads, but lists none'})"
    if not fault and "pocl" in name.lower():
        return reason, "unset POCL_DEVICES" if "POCL_DEVICES" in os.environ else _POCL_CACHE_CURE
    if not fault and "rusticl" in name.lower():
        return reason, "name your GPU's Mesa driver in RUSTICL_ENABLE, as in radeonsi or iris"
    files = [path for path in _registrations() if _library_in(path) == library]
    removal = f"remove it by deleting {files[0]}" if files else "remove it"
    if fault:
        return reason, f"reinstall that driver, or {removal}"
    return reason, f"check that its hardware is present and that you may use it, or {removal}"


def cure_for(platform: str) -> str:
    """Give the cure for a device that is listed, but on which no kernel runs."""
    if platform != "Portable Computing Language":
        return _UPDATE_CURE
    if os.environ.get("POCL_EXTRA_BUILD_FLAGS"):
        return f"unset POCL_EXTRA_BUILD_FLAGS, or {_NEWER_POCL_CURE}"
    return _OTHER_POCL_CURE if shutil.which("ld") else LINKER_CURE


def _registrations() -> list[Path]:
    """The files that each name one of the system's drivers."""
    if sys.platform != "linux":
        return []
    system = Path(os.environ.get("OPENCL_VENDOR_PATH") or "/etc/OpenCL/vendors")
    if chosen := os.environ.get("OCL_ICD_VENDORS"):
        path = system / chosen if chosen.endswith(".icd") else Path(chosen)
        return _icd_files(path) or ([path] if path.suffix == ".icd" else [])
    return _icd_files(system) + _icd_files(Path(sys.prefix, "etc/OpenCL/vendors"))


def _icd_files(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.glob("*.icd"))
    return []


def _library_in(registration: Path) -> str:
    with suppress(OSError, UnicodeError):
        return registration.read_text("utf-8-sig").strip().partition("\n")[0].strip()
    return ""
