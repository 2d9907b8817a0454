"""Hardware, code and figures as a speaker says them. The tables have ids and more digits."""

import re
from decimal import ROUND_CEILING, Context
from math import log2

from bench._analysis.run import Run
from bench._analysis.timings import YOUR_FUNCTION, Timing
from bench._results.labels import brief
from bench._results.model import HOST, Case, settings
from bench._units import format_number, format_rate, format_size, plural
from bench._workloads.task import YOUR_CODE

_USUAL_SETTINGS = "dtype=float32", "iterations=1", "product=both"
_UNSPOKEN = re.compile(r"^NVIDIA (GeForce )?|^GeForce |\s*\(.*\)|[ -](SXM\d?[ -])?\d+GB\b.*")
_LANGUAGES = {"python": "Python", "serial": "Numba", "threads": "Numba", "c": "C"}
_LANGUAGES |= {"opencl": "OpenCL", "cuda": "CUDA"}
_MADE = {
    "numba": "Numba",
    "numba-parallel": "parallel Numba",
    "numba-prange": "Numba's prange",
    "rows": "threads on its rows",
    "cupy": "CuPy",
}
# A shape that was fitted to a round size is this near to it.
_NEAR_ROUND = 0.03


def size_words(size: float) -> str:
    power = 2 ** round(log2(size))
    return format_size(power if size > 1000 and abs(size / power - 1) < _NEAR_ROUND else size)


def time_words(seconds: float) -> str:
    for unit, scale, least in (("s", 1, 0.995), ("ms", 1e-3, 1e-4), ("µs", 1e-6, 0)):
        if seconds >= least:
            return f"{format_number(seconds / scale, 2)} {unit}"
    raise ValueError(f"{seconds} is no time")


def rate_words(bytes_per_s: float) -> str:
    return format_rate(float(f"{bytes_per_s:.2g}"))


def ratio_words(ratio: float) -> str:
    return f"{format_number(ratio, 3 if 0.995 <= ratio < 1.15 else 2)}×"


def roughly(ratio: float) -> str:
    return f"{format_number(ratio, 2)}×"


def roughly_faster(ratio: float, than: str = "") -> str:
    if 1 / 1.15 < ratio < 1.15:
        return f"about as fast{than and ' as '}{than}"
    gain = f"{roughly(ratio)} faster" if ratio > 1 else f"{roughly(1 / ratio)} slower"
    return f"about {gain}{than and ' than '}{than}"


def faster_words(ratio: float) -> str:
    return f"{ratio_words(ratio)} faster" if ratio >= 1 else f"{ratio_words(1 / ratio)} slower"


def at_most(gain: float) -> str:
    """Round up, so that it stays a bound."""
    rounded = Context(2, ROUND_CEILING).create_decimal(f"{gain:.9g}")
    return f"at most {format_number(float(rounded), 2, trim=True)}×"


def task_words(case: Case) -> str:
    """Name a case's task, without the values that nearly every run has."""
    unusual = (word for word in settings(case.parameters) if word not in _USUAL_SETTINGS)
    return " ".join([case.workload, *(word.removeprefix("dtype=") for word in unusual)])


def model_name(name: str) -> str:
    return _UNSPOKEN.sub("", brief(name)) or name


def hardware_name(run: Run, hardware: str) -> str:
    """Say of an APU that it is one, and number the cards of one model."""
    if hardware == HOST:
        return "CPU"
    cards = {d.hardware: model_name(d.name) for d in run.devices.values() if d.kind != "cpu"}
    alike = [other for other, name in cards.items() if name == cards[hardware]]
    is_apu = run.describe(hardware).kind == "apu" and "APU" not in cards[hardware]
    name = f"{cards[hardware]} APU" if is_apu else cards[hardware]
    return f"{name} #{alike.index(hardware) + 1}" if alike[1:] else name


def language_of(backend: str) -> str:
    return "+".join(_LANGUAGES.get(each, each) for each in backend.split("+"))


def code_name(timing: Timing) -> str:
    """Name what ran: a language, a library, or the user's name for a peer."""
    variant, peer = timing.case.variant, timing.measurement.peer
    if timing.is_made:
        return _MADE.get(variant, variant)
    if peer == YOUR_CODE and timing.device.id != "python":
        return f"{variant} ({language_of(timing.device.backend)})"
    if peer:
        return variant if peer == YOUR_CODE else peer
    return language_of(timing.device.backend) if timing.work.is_tiled else YOUR_FUNCTION


def cores_words(timing: Timing) -> str:
    """A library chooses its own threads, so those are not known."""
    if timing.device.id == "python" and not timing.is_interpreted:
        return "the CPU"
    return plural(timing.measurement.threads or timing.device.compute_units, "CPU core")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
