"""Which device probes the ceilings of which sizes, and when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench._backends.device import Device
from bench._measure.probes import Target
from bench._measure.station import DatasetKey
from bench._run.plan import Plan
from bench._units import MIB

# Up to this size, one thread may be done before the others wake, and so set the ceiling.
_LARGEST_FOR_ONE_THREAD = MIB
# Some drivers report a much smaller cache than their card has.
_LEAST_CACHE = 16 * MIB


@dataclass(frozen=True)
class Probing:
    """Around one device's cases in one batch."""

    before: tuple[Target, ...] = ()
    after: tuple[Target, ...] = ()


def probe_schedule(
    plan: Plan, batches: Sequence[Sequence[DatasetKey]]
) -> Iterator[dict[str, Probing]]:
    """For each batch, by worker.

    Every device probes each size once. A machine's speed drifts, so where a size returns in a later
    batch, one device of each piece of hardware probes it again.
    """
    leads: dict[str, Device] = {}
    probers = (device for device in plan.workers if not device.info.peer_of)
    for device in sorted(probers, key=lambda d: (not d.has_buffers, -d.info.compute_units)):
        leads.setdefault(device.info.hardware, device)
    seen: set[int] = set()
    for batch in batches:
        sizes = sorted({plan.tasks[task].describe(size).ceiling_bytes for task, size in batch})
        new = [size for size in sizes if size not in seen]
        yield {
            device.info.id: _probing(plan, device, new, sizes if device in leads.values() else new)
            for device in plan.workers
        }
        seen.update(sizes)


def _probing(plan: Plan, device: Device, new: Sequence[int], sizes: Sequence[int]) -> Probing:
    info = device.info
    if plan.rule is None or info.id == "python" or device.members or info.peer_of:
        return Probing()
    if info.id == "serial":
        sizes = [size for size in sizes if size <= _LARGEST_FOR_ONE_THREAD]
    after = [Target(size, plan.cache) for size in sizes]
    if device.has_buffers and plan.cache == "cold":
        # However cold a run starts, its kernel may find in the cache what an upload left there.
        fitting = (size for size in new if size <= max(info.cache_bytes, _LEAST_CACHE))
        after += [Target(size, "warm", kernels_only=True) for size in fitting]
    # Host memory is shared with other programs, so one attempt may meet a slow moment.
    twice = info.kind != "gpu" and device.has_buffers
    return Probing(tuple(Target(size, plan.cache) for size in new if twice), tuple(after))
