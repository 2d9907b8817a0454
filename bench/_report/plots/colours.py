"""One colour for each device, from Okabe and Ito's and Paul Tol's colour-blind-safe sets."""

from collections.abc import Mapping
from itertools import cycle

from bench._analysis.run import Run
from bench._results.device_ids import parse_narrowed

GREY = "#555555"
_BY_ROLE = {
    ("cpu", "python"): "#888888",
    ("cpu", "serial"): "#56B4E9",
    ("cpu", "threads"): "#0072B2",
    ("cpu", "opencl"): "#009E73",
    ("cpu", "blas"): "#332288",
    ("gpu", "cublas"): "#661100",
    ("gpu", "cuda"): "#D55E00",
    ("gpu", "opencl"): "#E69F00",
    ("apu", "opencl"): "#CC79A7",
    ("apu", "cuda"): "#882255",
}
_SPARE = ("#999933", "#000000", "#AA4499", "#117733", "#44AA99")


def device_colours(run: Run) -> dict[str, str]:
    """By role and not by id, so that a colour means the same on every machine."""
    unused, spare = dict(_BY_ROLE), cycle(_SPARE)
    return {
        device.id: unused.pop((device.kind, device.backend), "") or next(spare)
        for device in run.devices.values()
    }


def colour_of(colours: Mapping[str, str], device_id: str) -> str:
    """A narrowed device has the colour of the whole one, and a set has none of its own."""
    return colours.get(parse_narrowed(device_id)[0], GREY)
