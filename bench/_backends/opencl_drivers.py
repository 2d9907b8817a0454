"""The OpenCL drivers installed here, found without loading any, and the cures for their faults."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bench import _machine
from bench._backends import fetched
from bench._backends.device import Device
from bench._backends.listing import Listing

INSTALL_CURE = f"{fetched.CURE} for the CPU, and install its vendor's OpenCL driver for a GPU"
LINKER_CURE = f"{fetched.CURE}, which fetches a PoCL with a linker of its own"
UNKNOWN_CPU = "unknown target CPU"
_NEWER_POCL_CURE = f"{fetched.CURE}, which fetches a newer PoCL"
_FETCH_AGAIN_CURE = f"{fetched.CURE} again"
_POCL_CACHE_CURE = "set POCL_CACHE_DIR to a folder that can be written"
_UPDATE_CURE = "update or reinstall its OpenCL driver"


def libraries() -> list[str | None]:
    """Name the system's drivers, then our own. None stands for all that the system loads."""
    root = fetched.root("opencl")
    own = [_library_in(path) for path in _icd_files(root / "etc/OpenCL/vendors")] if root else []
    if sys.platform != "linux":
        return [None, *own]
    named = [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(":") if name]
    chosen = os.environ.get("OCL_ICD_VENDORS", "")  # A folder, a registration or a library.
    if chosen and not chosen.endswith(".icd") and not os.path.isdir(chosen):  # noqa: PTH112
        named.append(chosen)
    named += filter(None, map(_library_in, _registrations()))
    pyopencl = importlib.util.find_spec("pyopencl")
    if pyopencl and pyopencl.origin and not own:  # `setup` has found that PyPI's PoCL fails.
        bundled = Path(pyopencl.origin).with_name(".libs")
        names = filter(None, map(_library_in, _icd_files(bundled)))
        named += [str(bundled / name) for name in names]
    return list(dict.fromkeys(named + own)) or [None]


def environment(libraries: Iterable[str | None]) -> dict[str, str]:
    """Give the variables with which a process must start, if it is to load these drivers."""
    # A worker that is ended during a build would leave pyopencl's cache locked.
    variables = {"PYOPENCL_NO_CACHE": "1"}
    root, own = fetched.root("opencl"), next(filter(fetched.owns, libraries), None)
    if not (root and own):
        return variables
    if sys.platform == "win32":
        return variables | fetched.first_in("PATH", Path(own).parent, root / "bin")
    if sys.platform == "darwin":
        frameworks = fetched.first_in("DYLD_FRAMEWORK_PATH", root / fetched.FRAMEWORK.parts[0])
        return variables | frameworks | {"OCL_ICD_VENDORS": str(root / "etc/OpenCL/vendors")}
    # NumPy would load the system's C++ library first, which may be too old for the driver.
    return variables | fetched.first_in("LD_LIBRARY_PATH", root / "lib")


def load_only(*libraries: str | None) -> None:
    """Hide every other driver. Call it after importing pyopencl and before any OpenCL call."""
    if _machine.usable_cores() < (os.cpu_count() or 1):  # PoCL would count every core.
        for variable in ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"):
            os.environ.setdefault(variable, str(_machine.usable_cores()))
    named = list(dict.fromkeys(filter(None, libraries)))
    if named and sys.platform == "win32":  # Its loader hides none, and takes only this variable.
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(named)
    elif named and sys.platform == "linux":
        os.environ["OCL_ICD_VENDORS"] = named[0]
        os.environ.pop("OCL_ICD_FILENAMES", None)
        os.environ["PYOPENCL_HOME"] = os.devnull  # Or pyopencl's loader adds PyPI's PoCL.
        if named[1:]:
            os.environ["OCL_ICD_FILENAMES"] = ":".join(named[1:])


def whats_missing(
    listings: Sequence[Listing], found: Sequence[Device]
) -> Iterator[tuple[str, str]]:
    has_cpu = any(device.info.kind == "cpu" for each in listings for device in each.devices)
    if not has_cpu and any(each.devices for each in listings) and sys.platform != "linux":
        yield "no driver lists the CPU", fetched.CURE
    for listing in listings:
        is_replaced = UNKNOWN_CPU in listing.fault or not (listing.library or listing.fault)
        if not (listing.devices or (has_cpu and is_replaced)):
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
    if fetched.owns(library):
        return reason, _FETCH_AGAIN_CURE
    files = [path for path in _registrations() if _library_in(path) == library]
    removal = f"remove it by deleting {files[0]}" if files else "remove it"
    if fault:
        return reason, f"reinstall that driver, or {removal}"
    return reason, f"check that its hardware is present and that you may use it, or {removal}"


def cure_for(platform: str, library: str | None) -> str:
    """Give the cure for a device that is listed, but on which no kernel runs."""
    is_pocl = platform == "Portable Computing Language"
    if is_pocl and os.environ.get("POCL_EXTRA_BUILD_FLAGS"):
        return "unset POCL_EXTRA_BUILD_FLAGS"
    if fetched.owns(library):
        return _FETCH_AGAIN_CURE
    if not is_pocl:
        return _UPDATE_CURE
    return _NEWER_POCL_CURE if shutil.which("ld") else LINKER_CURE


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
