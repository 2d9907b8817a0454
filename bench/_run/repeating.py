"""Another machine's plan, on this machine's devices."""

from collections.abc import Iterator

from bench._results.model import Cache, Results, Selection


def selection_like(model: Results, given: Selection, cache: Cache | None) -> Selection:
    """What the user gave wins. The model's devices mean nothing here, and its sizes may not fit."""
    workloads = dict.fromkeys(measurement.case.workload for measurement in model.measurements)
    planned = tuple(workloads) if model.is_finished else model.selection.workloads
    effort = given if given.quick or given.full else model.selection
    return Selection(
        devices=given.devices,
        workloads=given.workloads or planned,
        modes=given.modes or model.selection.modes,
        variants=given.variants or model.selection.variants,
        sizes=given.sizes,
        quick=effort.quick,
        full=effort.full,
        settings=given.settings or (() if given.workloads else model.selection.settings),
        cache=cache or model.selection.cache,
    )


def departures(model: Results, results: Results) -> Iterator[str]:
    theirs, ours = model.input, results.input
    if theirs and not ours:
        yield f"That run read {theirs.name}. Without --input, this one uses generated rows."
    elif ours and (not theirs or theirs.sha256 != ours.sha256):
        yield f"That run read {theirs.name if theirs else 'generated rows'}, not this sequence."
    for path, digest in results.source_hashes.items():
        if model.source_hashes.get(path, digest) != digest:
            yield f"That run had another version of {path}."
