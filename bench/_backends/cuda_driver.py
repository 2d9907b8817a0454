"""Which driver reaches the CUDA devices; or why there is none, and the cure."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress

from bench._backends.device import Device
from bench._backends.listing import Listing, is_installed

PACKAGE = "cuda.bindings"
"""Both drivers need it, since it has the compiler."""
MODULES = {
    "pycuda": "bench._backends.cuda_by_pycuda",
    "cuda-bindings": "bench._backends.cuda_by_bindings",
}
_CHOICE = "BENCH_CUDA_DRIVER"
_NO_LIBRARY = re.compile(r'libcuda\.so|nvcuda\.dll|"cuda" is an NVIDIA driver library')


def candidates() -> list[str]:
    """Name the drivers to try, in order."""
    if chosen := os.environ.get(_CHOICE):
        if chosen not in MODULES:
            raise ValueError(f"{_CHOICE} names no driver")
        return [chosen]
    return list(MODULES) if is_installed("pycuda") else ["cuda-bindings"]


def whats_missing(
    listings: Sequence[Listing], found: Sequence[Device]
) -> Iterator[tuple[str, str]]:
    (listing,) = listings
    if listing.devices:
        return
    chosen = os.environ.get(_CHOICE)
    if chosen and chosen not in MODULES:
        yield f"{_CHOICE} is {chosen!r}", f"set it to {' or '.join(MODULES)}, or unset it"
    elif chosen == "pycuda" and not is_installed("pycuda"):
        cure = f"unset it, or {_install('pycuda')}, with the CUDA toolkit and a C++ compiler"
        yield f"{_CHOICE} asks for pycuda, which is not installed", cure
    elif _NO_LIBRARY.search(listing.fault):
        yield "NVIDIA's driver was not found (only an NVIDIA card needs it)", "install that driver"
    elif is_installed(PACKAGE):
        cure = f"check NVIDIA's driver with nvidia-smi, and {_install('cuda')}"
        yield listing.fault or "the driver lists no card", cure
    elif cards := [device.info.name for device in found if "NVIDIA" in device.info.driver]:
        gain = "CUDA would add its own kernels and true zero-copy"
        yield f"{listing.fault}, so {cards[0]} runs through OpenCL only; {gain}", _install("cuda")
    elif card := _unreached_card():
        reason = f"the {card} has no OpenCL here, as under WSL2 and in most containers"
        yield f"{reason}, so it needs CUDA", _install("cuda")
    else:
        yield f"{listing.fault} (only an NVIDIA card needs it)", _install("cuda")


def _unreached_card() -> str:
    """Ask NVIDIA's own tool, which works wherever its driver is."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        names = subprocess.run(command, capture_output=True, check=True, timeout=10).stdout
        return names.decode(errors="replace").partition("\n")[0].strip()
    return ""


def _install(extra: str) -> str:
    return f'install the extra `{extra}` (in a clone: pip install ".[{extra}]")'
