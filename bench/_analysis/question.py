"""What a verdict is about."""

from bench._analysis.contest import Duel, duel
from bench._analysis.run import Run
from bench._analysis.timings import Timing

PLACES = {"ordinary": "an ordinary array", "pinned": "pinned memory"}
"""The words for the places where data usually starts."""
ALL_PLACES = {**PLACES, "managed": "managed memory", "device": "the device's own memory"}

_NEARLY_AS_FAST = 1.2


class Question:
    def __init__(self, run: Run, workload: str, size: int) -> None:
        self.run = run
        self.workload = workload
        self.size = size
        self.is_tiled = all(timing.work.is_tiled for timing in run.every(workload))
        self.cpu = run.best_cpu(workload, size)
        self.accelerators = run.accelerators(workload)
        self.place = next((place for place in ALL_PLACES if self.duels(size, place)), "ordinary")
        file = run.input_of(workload)
        self.file = file if file and file.size_bytes in run.sizes(workload) else None
        """The input file, if its own size was measured."""

    def duels(self, size: int, place: str) -> list[Duel]:
        """List each accelerator's duel with the CPU, fastest accelerator first."""
        found = (duel(self.run, self.workload, size, each, place) for each in self.accelerators)
        return sorted(filter(None, found), key=lambda each: -each.speedup.median)

    def best_of_each_device(self, size: int, hardware: str | None = None) -> list[Timing]:
        """List each device's fastest case, counting a device on fewer cores as that device.

        Of the variants that the suite made, only the simplest of the fastest is worth advising.
        """
        found = self.run.select(self.workload, size, hardware=hardware)
        usual = [timing for timing in found if timing.starts_in in PLACES]
        timings = usual or found or self.run.every(self.workload, size, hardware=hardware)
        made = [timing for timing in timings if timing.is_made]
        near_s = _NEARLY_AS_FAST * min((timing.total.median for timing in made), default=0)
        advised = [timing for timing in made if timing.total.median <= near_s][:1]
        bests: dict[str, Timing] = {}
        for timing in sorted(timings, key=lambda timing: timing.total.median):
            if not timing.is_made or timing in advised:
                bests.setdefault(timing.whole_contender, timing)
        return list(bests.values())
