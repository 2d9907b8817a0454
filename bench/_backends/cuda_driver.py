"""Why there is no CUDA device, and the cure."""

import importlib.util
from collections.abc import Iterator, Sequence

from bench._backends.device import Device
from bench._backends.listing import Listing

_CURE = (
    'install the extra `cuda` (in a clone: pip install ".[cuda]"), '
    "with the CUDA toolkit and a C++ compiler"
)


def whats_missing(
    listings: Sequence[Listing], found: Sequence[Device]
) -> Iterator[tuple[str, str]]:
    (listing,) = listings
    if listing.devices:
        return
    if importlib.util.find_spec("pycuda") is not None:
        cure = f"check NVIDIA's driver with nvidia-smi, and {_CURE}"
        yield listing.fault or "the driver lists no card", cure
    elif cards := [device.info.name for device in found if device.pci is not None]:
        gain = "CUDA would add its own kernels and true zero-copy"
        yield f"{listing.fault}, so {cards[0]} runs through OpenCL only; {gain}", _CURE
    else:
        yield f"{listing.fault} (only an NVIDIA card needs it)", _CURE
