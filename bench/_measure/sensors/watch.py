"""The conditions under which cases are timed."""

from collections.abc import Iterable, Sequence
from statistics import median
from time import perf_counter

from bench._measure.sensors import processor
from bench._measure.sensors.card import Card
from bench._measure.sensors.energy import Counter
from bench._measure.sensors.processor import Load
from bench._results.model import Conditions

_LOOK_EVERY_S = 0.05
# The system accounts for CPU time in hundredths of a second.
_LEAST_LOAD_WINDOW_S = 0.25


class Watch:
    def __init__(self, cards: Sequence[Card]) -> None:
        self._cards = cards
        self._loads: list[Load] = []
        self.begin()

    def begin(self) -> None:
        self._loads.append(Load.now())
        self._throttle_counts = processor.throttle_counts()
        self._causes: set[str] = set()
        self._clocks: list[tuple[int | None, int | None]] = []
        self._looked = 0.0

    def look(self) -> None:
        """Note the cards' clocks and throttling between samples, since a card keeps no history."""
        if self._cards and perf_counter() - self._looked >= _LOOK_EVERY_S:
            self._causes.update(*(card.throttling() for card in self._cards))
            self._clocks.append((self._cards[0].core_mhz(), self._cards[0].memory_mhz()))
            self._looked = perf_counter()

    def end(self) -> Conditions:
        now, counts = Load.now(), processor.throttle_counts()
        # A short case shares the window of those just before it.
        earlier = [load for load in self._loads if now.wall - load.wall >= _LEAST_LOAD_WINDOW_S]
        causes = {cause for cause, count in counts.items() if count > self._throttle_counts[cause]}
        programs = [n for card in self._cards if (n := card.other_programs()) is not None]
        return Conditions(
            cpu_mhz=processor.mhz(),
            gpu_mhz=_median(core for core, _ in self._clocks),
            gpu_memory_mhz=_median(memory for _, memory in self._clocks),
            other_cores=now.other_cores(earlier[-1]) if earlier else None,
            other_gpu_programs=max(programs, default=None),
            throttling=tuple(sorted(self._causes | causes)),
        )

    def energy_counters(self) -> list[Counter]:
        on_cards = [Counter("card", card.joules) for card in self._cards]
        return [*(c for c in on_cards if c.joules() is not None), *processor.energy_counters()]


def _median(values: Iterable[int | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(median(known)) if known else None
