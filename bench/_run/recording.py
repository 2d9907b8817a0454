"""The results of a run in progress."""

import hashlib
import platform
import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench import _machine
from bench._inputs.files import read_input
from bench._inputs.formats import Input
from bench._inputs.records import Records
from bench._results.labels import hardware_label
from bench._results.model import (
    FORMAT,
    DeviceInfo,
    InputFile,
    Machine,
    Measurement,
    Results,
    Selection,
)
from bench._results.privacy import last_part, scrub
from bench._run.discovery import Inventory
from bench._run.plan import Plan
from bench._run.runner import SEED, Finding
from bench._version import VERSION
from bench._workloads.sources import shipped, source_hashes

_PACKAGES = ("numpy", "numba", "pyopencl", "pycuda")


def load_input(path: Path | None) -> "tuple[Input | None, InputFile | None]":
    if path is None:
        return None, None
    start = time.perf_counter()
    content = read_input(path)
    read_s = time.perf_counter() - start
    parts: list[NDArray[Any]]
    if isinstance(content, Records):
        parts, count = [content.row], len(content.titles)
    else:
        parts, count = [content.indptr, content.indices, content.data], content.shape[0]
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.data)
    nbytes = sum(part.nbytes for part in parts)
    return content, InputFile(_storable(path.name), digest.hexdigest(), nbytes, count, read_s)


def start_results(
    command: Sequence[str],
    selection: Selection,
    label: str | None,
    input_file: InputFile | None,
    inventory: Inventory,
    plan: Plan,
    free_memory: int = 0,
    like_sizes: Sequence[int] = (),
) -> Results:
    peers = (device for device in plan.devices if device.info.peer_of)
    devices = tuple(device.info for device in (*inventory.devices, *peers))
    whole = {name: size for name, task in plan.tasks.items() if (size := task.file_size)}
    return Results(
        format=FORMAT,
        run_id=uuid.uuid4().hex,
        started=timestamp(),
        command=tuple(map(_storable, command)),
        selection=replace(selection, workloads=tuple(map(last_part, selection.workloads))),
        seed=SEED,
        input=input_file and replace(input_file, sizes_by_task=whole),
        machine=this_machine(label, devices),
        devices=devices,
        versions=installed_versions(),
        source_hashes=source_hashes_of(plan),
        planned_sizes=plan.sizes,
        planned_cases=len(plan.cases),
        notes=(*(scrub(str(missing)) for missing in inventory.missing), *plan.notes),
        plan_sha256=plan_digest(plan),
        free_memory_bytes=free_memory,
        like_sizes=tuple(like_sizes),
        ceilings_pending=True,
    )


def add_finding(results: Results, finding: Finding) -> Results:
    if isinstance(finding, Measurement):
        return replace(results, measurements=(*results.measurements, finding))
    if isinstance(finding, list):
        return replace(results, ceilings=(*results.ceilings, *finding))
    return replace(results, notes=tuple(dict.fromkeys((*results.notes, finding))))


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def plan_digest(plan: Plan) -> str:
    """The order in which the options named things makes no difference."""
    cases = sorted(repr((case, plan.method_for(case))) for case in plan.cases)
    cases += sorted(repr((d.info.id, d.tunings)) for d in plan.devices if d.tunings)
    return hashlib.sha256("\n".join(cases).encode()).hexdigest()


def source_hashes_of(plan: Plan) -> dict[str, str]:
    hashes = source_hashes([*(task.sources for task in plan.tasks.values()), shipped("ceilings")])
    return dict(sorted(hashes.items()))


def this_machine(label: str | None, devices: Sequence[DeviceInfo]) -> Machine:
    cpu, cores = _machine.cpu_name(), _machine.usable_cores()
    label = _storable((label or "").strip() or hardware_label(cpu, cores, devices))
    return Machine(label, cpu, cores, _machine.total_memory(), _machine.system())


def installed_versions() -> dict[str, str]:
    versions = {"bench": VERSION, "python": platform.python_version()}
    for package in _PACKAGES:
        for distribution in metadata.distributions(name=package):
            versions.setdefault(package, distribution.version)
    return versions


def _storable(text: str) -> str:
    """A file name or an argument need not be valid Unicode, but JSON must be."""
    return text.encode(errors="replace").decode()
