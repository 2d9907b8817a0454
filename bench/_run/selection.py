"""From the words on a command line to devices and names."""

from collections import Counter
from collections.abc import Collection, Sequence

from bench._backends.derived import device_set, narrowed
from bench._backends.device import Device
from bench._errors import UsageError
from bench._results.device_ids import is_set, members_of, parse_narrowed
from bench._run.discovery import Inventory
from bench._units import plural

_KEYWORDS = ("cpu", "apu", "gpu", "cuda", "opencl")


def select_devices(words: Sequence[str], inventory: Inventory) -> list[Device]:
    """Those that were found, in their usual order; then narrowed ones and sets."""
    chosen = {device.info.id: device for w in words or ["all"] for device in _match(w, inventory)}
    found = [chosen.pop(d.info.id) for d in inventory.devices if d.info.id in chosen]
    return found + list(chosen.values())


def _match(word: str, inventory: Inventory) -> list[Device]:
    wanted = word.casefold()
    matches = [
        device
        for device in inventory.devices
        if wanted in ("all", device.info.id, device.info.kind, device.info.backend)
    ]
    # "gpu" must not match an APU or a CPU that has the word in its name.
    if not matches and wanted not in _KEYWORDS:
        matches = [device for device in inventory.devices if wanted in device.info.name.casefold()]
    if matches:
        return matches
    if is_set(word) or parse_narrowed(word)[1]:
        return [_derived(word, inventory)]
    present = ", ".join(f"{device.info.id} ({device.info.kind})" for device in inventory.devices)
    hints = [str(gap) for gap in inventory.missing if wanted.partition(":")[0] == gap.backend]
    raise UsageError(" ".join([f"no device matches {word!r}; there are {present}.", *hints]))


def _derived(word: str, inventory: Inventory) -> Device:
    members: list[Device] = []
    taken: Counter[str] = Counter()
    for part in members_of(word):
        name, cores = parse_narrowed(part.strip())
        device, *others = _match(name, inventory)
        info = device.info
        if others or not name:
            raise UsageError(f"{word!r}: {name!r} is not one device; give an id, as in cuda:0")
        if info.id == "python":
            raise UsageError(f"{word!r}: the interpreter runs alone, on one core")
        if info.peer_of:
            raise UsageError(f"{word!r}: {info.id} chooses its own threads, and runs alone")
        if cores and info.kind != "cpu":
            raise UsageError(f"{word!r}: only a CPU can be narrowed, and {info.id} is none")
        if cores and taken[info.id] + cores > info.compute_units:
            raise UsageError(f"{word!r}: {info.id} has only {plural(info.compute_units, 'thread')}")
        members.append(narrowed(device, cores, taken[info.id]) if cores else device)
        taken[info.id] += cores or 0
    if sum(not member.has_buffers for member in members) > 1:
        raise UsageError(f"{word!r}: a set can hold only one of serial and threads")
    return device_set(members) if members[1:] else members[0]


def usual_set(devices: Sequence[Device]) -> Device | None:
    """One device for each piece of hardware: a card's first, and the CPU's likely best."""
    devices = [device for device in devices if not device.info.peer_of]
    cards: dict[str, Device] = {}
    for device in (device for device in devices if device.info.kind != "cpu"):
        cards.setdefault(device.info.hardware, device)
    cpus = [d for d in devices if d.info.kind == "cpu" and d.info.id not in ("python", "serial")]
    members = [*cards.values(), *sorted(cpus, key=lambda d: not d.has_buffers)[:1]]
    return device_set(members) if members[1:] else None


def select_names(what: str, words: Sequence[str], known: Collection[str]) -> list[str]:
    """The named ones in their usual order; all of them for no word or for ``all``."""
    for word in words:
        if word != "all" and word not in known:
            raise UsageError(f"unknown {what} {word!r}; choose from {', '.join(known)}")
    return [name for name in known if not words or "all" in words or name in words]
