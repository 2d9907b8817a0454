"""Running a workload once, for its answer."""

from contextlib import closing
from dataclasses import replace

from bench._backends import host
from bench._backends.device import Device
from bench._errors import DeviceError, UsageError
from bench._inputs.records import Row
from bench._measure.dataset import SharedDataset
from bench._measure.modes import MODES
from bench._measure.station import Station
from bench._processes.worker import FINDINGS, WorkerError
from bench._results.privacy import in_full
from bench._run import datasets
from bench._run.discovery import Inventory, discover
from bench._run.obstacles import blank_measurement
from bench._run.plan import native_case
from bench._run.remote import RemoteStation
from bench._run.runner import SEED, describe_fault
from bench._run.selection import select_devices
from bench._workloads.problem import Arrays
from bench._workloads.registry import task_named
from bench._workloads.row_task import RowTask


def find_device(word: str) -> Device:
    """The first match. The drivers are left alone if the word names a device that needs none."""
    on_host = tuple(host.list_devices())
    needs_driver = word not in [device.info.id for device in on_host]
    matches = select_devices([word], discover() if needs_driver else Inventory(on_host, ()))
    return min(matches, key=lambda device: device.info.id == "python")


def transform(task: str, row: Row, device: Device) -> Arrays:
    workload = task_named(task)
    assert isinstance(workload, RowTask)
    problem = workload.describe(len(row))
    case = native_case(task, len(row), device)
    blank = blank_measurement(case, workload, device)
    if blank.status == "skipped" and MODES["staged"].suits(device):
        case = replace(case, mode="staged")
    elif blank.status != "ok" and device.has_buffers:
        raise UsageError(f"{device.info.id}: {blank.reason}")
    if not device.has_buffers:
        route = Station(device, {}).route(case, workload, problem)
        workload.fill_from(row, route.arrays, SEED)
        route.run()
        return route.arrays

    shared = SharedDataset.allocate(workload, problem)
    workload.fill_from(row, shared.open().arrays, SEED)
    try:
        with closing(RemoteStation(device, {(task, len(row)): shared})) as station:
            station.call(Station.check_edges, case, datasets.edge_datasets(workload, SEED))
            station.call(Station.transform, case, size=len(row))
    except (*FINDINGS, WorkerError) as error:
        fault = describe_fault(error, device.cure)
        raise DeviceError(f"{device.info.id}, {fault.status}: {in_full(fault.reason)}") from error
    return shared.open().arrays
