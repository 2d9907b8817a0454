"""What can be said of each device that was not measured: a bound, and perhaps estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench._analysis.gain import GainBound, most_gain
from bench._analysis.known_devices import DEVICES, USUAL, Device, find_device
from bench._analysis.projection import GpuModel
from bench._analysis.published import model_for
from bench._analysis.run import Run
from bench._analysis.timings import Timing
from bench._analysis.what_if import WhatIf
from bench._analysis.words import model_name

MEASURED_ERROR = 3
"""The worst factor in docs/figures.md, from benchmarks/projection_error.py, rounded up."""


@dataclass(frozen=True)
class Prospect:
    device: Device
    bound: GainBound | None
    estimates: dict[str, float]
    """The estimated gain for each place where the data starts. It is empty without a model."""
    model: GpuModel | None = None

    @property
    def name(self) -> str:
        """A user's own description stays whole."""
        return model_name(self.device.name) if self.device in DEVICES else self.device.name


def find_prospects(
    run: Run, cpu: Timing, what_ifs: Sequence[WhatIf], card: Device = USUAL
) -> list[Prospect]:
    """Judge the devices that were asked about, or else one of each kind that has no time.

    An APU that shares this host's memory is left out if the rate of that was not measured.
    """
    model = model_for(run, cpu.case.task)
    if what_ifs:
        return [found for what_if in what_ifs if (found := _prospect(what_if, cpu, model))]
    kinds = {run.describe(hardware).kind for hardware in run.accelerators(cpu.case.task)}
    each = [None if "gpu" in kinds else _prospect(WhatIf.of(card), cpu, model)]
    if cpu.work.is_tiled and "apu" not in kinds:
        each.append(_usual_apu(cpu, model))
    return list(filter(None, each))


def _usual_apu(cpu: Timing, model: GpuModel | None) -> Prospect | None:
    """The model has a large card's arithmetic. Where that decides, a real APU's must replace it."""
    if not (model and model.kernel_follows_memory):
        return _prospect(WhatIf.of(find_device("Apple M1")), cpu, model)
    found = _prospect(WhatIf(shared=True), cpu, model)
    # A real APU may get more from this memory than the cores do, so this is no bound on one.
    return found and replace(found, bound=None)


def _prospect(what_if: WhatIf, cpu: Timing, model: GpuModel | None) -> Prospect | None:
    if not (device := what_if.device(cpu)):
        return None
    bound = most_gain(device, cpu)
    if not model or device.lacks(cpu.work.precision):
        return Prospect(device, bound, {})
    places = ["ordinary"] if device.is_apu else ["ordinary", "pinned"]
    gains = {place: cpu.seconds / model.total_s(what_if, cpu, place) for place in places}
    return Prospect(device, bound, {p: min(gain, bound.gain) for p, gain in gains.items()}, model)
