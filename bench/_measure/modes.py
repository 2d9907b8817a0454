"""The modes: each one's route, where its data starts, and which devices it suits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from bench._backends.device import AnyDevice, Device, DeviceSet
from bench._measure.routes.call import Call
from bench._measure.routes.copied import Pageable, Pinned, Resident
from bench._measure.routes.in_place import Host, Managed, ZeroCopy
from bench._measure.routes.overlap import Overlap
from bench._measure.routes.route import Job, Route
from bench._measure.routes.split import Split, works_in_place
from bench._measure.routes.staged import Staged, StagedWhole


@dataclass(frozen=True)
class Mode:
    """These fields tell the planner and the limits what a mode needs."""

    route: Callable[[Job], Route]
    starts_in: Callable[[Device], str]
    holds: Literal["nothing", "arrays", "chunks", "pages"]
    """What the device's own memory holds. Of tiled work, only a few chunks are there at a time."""
    suits: Callable[[AnyDevice], bool] = lambda each: isinstance(each, Device) and each.runs_kernels
    why_not: Callable[[Device], str] = lambda device: ""
    """It says why a device that the mode suits does not support it."""
    whole_buffers: Callable[[Device], bool] = lambda device: True
    """It says whether each array has to fit in one of the device's buffers."""
    needs_tiles: bool = False

    @property
    def streams(self) -> bool:
        return self.holds == "chunks"


MODES = {
    "host": Mode(
        lambda job: Call(job) if job.function else Host(job),
        lambda device: "ordinary",
        "nothing",
        suits=lambda device: isinstance(device, Device) and not device.runs_kernels,
    ),
    "pageable": Mode(Pageable, lambda device: "ordinary", "arrays"),
    "staged": Mode(
        lambda job: Staged(job) if job.takes_tiles or job.problem.tiles else StagedWhole(job),
        lambda device: "ordinary",
        "chunks",
        whole_buffers=lambda device: False,
    ),
    "pinned": Mode(Pinned, lambda device: "pinned", "arrays"),
    "overlap": Mode(
        Overlap,
        lambda device: "pinned",
        "chunks",
        whole_buffers=lambda device: device.features.pins_by_buffer,
        needs_tiles=True,
    ),
    "zero-copy": Mode(
        ZeroCopy,
        lambda device: device.features.zero_copy.starts_in or "",
        "nothing",
        why_not=lambda device: device.features.zero_copy.why_not,
    ),
    "managed": Mode(
        Managed,
        lambda device: "managed",
        "pages",
        why_not=lambda device: device.features.why_not_managed,
    ),
    "resident": Mode(Resident, lambda device: "device", "arrays"),
    "split": Mode(
        Split,
        lambda device: "pinned",
        "chunks",
        suits=lambda device: isinstance(device, DeviceSet),
        whole_buffers=lambda device: device.features.pins_by_buffer or works_in_place(device),
        needs_tiles=True,
    ),
}


def native_mode(device: AnyDevice) -> str:
    """Name the plainest mode in which a device's kernel shows its own rate."""
    if isinstance(device, DeviceSet):
        return "split"
    if not device.runs_kernels:
        return "host"
    if device.info.kind != "gpu" and device.features.zero_copy.starts_in:
        return "zero-copy"
    return "pinned"
