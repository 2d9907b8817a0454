"""Which devices this machine has. Each driver is asked in a process of its own."""

import importlib
import importlib.util
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from bench._backends import host, opencl_drivers
from bench._backends.device import Device
from bench._results.model import HOST
from bench._run.worker import Worker, WorkerError

_LISTING_TIMEOUT_S = 30.0
_CUDA_CURE = (
    'install the extra `cuda`: pip install ".[cuda]", with the CUDA toolkit and a C++ compiler'
)


@dataclass(frozen=True)
class Missing:
    """A backend or driver that gave no device."""

    backend: str
    reason: str
    cure: str

    def __str__(self) -> str:
        return f"{self.backend}: {self.reason}. To get it, {self.cure}."


@dataclass(frozen=True)
class Inventory:
    devices: tuple[Device, ...]
    missing: tuple[Missing, ...]


def discover() -> Inventory:
    libraries = opencl_drivers.driver_libraries()
    with ThreadPoolExecutor() as pool:
        cuda_job = pool.submit(_list, "cuda", "pycuda")
        opencl_jobs = [pool.submit(_list, "opencl", "pyopencl", library) for library in libraries]
    cuda, cuda_fault = cuda_job.result()
    listings = [job.result() for job in opencl_jobs]
    opencl = without_duplicates([device for devices, _ in listings for device in devices])

    missing = list(_missing_opencl(libraries, listings))
    if not cuda:
        missing.append(_missing_cuda(cuda_fault, opencl))
    return Inventory((*host.list_devices(), *name_devices(cuda, opencl)), tuple(missing))


def _list(backend: str, package: str, *arguments: object) -> tuple[list[Device], str]:
    """The devices of one driver, or why there are none."""
    if importlib.util.find_spec(package) is None:
        return [], f"{package} is not installed"
    worker = Worker(importlib.import_module, f"bench._backends.{backend}")
    try:
        return worker.call(_list_in_worker, *arguments, timeout_s=_LISTING_TIMEOUT_S), ""
    except WorkerError as error:
        return [], str(error)
    finally:
        worker.close()


def _list_in_worker(backend: ModuleType, *arguments: object) -> list[Device]:
    return list(backend.list_devices(*arguments))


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
    libraries: Sequence[str | None], listings: Sequence[tuple[list[Device], str]]
) -> Iterator[Missing]:
    for library, (devices, fault) in zip(libraries, listings, strict=True):
        if library is None and not devices:
            yield Missing("opencl", fault or "no driver is installed", opencl_drivers.INSTALL_CURE)
        elif library is not None and not devices:
            reason = f"the driver {Path(library).name} gave no device"
            cure = f"repair or remove that driver, or {opencl_drivers.INSTALL_CURE}"
            yield Missing("opencl", f"{reason} ({fault})" if fault else reason, cure)
        elif devices[0].cure == opencl_drivers.LINKER_CURE:
            yield Missing("opencl", "PoCL cannot run a kernel without a linker", devices[0].cure)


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
