"""Ids beyond those of the devices that were found.

``threads@4`` is a CPU device narrowed to four of its cores, and ``cuda:0+opencl:1`` is a set.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

from bench._results.model import DeviceInfo, Kind


def members_of(device_id: str) -> list[str]:
    return device_id.split("+")


def is_set(device_id: str) -> bool:
    return "+" in device_id


def parse_narrowed(device_id: str) -> tuple[str, int | None]:
    """The whole device's id, and the cores that it is narrowed to."""
    match = re.fullmatch(r"([^+@]+)@([1-9]\d{0,5})", device_id)
    return (match[1], int(match[2])) if match else (device_id, None)


def whole_ids(device_id: str) -> list[str]:
    return [parse_narrowed(member)[0] for member in members_of(device_id)]


def narrowed_info(whole: DeviceInfo, cores: int) -> DeviceInfo:
    return replace(whole, id=f"{whole.id}@{cores}", compute_units=cores)


def set_info(members: Sequence[DeviceInfo]) -> DeviceInfo:
    set_id = "+".join(member.id for member in members)
    return DeviceInfo(
        id=set_id,
        kind=max((member.kind for member in members), key=get_args(Kind).index),
        name=" + ".join(member.name for member in members),
        driver=" + ".join(member.driver for member in members),
        memory_bytes=min(member.memory_bytes for member in members),
        compute_units=sum(member.compute_units for member in members),
        cache_bytes=max(member.cache_bytes for member in members),
        hardware=set_id,
    )


def info_of(device_id: str, found: Mapping[str, DeviceInfo]) -> DeviceInfo:
    if is_set(device_id):
        return set_info([info_of(member, found) for member in members_of(device_id)])
    whole, cores = parse_narrowed(device_id)
    return narrowed_info(found[whole], cores) if cores else found[whole]
