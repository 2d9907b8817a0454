"""Devices that a user can name without having them, and how a name finds one.

The measured rates of the H100 and the H200 are this suite's own. The others were measured and
submitted by users of clpeak (github.com/krrishnarraj/clpeak, Apache-2.0); the comment above
each row names the commit, and the file under ``results/``. The nominal rates follow from the
makers' specifications of each card's slot and of each APU's memory.
"""

import re
from dataclasses import dataclass

from bench._errors import UsageError
from bench._units import MIB, listed

_BRANDS = {"amd", "apple", "geforce", "graphics", "instinct", "intel", "nvidia", "radeon", "tesla"}


@dataclass(frozen=True)
class Device:
    """A GPU that is not here. Its rates are bytes or operations a second."""

    name: str
    peak: float
    """The nominal rate, which nothing beats: a card's link each way, or an APU's memory."""
    is_apu: bool = False
    cache_bytes: int = 0
    """All of an APU's caches together, rounded up. A card's cache is behind its link."""
    memory: float | None = None
    """The measured rate of reading its memory. This and the next two serve only estimates."""
    fp32: float | None = None
    fp64: float | None = None
    """It is 0 for a device without double precision."""

    def arithmetic(self, precision: str) -> float | None:
        return {"fp32": self.fp32, "fp64": self.fp64}.get(precision)

    def lacks(self, precision: str) -> bool:
        return self.arithmetic(precision) == 0


def _pcie(generation: int, lanes: int) -> float:
    """Give the rate each way: 8, 16 or 32 Gbit/s a lane, with 128 bits of data in 130."""
    return {3: 8e9, 4: 16e9, 5: 32e9}[generation] * lanes * 128 / 130 / 8


def _dram(megatransfers: int, bits: int) -> float:
    return megatransfers * 1e6 * bits / 8


def _card(name: str, link: float, gb_s: float, fp32: float, fp64: float) -> Device:
    return Device(name, link, False, 0, gb_s * 1e9, fp32 * 1e9, fp64 * 1e9)


def _apu(name: str, dram: float, cache_mib: int, gb_s: float, fp32: float, fp64: float) -> Device:
    return Device(name, dram, True, cache_mib * MIB, gb_s * 1e9, fp32 * 1e9, fp64 * 1e9)


# The last three figures of a row are measured: GB/s, and GFLOP/s in each precision.
DEVICES = (
    # a3b9b79 Nvidia/GeForce_RTX_5060.xml
    USUAL := _card("GeForce RTX 5060", _pcie(5, 8), 420, 21117, 335),
    # c8367cf NVIDIA_CUDA/GeForce_RTX_2060.log
    _card("GeForce RTX 2060", _pcie(3, 16), 307, 6661, 225),
    # c6409bf NVIDIA_CUDA/GeForce_GTX_1660_Ti.log
    _card("GeForce GTX 1660 Ti", _pcie(3, 16), 261, 5706, 170),
    # 6c8ff2d AMD_Accelerated_Parallel_Processing/RX_5500XT.log
    _card("Radeon RX 5500 XT", _pcie(4, 8), 190, 5047, 324),
    # d7bb62d NVIDIA_CUDA/Tesla_T4.log
    _card("Tesla T4", _pcie(3, 16), 263, 8034, 256),
    # bcc21dc NVIDIA_CUDA/Tesla_V100.log
    _card("Tesla V100", _pcie(3, 16), 810, 14136, 7076),
    # 82de99a NVIDIA_CUDA/NVIDIA_A100-SXM4-40GB.log
    _card("A100 SXM4 40GB", _pcie(4, 16), 1464, 19387, 9723),
    # Our reports/h100, at commit aac4556
    _card("H100 80GB HBM3", _pcie(5, 16), 3166, 65382, 33353),
    # Our reports/h200
    _card("H200", _pcie(5, 16), 4600, 65400, 33100),
    # 7e9e200 AMD/INSTINCT_MI300X_VF.xml
    _card("Instinct MI300X", _pcie(5, 16), 3473, 131543, 62960),
    # 685eedf Apple/m1.log
    _apu("Apple M1", _dram(4267, 128), 32, 60.7, 1269, 0),
    # a3b9b79 Apple/M1_Pro.xml
    _apu("Apple M1 Pro", _dram(6400, 256), 64, 182, 5221, 0),
    # 44026cf Intel_Graphics_Compute_Runtime/Intel_UHD_Graphics_620.log
    _apu("Intel UHD Graphics 620", _dram(2400, 128), 16, 29.7, 436, 110),
    # b55b030 AMD_Accelerated_Parallel_Processing/AMD_A10-7850K_APU.log
    _apu("AMD A10-7850K", _dram(2133, 128), 8, 28.1, 733, 46),
)
FASTEST_LINK = max(device.peak for device in DEVICES if not device.is_apu)


def find_device(name: str) -> Device:
    """Find a device by any part of its name that has a number, as in ``rtx5060`` or ``H100``."""
    wanted = _spelled(name)
    exact = [device for device in DEVICES if _spelled(device.name) == wanted]
    found = exact or [device for device in DEVICES if wanted in _spelled(device.name)]
    if not (found and re.search(r"\d", wanted)):
        names = listed((device.name for device in DEVICES), "or")
        raise UsageError(f"there is no device {name!r} in the table; choose {names}")
    if found[1:]:
        raise UsageError(f"{name!r} could be {listed((device.name for device in found), 'or')}")
    return found[0]


def _spelled(name: str) -> str:
    """Put spaces round each word and number, so that ``H200`` is no part of ``GH200``."""
    words = re.findall(r"\d+|[^\W\d_]+", name.lower())
    return f" {' '.join(word for word in words if word not in _BRANDS)} "
