"""An NVIDIA card's clocks, throttling and energy, through NVML. Nothing here sets anything."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pynvml

from bench._backends.device import PciAddress

# Being idle, and clocks that an administrator chose, are no throttling.
_CAUSES = {
    pynvml.nvmlClocksThrottleReasonSwPowerCap: "the card's power limit",
    pynvml.nvmlClocksThrottleReasonHwPowerBrakeSlowdown: "the card's power supply",
    pynvml.nvmlClocksThrottleReasonSwThermalSlowdown: "the card's temperature",
    pynvml.nvmlClocksThrottleReasonHwThermalSlowdown: "the card's temperature",
    pynvml.nvmlClocksThrottleReasonHwSlowdown: "the card's own protection",
}


@dataclass(frozen=True)
class Card:
    handle: object

    def core_mhz(self) -> int | None:
        return self._ask(pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_SM)

    def memory_mhz(self) -> int | None:
        return self._ask(pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_MEM)

    def throttling(self) -> set[str]:
        reasons = self._ask(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons) or 0
        return {cause for bit, cause in _CAUSES.items() if reasons & bit}

    def other_programs(self) -> int | None:
        """Count the card's processes less our own, whose id differs inside a container."""
        if self._ask(pynvml.nvmlDeviceGetCurrentDriverModel) == pynvml.NVML_DRIVER_WDDM:
            return None  # Windows lists its desktop and every window among them.
        running = pynvml.nvmlDeviceGetComputeRunningProcesses
        return self._ask(lambda handle: max(0, len({each.pid for each in running(handle)}) - 1))

    def free_memory(self) -> int | None:
        return self._ask(lambda handle: pynvml.nvmlDeviceGetMemoryInfo(handle).free)

    def joules(self) -> float | None:
        millijoules = self._ask(pynvml.nvmlDeviceGetTotalEnergyConsumption)
        return None if millijoules is None else millijoules / 1e3

    def _ask(self, query: Callable[..., Any], *arguments: object) -> int | None:
        with suppress(Exception):
            return int(query(self.handle, *arguments))
        return None


def find_card(address: PciAddress) -> Card | None:
    with suppress(Exception):
        pynvml.nvmlInit()
        for index in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):  # A scheduler forbids us the cards of other jobs.
                handle = pynvml.nvmlDeviceGetHandleByIndex(index)
                pci = pynvml.nvmlDeviceGetPciInfo(handle)
                if PciAddress(pci.domain, pci.bus, pci.device) in address.readings():
                    return Card(handle)
    return None
