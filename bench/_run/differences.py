"""What has changed since a run began, such that its rest would not belong with it."""

import math
from collections.abc import Iterator, Mapping, Sequence

from bench._results.model import DeviceInfo, InputFile, Results, Selection
from bench._run.environment import installed_versions, this_machine
from bench._units import exact_size, format_size, plural

# What the kernel and the firmware keep for themselves differs from one boot to the next.
_MEMORY_TOLERANCE = 0.05


def in_setting(
    stored: Results, file: InputFile | None, label: str | None, devices: Sequence[DeviceInfo]
) -> Iterator[str]:
    """Yield the changes in the input, the versions and the machine, which need no plan to see."""
    yield from _in_input(stored.input, file)
    yield from _changes("a version", stored.versions, installed_versions())
    yield from _in_machine(stored, label, devices)


def in_sources(stored: Mapping[str, str], found: Mapping[str, str]) -> Iterator[str]:
    """Say which source files changed, ignoring any that only one side has loaded so far."""
    if paths := sorted(path for path in stored.keys() & found if stored[path] != found[path]):
        yield f"the code changed ({', '.join(paths)})"


def in_options(stored: Selection, given: Selection) -> Iterator[str]:
    return _changes("the plan", _options(stored), _options(given))


def _in_input(old: InputFile | None, new: InputFile | None) -> Iterator[str]:
    if old and not new:
        yield f"the input is missing (give {old.name} again with --input)"
    elif new and not old:
        yield f"the input changed (it was generated rows, now {new.name})"
    elif old and new and (old.sha256, old.records) != (new.sha256, new.records):
        yield f"the input changed ({new.name} does not hold the records that {old.name} held)"


def _in_machine(stored: Results, label: str | None, devices: Sequence[DeviceInfo]) -> Iterator[str]:
    old, new = stored.machine, this_machine(label or stored.machine.label, devices)
    same_memory = math.isclose(old.memory_bytes, new.memory_bytes, rel_tol=_MEMORY_TOLERANCE)
    before, after = (
        {
            "--label": machine.label,
            "the CPU": f"{machine.cpu} with {plural(machine.cores, 'core')}",
            "the memory": "" if same_memory else format_size(machine.memory_bytes),
            "the system": machine.system,
            **{d.id: f"{d.name} ({d.driver}, {plural(d.compute_units, 'unit')})" for d in found},
        }
        for machine, found in ((old, stored.devices), (new, devices))
    )
    return _changes("the machine", before, after)


def _options(selection: Selection) -> dict[str, str]:
    efforts = {"--quick": selection.quick, "--full": selection.full}
    lists = {
        "--devices": selection.devices,
        "--workloads": selection.workloads,
        "--modes": selection.modes,
        "--variants": selection.variants,
        "--sizes": [exact_size(size) for size in selection.sizes],
        "--set": selection.settings,
        "--cache": [selection.cache],
        "the effort": [option for option, is_given in efforts.items() if is_given],
    }
    return {name: ",".join(words) or "the default" for name, words in lists.items()}


def _changes(what: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    parts = [
        f"{name} was {old.get(name, 'absent')}, now {new.get(name, 'absent')}"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
    if parts:
        yield f"{what} changed ({'; '.join(parts)})"
