"""Devices that are made from those that were found: some of a CPU's cores, and sets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from bench._results.model import DeviceInfo, Kind


def narrowed_info(whole: DeviceInfo, cores: int) -> DeviceInfo:
    return replace(whole, id=f"{whole.id}@{cores}", compute_units=cores, part_of=whole.id)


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
        members=tuple(member.id for member in members),
    )
