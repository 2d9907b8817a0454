"""The most that a device could gain over a measured CPU case, from the bytes that must move.

Arithmetic is left out, since tensor cores and better algebra beat any count of operations. So is
the finishing step on the host, whose time depends on the case before it.
"""

from dataclasses import dataclass
from typing import Literal

from bench._analysis.known_devices import Device
from bench._analysis.timings import Timing
from bench._results.model import Work

# No device in the table starts a kernel this fast, let alone reports that it has ended.
_LEAST_LAUNCH_S = 2e-6
# Real code stays well under its bound, so up to this one little would be left.
_SMALL_GAIN = 3


@dataclass(frozen=True)
class GainBound:
    """A limit for data that starts in the host's memory, and an answer that ends there."""

    least_s: float
    gain: float
    """The CPU's time over `least_s`. Under 1, the device cannot win."""
    limited_by: Literal["link", "memory", "launch"]
    assumes_whole_arrays: bool
    """Whether it holds only if the arrays are used whole, which a function does not promise."""

    @property
    def is_worth_trying(self) -> bool:
        return self.gain > _SMALL_GAIN

    @property
    def is_telling(self) -> bool:
        """Tell whether it is worth quoting. A long call against one launch is not."""
        return self.limited_by != "launch" or not self.is_worth_trying


def most_gain(device: Device, cpu: Timing) -> GainBound:
    """Bound the gain over a CPU case. It needs no ceilings, but uses those that were probed."""
    work, cpu_s = cpu.work, cpu.seconds
    moving_s = (_memory_s if device.is_apu else _link_s)(device, work)
    # What outruns one pass over its arrays skips most of them, and so could a kernel.
    if moving_s <= _LEAST_LAUNCH_S or (cpu.beats_memory_by and not work.is_tiled):
        return GainBound(_LEAST_LAUNCH_S, cpu_s / _LEAST_LAUNCH_S, "launch", False)
    limited_by: Literal["link", "memory"] = "memory" if device.is_apu else "link"
    return GainBound(moving_s, cpu_s / moving_s, limited_by, not work.is_tiled)


def _link_s(card: Device, work: Work) -> float:
    """Give the time of the busier direction, since a link carries both at once."""
    return max(work.over_link) / card.peak


def _memory_s(apu: Device, work: Work) -> float:
    """Give the time of the traffic that the caches cannot absorb, at a round's start or end."""
    # A resident argument is often a table, of which one call reads little.
    amounts = work.bytes_read - work.bytes_resident, work.bytes_written
    return work.rounds * sum(max(0, amount - apu.cache_bytes) for amount in amounts) / apu.peak
