"""What an OpenCL device's properties say of its kind, watchdog and zero-copy, without a driver."""

import os
import re
from dataclasses import dataclass

from bench._backends.device import ZeroCopy
from bench._results.model import Kind

# ROCm has only said that an APU shares host memory since late 2023, but it names the chip.
_AMD_APU_CHIPS = frozenset(
    f"gfx{chip}" for chip in "801 810 902 909 90c 1013 1033 1035 1036 1037 1103 1150 1151".split()
)
_SOFTWARE = re.compile("Microsoft Basic Render|llvmpipe|SwiftShader")


@dataclass(frozen=True)
class Properties:
    platform: str
    vendor: str
    name: str
    is_cpu: bool
    unified_memory: bool | None
    """It is None where the driver refuses the query, which OpenCL 2.0 deprecated."""
    kernel_timeout: bool | None = None
    """Whether a watchdog runs, which only NVIDIA's driver says."""


def kind_of(device: Properties) -> Kind:
    if device.is_cpu:  # CPUs report unified memory too.
        return "cpu"
    if device.unified_memory or device.name.partition(":")[0] in _AMD_APU_CHIPS:
        return "apu"
    return "gpu"


def poses_as_gpu(device: Properties) -> bool:
    """Tell a renderer that runs on the CPU and says otherwise, unless the user has asked it to."""
    is_asked_to = device.platform == "rusticl" and "RUSTICL_DEVICE_TYPE" in os.environ
    return bool(_SOFTWARE.search(device.name)) and not (device.is_cpu or is_asked_to)


def has_watchdog(device: Properties) -> bool:
    """Unless its driver says otherwise, any GPU may be driving a display."""
    return not device.is_cpu and device.kernel_timeout is not False


def zero_copy_of(device: Properties) -> ZeroCopy:
    """``ordinary`` stands for ``USE_HOST_PTR``, and ``pinned`` for ``ALLOC_HOST_PTR``.

    Whether a discrete card then works on a copy is found by measurement.
    """
    kind, vendor = kind_of(device), device.vendor.lower()
    # Mali copies under USE_HOST_PTR, and so might a driver that we do not know.
    takes_arrays = kind == "apu" and vendor.startswith(("intel", "apple", "amd", "advanced micro"))
    return ZeroCopy("ordinary" if kind == "cpu" or takes_arrays else "pinned")
