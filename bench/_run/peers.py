"""Someone else's code for a task, as a device of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench._backends.device import Device
from bench._run.discovery import Inventory
from bench._workloads.task import Task


def with_peers(inventory: Inventory, tasks: Sequence[Task]) -> Inventory:
    peers = {each.info.id: each for task in tasks for each in _peers(task, inventory.devices)}
    return replace(inventory, devices=(*inventory.devices, *peers.values()))


def can_take(device: Device, task: Task) -> bool:
    return not device.info.peer_of or task.peer_on(device.info) is not None


def _peers(task: Task, devices: Sequence[Device]) -> Iterator[Device]:
    for name, peer in task.peers.items():
        for device in (
            each for each in devices if each.info.backend == (peer.backend or "threads")
        ):
            _, colon, number = device.info.id.partition(":")
            info = replace(
                device.info, id=name + colon + number, driver=peer.driver, peer_of=device.info.id
            )
            yield replace(device, info=info, tunings=())
