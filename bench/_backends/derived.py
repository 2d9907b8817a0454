"""Devices that are made from others: some of a CPU's cores, and sets."""

from collections.abc import Sequence
from dataclasses import replace

from bench._backends.device import Device, ZeroCopy
from bench._results.device_ids import narrowed_info, parse_narrowed, set_info


def narrowed(whole: Device, cores: int, first_core: int = 0) -> Device:
    return replace(whole, info=narrowed_info(whole.info, cores), first_core=first_core)


def device_set(members: Sequence[Device]) -> Device:
    wholes = [parse_narrowed(member.info.id)[0] for member in members]
    members = [replace(m, namesakes=wholes[:n].count(wholes[n])) for n, m in enumerate(members)]
    return Device(
        set_info([member.info for member in members]),
        module="",
        largest_buffer=min(member.largest_buffer for member in members),
        zero_copy=ZeroCopy(None),
        members=tuple(members),
        cure=next((member.cure for member in members if member.cure), ""),
    )
