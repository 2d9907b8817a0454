"""Cutting a launch that would be too long into several, each on a range of tiles.

A display's watchdog resets a GPU whose kernel runs for a second or two, and some drivers count
work-items in 32 bits.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter

from bench._backends.base import Buffer, EventSpan, Kernel, Launch, Stream
from bench._backends.device import Device
from bench._workloads.launch_config import LaunchConfig
from bench._workloads.problem import Problem

# Far below a watchdog's limit, and so long that the gap between two launches is lost in it.
LONGEST_S = 0.2
MOST_ITEMS = 1 << 31
# So few are safe on a device of whose speed nothing is known.
FIRST_OPERATIONS = 1 << 24
_MOST_GROWTH = 8


@dataclass(frozen=True)
class ShortLaunches:
    """A kernel whose launches keep to those limits. Each still gives a single span of events."""

    kernel: Kernel
    config: LaunchConfig
    device: Device
    clock: Callable[[], float] = perf_counter

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        bind = partial(self.kernel.bind, problem, dict(buffers))
        most = max(1, MOST_ITEMS * self.config.per_item // problem.tile_units)
        if self.device.features.has_watchdog:
            # One group for each compute unit takes no longer than a single group.
            side_by_side = self.device.info.compute_units * self.config.group_units
            least = min(most, max(1, side_by_side // problem.tile_units))
            operations = max(1, problem.operations // problem.rounds)
            first = min(most, max(least, FIRST_OPERATIONS * len(problem.tiles) // operations))
            if first < len(tiles):
                return _Paced(bind, tiles, first, range(least, most + 1), self.clock)
        return _in_steps(bind, tiles, most)


@dataclass(frozen=True)
class InHalves:
    """A kernel in two launches, so that a check sees offsets as under a watchdog or in a split."""

    kernel: Kernel

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        bind = partial(self.kernel.bind, problem, dict(buffers))
        return _in_steps(bind, tiles, -(-len(tiles) // 2))


@dataclass
class _Paced:
    """Its first launch, which is a check or a warm-up, finds out how many tiles are short enough.

    No estimate would do: one that is safe for a naive kernel on an APU leaves a card nearly idle.
    """

    bind: Callable[[range], Launch]
    tiles: range
    first: int
    counts: range
    clock: Callable[[], float]
    settled: Launch | None = None

    def __call__(self, stream: Stream) -> EventSpan:
        return self.settled(stream) if self.settled else self._feel_the_way(stream)

    def _feel_the_way(self, stream: Stream) -> EventSpan:
        left, count, short_enough, events = self.tiles, self.first, self.counts[0], []
        stream.wait()
        while left:
            piece, left = left[:count], left[count:]
            launch, start = self.bind(piece), self.clock()
            events.append(launch(stream))
            stream.wait()
            # A piece that leaves the device partly idle makes it look slow, so the best one counts.
            fitting = int(len(piece) * LONGEST_S / max(self.clock() - start, 1e-9))
            short_enough = min(max(short_enough, fitting), self.counts[-1])
            count = min(short_enough, _MOST_GROWTH * count)
        self.settled = _in_steps(self.bind, self.tiles, short_enough)
        return events[0].through(events[-1])


def _in_steps(bind: Callable[[range], Launch], tiles: range, most: int) -> Launch:
    if len(tiles) <= most:
        return bind(tiles)
    count = -(-len(tiles) // most)
    launches = [
        bind(tiles[len(tiles) * n // count : len(tiles) * (n + 1) // count]) for n in range(count)
    ]

    def launch_all(stream: Stream) -> EventSpan:
        events = []
        for launch in launches:
            events.append(launch(stream))
            stream.flush()  # Or the driver may hand them all to the watchdog as one job.
        return events[0].through(events[-1])

    return launch_all
