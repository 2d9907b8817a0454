"""The modes: each one's route, where its data starts, and which devices it suits."""

from collections.abc import Callable
from dataclasses import dataclass

from bench._backends.device import Device
from bench._measure.routes.call import Call
from bench._measure.routes.chunked import Overlap, Staged
from bench._measure.routes.copied import Pageable, Pinned, Resident
from bench._measure.routes.in_place import Host, Managed, ZeroCopy
from bench._measure.routes.route import Job, Route
from bench._measure.routes.split import Split, works_in_place


def _runs_kernels(device: Device) -> bool:
    return device.has_buffers and not device.members


@dataclass(frozen=True)
class Mode:
    route: Callable[[Job], Route]
    starts_in: Callable[[Device], str]
    suits: Callable[[Device], bool] = _runs_kernels
    why_not: Callable[[Device], str] = lambda device: ""
    """Why a device that it suits does not support it."""
    whole_buffers: Callable[[Device], bool] = lambda device: True
    """Whether each array has to fit in one of the device's buffers."""
    streams: bool = False
    """Whether the device's own memory holds only a few chunks at a time."""


MODES = {
    "host": Mode(
        lambda job: Call(job) if job.peer else Host(job),
        lambda device: "ordinary",
        suits=lambda device: not device.has_buffers,
    ),
    "pageable": Mode(Pageable, lambda device: "ordinary"),
    "staged": Mode(
        Staged,
        lambda device: "ordinary",
        whole_buffers=lambda device: False,
        streams=True,
    ),
    "pinned": Mode(Pinned, lambda device: "pinned"),
    "overlap": Mode(
        Overlap,
        lambda device: "pinned",
        whole_buffers=lambda device: device.pins_by_buffer,
        streams=True,
    ),
    "zero-copy": Mode(
        ZeroCopy,
        lambda device: device.zero_copy.starts_in or "",
        why_not=lambda device: device.zero_copy.why_not,
    ),
    "managed": Mode(Managed, lambda device: "managed", why_not=lambda d: d.why_not_managed),
    "resident": Mode(Resident, lambda device: "device"),
    "split": Mode(
        Split,
        lambda device: "pinned",
        suits=lambda device: bool(device.members),
        whole_buffers=lambda device: device.pins_by_buffer or works_in_place(device),
        streams=True,
    ),
}


def native_mode(device: Device) -> str:
    """The plainest mode in which a device's kernel shows its own rate."""
    if device.members:
        return "split"
    if not device.has_buffers:
        return "host"
    if device.info.kind != "gpu" and device.zero_copy.starts_in:
        return "zero-copy"
    return "pinned"
