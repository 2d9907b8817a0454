"""What the user paid for each piece of hardware."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench._analysis.fleet import entrants
from bench._analysis.run import Run, common_size
from bench._analysis.timings import Timing
from bench._errors import UsageError
from bench._results.model import HOST
from bench._units import listed

Prices = Mapping[tuple[str, str], float]
"""The price of each piece of hardware, by its run's label and its hardware id."""


@dataclass(frozen=True)
class Priced:
    run: Run
    timing: Timing
    price: float

    @property
    def megabytes_per_s_per_price(self) -> float:
        return self.timing.quoted_rate / 1e6 / self.price


def resolve_prices(runs: Sequence[Run], amounts: Sequence[tuple[str, float]]) -> Prices:
    """Match each price to one model of hardware, by an id, a kind or part of a name."""
    prices = {}
    for word, amount in amounts:
        wanted = word.casefold()
        devices = [(run, device) for run in runs for device in run.devices.values()]
        matches = [
            (run, d) for run, d in devices if wanted in (d.id, d.kind, d.backend, d.name.casefold())
        ] or [(run, d) for run, d in devices if wanted in d.name.casefold()]
        if not matches:
            names = dict.fromkeys(_model(run, device.hardware) for run, device in devices)
            raise UsageError(f"--price: no device matches {word!r}; there are {listed(names)}")
        models = dict.fromkeys(_model(run, device.hardware) for run, device in matches)
        if len(models) > 1:
            raise UsageError(f"--price: {word!r} matches {listed(models)}; give part of one name")
        prices.update({(run.label, device.hardware): amount for run, device in matches})
    return prices


def priced_entrants(runs: Sequence[Run], workload: str, prices: Prices) -> list[Priced]:
    """Rank the priced hardware by its throughput from an ordinary array per unit of price."""
    size = common_size(runs, workload)
    if not size:
        return []
    found = [
        Priced(run, timing, price)
        for run, timing in entrants(runs, workload, size)
        if (price := prices.get((run.label, timing.device.hardware)))
    ]
    return sorted(found, key=lambda each: -each.megabytes_per_s_per_price)


def _model(run: Run, hardware: str) -> str:
    return run.results.machine.cpu if hardware == HOST else run.describe(hardware).name
