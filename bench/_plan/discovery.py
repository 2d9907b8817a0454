"""Which devices this machine has. Each driver is asked in a process of its own."""

import ctypes
import importlib
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType

from bench._backends import c, c_compiler, host, opencl_drivers
from bench._backends.device import Device
from bench._backends.listing import KernelBackend, Listing, is_installed
from bench._backends.registry import BACKENDS
from bench._processes.worker import Worker, WorkerError
from bench._results.model import HOST

_LISTING_TIMEOUT_S = 30.0


@dataclass(frozen=True)
class Missing:
    """A backend or driver that gave no device."""

    backend: str
    reason: str
    cure: str

    @property
    def summary(self) -> str:
        """Give what results store, since a reason or a cure may hold a path."""
        return f"{self.backend}: a driver is missing or unusable; the command `devices` says why."

    def __str__(self) -> str:
        return f"{self.backend}: {self.reason}. To get it, {self.cure}."


@dataclass(frozen=True)
class Inventory:
    devices: tuple[Device, ...]
    missing: tuple[Missing, ...]


def discover() -> Inventory:
    drivers = [(backend, library) for backend in BACKENDS for library in backend.libraries()]
    # After Ctrl-C the workers end first, so that the pool does not wait for one that hangs.
    with ThreadPoolExecutor(len(drivers)) as pool, ExitStack() as workers:
        jobs = [
            (backend, _start_listing(pool, workers, backend, each)) for backend, each in drivers
        ]
        listings = {
            backend: [finish() for owner, finish in jobs if owner is backend]
            for backend in BACKENDS
        }
    listed = [device for own in listings.values() for each in own for device in each.devices]
    found = name_devices(without_duplicates(listed))
    missing = [
        Missing(backend.name, *lack)
        for backend, own in reversed(listings.items())
        for lack in backend.whats_missing(own, found)
    ]
    on_host = host_devices()
    if any(device.features.why_not_at_all for device in on_host):
        missing.insert(0, Missing("c", c_compiler.why_not(), c_compiler.cure()))
    return Inventory((*on_host, *found), tuple(missing))


def host_devices() -> tuple[Device, ...]:
    """Give the devices that need no driver."""
    return *host.list_devices(), c.list_device()


def _start_listing(
    pool: ThreadPoolExecutor, workers: ExitStack, backend: KernelBackend, library: str | None
) -> Callable[[], Listing]:
    """Give the call that waits for one driver's answer."""
    if not is_installed(backend.package):
        return partial(Listing, library, fault=f"{backend.package} is not installed")
    try:
        module = f"bench._backends.{backend.name}"
        environment = opencl_drivers.environment([library])
        worker = Worker(importlib.import_module, module, environment=environment)
    except WorkerError as error:
        return partial(Listing, library, fault=str(error))
    workers.callback(worker.close, grace_s=0)
    return pool.submit(_list, worker, library).result


def _list(worker: Worker[ModuleType], library: str | None) -> Listing:
    try:
        return worker.call(_list_in_worker, library, timeout_s=_LISTING_TIMEOUT_S)
    except WorkerError as error:
        return Listing(library, fault=str(error))
    finally:
        worker.close()


def _list_in_worker(backend: ModuleType, library: str | None) -> Listing:
    devices = tuple(backend.list_devices(library))
    try:
        if library and not devices:  # A loader passes over such a library in silence.
            ctypes.CDLL(library)
    except OSError as error:
        return Listing(library, fault=f"it cannot be loaded: {error}")
    return Listing(library, devices)


def without_duplicates(devices: Sequence[Device]) -> list[Device]:
    """Drop what a driver that is registered twice repeats, but keep two cards of one model."""
    seen_in_platform: Counter[object] = Counter()
    unique: dict[object, Device] = {}
    for device in devices:
        model = device.info.driver, device.info.name, device.info.kind, device.pci
        platform = device.driver.library, device.driver.index[:-1]
        seen_in_platform[platform, model] += 1
        unique.setdefault((model, seen_in_platform[platform, model]), device)
    return list(unique.values())


def name_devices(devices: Sequence[Device]) -> list[Device]:
    """Number the devices, and give those that are one piece of hardware the same name for it."""
    named: list[Device] = []
    for device in devices:
        backend = device.info.backend
        device_id = f"{backend}:{sum(each.info.backend == backend for each in named)}"
        # Two devices of one driver are two cards.
        taken = {each.info.hardware for each in named if _origin(each) == _origin(device)}
        others = [each for each in named if each.info.hardware not in {*taken, HOST}]
        hardware = HOST if device.info.kind == "cpu" else _same_card(device, others) or device_id
        named.append(replace(device, info=replace(device.info, id=device_id, hardware=hardware)))
    return named


def _same_card(device: Device, cards: Sequence[Device]) -> str | None:
    """Go by the address. Where a driver gives none, as OpenCLOn12, go by the name."""
    addresses = device.pci.readings() if device.pci else []
    same = [card for address in addresses for card in cards if card.pci == address]
    unplaced = (card for card in cards if not (card.pci and device.pci))
    same += (card for card in unplaced if device.board and card.board == device.board)
    return same[0].info.hardware if same else None


def _origin(device: Device) -> object:
    return device.info.backend, device.driver.library, device.driver.index[:-1]
