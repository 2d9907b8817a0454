"""From the words on a command line to devices and names."""

from collections.abc import Collection, Sequence

from bench._backends.device import Device
from bench._errors import UsageError
from bench._run.discovery import Inventory

_KEYWORDS = ("cpu", "apu", "gpu", "cuda", "opencl")


def select_devices(words: Sequence[str], inventory: Inventory) -> list[Device]:
    chosen = {device.info.id for word in words or ["all"] for device in _match(word, inventory)}
    return [device for device in inventory.devices if device.info.id in chosen]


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
    present = ", ".join(f"{device.info.id} ({device.info.kind})" for device in inventory.devices)
    hints = [str(gap) for gap in inventory.missing if wanted.partition(":")[0] == gap.backend]
    raise UsageError(" ".join([f"no device matches {word!r}; there are {present}.", *hints]))


def select_names(what: str, words: Sequence[str], known: Collection[str]) -> list[str]:
    """The named ones in their usual order; all of them for no word or for ``all``."""
    for word in words:
        if word != "all" and word not in known:
            raise UsageError(f"unknown {what} {word!r}; choose from {', '.join(known)}")
    return [name for name in known if not words or "all" in words or name in words]
