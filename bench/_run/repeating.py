"""Another machine's plan, on this machine's devices."""

from collections.abc import Iterator

from bench._errors import UsageError
from bench._plan.tasks import parameter_names
from bench._results.model import Cache, Results, Selection
from bench._units import listed
from bench._workloads.registry import WORKLOADS


def selection_like(model: Results, given: Selection, cache: Cache | None) -> Selection:
    """Fill in what the user left out from the model run, except for its devices and sizes."""
    workloads = dict.fromkeys(measurement.case.workload for measurement in model.measurements)
    planned = tuple(workloads) if model.is_finished else model.selection.workloads
    effort = given if given.quick or given.full else model.selection
    return Selection(
        devices=given.devices,
        workloads=given.workloads or shipped_only(planned),
        modes=given.modes or model.selection.modes,
        variants=given.variants or model.selection.variants,
        sizes=given.sizes,
        quick=effort.quick,
        full=effort.full,
        settings=given.settings or _settings_for(given.workloads, model),
        cache=cache or model.selection.cache,
    )


def shipped_only(stored: tuple[str, ...]) -> tuple[str, ...]:
    """Refuse workloads that the suite does not ship: results must never choose code to run."""
    if own := [name for name in stored if name not in ("all", *WORKLOADS)]:
        words = ",".join("PATH" if name in own else name for name in stored)
        raise UsageError(
            f"the suite does not ship {listed(map(repr, own))}, and results never choose code to "
            f"run; give the folder of each again, as in --workloads {words}"
        )
    return stored


def _settings_for(words: tuple[str, ...], model: Results) -> tuple[str, ...]:
    """Keep the model run's settings that the workloads named in `words` can take."""
    if not words:
        return model.selection.settings
    names = parameter_names(words)
    return tuple(s for s in model.selection.settings if s.partition("=")[0].strip() in names)


def departures(model: Results, results: Results) -> Iterator[str]:
    theirs, ours = model.input, results.input
    if theirs and not ours:
        yield f"That run read {theirs.name}. Without --input, this one uses generated rows."
    elif ours and (not theirs or theirs.sha256 != ours.sha256):
        yield f"That run read {theirs.name if theirs else 'generated rows'}, not this sequence."
    for path, digest in results.source_hashes.items():
        if model.source_hashes.get(path, digest) != digest:
            yield f"That run had another version of {path}."
