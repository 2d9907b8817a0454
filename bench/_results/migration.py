"""From the stored JSON of any earlier format to today's. No other code knows those formats."""

import re
from typing import Any

import msgspec

from bench._results.derived_devices import narrowed_info, set_info
from bench._results.model import FORMAT, DeviceInfo


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """Bring stored JSON to today's format. A wrong shape raises Python's own errors."""
    if stored["format"] < 2:
        _fill_in_format_1(stored)
    if stored["format"] < 3:
        _move_peers_to_variants(stored)
        _split_parameters(stored)
        _list_derived_devices(stored)
    return stored | {"format": FORMAT}


def _fill_in_format_1(stored: dict[str, Any]) -> None:
    """Add what format 1 implied: caches were warm, and every workload read the whole input."""
    measurements = stored.get("measurements", [])
    for part in (stored["selection"], *stored.get("ceilings", []), *measurements):
        part["cache"] = "warm"
    if file := stored["input"]:
        file["sizes_by_task"] = {
            each["case"]["workload"]: file["size_bytes"] for each in measurements
        }


def _move_peers_to_variants(stored: dict[str, Any]) -> None:
    """Make variants of the peers that were listed as devices, such as ``numpy`` or ``cublas:0``."""
    peers = {each["id"]: each for each in stored["devices"] if each.get("peer_of")}
    stored["devices"] = [each for each in stored["devices"] if each["id"] not in peers]
    for measurement in stored.get("measurements", []):
        if peer := peers.get(measurement["case"]["device"]):
            device = "python" if peer["kind"] == "cpu" else peer["peer_of"]
            measurement["case"] |= {"device": device, "variant": peer["id"].partition(":")[0]}
            measurement["peer"] = peer["driver"]


def _split_parameters(stored: dict[str, Any]) -> None:
    """Split each case's parameters, which were one text such as ``dtype=float32 steps=30``."""
    for case in (measurement["case"] for measurement in stored.get("measurements", [])):
        pairs = (word.partition("=")[::2] for word in case.get("parameters", "").split())
        case["parameters"] = {name: int(text) if text.isdecimal() else text for name, text in pairs}


def _list_derived_devices(stored: dict[str, Any]) -> None:
    """List the devices that only an id told of, such as ``threads@4`` or ``cuda:0+opencl:1``."""
    found = {each.id: each for each in msgspec.convert(stored["devices"], list[DeviceInfo])}
    derived: dict[str, DeviceInfo] = {}
    for device_id in {each["case"]["device"]: None for each in stored.get("measurements", [])}:
        for member in (members := device_id.split("+")):
            whole, _, cores = member.partition("@")
            if whole in found and re.fullmatch(r"[1-9]\d{0,5}", cores):
                derived[member] = narrowed_info(found[whole], int(cores))
        if members[1:] and {*members} <= (known := found | derived).keys():
            derived[device_id] = set_info([known[member] for member in members])
    stored["derived_devices"] = msgspec.to_builtins(list(derived.values()))
