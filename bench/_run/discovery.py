"""Which devices this machine has. Each driver is asked in a process of its own."""

import importlib
import importlib.util
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType

from bench._backends import host, opencl_drivers
from bench._backends.device import Device
from bench._processes.worker import Worker, WorkerError
from bench._results.model import HOST

_LISTING_TIMEOUT_S = 30.0
_CUDA_CURE = (
    'install the extra `cuda` (in a clone: pip install ".[cuda]"), '
    "with the CUDA toolkit and a C++ compiler"
)


@dataclass(frozen=True)
class Missing:
    """A backend or driver that gave no device."""

    backend: str
    reason: str
    cure: str

    @property
    def summary(self) -> str:
        """What results store, since a reason or a cure may hold a path."""
        return f"{self.backend}: a driver is missing or unusable; the command `devices` says why."

    def __str__(self) -> str:
        return f"{self.backend}: {self.reason}. To get it, {self.cure}."


@dataclass(frozen=True)
class Inventory:
    devices: tuple[Device, ...]
    missing: tuple[Missing, ...]


@dataclass(frozen=True)
class _Listing:
    devices: Sequence[Device] = ()
    fault: str = ""
    """Why the driver could not be asked. Empty if it answered, even with no device."""


def discover() -> Inventory:
    libraries = opencl_drivers.driver_libraries()
    # After Ctrl-C the workers end first, so that the pool does not wait for one that hangs.
    with ThreadPoolExecutor(1 + len(libraries)) as pool, ExitStack() as workers:
        start = partial(_start_listing, pool, workers)
        jobs = [start("cuda", "pycuda"), *(start("opencl", "pyopencl", each) for each in libraries)]
        cuda, *listings = [finish() for finish in jobs]
    opencl = without_duplicates([device for listing in listings for device in listing.devices])

    missing = list(_missing_opencl(libraries, listings))
    if not cuda.devices:
        missing.append(_missing_cuda(cuda.fault, opencl))
    return Inventory((*host.list_devices(), *name_devices(cuda.devices, opencl)), tuple(missing))


def _start_listing(
    pool: ThreadPoolExecutor, workers: ExitStack, backend: str, package: str, *library: str | None
) -> Callable[[], _Listing]:
    """Gives the call that waits for one driver's answer."""
    if importlib.util.find_spec(package) is None:
        return partial(_Listing, fault=f"{package} is not installed")
    try:
        worker = Worker(importlib.import_module, f"bench._backends.{backend}")
    except WorkerError as error:
        return partial(_Listing, fault=str(error))
    workers.callback(worker.close, grace_s=0)
    return pool.submit(_list, worker, *library).result


def _list(worker: Worker[ModuleType], *library: str | None) -> _Listing:
    try:
        return worker.call(_list_in_worker, *library, timeout_s=_LISTING_TIMEOUT_S)
    except WorkerError as error:
        return _Listing(fault=str(error))
    finally:
        worker.close()


def _list_in_worker(backend: ModuleType, *library: str | None) -> _Listing:
    devices = tuple(backend.list_devices(*library))
    return _Listing(devices, "" if devices else opencl_drivers.why_unloadable(*library))


def without_duplicates(devices: Sequence[Device]) -> list[Device]:
    """Drop what a driver that is registered twice repeats, but keep two cards of one model."""
    seen_in_platform: Counter[object] = Counter()
    unique: dict[object, Device] = {}
    for device in devices:
        model = device.info.driver, device.info.name, device.info.kind, device.pci
        platform = device.driver_library, device.index[0]
        seen_in_platform[platform, model] += 1
        unique.setdefault((model, seen_in_platform[platform, model]), device)
    return list(unique.values())


def name_devices(cuda: Sequence[Device], opencl: Sequence[Device]) -> list[Device]:
    """Number the devices, and give those that are one piece of hardware the same name for it."""
    cards = [_named(device, f"cuda:{n}", f"cuda:{n}") for n, device in enumerate(cuda)]
    named = list(cards)
    for number, device in enumerate(opencl):
        device_id = f"opencl:{number}"
        hardware = HOST if device.info.kind == "cpu" else _same_card(device, cards) or device_id
        named.append(_named(device, device_id, hardware))
    return named


def _same_card(device: Device, cards: Sequence[Device]) -> str | None:
    if device.pci is None:
        return None
    for address in device.pci.readings():
        for card in cards:
            if card.pci == address:
                return card.info.hardware
    return None


def _named(device: Device, device_id: str, hardware: str) -> Device:
    return replace(device, info=replace(device.info, id=device_id, hardware=hardware))


def _missing_opencl(
    libraries: Sequence[str | None], listings: Sequence[_Listing]
) -> Iterator[Missing]:
    has_cpu = any(device.info.kind == "cpu" for each in listings for device in each.devices)
    for library, listing in zip(libraries, listings, strict=True):
        if not (listing.devices or (has_cpu and opencl_drivers.UNKNOWN_CPU in listing.fault)):
            yield Missing("opencl", *opencl_drivers.explain_no_device(library, listing.fault))
        elif any(device.cure == opencl_drivers.LINKER_CURE for device in listing.devices):
            reason = "PoCL cannot run a kernel without a linker"
            yield Missing("opencl", reason, opencl_drivers.LINKER_CURE)
    for path in opencl_drivers.blank_registrations():
        reason = f"{path.name} is empty or cannot be read, and so names no driver"
        yield Missing("opencl", reason, f"reinstall that driver, or delete {path}")


def _missing_cuda(fault: str, opencl: Sequence[Device]) -> Missing:
    if importlib.util.find_spec("pycuda") is not None:
        cure = f"check NVIDIA's driver with nvidia-smi, and {_CUDA_CURE}"
        return Missing("cuda", fault or "the driver lists no card", cure)
    cards = [device.info.name for device in opencl if device.pci is not None]
    if cards:
        fault += (
            f", so {cards[0]} runs through OpenCL only; "
            "CUDA would add its own kernels and true zero-copy"
        )
    else:
        fault += " (only an NVIDIA card needs it)"
    return Missing("cuda", fault, _CUDA_CURE)
